"""The CSV of TFLite Model Maker and AutoML: split, path, class, and four corners from 0 to 1."""

from __future__ import annotations

from object_detection.common.errors import Findings
from object_detection.labelled import dataset, own_split
from object_detection.labelled.dataset import Box, LabelledSet
from object_detection.labelled.folder import LabelFile, SetFolder
from object_detection.labelled.formats import table

NAME = "Model Maker CSV"


def _cells(row: list[str]) -> list[str]:
    """Returns at least 11 cells. The split may be left out."""
    return [""] * table.is_image_name(row[0]) + row + [""] * 11


def _is_row(row: list[str]) -> bool:
    cells = _cells(row)
    numbers = [cells[column] for column in (3, 4, 7, 8)]
    return (
        table.is_image_name(cells[1])
        and all(table.is_number(one) and dataset.number(one, "", "") < 2 for one in numbers)
        and not any(cells[11:])
    )


def recognizes(file: LabelFile) -> bool:
    return table.lacks_header(file, _is_row)


def read(paths: list[str], folder: SetFolder, findings: Findings) -> LabelledSet:
    found = LabelledSet()
    for path in paths:
        with findings.collecting():
            images = table.Images(path, findings, normalized=True)
            for place, row in table.rows_from(path, _is_row):
                split, name, label, *numbers = cells = _cells(row)
                with images.row(place, name, own_split.named(split)) as image:
                    table.check_length(cells, 11, place)
                    if label or any(numbers):  # Or it is an image with no objects.
                        corners = dataset.corners([*numbers[:2], *numbers[4:6]], place)
                        image.boxes.append(Box(place, dataset.class_name(label, place), corners))
            found.annotations += images.annotations()
    return found
