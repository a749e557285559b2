"""The lists that name the classes of formats which number them, and which list a label means."""

from __future__ import annotations

import collections
import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from object_detection.common.errors import Findings, InputError
from object_detection.config import document
from object_detection.labelled import dataset, own_split
from object_detection.labelled.dataset import Box, LabelledSet
from object_detection.labelled.folder import SetFolder, shared_start
from object_detection.storage import files, outputs

FILE_NAMES = re.compile(r"(.*[_.-])?classes\.txt|labels\.txt|.*\.names|_darknet\.labels")


@dataclass(frozen=True)
class ClassList:
    """The class names in one file, by their numbers from 0."""

    path: str
    names: dict[int, str]

    def extends(self, other: ClassList) -> bool:
        """Whether this list starts with the other, as a later copy of labelImg's does."""
        return self.names.items() >= other.names.items()


def parse(path: str, text: str) -> ClassList:
    """Reads a list with a name on each line. Like labelImg, it counts a blank line."""
    names = list(map(dataset.clean, text.strip().split("\n")))
    is_double_spaced = len(names) > 3 and not any(names[1::2])
    return ClassList(path, dict(enumerate(names[::2] if is_double_spaced else names)))


def in_text_files(folder: SetFolder) -> list[ClassList]:
    """Reads a set's lists. An export's labels.txt numbers a model's classes, and is none."""
    found = [
        parse(path, document.read_text(path))
        for path in folder.paths
        if FILE_NAMES.fullmatch(files.base_name(path).lower())
        and not (
            path.endswith("labels.txt") and outputs.read_record(files.parent(path), "export.json")
        )
    ]
    return [one for one in found if any(one.names.values())]


def folders_of(path: str) -> tuple[str, ...]:
    return tuple(re.split(r"[/\\]", path)[:-1])


def _agreed(lists: Sequence[ClassList]) -> ClassList:
    longest = max(lists, key=lambda one: len(one.names))
    if other := next((one for one in lists if not longest.extends(one)), None):
        raise InputError(
            f"{other.path} and {longest.path} number the classes differently. Keep the right one."
        )
    return longest


def _choose(
    lists: list[ClassList], homes: set[tuple[str, ...]]
) -> dict[tuple[str, ...], ClassList]:
    """Gives each folder of labels the list in it, or else the nearest one above it."""
    by_folder = collections.defaultdict(list)
    for one in lists:
        by_folder[folders_of(one.path)].append(one)
    chosen = {}
    for home in sorted(homes):
        above = (by_folder.get(home[:end]) for end in range(len(home), -1, -1))
        if nearest := next(filter(None, above), None):
            chosen[home] = _agreed(nearest)
    taken = {one.path for one in chosen.values()}

    def is_open_to(one: ClassList, home: tuple[str, ...]) -> bool:
        """Whether a list may serve a folder: it has no labels of its own, or is of its set."""
        theirs = folders_of(one.path)
        return one.path not in taken or bool(own_split.named(theirs[shared_start(theirs, home)]))

    for home in sorted(homes - chosen.keys()):
        if not (near := [one for one in lists if is_open_to(one, home)]):
            raise InputError(
                f"{'/'.join(home)}: no list of classes lies with these labels, and {lists[0].path}"
                " lies with others. Put their own list here, or a copy of that one."
            )
        nearness = [shared_start(folders_of(one.path), home) for one in near]
        chosen[home] = _agreed(list(itertools.compress(near, map(max(nearness).__eq__, nearness))))
    return chosen


def _named(box: Box, classes: ClassList | None) -> Box:
    number = dataset.number(box.name, "the class's number", box.place)
    names = classes.names if classes else {}
    if number % 1 or number < 0 or (names and number not in names):
        raise InputError(
            f"{box.place}: class {box.name} is not among the {len(names)} names, which count from"
            f" 0. Add it to {classes.path if classes else 'the list of classes'}."
        )
    if classes and not names[int(number)]:
        raise InputError(
            f"{box.place}: class {box.name} has an empty name. Name it in {classes.path}, or remove"
            " a blank line there that was not meant to count."
        )
    return replace(box, name=names.get(int(number), str(int(number))))


def governing(
    lists: list[ClassList], homes: set[tuple[str, ...]]
) -> dict[tuple[str, ...], ClassList]:
    """Returns the list that names the classes in each folder of labels, if there are lists.

    Raises:
        InputError: Two lists disagree, or a folder's labels lie with none.
    """
    chosen = _choose(lists, homes) if lists else {}
    distinct = {tuple(one.names.items()): one for one in chosen.values()}.values()
    return {
        home: max((one for one in distinct if one.extends(own)), key=lambda one: len(one.names))
        for home, own in sorted(chosen.items())
    }


def name_boxes(found: LabelledSet, lists: list[ClassList], findings: Findings) -> None:
    """Replaces each box's number by its name, and sets the ids."""
    homes = {folders_of(one.source) for one in found.annotations if one.boxes}
    chosen = governing(lists, homes)
    if homes and not lists:
        found.lacks_names = True
        findings.warn(
            found.annotations[0].source,
            "there is no data.yaml or classes.txt, so classes are named by number.",
        )
    annotations, found.annotations = found.annotations, []
    for annotation in annotations:
        with findings.collecting():
            classes = chosen.get(folders_of(annotation.source))
            annotation.boxes = [_named(box, classes) for box in annotation.boxes]
            found.annotations.append(annotation)
    used = sorted(chosen.values(), key=lambda one: (-len(one.names), one.path))
    for index, one in enumerate(used):
        for number, name in one.names.items():
            if name and name not in found.ids:
                found.ids[name] = max(found.ids.values(), default=0) + 1 if index else number + 1
