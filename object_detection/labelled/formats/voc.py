"""Pascal VOC XML, with one file for each image, as labelImg saves it."""

from __future__ import annotations

import os
import re

from object_detection.common.errors import Findings, InputError
from object_detection.config import document
from object_detection.labelled import dataset
from object_detection.labelled.dataset import CORNERS, Annotation, Box, LabelledSet
from object_detection.labelled.folder import LabelFile, SetFolder
from object_detection.labelled.formats import xml_file
from object_detection.labelled.prelabels import marks

NAME = "Pascal VOC XML"


def recognizes(file: LabelFile) -> bool:
    """Whether the file is Pascal VOC XML, by its content or by an image of its name."""
    return file.extension == ".xml" and (
        file.is_named or file.has_image or bool(re.search(r"<(\w+:)?annotation[\s>]", file.start))
    )


def _annotation(path: str) -> Annotation:
    root = xml_file.read(path, document.MAX_BYTES)
    if root.tag != "annotation":
        raise InputError(f"{path}: this is not Pascal VOC, which starts with <annotation>.")
    # labelImg pairs files by name, and <filename> goes stale when they are renamed.
    names = [os.path.splitext(path)[0], root.findtext("filename") or ""]
    size = dataset.claimed_size(root.findtext("size/width"), root.findtext("size/height"))
    found = Annotation(path, path, list(filter(None, names)), size)
    for count, element in enumerate(root.findall("object"), 1):
        place = f"{path}, object {count}"
        corners = tuple(dataset.number(element.findtext(f"bndbox/{c}"), c, place) for c in CORNERS)
        for attribute in element.findall("attributes/attribute"):  # As CVAT writes them.
            if dataset.clean(attribute.findtext("name")) == "rotation":
                degrees = dataset.number(attribute.findtext("value") or 0, "rotation", place)
                corners = dataset.around_turned(corners, degrees)
        difficult = (element.findtext("difficult") or "").strip().lower() in ("1", "true")
        name = dataset.class_name(element.findtext("name"), place)
        found.boxes.append(Box(place, name, corners, difficult))
    found.is_prelabel = dataset.clean(root.findtext("source/annotation")) == marks.of(found.boxes)
    return found


def read(paths: list[str], folder: SetFolder, findings: Findings) -> LabelledSet:
    found = LabelledSet()
    for path in paths:
        with findings.collecting():
            found.annotations.append(_annotation(path))
    return found
