"""Writes a model's detections as labels that the labelling tools import."""

from __future__ import annotations

import functools
import itertools
import json
import os
import urllib.parse
from collections.abc import Callable, Sequence
from typing import NamedTuple
from xml.etree import ElementTree

from object_detection.labelled.class_names import spelling_key
from object_detection.labelled.dataset import CORNERS, Box
from object_detection.labelled.formats import Format, coco, label_studio, labelme, voc, yolo
from object_detection.labelled.prelabels import marks, tools, yolo_classes
from object_detection.labelled.prelabels.destinations import Destination, inner_path
from object_detection.storage import files

_LABELME_VERSION = "5.0.0"
"""A version whose layout we write. LabelMe saves its own, which shows that a person has looked."""


class Object(NamedTuple):
    """One detection, in pixels of the upright photo."""

    name: str
    xmin: float
    ymin: float
    xmax: float
    ymax: float
    score: float
    polygons: Sequence[Sequence[float]] = ()
    """The pieces of its outline, each as x, y, x, y and so on, if the model has masks."""


class Photo(NamedTuple):
    """A photo's file, its upright size, and what was detected in it."""

    path: str
    width: int
    height: int
    objects: Sequence[Object]


def _add(parent: ElementTree.Element, **children: object) -> None:
    for tag, value in children.items():
        ElementTree.SubElement(parent, tag).text = str(value)


def _voc(photos: Sequence[Photo], destination: Destination) -> bytes:
    ((path, width, height, objects),), boxes = photos, []
    for one in objects:
        left, top = min(round(one.xmin), width - 1), min(round(one.ymin), height - 1)
        corners = left, top, max(round(one.xmax), left + 1), max(round(one.ymax), top + 1)
        boxes.append(Box("", one.name, corners))
    root = ElementTree.Element("annotation")
    _add(root, filename=files.base_name(path))
    _add(ElementTree.SubElement(root, "source"), annotation=marks.of(boxes))
    _add(ElementTree.SubElement(root, "size"), width=width, height=height, depth=3)
    for box in boxes:
        element = ElementTree.SubElement(root, "object")
        _add(element, name=box.name, pose="Unspecified", truncated=0, difficult=0)
        named = dict(zip(CORNERS, box.corners, strict=True))
        _add(ElementTree.SubElement(element, "bndbox"), **named)
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, "utf-8"))


def _yolo(photos: Sequence[Photo], destination: Destination) -> bytes:
    ((_, width, height, objects),), names, rows = photos, destination.classes, []
    for name, left, top, right, bottom, _, polygons in objects:
        keys = names if name in names else list(map(spelling_key, names))
        number = keys.index(name if name in names else spelling_key(name))
        values = [(left + right) / 2, (top + bottom) / 2, right - left, bottom - top]
        if polygons:  # A row has one polygon, so lines with no width join the pieces.
            values = list(polygons[0])
            for piece in polygons[1:]:
                values += [*polygons[0][:2], *piece, *piece[:2]]
        sides = itertools.cycle((width, height))
        rows.append(" ".join([str(number), *(f"{v / next(sides):.6f}" for v in values)]))
    return marks.with_yolo_mark("\n".join(rows)).encode()


def _labelme(photos: Sequence[Photo], destination: Destination) -> bytes:
    ((path, width, height, objects),) = photos
    boxes = [Box("", one.name, tuple(round(v, 2) for v in one[1:5])) for one in objects]
    shapes: list[dict[str, object]] = [
        {"label": box.name, "points": list(zip(points[::2], points[1::2], strict=True))}
        | {"group_id": number if len(one.polygons) > 1 else None}
        | {"shape_type": "polygon" if one.polygons else "rectangle", "flags": {}}
        for number, (box, one) in enumerate(zip(boxes, objects, strict=True), 1)
        for points in one.polygons or [box.corners]
    ]
    is_on_one_drive = os.path.splitdrive(path)[0] == os.path.splitdrive(destination.labels)[0]
    content: dict[str, object] = {
        "version": _LABELME_VERSION,
        "prelabel": marks.of(boxes, _LABELME_VERSION),
        "flags": {},
        "shapes": shapes,
        "imagePath": os.path.relpath(path, destination.labels) if is_on_one_drive else path,
        "imageData": None,
        "imageHeight": height,
        "imageWidth": width,
    }
    return json.dumps(content, indent=1).encode()


