"""Writes a model's detections as labels that the labelling tools import."""

from __future__ import annotations

import collections
import itertools
import json
import os
import urllib.parse
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from xml.etree import ElementTree

from object_detection.config import document
from object_detection.labelled import discovery
from object_detection.labelled.dataset import CORNERS, clean
from object_detection.labelled.folder import shared_start
from object_detection.storage import atomic, files, outputs


class Object(NamedTuple):
    """One detection, in pixels of the upright photo."""

    name: str
    xmin: float
    ymin: float
    xmax: float
    ymax: float
    score: float


class Photo(NamedTuple):
    """A photo's file, its upright size, and what was detected in it."""

    path: str
    width: int
    height: int
    objects: Sequence[Object]


@dataclass
class Written:
    """What `write` did."""

    files: list[str] = field(default_factory=list)
    labelled: list[str] = field(default_factory=list)
    """The photos that got labels."""
    skipped: list[str] = field(default_factory=list)
    """The photos that had labels already, in any format."""


def _own_name(photo: Photo, extension: str) -> str:
    return os.path.splitext(files.base_name(photo.path))[0] + extension


def _free_name(folder: str, start: str, end: str) -> str:
    names = (f"{start}{f'_{number}' * (number > 1)}{end}" for number in itertools.count(1))
    return next(name for name in names if not files.exists(files.join(folder, name)))


def _add(parent: ElementTree.Element, **children: object) -> None:
    for tag, value in children.items():
        ElementTree.SubElement(parent, tag).text = str(value)


def _voc(photos: list[Photo], classes: list[str], folder: str) -> dict[str, bytes]:
    contents = {}
    for photo in photos:
        root = ElementTree.Element("annotation")
        _add(root, filename=files.base_name(photo.path))
        _add(ElementTree.SubElement(root, "size"), width=photo.width, height=photo.height, depth=3)
        for one in photo.objects:
            element = ElementTree.SubElement(root, "object")
            _add(element, name=one.name, pose="Unspecified", truncated=0, difficult=0)
            left, top = (
                min(round(one.xmin), photo.width - 1),
                min(round(one.ymin), photo.height - 1),
            )
            corners = left, top, max(round(one.xmax), left + 1), max(round(one.ymax), top + 1)
            _add(
                ElementTree.SubElement(element, "bndbox"),
                **dict(zip(CORNERS, corners, strict=True)),
            )
        ElementTree.indent(root)
        contents[_own_name(photo, ".xml")] = ElementTree.tostring(root, "utf-8")
    return contents


def _yolo(photos: list[Photo], classes: list[str], folder: str) -> dict[str, bytes]:
    """A list of classes that is there keeps its numbers, and new classes go to its end."""
    path = files.join(folder, "classes.txt")
    text = document.read_text(path).strip() if files.exists(path) else ""
    names = list(map(clean, text.split("\n"))) if text else []
    added = [name for name in dict.fromkeys(map(clean, classes)) if name not in names]
    numbers = {name: number for number, name in enumerate(names + added)}
    contents = (
        {"classes.txt": "\n".join([*filter(None, [text]), *added, ""]).encode()} if added else {}
    )
    for photo in photos:
        rows = (
            f"{numbers[clean(name)]} {(left + right) / 2 / photo.width:.6f}"
            f" {(top + bottom) / 2 / photo.height:.6f} {(right - left) / photo.width:.6f}"
            f" {(bottom - top) / photo.height:.6f}\n"
            for name, left, top, right, bottom, _ in photo.objects
        )
        contents[_own_name(photo, ".txt")] = "".join(rows).encode()
    return contents


def _coco(photos: list[Photo], classes: list[str], folder: str) -> dict[str, bytes]:
    ids = {name: number for number, name in enumerate(dict.fromkeys(classes), 1)}
    images, annotations = [], list[dict[str, object]]()
    for number, (path, width, height, objects) in enumerate(photos, 1):
        images.append(
            {"id": number, "file_name": files.base_name(path), "width": width, "height": height}
        )
        for name, left, top, right, bottom, _ in objects:
            box = [round(value, 2) for value in (left, top, right - left, bottom - top)]
            annotations.append(
                {"id": len(annotations) + 1, "image_id": number, "category_id": ids[name]}
                | {"bbox": box, "area": round(box[2] * box[3], 2), "iscrowd": 0, "segmentation": []}
            )
    categories = [{"id": number, "name": name} for name, number in ids.items()]
    content = {"images": images, "annotations": annotations, "categories": categories}
    return {_free_name(folder, "_annotations", ".coco.json"): json.dumps(content).encode()}


