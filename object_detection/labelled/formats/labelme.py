"""LabelMe's JSON, with one file for each image."""

from __future__ import annotations

import base64
import math
import os
from typing import Any

from object_detection.common.errors import Findings, InputError
from object_detection.labelled import dataset
from object_detection.labelled.dataset import Annotation, Bitmap, Box, LabelledSet
from object_detection.labelled.folder import LabelFile, SetFolder
from object_detection.labelled.prelabels import marks

NAME = "LabelMe JSON"
_NO_CLASSES = ("__ignore__", "_background_")
_WITHOUT_AREA = ("point", "points", "line", "linestrip")


def recognizes(file: LabelFile) -> bool:
    """Whether the file is LabelMe JSON, by its content or, if cut off, by its image."""
    if file.extension == ".json" and file.has_image and file.json.strip()[-1:] not in (b"}", b"]"):
        return True
    return b'"shapes"' in (file.json[:2000] if b'"categories"' in file.json else file.json)


def _decoded(text: Any, place: str, key: str) -> bytes:
    try:
        return base64.b64decode(text)
    except (TypeError, ValueError):
        raise InputError(f"{place}: its {key} is damaged. Save it again from LabelMe.") from None


def _box(shape: dict[str, Any], place: str) -> Box:
    name, kind = dataset.class_name(shape.get("label"), place), shape.get("shape_type")
    points = dataset.points(shape.get("points"), place)
    if kind == "circle" and len(points) == 4:
        radius = math.dist(points[:2], points[2:])
        return Box.around(place, name, dataset.ellipse(points[0], points[1], radius, radius))
    if kind == "mask":  # The points are the bitmap's first and last pixels.
        left, top, right, bottom = map(int, Box.around(place, name, points).corners)
        corners = (left, top, right + 1, bottom + 1)
        bitmap = Bitmap(_decoded(shape.get("mask"), place, "mask"), corners)
        return Box(place, name, corners, segmentation=[bitmap])
    return Box.around(place, name, points, is_outline=kind in (None, "polygon"))


def _joined(parts: list[Box]) -> Box:
    """Joins the shapes that share a label and a group_id into one object."""
    bounds = Box.around(parts[0].place, parts[0].name, [v for part in parts for v in part.corners])
    outlines = [part.segmentation[0] for part in parts if part.segmentation]
    return Box(
        bounds.place,
        bounds.name,
        bounds.corners,
        segmentation=outlines if len(outlines) == len(parts) else None,
    )


def _annotation(path: str, found: LabelledSet) -> Annotation:
    content = dataset.read_json(path)
    shapes = dataset.entries(content, "shapes", path)
    names = [os.path.splitext(path)[0], str(content.get("imagepath") or "")]
    size = dataset.claimed_size(content.get("imagewidth"), content.get("imageheight"))
    annotation = Annotation(path, path, list(filter(None, names)), size)
    objects: dict[tuple[str, object], list[Box]] = {}
    for count, shape in enumerate(shapes, 1):
        place = f"{path}, shape {count}"
        if shape.get("shape_type") in _WITHOUT_AREA:
            found.skip_shape(annotation, place)
        elif dataset.clean(shape.get("label")) not in _NO_CLASSES:
            box, group = _box(shape, place), shape.get("group_id")
            objects.setdefault((box.name, count if group is None else str(group)), []).append(box)
    annotation.boxes = [_joined(parts) for parts in objects.values()]
    # LabelMe keeps keys that it does not know, and writes its own version.
    mark = marks.of(annotation.boxes, content.get("version"))
    annotation.is_prelabel = content.get("prelabel") == mark
    if content.get("imagedata"):
        annotation.embedded_image = lambda: _decoded(
            dataset.read_json(path)["imagedata"], path, "imageData"
        )
    return annotation


def read(paths: list[str], folder: SetFolder, findings: Findings) -> LabelledSet:
    found = LabelledSet()
    for path in paths:
        with findings.collecting():
            found.annotations.append(_annotation(path, found))
    return found
