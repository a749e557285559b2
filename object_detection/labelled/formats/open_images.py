"""Open Images' CSV files of boxes, with the table that names its classes."""

from __future__ import annotations

import re

from object_detection.common.errors import Findings, InputError
from object_detection.labelled import dataset
from object_detection.labelled.dataset import CORNERS, Annotation, Box, LabelledSet
from object_detection.labelled.folder import LabelFile, SetFolder
from object_detection.labelled.formats import table
from object_detection.storage import files

NAME = "Open Images CSV"
_COLUMNS = ("imageid", "labelname", *CORNERS)
_CODE = re.compile(r"/[mg]/\w+", re.I)


def _is_header(row: list[str]) -> bool:
    """Whether a row is Open Images' header. Other tables share six of its names."""
    names = set(table.plain(row))
    return names >= set(_COLUMNS) and not names.isdisjoint({"source", "confidence", "isgroupof"})


def _names_a_class(row: list[str]) -> bool:
    return len(row) >= 2 and bool(_CODE.fullmatch(dataset.clean(row[0])) and row[1])


def recognizes(file: LabelFile) -> bool:
    return any(map(_is_header, table.first_rows(file)))


def _class_names(folder: SetFolder) -> dict[str, str]:
    tables = [
        path
        for path in folder.paths
        if "class" in files.base_name(path).lower()
        and any(map(_names_a_class, table.first_rows(LabelFile(path, folder))))
    ]
    rows = (row for path in tables for _, row in table.rows_from(path, _names_a_class))
    return {dataset.clean(row[0]).lower(): row[1] for row in rows if _names_a_class(row)}


def _box(cells: dict[str, str], names: dict[str, str], place: str) -> Box:
    code = dataset.class_name(cells.get("labelname"), place)
    name = dataset.clean(cells.get("classname") or names.get(code.lower(), code))
    if _CODE.fullmatch(name):
        raise InputError(
            f"{place}: no table names the class {code}. Put class-descriptions-boxable.csv beside"
            " this file."
        )
    corners = dataset.corners([cells.get(key) for key in CORNERS], place)
    return Box(place, name, corners, group_of=cells.get("isgroupof", "").lower() in ("1", "true"))


class _Downloaded:
    """Passes the rows of the images that are in the folder. People download only a few."""

    def __init__(self, folder: SetFolder) -> None:
        self._has = folder.images.has
        self._last_absent = ""
        self.header: list[str] = []
        self.column = 0
        self.absent = 0
        """How many rows were of other images."""

    def __call__(self, row: list[str]) -> bool:
        name = row[self.column] if self.header and len(row) > self.column else ""
        if name and name == self._last_absent:  # An image's rows follow each other.
            self.absent += 1
            return False
        if (
            not name.strip()
            or self._has(name)
            or ("mage" in "".join(row).lower() and _is_header(row))
        ):
            return True
        self._last_absent, self.absent = name, self.absent + 1
        return False


def _read_file(
    path: str, names: dict[str, str], folder: SetFolder, findings: Findings
) -> list[Annotation]:
    images, wanted = table.Images(path, findings, normalized=True), _Downloaded(folder)
    for place, row in table.rows_from(path, _is_header, wanted):
        cells = dict(zip(wanted.header, row, strict=False))
        if not table.is_number(cells.get("xmin", "")) and _is_header(row):
            wanted.header = table.plain(row)
            wanted.column = wanted.header.index("imageid")
        elif wanted.header:
            with images.row(place, cells.get("imageid", "")) as image:
                table.check_length(row, len(wanted.header), place)
                image.boxes.append(_box(cells, names, place))
    if wanted.absent:
        findings.warn(
            path, f"left out the boxes of images that are not in the folder: {wanted.absent}."
        )
    return images.annotations()


def read(paths: list[str], folder: SetFolder, findings: Findings) -> LabelledSet:
    found, names = LabelledSet(), _class_names(folder)
    for path in paths:
        with findings.collecting():
            found.annotations += _read_file(path, names, folder, findings)
    return found
