"""The CSV with a row for each box: filename, width, height, class, xmin, ymin, xmax, ymax."""

from __future__ import annotations

import csv
import io
import itertools
import re
from collections.abc import Iterator

from object_detection.config import document
from object_detection.errors import Findings, InputError
from object_detection.labelled import dataset
from object_detection.labelled.dataset import CORNERS, Annotation, Box, Labelled

MAX_BYTES = 500_000_000
_NEEDED = ("filename", "class", *CORNERS)
_TITLE_ROWS = 20


def _rows(path: str, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=delimiter != "\t")
    try:
        for row in reader:
            if any(map(str.strip, row)):
                yield reader.line_num, row
    except csv.Error as error:
        raise InputError(
            f"{path}:{reader.line_num}: {error}. Look for a quote that is not closed."
        ) from None


def _column_names(row: list[str]) -> list[str]:
    return [re.sub(r"[\W_]", "", cell).lower() for cell in row]


def _below_header(path: str, text: str) -> tuple[list[str], Iterator[tuple[int, list[str]]]]:
    lacking = list(_NEEDED)
    for delimiter in ",;\t|":
        rows = _rows(path, text, delimiter)
        for line, row in itertools.islice(rows, _TITLE_ROWS):
            header = _column_names(row)
            absent = [name for name in _NEEDED if name not in header]
            if twice := [name for name in _NEEDED if header.count(name) > 1 and not absent]:
                raise InputError(f"{path}:{line}: two columns are named {twice[0]}. Remove one.")
            if not absent:
                return header, rows
            lacking = min(lacking, absent, key=len)
    raise InputError(
        f"{path}: the header row lacks {', '.join(lacking)}. Start the table with this row: "
        "filename,width,height,class,xmin,ymin,xmax,ymax"
    )


def read(path: str, findings: Findings) -> Labelled:
    text = document.read_text(path, MAX_BYTES).replace("\0", "")  # Python 3.10's csv refuses it.
    header, rows = _below_header(path, text)
    images: dict[str, Annotation] = {}
    for line, row in rows:
        place, cells = f"{path}:{line}", dict(zip(header, map(str.strip, row), strict=False))
        if _column_names(row) == header:  # Two tables were joined.
            continue
        try:
            if any(map(str.strip, row[len(header) :])):
                raise InputError(
                    f"{place}: more cells than the header has. Put quotes round a cell that holds"
                    " the separator."
                )
            if not (name := cells.get("filename")):
                raise InputError(f"{place}: the filename is missing. Write it, or remove the row.")
            size = dataset.claimed_size(cells.get("width"), cells.get("height"))
            image = images.setdefault(dataset.clean(name), Annotation(place, [name], size))
            if any(cells.get(column) for column in _NEEDED[1:]):  # Else an image with no objects.
                corners = tuple(dataset.number(cells.get(c), c, place) for c in CORNERS)
                image.boxes.append(
                    Box(place, dataset.class_name(cells.get("class"), place), corners)
                )
        except InputError as error:
            findings.errors.append(str(error))
    return Labelled(list(images.values()))