def _coco(photos: Sequence[Photo], destination: Destination) -> bytes:
    ids = {name: number for number, name in enumerate(destination.classes, 1)}
    images, annotations = [], list[dict[str, object]]()
    for number, (path, width, height, objects) in enumerate(photos, 1):
        boxes = []
        for name, left, top, right, bottom, _, polygons in objects:
            x, y, w, h = bbox = [round(v, 2) for v in (left, top, right - left, bottom - top)]
            boxes.append(Box("", name, (x, y, x + w, y + h)))
            annotations.append(
                {"id": len(annotations) + 1, "image_id": number, "category_id": ids[name]}
                | {"bbox": bbox, "area": round(w * h, 2), "iscrowd": 0, "segmentation": polygons}
            )
        images.append(
            {"id": number, "file_name": inner_path(path, destination.photos)}
            | {"width": width, "height": height, "prelabel": marks.of(boxes)}
        )
    categories = [{"id": number, "name": name} for name, number in ids.items()]
    return json.dumps(
        {"images": images, "annotations": annotations, "categories": categories}
    ).encode()


def _label_studio(photos: Sequence[Photo], destination: Destination) -> bytes:
    tasks = []
    for path, width, height, objects in photos:
        result = [
            {
                "id": f"box{number}",
                "type": "rectanglelabels",
                "from_name": "label",
                "to_name": "image",
                "original_width": width,
                "original_height": height,
                "score": round(one.score, 4),
                "value": {
                    "x": 100 * one.xmin / width,
                    "y": 100 * one.ymin / height,
                    "width": 100 * (one.xmax - one.xmin) / width,
                    "height": 100 * (one.ymax - one.ymin) / height,
                    "rotation": 0,
                    "rectanglelabels": [one.name],
                },
            }
            for number, one in enumerate(objects, 1)
        ]
        inner = inner_path(path, files.parent(destination.photos)) or ""
        url = f"/data/local-files/?d={urllib.parse.quote(inner, errors='replace')}"
        prediction = {"model_version": marks.NAME, "result": result}
        tasks.append({"data": {"image": url}, "predictions": [prediction] * bool(result)})
    return json.dumps(tasks).encode()


def _tool_classes(destinations: Sequence[Destination], classes: Sequence[str]) -> dict[str, bytes]:
    """Returns the list of classes that a desktop tool is started with, for each folder."""
    return {
        files.join(one.labels, tools.CLASSES): "".join(
            f"{name}\n" for name in yolo_classes.for_tool(one, classes)
        ).encode()
        for one in destinations
    }


def _interface(destinations: Sequence[Destination], classes: Sequence[str]) -> dict[str, bytes]:
    """Returns Label Studio's labelling interface for each batch that has none."""
    view = ElementTree.Element("View")
    ElementTree.SubElement(view, "Image", name="image", value="$image")
    labels = ElementTree.SubElement(view, "RectangleLabels", name="label", toName="image")
    for name in classes:
        ElementTree.SubElement(labels, "Label", value=name)
    ElementTree.indent(view)
    paths = filter(lambda path: not files.exists(path), map(tools.interface_of, destinations))
    return dict.fromkeys(paths, ElementTree.tostring(view, "utf-8"))


class Writer(NamedTuple):
    """One format that `detect --labels` writes."""

    reader: Format
    contents: Callable[[Sequence[Photo], Destination], bytes]
    """Returns one label file."""
    next_step: Callable[[Sequence[Destination]], str]
    """Says how to open the labels in their tool."""
    tool_files: Callable[[Sequence[Destination], Sequence[str]], dict[str, bytes]] = lambda *_: {}
    """Returns the other files that the tool needs, by path, given the model's classes."""
    extension: str = ""
    """The extension of each photo's own file, if the format has one."""
    file_name: tuple[str, ...] = ()
    """Otherwise, the start and the end of the name of the one file."""
    lists_unlabelled: bool = False
    """Whether that file can hold a photo without saying that it has no objects."""


WRITERS = {
    "voc": Writer(
        voc, _voc, functools.partial(tools.labelimg, tools.CLASSES), _tool_classes, ".xml"
    ),
    "yolo": Writer(
        yolo, _yolo, functools.partial(tools.labelimg, yolo_classes.FILE), yolo_classes.plan, ".txt"
    ),
    "labelme": Writer(labelme, _labelme, tools.labelme, _tool_classes, ".json"),
    "coco": Writer(coco, _coco, tools.cvat, file_name=("_annotations", ".coco.json")),
    "label-studio": Writer(
        label_studio,
        _label_studio,
        tools.label_studio,
        _interface,
        file_name=("label_studio", ".json"),
        lists_unlabelled=True,
    ),
}