def _label_studio(photos: list[Photo], classes: list[str], folder: str) -> dict[str, bytes]:
    """The names `label` and `image` are those of Label Studio's template for boxes."""
    tasks = []
    for path, width, height, objects in photos:
        result = [
            {
                "id": f"box{number}",
                "type": "rectanglelabels",
                "from_name": "label",
                "to_name": "image",
            }
            | {"original_width": width, "original_height": height, "score": round(one.score, 4)}
            | {
                "value": {
                    "x": 100 * one.xmin / width,
                    "y": 100 * one.ymin / height,
                    "width": 100 * (one.xmax - one.xmin) / width,
                    "height": 100 * (one.ymax - one.ymin) / height,
                    "rotation": 0,
                    "rectanglelabels": [one.name],
                }
            }
            for number, one in enumerate(objects, 1)
        ]
        inner = f"{files.base_name(files.parent(path))}/{files.base_name(path)}"
        url = f"/data/local-files/?d={urllib.parse.quote(inner, errors='replace')}"
        tasks.append({"data": {"image": url}, "annotations": [{"result": result}]})
    return {_free_name(folder, "label_studio", ".json"): json.dumps(tasks).encode()}


class _Writer(NamedTuple):
    contents: Callable[[list[Photo], list[str], str], dict[str, bytes]]
    extension: str = ""
    """The extension of each photo's own file, if the format has one."""


WRITERS = {
    "voc": _Writer(_voc, ".xml"),
    "yolo": _Writer(_yolo, ".txt"),
    "coco": _Writer(_coco),
    "label-studio": _Writer(_label_studio),
}


def _clipped(photo: Photo) -> Photo:
    size, objects = (photo.width, photo.height) * 2, []
    for name, *corners, score in photo.objects:
        left, top, right, bottom = (
            min(max(float(v), 0.0), most) for v, most in zip(corners, size, strict=True)
        )
        if right > left and bottom > top:
            objects.append(Object(name, left, top, right, bottom, float(score)))
    return Photo(files.absolute(photo.path), int(photo.width), int(photo.height), objects)


def write(
    kind: str, photos: Sequence[Photo], classes: Sequence[str], output_dir: str | None = None
) -> Written:
    """Writes labels for the photos that have none, and replaces no label.

    Args:
        kind: A key of `WRITERS`.
        photos: The photos and their detections.
        classes: All the model's class names, in order.
        output_dir: Where the labels go, in subfolders like the photos'. None is with the photos.
    """
    writer, written, by_folder = WRITERS[kind], Written(), collections.defaultdict(list)
    for photo in map(_clipped, photos):
        by_folder[files.parent(photo.path)].append(photo)
    names = [home.replace("\\", "/").split("/") for home in by_folder]
    shared = shared_start(min(names), max(names)) if names else 0
    for (home, members), inner in zip(by_folder.items(), names, strict=True):
        inner = [name.replace(":", "") for name in inner[shared:] if name]
        folder = files.join(files.absolute(output_dir), *inner) if output_dir else home
        done, taken, chosen = discovery.labelled_images(folder, home), {"classes.txt"}, []
        for photo in members:
            own = _own_name(photo, writer.extension)
            is_taken = own.casefold() in taken or files.exists(files.join(folder, own))
            if photo.path in done or (writer.extension and is_taken):
                written.skipped.append(photo.path)
            else:
                chosen.append(photo)
                taken.add(own.casefold())
        if chosen:
            outputs.make_folder(folder)
            for name, content in writer.contents(chosen, list(classes), folder).items():
                atomic.write_atomically(files.join(folder, name), content)
                written.files.append(files.join(folder, name))
            written.labelled += [photo.path for photo in chosen]
    return written
