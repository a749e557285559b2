"""LabelMe's JSON, with one file for each image."""

from __future__ import annotations

import base64
import binascii
import math
import os
from typing import Any

from object_detection.errors import Findings, InputError
from object_detection.labelled import dataset
from object_detection.labelled.dataset import Annotation, Box, LabelledSet

_WITHOUT_AREA = ("point", "points", "line", "linestrip")


def _box(shape: dict[str, Any], place: str) -> Box:
    name, kind = dataset.class_name(shape.get("label"), place), shape.get("shape_type")
    points = dataset.points(shape.get("points"), place)
    if kind == "circle" and len(points) == 4:
        radius = math.dist(points[:2], points[2:])
        return Box.around(place, name, dataset.ellipse(points[0], points[1], radius, radius))
    return Box.around(place, name, points, is_outline=kind in (None, "polygon"))


def _joined(parts: list[Box]) -> Box:
    """Shapes with one label and one group_id are the visible parts of one object."""
    bounds = Box.around(parts[0].place, parts[0].name, [v for part in parts for v in part.corners])
    outlines = [part.segmentation[0] for part in parts if part.segmentation]
    return Box(bounds.place, bounds.name, bounds.corners, segmentation=outlines or None)


def _annotation(path: str, found: LabelledSet) -> Annotation:
    content = dataset.read_json(path)
    objects: dict[tuple[str, object], list[Box]] = {}
    for count, shape in enumerate(dataset.entries(content, "shapes", path), 1):
        place = f"{path}, shape {count}"
        if shape.get("shape_type") in _WITHOUT_AREA:
            found.remarks.append(("shapes that enclose no area, which were left out", place))
        elif shape.get("label") != "__ignore__":
            box, group = _box(shape, place), shape.get("group_id")
            objects.setdefault((box.name, count if group is None else str(group)), []).append(box)
    names = [os.path.splitext(path)[0], str(content.get("imagepath") or "")]
    return Annotation(
        path,
        path,
        list(filter(None, names)),
        dataset.claimed_size(content.get("imagewidth"), content.get("imageheight")),
        [_joined(parts) for parts in objects.values()],
        holds_image=bool(content.get("imagedata")),
    )


def embedded_image(path: str) -> bytes:
    try:
        return base64.b64decode(dataset.read_json(path)["imagedata"])
    except (binascii.Error, TypeError, ValueError):
        raise InputError(
            f"{path}: its imageData is damaged. Put the image file beside it."
        ) from None


def read(paths: list[str], findings: Findings) -> LabelledSet:
    found = LabelledSet()
    for path in paths:
        with findings.collecting():
            found.annotations.append(_annotation(path, found))
    return found
