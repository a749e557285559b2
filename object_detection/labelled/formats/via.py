"""The JSON of the VGG Image Annotator (VIA), versions 1 and 2: an export or a saved project."""

from __future__ import annotations

import math
from typing import Any

from object_detection.common.errors import Findings, InputError
from object_detection.labelled import dataset
from object_detection.labelled.dataset import Annotation, Box, LabelledSet
from object_detection.labelled.folder import LabelFile, SetFolder

NAME = "VIA JSON"
_CLASS_KEYS = ("class", "classes", "label", "labels", "name", "names", "category", "type", "object")
_ONLY_CLASS = "object"


def recognizes(file: LabelFile) -> bool:
    return b'"shape_attributes"' in file.json


def _fields(entry: dict[str, Any], key: str) -> dict[str, Any]:
    value = dataset.lower_keys(entry).get(key)
    return dataset.lower_keys(value) if isinstance(value, dict) else {}


def _regions(image: dict[str, Any], place: str) -> list[dict[str, Any]]:
    regions = image.get("regions") or []
    listed = list(regions.values()) if isinstance(regions, dict) else regions
    return dataset.entries({"regions": listed}, "regions", place)


def _class_key(path: str, regions: list[dict[str, Any]]) -> str | None:
    """Returns the attribute that holds the class. Users name their attributes themselves."""
    keys = sorted({k for one in regions for k, v in _fields(one, "region_attributes").items() if v})
    keys = [key for key in keys if key in _CLASS_KEYS] or keys
    if len(keys) > 1 and "class" not in keys:
        raise InputError(
            f'{path}: both "{keys[0]}" and "{keys[1]}" could be the attribute that holds the class.'
            ' In VIA, rename the right one to "class".'
        )
    return "class" if "class" in keys else next(iter(keys), None)


def _class_name(region: dict[str, Any], key: str | None, place: str) -> str:
    value = _fields(region, "region_attributes").get(key) if key else _ONLY_CLASS
    if isinstance(value, dict):  # Checkboxes.
        ticked = [name for name, is_ticked in value.items() if is_ticked]
        if len(ticked) > 1:
            raise InputError(f'{place}: both "{ticked[0]}" and "{ticked[1]}" are ticked. Keep one.')
        value = next(iter(ticked), None)
    return dataset.class_name(value, place)


def _box(shape: dict[str, Any], name: str, place: str) -> Box:
    def numbers(*keys: str) -> list[float]:
        return [dataset.number(shape.get(key), key, place) for key in keys]

    kind = dataset.clean(shape.get("name")).lower()
    if kind == "rect":
        x, y, width, height = numbers("x", "y", "width", "height")
        return Box(place, name, (x, y, x + width, y + height))
    if kind in ("circle", "ellipse"):
        x, y, *radii = numbers("cx", "cy", *(("r", "r") if kind == "circle" else ("rx", "ry")))
        degrees = math.degrees(dataset.number(shape.get("theta") or 0, "theta", place))
        outline = dataset.turned(dataset.ellipse(x, y, *radii), (x, y), degrees)
        return Box.around(place, name, outline)
    xs, ys = shape.get("all_points_x"), shape.get("all_points_y")
    is_whole = isinstance(xs, list) and isinstance(ys, list) and len(xs) == len(ys)
    pairs = [list(pair) for pair in zip(xs or (), ys or (), strict=True)] if is_whole else None
    return Box.around(place, name, dataset.points(pairs, place))


def _read_file(path: str, found: LabelledSet, findings: Findings) -> None:
    content = dataset.read_json(path, keeps_case=True)  # A checkbox's key is its class.
    if isinstance(content, dict):
        content = list((_fields(content, "_via_img_metadata") or content).values())
    images = list(map(dataset.lower_keys, dataset.entries({"images": content}, "images", path)))
    key = _class_key(path, [region for image in images for region in _regions(image, path)])
    for image in images:
        name = str(image.get("filename"))
        annotation = Annotation(f'{path}, image "{name}"', path, [name])
        if not (regions := _regions(image, path)):  # VIA lists every image that was loaded.
            found.remarks.append(("images with no regions, which were left out", annotation.place))
            continue
        with findings.collecting():
            for count, region in enumerate(regions, 1):
                place = f"{annotation.place}, region {count}"
                shape = _fields(region, "shape_attributes")
                if dataset.clean(shape.get("name")).lower() in ("point", "polyline"):
                    found.skip_shape(annotation, place)
                else:
                    annotation.boxes.append(_box(shape, _class_name(region, key, place), place))
            found.annotations.append(annotation)


def read(paths: list[str], folder: SetFolder, findings: Findings) -> LabelledSet:
    found = LabelledSet()
    for path in paths:
        with findings.collecting():
            _read_file(path, found, findings)
    return found
