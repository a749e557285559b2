"""Keras YOLO's _annotations.txt: a line for each image, with xmin,ymin,xmax,ymax,class boxes."""

from __future__ import annotations

import re

from object_detection.common.errors import Findings, InputError
from object_detection.labelled import dataset
from object_detection.labelled.dataset import Annotation, Box, LabelledSet
from object_detection.labelled.folder import IMAGE_NAME, LabelFile, SetFolder
from object_detection.labelled.formats import class_lists, table

NAME = "Keras YOLO text"
_LINE = re.compile(rf"\s*(.*?{IMAGE_NAME})(?:\s+(.*))?")


def recognizes(file: LabelFile) -> bool:
    pattern = rf"{IMAGE_NAME}[^\S\n]+(-?[\d.]+, ?){{4}}\d"
    return file.extension == ".txt" and (
        file.name == "_annotations.txt" or bool(re.search(pattern, file.start))
    )


def _annotation(path: str, line: str, place: str) -> Annotation:
    """Reads one line. The boxes are named by their classes' numbers."""
    match = _LINE.fullmatch(line)
    written = re.sub(r" ?[,;] ?", ",", match[2] or "").rstrip(",") if match else ""
    boxes = [one.split(",") for one in written.split()]
    if not match or any(len(one) != 5 for one in boxes):
        raise InputError(
            f"{place}: this line is not an image's name and its boxes. Write each box as"
            " xmin,ymin,xmax,ymax,class with a space before it."
        )
    found = [Box(place, one[4], dataset.corners(one[:4], place)) for one in boxes]
    return Annotation(place, path, [match[1]], boxes=found)


def read(paths: list[str], folder: SetFolder, findings: Findings) -> LabelledSet:
    found = LabelledSet()
    for path in paths:
        with findings.collecting():
            for count, line in enumerate(map(dataset.clean, table.read_text(path).split("\n")), 1):
                with findings.collecting():
                    if line.strip(",; "):
                        found.annotations.append(_annotation(path, line, f"{path}:{count}"))
    class_lists.name_boxes(found, class_lists.in_text_files(folder), findings)
    return found
