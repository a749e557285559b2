"""Label maps: the file that gives each class its id."""

from __future__ import annotations

from dataclasses import dataclass

from google.protobuf import text_format

from object_detection.config import document
from object_detection.config.pipeline import to_text
from object_detection.errors import Findings
from object_detection.protos.string_int_label_map_pb2 import StringIntLabelMap


@dataclass(frozen=True)
class LabelMap:
    path: str
    message: StringIntLabelMap
    names: dict[int, str]
    """The name to show for each id, in order of id, without the background."""
    ids: dict[str, int]
    """The id for each name and display name."""

    @classmethod
    def of(cls, message: StringIntLabelMap, path: str = "the label map") -> LabelMap:
        items = sorted((item for item in message.item if item.id > 0), key=lambda item: item.id)
        ids = {item.display_name: item.id for item in items if item.display_name}
        ids |= {item.name: item.id for item in items if item.name}
        return cls(path, message, {item.id: item.display_name or item.name for item in items}, ids)

    @property
    def text(self) -> str:
        return to_text(self.message)

    @property
    def unique_names(self) -> dict[int, str]:
        """As names, with the id added where classes share a display name. For metric tags."""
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


def load(path: str) -> LabelMap:
    message, place, findings = StringIntLabelMap(), document.Places(path), Findings()
    document.merge(path, document.read_text(path), message, place, findings)
    for key, _ in place.twice:
        findings.error(
            place(key),
            f"a second {key.rpartition('.')[2]} in one item, as if it held several classes. "
            "Give each class its own item { ... } block.",
        )
    findings.raise_errors()
    seen: dict[tuple[str, object], str] = {}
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
        for field, value in (("id", item.id), ("name", name)):
            here = place(f"item[{index}].{field}")
            if (field, value) in seen:
                findings.error(
                    here,
                    f"duplicate {field} {value!r}, also at {seen[field, value]}. Give each class "
                    "its own.",
                )
            seen[field, value] = here
    label_map = LabelMap.of(message, path)
    if not label_map.names and not findings.errors:
        findings.error(path, 'no classes. Write one item { id: 1 name: "cat" } for each.')
    findings.raise_errors()
    return label_map
