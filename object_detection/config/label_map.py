"""Label maps: the file that gives each class its id."""

from __future__ import annotations

from dataclasses import dataclass

from google.protobuf import text_format

from object_detection.common.console import counted
from object_detection.common.errors import Findings
from object_detection.config import document
from object_detection.config.pipeline import to_text
from object_detection.protos.string_int_label_map_pb2 import StringIntLabelMap


@dataclass(frozen=True)
class LabelMap:
    """The id and the name of each class."""

    path: str
    message: StringIntLabelMap
    names: dict[int, str]
    """The first name written for each id, in order of id, without the background."""
    ids: dict[str, int]
    """The last id written for each name and display name."""

    @classmethod
    def of(cls, message: StringIntLabelMap, path: str = "the label map") -> LabelMap:
        items = [item for item in message.item if item.id > 0]
        ids = {item.display_name: item.id for item in items if item.display_name}
        ids |= {item.name: item.id for item in items if item.name}
        names = {item.id: item.display_name or item.name for item in reversed(items)}
        return cls(path, message, dict(sorted(names.items())), ids)

    @property
    def background_names(self) -> set[str]:
        """The names of id 0. There are none unless the file lists that id."""
        items = (item for item in self.message.item if item.id == 0)
        return {name for item in items for name in (item.name, item.display_name) if name}

    @property
    def text(self) -> str:
        return to_text(self.message)

    @property
    def unique_names(self) -> dict[int, str]:
        """The names for metric tags: a name of several classes gets the id added."""
        last = {name: number for number, name in self.names.items()}
        shared = {name for number, name in self.names.items() if last[name] != number}
        return {n: f"{name} ({n})" if name in shared else name for n, name in self.names.items()}


def moved_classes(old: LabelMap, new: LabelMap) -> list[str]:
    """Describes each name of the old map that has another id in the new one."""
    return [
        f'"{name}" from id {number} to {new.ids[name]}'
        for name, number in old.ids.items()
        if new.ids.get(name, number) != number
    ]


def renamed_classes(old: LabelMap, new: LabelMap) -> list[str]:
    return [
        f'"{name}" to "{new.names[number]}"'
        for number, name in old.names.items()
        if new.names.get(number, name) != name
    ]


def from_text(text: str, path: str) -> LabelMap:
    """Reads a label map that we stored, which was checked when it was first read."""
    return LabelMap.of(text_format.Parse(text, StringIntLabelMap()), path)


def from_names(names: list[str]) -> LabelMap:
    message = StringIntLabelMap()
    for number, name in enumerate(names, 1):
        message.item.add(id=number, name=name)
    return LabelMap.of(message)


def _warn_of_repeats(labels: LabelMap, place: document.Places, findings: Findings) -> None:
    """Warns once of each way in which items repeat an id or a name."""
    repeats, synonyms, moved = [], [], []
    seen: set[tuple[int, str]] = set()
    names: dict[int, str] = {}
    ids: dict[str, int] = {}
    for index, item in enumerate(labels.message.item):
        here, name = place(f"item[{index}]"), item.name or item.display_name
        if (item.id, name) in seen:
            repeats.append((here, f'"{name}" is listed again, which changes nothing'))
        elif name in ids:
            both = f'"{name}" has the ids {ids[name]} and {item.id}'
            moved.append((here, f"{both}, and records that give the name get the last one"))
        elif item.id in names:
            both = f'"{names[item.id]}" and "{name}" share id {item.id}'
            synonyms.append((here, f"{both}, so they are one class, shown by its first name"))
        seen.add((item.id, name))
        names.setdefault(item.id, name)
        ids[name] = item.id
    for found, fix in (
        (repeats, "Remove what is repeated."),
        (synonyms, "If they are different classes, give each its own id."),
        (moved, "Give each class its own name."),
    ):
        if found:
            here, text = found[0]
            findings.warn(here, f"{text} ({counted(len(found), 'such item')}). {fix}")


def load(path: str, warnings: Findings | None = None) -> LabelMap:
    """Reads a label map. What TF1 accepts but looks like a mistake is added to `warnings`."""
    message, place, findings = StringIntLabelMap(), document.Places(path), Findings()
    document.merge(path, document.read_text(path), message, place, findings)
    for key, _ in place.twice:
        findings.error(
            place(key),
            f"a second {key.rpartition('.')[2]} in one item, as if it held several classes. "
            "Give each class its own item { ... } block.",
        )
    findings.raise_errors()
    for index, item in enumerate(message.item):
        here, name = place(f"item[{index}].id"), item.name or item.display_name
        if not item.HasField("id") or not name:
            findings.error(here, "this item lacks an id or a name. Give it both.")
            continue
        if item.id < 0 or (item.id == 0 and "background" not in (item.name, item.display_name)):
            findings.error(
                here,
                f'"{name}" has id {item.id}, but id 0 is reserved for the background. Number the '
                "classes from 1, here and in the records.",
            )
    label_map = LabelMap.of(message, path)
    if not label_map.names and not findings.errors:
        findings.error(path, 'no classes. Write one item { id: 1 name: "cat" } for each.')
    findings.raise_errors()
    if warnings is not None:
        _warn_of_repeats(label_map, place, warnings)
    return label_map
