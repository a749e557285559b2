"""Ultralytics' data.yaml, whatever it is called: the class names, and where each split lies."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import yaml

from object_detection.common.errors import InputError
from object_detection.config import document
from object_detection.labelled import dataset
from object_detection.labelled.dataset import Split
from object_detection.labelled.folder import LabelFile, SetFolder, path_names
from object_detection.labelled.formats.class_lists import ClassList, folders_of
from object_detection.storage import files

EXTENSIONS = (".yaml", ".yml")
MAX_ALIASES = 100
_SPLIT_KEYS = {
    "train": Split.TRAIN,
    "val": Split.VALIDATION,
    "valid": Split.VALIDATION,
    "validation": Split.VALIDATION,
    "test": Split.TEST,
}


@dataclass(frozen=True, eq=False)
class DataYaml:
    """The settings in one data.yaml."""

    classes: ClassList
    task: str
    """What the numbers after a row's first five are: "pose", "segment", or unknown."""
    places: list[tuple[list[str], Split]]
    """The last two names of each split's folder or list. Their start is usually stale."""

    def split_of(self, path: str) -> Split | None:
        """Returns the split whose folder holds a file, or whose list it is."""
        names, home = path_names(path), path_names(self.classes.path)[:-1]
        names = names[max(len(home) - 1, 0) :] if names[: len(home)] == home else names
        found = [
            ((start + len(end), len(end)), split)
            for end, split in self.places
            for start in range(len(names))
            if names[start : start + len(end)] == end
        ]
        return max(found, key=lambda one: one[0])[1] if found else None

    def lies_above(self, path: str) -> bool:
        home = folders_of(self.classes.path)
        return folders_of(path)[: len(home)] == home


def _texts(values: object, key: str, path: str) -> list[str]:
    values = values if isinstance(values, list) else [values]
    if not all(isinstance(value, str) for value in values):
        raise InputError(f'{path}: "{key}" holds a nested list. Write plain text for each entry.')
    return list(map(dataset.clean, values))


def parse(path: str, text: str) -> DataYaml:
    try:
        if sum(isinstance(token, yaml.AliasToken) for token in yaml.scan(text)) > MAX_ALIASES:
            raise InputError(f"{path}: above the limit of {MAX_ALIASES} aliases. Write them out.")
        content = dict(yaml.load(text, yaml.BaseLoader))  # All is text, so a class may be "no".
    except (yaml.YAMLError, RecursionError, ValueError, TypeError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"{path}: not valid YAML ({cause}). Correct it.") from None
    names = content.get("names")
    if isinstance(names, dict):
        numbers = (int(dataset.number(key, "a class's number", path)) for key in names)
        names = dict(zip(numbers, _texts(list(names.values()), "names", path), strict=True))
    else:
        names = dict(enumerate(_texts(names, "names", path))) if isinstance(names, list) else {}
    places = [
        ([name for name in path_names(value) if name not in ("", ".", "..")][-2:], split)
        for key, split in _SPLIT_KEYS.items()
        for value in _texts(content.get(key, []), key, path)
    ]
    task = "pose" if "kpt_shape" in content else _texts(content.get("task") or "", "task", path)[0]
    return DataYaml(ClassList(path, names), task, [one for one in places if one[0]])


def with_names(text: str, added: Mapping[int, str]) -> str:
    """Returns a data.yaml with more classes at the end of `names`, and all else as it was."""
    root: Any = yaml.compose(text, yaml.BaseLoader)
    nodes = {key.value: value for key, value in root.value}
    names, is_list = nodes["names"], isinstance(nodes["names"], yaml.SequenceNode)
    first, last = (
        (names.value[0], names.value[-1]) if is_list else (names.value[0][0], names.value[-1][1])
    )
    entries = [
        f"{number}: " * (not is_list) + json.dumps(name, ensure_ascii=False)
        for number, name in added.items()
    ]
    end, separator = last.end_mark.index, ", "
    if not names.flow_style:  # Each goes on a line like the first, after the last one's comment.
        start = first.start_mark.index
        end += len(re.split(r"[\r\n]", text[end:], maxsplit=1)[0])
        separator = "\r" * ("\r\n" in text) + "\n" + text[start - first.start_mark.column : start]
    edits = [(end, end, "".join(separator + entry for entry in entries))]
    if count := nodes.get("nc"):
        edits.append((count.start_mark.index, count.end_mark.index, str(max(added) + 1)))
    for start, end, new in sorted(edits, reverse=True):
        text = text[:start] + new + text[end:]
    return text


def recognizes(file: LabelFile) -> bool:
    if file.extension not in EXTENSIONS:
        return False
    start = files.read(file.path, document.MAX_BYTES).replace(b"\0", b"")
    return bool(re.search(rb"(^\W*|[\r\n])names\s*:", start))


def find(folder: SetFolder) -> list[DataYaml]:
    """Reads the one that the user named, or else all that are in the set."""
    paths = [folder.named] if folder.named else folder.paths
    paths = [path for path in paths if path.lower().endswith(EXTENSIONS)]
    return [
        parse(path, document.read_text(path))
        for path in paths
        if recognizes(LabelFile(path, folder))
    ]
