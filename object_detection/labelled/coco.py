"""COCO's JSON, with polygons and run lengths for masks."""

from __future__ import annotations

import json
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pycocotools import mask as run_lengths

from object_detection.config import document
from object_detection.errors import Findings, InputError
from object_detection.labelled import dataset
from object_detection.labelled.dataset import Annotation, Box, Labelled, clean

MAX_BYTES = 1_000_000_000


def _entries(path: str, content: Any, name: str, *keys: str) -> list[dict[str, Any]]:
    entries = content.get(name) if isinstance(content, dict) else None
    if not isinstance(entries, list):
        raise InputError(
            f'{path}: it has no list "{name}", so it is not COCO JSON. Export it as that.'
        )
    for count, entry in enumerate(entries, 1):
        for key in keys:
            if not isinstance(entry, dict) or entry.get(key) is None:
                raise InputError(f'{path}: entry {count} of "{name}" has no "{key}". Add it.')
    return entries


def _by_id(path: str, name: str, entries: list[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    for entry in entries:
        if found.setdefault(_key(entry["id"]), entry) is not entry:
            raise InputError(
                f'{path}: two of the "{name}" have id {entry["id"]}. Give each its own.'
            )
    return found


def _key(value: object) -> str:
    return clean(value).removesuffix(".0")


def _box(entry: dict[str, Any], names: dict[str, str], place: str) -> Box:
    if _key(entry["category_id"]) not in names:
        raise InputError(
            f'{place}: category_id {entry["category_id"]} is not in "categories". Add it there.'
        )
    if not isinstance(entry["bbox"], list) or len(entry["bbox"]) != 4:
        raise InputError(f"{place}: bbox is not four numbers. Write [x, y, width, height].")
    x, y, width, height = (dataset.number(value, "bbox", place) for value in entry["bbox"])
    return Box(
        place,
        names[_key(entry["category_id"])],
        (x, y, x + width, y + height),
        crowd=_key(entry.get("iscrowd")).lower() in ("1", "true"),
        area=dataset.number(entry.get("area") or 0, "area", place),
        segmentation=entry.get("segmentation") or None,
    )


def read(path: str, findings: Findings) -> Labelled:
    try:
        text = document.read_text(path, MAX_BYTES)
        content = json.loads(
            text, object_hook=lambda entry: {k.lower(): v for k, v in entry.items()}
        )
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path}: not valid JSON ({error}). Correct it, or export it again."
        ) from None
    categories = _by_id(path, "categories", _entries(path, content, "categories", "id", "name"))
    names = {key: dataset.class_name(entry["name"], path) for key, entry in categories.items()}
    images = {
        key: Annotation(
            f"{path}, image {key}",
            [str(entry["file_name"])],
            dataset.claimed_size(entry.get("width"), entry.get("height")),
            source_id=key,
        )
        for key, entry in _by_id(
            path, "images", _entries(path, content, "images", "id", "file_name")
        ).items()
    }
    for count, entry in enumerate(
        _entries(path, content, "annotations", "image_id", "category_id", "bbox"), 1
    ):
        place = f"{path}, annotation {count}"
        try:
            if _key(entry["image_id"]) not in images:
                raise InputError(
                    f'{place}: image_id {entry["image_id"]} is not in "images". Add it there.'
                )
            images[_key(entry["image_id"])].boxes.append(_box(entry, names, place))
        except InputError as error:
            findings.errors.append(str(error))
    keeps_ids = all(key.isdecimal() and 0 < int(key) < 2**31 for key in names)
    numbers = map(int, names) if keeps_ids else range(1, len(names) + 1)
    ids = dict(zip(names.values(), numbers, strict=True))
    if len(ids) < len(names):
        ids = {name: number for number, name in enumerate(ids, 1)}
    return Labelled(list(images.values()), ids)


def mask(box: Box, width: int, height: int) -> NDArray[np.uint8]:
    shape = box.segmentation
    try:
        if isinstance(shape, list):
            polygons = [
                np.array(one, float).clip(-1e5, 1e5).tolist() for one in shape if len(one) >= 6
            ]
            if not polygons:
                return np.zeros((height, width), np.uint8)
            shape = run_lengths.merge(run_lengths.frPyObjects(polygons, height, width))
        elif list(shape["size"]) != [height, width]:
            raise ValueError(f"its size is {shape['size']}, and the image's [{height}, {width}]")
        elif isinstance(shape["counts"], list):
            if sum(shape["counts"]) != width * height:
                raise ValueError("its counts do not add up to the image's pixels")
            shape = run_lengths.frPyObjects(shape, height, width)
        return np.asarray(run_lengths.decode(shape), np.uint8)
    except (ValueError, TypeError, LookupError, OverflowError) as error:
        raise InputError(
            f"{box.place}: the segmentation cannot be used ({error}). Export it again."
        ) from None
