"""Label maps as dicts."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any

from object_detection.config import label_map as _label_map
from object_detection.protos.string_int_label_map_pb2 import StringIntLabelMap

Category = dict[str, Any]
"""A class's id and name."""
Path = str | os.PathLike[str]


def load_labelmap(path: Path) -> StringIntLabelMap:
    return _label_map.load(os.fspath(path)).message


def get_label_map_dict(
    label_map_path_or_proto: Path | StringIntLabelMap,
    use_display_name: bool = False,
    fill_in_gaps_and_background: bool = False,
) -> dict[str, int]:
    """Returns the id of each name."""
    source = label_map_path_or_proto
    message = source if isinstance(source, StringIntLabelMap) else load_labelmap(source)
    ids = {(use_display_name and item.display_name) or item.name: item.id for item in message.item}
    if fill_in_gaps_and_background:
        gaps = set(range(max(ids.values()))) - set(ids.values())
        ids |= {str(number) if number else "background": number for number in sorted(gaps)}
    return ids


def convert_label_map_to_categories(
    label_map: StringIntLabelMap | None, max_num_classes: int, use_display_name: bool = True
) -> list[Category]:
    if label_map is None:
        return [{"id": n, "name": f"category_{n}"} for n in range(1, max_num_classes + 1)]
    names: dict[int, str] = {}
    for item in label_map.item:
        names.setdefault(item.id, (use_display_name and item.display_name) or item.name)
    return [{"id": n, "name": name} for n, name in names.items() if 0 < n <= max_num_classes]


def create_category_index(categories: Iterable[Category]) -> dict[int, Category]:
    return {category["id"]: category for category in categories}


def get_max_label_map_index(label_map: StringIntLabelMap) -> int:
    return max(item.id for item in label_map.item)


def create_categories_from_labelmap(
    label_map_path: Path, use_display_name: bool = True
) -> list[Category]:
    message = load_labelmap(label_map_path)
    highest = get_max_label_map_index(message)
    return convert_label_map_to_categories(message, highest, use_display_name)


def create_category_index_from_labelmap(
    label_map_path: Path, use_display_name: bool = True
) -> dict[int, Category]:
    return create_category_index(create_categories_from_labelmap(label_map_path, use_display_name))


def create_class_agnostic_category_index() -> dict[int, Category]:
    return create_category_index([{"id": 1, "name": "object"}])
