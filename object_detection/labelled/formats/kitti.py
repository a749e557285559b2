"""KITTI's text files, one for each image, with a class and 14 numbers for each object."""

from __future__ import annotations

import os
import re

from object_detection.common.errors import Findings, InputError
from object_detection.config import document
from object_detection.labelled import dataset
from object_detection.labelled.dataset import Annotation, Box, LabelledSet
from object_detection.labelled.folder import LabelFile, SetFolder
from object_detection.labelled.formats import table
from object_detection.storage import files

NAME = "KITTI"
_ROW = r"(?m)^\s*[^\W\d][^\n:]*?([^\S\n]+-?[\d.,e+-]+){14,15}\s*$"


def recognizes(file: LabelFile) -> bool:
    return file.extension == ".txt" and bool(re.search(_ROW, file.start[:1000]))


def _annotation(path: str) -> Annotation:
    image = re.sub(r"^(.*[/\\])label(s?(_\d)?[/\\])", r"\1image\2", os.path.splitext(path)[0])
    found = Annotation(path, path, [image])
    for count, line in enumerate(document.read_text(path).split("\n"), 1):
        place, words = f"{path}:{count}", dataset.clean(line).split()
        if not words:
            continue
        start = next((n for n in range(1, len(words)) if table.is_number(words[n])), 0)
        if len(words) - start not in (14, 15):  # A score may follow.
            raise InputError(
                f"{place}: this is no KITTI row. Write the class and 14 numbers, of which the"
                " fourth to the seventh are the box."
            )
        if words[0].lower() == "dontcare":
            found.lost_objects = True
        else:
            corners = dataset.corners(words[start + 3 : start + 7], place)
            found.boxes.append(Box(place, " ".join(words[:start]), corners))
    return found


def read(paths: list[str], folder: SetFolder, findings: Findings) -> LabelledSet:
    found, folders, ours = LabelledSet(), set(map(files.parent, paths)), set(paths)
    for path in folder.paths if not folder.named else paths:
        file = LabelFile(path, folder)  # An empty or a damaged file does not show its format.
        is_beside = file.extension == ".txt" and file.has_image and files.parent(path) in folders
        if path in ours or (is_beside and not re.match(r"\s*\d", file.start)):
            with findings.collecting():
                found.annotations.append(_annotation(path))
    return found
