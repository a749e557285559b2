"""CVAT's own format for images, version 1.1, with one XML file for the whole set."""

from __future__ import annotations

import re
from xml.etree.ElementTree import Element

import numpy as np

from object_detection.common.errors import Findings, InputError
from object_detection.labelled import dataset, own_split
from object_detection.labelled.dataset import Annotation, Box, LabelledSet
from object_detection.labelled.folder import LabelFile, SetFolder
from object_detection.labelled.formats import xml_file

NAME = "CVAT XML"
MAX_BYTES = 500_000_000


def recognizes(file: LabelFile) -> bool:
    return file.extension == ".xml" and bool(re.search(r"<(\w+:)?annotations[\s>]", file.start))


def _mask_box(shape: Element, size: tuple[float, float], place: str, name: str) -> Box:
    """Reads a brush mask, whose run lengths go row by row within its own box."""
    left, top, width, height = (
        int(dataset.number(shape.get(key), key, place))
        for key in ("left", "top", "width", "height")
    )
    counts = [int(dataset.number(one, "rle", place)) for one in shape.get("rle", "").split(",")]
    if (
        min(left, top, *counts) < 0
        or sum(counts) != width * height
        or left + width > size[0]
        or top + height > size[1]
    ):
        raise InputError(f"{place}: the mask does not fit its box or its image. Export it again.")
    mask = np.zeros((int(size[1]), int(size[0])), bool)
    inside = np.repeat(np.arange(len(counts)) % 2, counts)
    mask[top : top + height, left : left + width] = inside.reshape(height, width)
    changes = np.flatnonzero(np.diff(mask.ravel("F"), prepend=False))
    runs = {"size": list(mask.shape), "counts": np.diff([0, *changes, mask.size]).tolist()}
    return Box(place, name, (left, top, left + width, top + height), segmentation=runs)


def _box(shape: Element, size: tuple[float, float], place: str) -> Box:
    def numbers(*keys: str) -> list[float]:
        return [dataset.number(shape.get(key), key, place) for key in keys]

    name = dataset.class_name(shape.get("label"), place)
    degrees = dataset.number(shape.get("rotation", 0), "rotation", place)
    if shape.tag == "mask":
        return _mask_box(shape, size, place, name)
    if shape.tag == "polygon":
        pairs = [pair.split(",") for pair in shape.get("points", "").split(";")]
        return Box.around(place, name, dataset.points(pairs, place))
    if shape.tag == "ellipse":
        x, y, *radii = numbers("cx", "cy", "rx", "ry")
        return Box.around(
            place, name, dataset.turned(dataset.ellipse(x, y, *radii), (x, y), degrees)
        )
    return Box(place, name, dataset.around_turned(numbers("xtl", "ytl", "xbr", "ybr"), degrees))


def _annotation(path: str, image: Element, found: LabelledSet) -> Annotation:
    name, subset = image.get("name", ""), image.get("subset", "")
    size = dataset.claimed_size(image.get("width"), image.get("height"))
    # A project's export has a folder of images for each subset.
    names = [f"{subset}/{name}" if subset else name]
    annotation = Annotation(
        f'{path}, image "{name}"', path, names, size, split=own_split.named(subset)
    )
    for count, shape in enumerate(image, 1):
        place = f"{annotation.place}, shape {count}"
        if shape.tag in ("box", "polygon", "ellipse", "mask"):
            annotation.boxes.append(_box(shape, size, place))
        elif shape.tag != "tag":
            found.skip_shape(annotation, place)
    return annotation


def read(paths: list[str], folder: SetFolder, findings: Findings) -> LabelledSet:
    found = LabelledSet()
    for path in paths:
        with findings.collecting():
            root = xml_file.read(path, MAX_BYTES)
            if root.find("track") is not None:
                raise InputError(
                    f'{path}: this is "CVAT for video". Export it as "CVAT for images".'
                )
            for image in root.findall("image"):
                with findings.collecting():
                    found.annotations.append(_annotation(path, image, found))
    return found
