"""Numbers the classes of YOLO pre-labels, so that no label that is there changes its class."""

from __future__ import annotations

import collections
import contextlib
import re
from collections.abc import Sequence

from object_detection.common.errors import InputError
from object_detection.config import document
from object_detection.labelled.class_names import spelling_key
from object_detection.labelled.discovery import Discovery
from object_detection.labelled.formats import class_lists, data_yaml, yolo
from object_detection.labelled.formats.class_lists import ClassList, folders_of
from object_detection.labelled.prelabels.destinations import Destination
from object_detection.storage import files

FILE = "classes.txt"
_Home = tuple[str, ...]
_MOST_NUMBERED = 10_000


def _lists(found: Discovery) -> list[ClassList]:
    in_yaml = [one.classes for one in data_yaml.find(found.folder) if one.classes.names]
    return in_yaml + class_lists.in_text_files(found.folder)


def _numbers(found: Discovery) -> dict[_Home, dict[int, str]]:
    """Returns the class numbers in each folder of YOLO labels, each with a file that has it."""
    used: dict[_Home, dict[int, str]] = collections.defaultdict(dict)
    for path in (path for one in found.readings if one.format is yolo for path in one.paths):
        text = files.read(path, document.MAX_BYTES).replace(b"\0", b"")  # Also if it is damaged.
        for number in re.findall(rb"(?m)^\W*?(\d{1,9})[\s.]", text):
            used[folders_of(path)].setdefault(int(number), path)
    return dict(used)


def _lies_above(one: ClassList, home: _Home) -> bool:
    return home[: len(folders_of(one.path))] == folders_of(one.path)


def _names_for(folder: str, lists: list[ClassList], homes: set[_Home]) -> dict[int, str]:
    """Returns the names that govern a folder, or else those that its set would give it, if any."""
    home = folders_of(files.join(folder, FILE))
    above = [one for one in lists if _lies_above(one, home)]
    # A folder that has neither labels nor a list above it is free to have any list.
    with contextlib.suppress(*[InputError] * (not above and home not in homes)):
        if own := class_lists.governing(lists, homes | {home}).get(home):
            grown = [one for one in (own, *above) if one.extends(own)]
            return max((one.names for one in grown), key=len)
    return {}


def _with_classes(names: dict[int, str], classes: Sequence[str]) -> dict[int, str]:
    """Adds to the end of a list the classes that it lacks in any spelling."""
    known, start = set(map(spelling_key, names.values())), max(names, default=-1) + 1
    return names | dict(enumerate((n for n in classes if spelling_key(n) not in known), start))


def _in_order(names: dict[int, str]) -> list[str]:
    return [names.get(number, "") for number in range(max(names) + 1)]


def for_tool(destination: Destination, classes: Sequence[str]) -> list[str]:
    """Returns the list for labelImg beside labels of another format. Its YOLO button saves it."""
    names: dict[int, str] = {}
    with contextlib.suppress(InputError):
        names = _names_for(destination.labels, _lists(destination.label_set), set())
    return _in_order(_with_classes(names, classes))


def _extended(
    path: str, old: dict[int, str], names: dict[int, str], data: bytes
) -> tuple[ClassList, bytes]:
    """Returns a list's file with the names that it lacks at its end, and how that reads."""
    text = data.decode()
    added = {number: name for number, name in names.items() if number not in old}
    if path.lower().endswith(data_yaml.EXTENSIONS):
        mark = "\ufeff" * text.startswith("\ufeff")
        text = mark + data_yaml.with_names(text.removeprefix(mark), added)
        result = data_yaml.parse(path, document.as_text(path, text.encode())).classes
    else:
        lines = [*filter(None, [text.rstrip()]), *_in_order(names)[len(old) :], ""]
        text = ("\r\n" if "\r\n" in text else "\n").join(lines)
        result = class_lists.parse(path, document.as_text(path, text.encode()))
    if not result.names.items() >= names.items():
        raise InputError(
            f"{path}: the classes cannot be added to this list as it is written. Give it one name"
            f" for each number from 0, and add these yourself: {', '.join(added.values())}."
        )
    return result, text.encode()


def _refuse_changes(found: Discovery, before: list[ClassList], after: list[ClassList]) -> None:
    """Raises InputError if a label that is there would get another class under the new lists."""
    used, new = _numbers(found), dict[_Home, ClassList]()
    old = class_lists.governing(before, set(used))
    with contextlib.suppress(InputError):
        new = class_lists.governing(after, set(used))
    for home, numbers in used.items():
        for number, path in numbers.items():
            name = old[home].names.get(number) if old else str(number)
            if not name or home not in new or new[home].names.get(number) != name:
                raise InputError(
                    f"{path}: no list of classes says what its class {number} is, and one that we"
                    " wrote could give it another. Put the classes.txt or data.yaml that it was"
                    " labelled with beside it, or use --labels voc."
                )


def plan(destinations: Sequence[Destination], classes: Sequence[str]) -> dict[str, bytes]:
    """Sets each destination's classes, and returns the lists to write, by path.

    The lists that govern a folder grow at their end. The folder also gets a classes.txt with the
    same numbers, because labelImg reads no other.

    Raises:
        InputError: Labels are there whose classes are not known.
    """
    contents: dict[str, bytes] = {}
    for found in {id(one.label_set): one.label_set for one in destinations}.values():
        before, homes = _lists(found), set(_numbers(found))
        lists = {one.path: one for one in before}
        for one in (one for one in destinations if one.label_set is found):
            names, own = _names_for(one.labels, before, homes), files.join(one.labels, FILE)
            if not names and one.photo_set is not found:  # They may be moved to the photos later.
                with contextlib.suppress(InputError):
                    names = _names_for(one.photos, _lists(one.photo_set), set())
            if not names and all(n.isdecimal() and int(n) < _MOST_NUMBERED for n in classes):
                highest = max(
                    [*map(int, classes), *(n for h in _numbers(found).values() for n in h)]
                )
                names = {number: str(number) for number in range(highest + 1)}
            names = _with_classes(names, classes)
            one.classes, whole = _in_order(names), ClassList(own, names)
            lists.setdefault(own, ClassList(own, {}))
            for path, old in lists.items():
                if _lies_above(old, folders_of(own)) and whole.extends(old) and old.names != names:
                    data = contents.get(path) or (files.read(path) if old.names else b"")
                    lists[path], contents[path] = _extended(path, old.names, names, data)
        _refuse_changes(found, before, list(lists.values()))
    return contents
