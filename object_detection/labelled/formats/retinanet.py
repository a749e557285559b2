"""RetinaNet's CSV, which has no header: path, xmin, ymin, xmax, ymax and class."""

from __future__ import annotations

from object_detection.common.errors import Findings
from object_detection.labelled import dataset
from object_detection.labelled.dataset import Box, LabelledSet
from object_detection.labelled.folder import LabelFile, SetFolder
from object_detection.labelled.formats import table

NAME = "RetinaNet CSV"


def _is_row(row: list[str]) -> bool:
    """Whether a row is an image's name, four corners and a class's name."""
    has_corners = len(row) >= 6 and all(map(table.is_number, row[1:5])) and not any(row[6:])
    return has_corners and table.is_image_name(row[0]) and not table.is_number(row[5])


def recognizes(file: LabelFile) -> bool:
    return table.lacks_header(file, _is_row)


def read(paths: list[str], folder: SetFolder, findings: Findings) -> LabelledSet:
    found = LabelledSet()
    for path in paths:
        with findings.collecting():
            images = table.Images(path, findings)
            for place, row in table.rows_from(path, _is_row):
                name, *numbers, label = (row + [""] * 6)[:6]
                images.note_numbers(numbers, place)
                with images.row(place, name) as image:
                    table.check_length(row, 6, place)
                    if any(row[1:]):  # Or it is an image with no objects.
                        corners = dataset.corners(numbers, place)
                        image.boxes.append(Box(place, dataset.class_name(label, place), corners))
            found.annotations += images.annotations()
    return found
