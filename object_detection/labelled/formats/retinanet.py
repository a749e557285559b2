"""RetinaNet's CSV, which has no header: path, xmin, ymin, xmax, ymax and class."""

from __future__ import annotations

import re

from object_detection.common.errors import Findings, InputError
from object_detection.labelled import dataset
from object_detection.labelled.dataset import Annotation, Box, LabelledSet
from object_detection.labelled.folder import LabelFile, SetFolder
from object_detection.labelled.formats import table

NAME = "RetinaNet CSV"


def _is_row(row: list[str]) -> bool:
    """Whether a row is an image's name, four corners and a class's name or whole number."""
    has_corners = len(row) >= 6 and all(map(table.is_number, row[1:5])) and not any(row[6:])
    if not (has_corners and table.is_image_name(row[0])):
        return False
    return not table.is_number(row[5]) or bool(re.fullmatch(r"\d+(\.0*)?", dataset.digits(row[5])))


def _refuse_class_first(annotations: list[Annotation]) -> None:
    """Raises InputError if most rows are also a class's number and then four corners."""
    boxes = [box for one in annotations for box in one.boxes]
    if boxes and all(table.is_number(box.name) for box in boxes):
        rows = [(*box.corners, dataset.number(box.name, "", box.place)) for box in boxes]
        fitting = sum(x1 < x2 and y1 < y2 and not first % 1 for first, x1, y1, x2, y2 in rows)
        if 2 * fitting > len(rows):
            raise InputError(
                f"{boxes[0].place}: the class could be the first number of each row, or the last."
                " Start the table with the header filename,class,xmin,ymin,xmax,ymax or"
                " filename,xmin,ymin,xmax,ymax,class."
            )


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
                        if table.is_number(label):  # A spreadsheet writes 7 as 7.0 or 7,00.
                            label = re.sub(r"\.0*$", "", dataset.digits(label))
                        image.boxes.append(Box(place, dataset.class_name(label, place), corners))
            _refuse_class_first(annotations := images.annotations())
            found.annotations += annotations
    return found
