"""Tables with a row for each box, under any of the usual headers."""

from __future__ import annotations

import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator

from object_detection.config import document
from object_detection.errors import Findings, InputError
from object_detection.labelled import dataset, splits
from object_detection.labelled.dataset import CORNERS, Annotation, Box, LabelledSet

MAX_BYTES = 500_000_000
_TITLE_ROWS = 20
# Each column's names, without spaces and punctuation, likeliest first.
_COLUMNS = {
    "filename": (
        "filename imagename imagepath filepath imagefile imagefilename image img imgname imgpath"
        " file path frame imageid"
    ),
    "class": (
        "class classname label labelname category categoryname labels name object type classid"
        " categoryid"
    ),
    "xmin": "xmin x1 left xtl minx bboxx bboxleft x",
    "ymin": "ymin y1 top ytl miny bboxy bboxtop y",
    "xmax": "xmax x2 right xbr maxx",
    "ymax": "ymax y2 bottom ybr maxy",
    "centre x": "xcenter xcentre centerx centrex cx xc",
    "centre y": "ycenter ycentre centery centrey cy yc",
    "box width": "bboxwidth boxwidth bboxw boxw w",
    "box height": "bboxheight boxheight bboxh boxh h",
    "width": "imagewidth imgwidth width",
    "height": "imageheight imgheight height",
    "split": "split subset set",
}
_LAYOUTS = (
    CORNERS,
    ("xmin", "ymin", "box width", "box height"),
    ("centre x", "centre y", "box width", "box height"),
)
Rows = Iterator[tuple[int, list[str]]]


def _rows(path: str, text: str, delimiter: str) -> Rows:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=delimiter != "\t")
    try:
        for row in reader:
            if any(map(str.strip, row)):
                yield reader.line_num, row
    except csv.Error as error:
        raise InputError(
            f"{path}:{reader.line_num}: {error}. Look for a quote that is not closed."
        ) from None


def _plain(row: list[str]) -> list[str]:
    return [re.sub(r"[\W_]", "", cell).lower() for cell in row]


def _columns(header: list[str]) -> dict[str, str]:
    """Returns the header's name for each column that it has."""
    found = {
        key: next((n for n in names.split() if n in header), "") for key, names in _COLUMNS.items()
    }
    for side in ("width", "height"):
        # Without far corners, a bare width is the box's.
        if not found["xmax"] and not found[f"box {side}"] and side in header:
            found[f"box {side}"] = side
            found[side] = "" if found[side] == side else found[side]
    return {key: name for key, name in found.items() if name}


def _lacking(header: list[str]) -> list[str]:
    columns = _columns(header)
    return min(
        ([k for k in ("filename", "class", *one) if k not in columns] for one in _LAYOUTS), key=len
    )


def has_box_columns(start: str) -> bool:
    """Says from a file's first lines whether it is a table of boxes."""
    rows = (re.split(r"[,;\t|]", line) for line in start.splitlines()[:_TITLE_ROWS])
    return any(len(_lacking(_plain(row))) <= 2 for row in rows)


def _below_header(path: str, text: str) -> tuple[list[str], Rows]:
    lacking = _lacking([])
    for delimiter in ",;\t|":
        rows = _rows(path, text, delimiter)
        for line, row in itertools.islice(rows, _TITLE_ROWS):
            header = _plain(row)
            if absent := _lacking(header):
                lacking = min(lacking, absent, key=len)
            elif twice := [name for name in _columns(header).values() if header.count(name) > 1]:
                raise InputError(f"{path}:{line}: two columns are named {twice[0]}. Remove one.")
            else:
                return header, rows
    raise InputError(
        f"{path}: the header row lacks {', '.join(lacking)}. Start the table with this row: "
        "filename,width,height,class,xmin,ymin,xmax,ymax"
    )


def _box(cells: dict[str, str], layout: tuple[str, ...], place: str) -> Box:
    x, y, third, fourth = (dataset.number(cells[key], key, place) for key in layout)
    if "centre x" in layout:
        x, y = x - third / 2, y - fourth / 2
    corners = (x, y, third, fourth) if layout == CORNERS else (x, y, x + third, y + fourth)
    return Box(place, dataset.class_name(cells["class"], place), corners)


class _SeparatorCheck:
    """It tells whether a table's 1,200 or 1.200 may mean thousands and not decimals."""

    def __init__(self) -> None:
        self._doubtful = ""
        self._has_whole_numbers = self._has_decimals = False

    def add(self, cells: Iterable[str], place: str) -> None:
        for cell in cells:
            if re.fullmatch(r"[1-9]\d?[.,]\d{3}", cell):
                self._doubtful = self._doubtful or f'{place}: "{cell}"'
            elif re.fullmatch(r"-?\d{1,3}", cell):
                self._has_whole_numbers = True
            elif cell:  # A cell such as 10.5 or 1200 shows that thousands have no separator.
                self._has_decimals = True

    def raise_if_ambiguous(self) -> None:
        if self._doubtful and self._has_whole_numbers and not self._has_decimals:
            raise InputError(
                f"{self._doubtful} could have a thousands separator or three decimals. Save the"
                " table without thousands separators, or with two decimals."
            )


def _read_file(path: str, findings: Findings) -> list[Annotation]:
    text = document.read_text(path, MAX_BYTES).replace("\0", "")  # Python 3.10's csv refuses it.
    header, rows = _below_header(path, text)
    columns, images, spoilt = _columns(header), dict[str, Annotation](), set[str]()
    layout = next(one for one in _LAYOUTS if columns.keys() >= set(one))
    separators = _SeparatorCheck()
    for line, row in rows:
        if _plain(row) == header:  # Two tables were joined.
            continue
        place, named = f"{path}:{line}", dict(zip(header, map(str.strip, row), strict=False))
        cells = {key: named.get(columns.get(key, "-"), "") for key in _COLUMNS}
        name = cells["filename"]
        separators.add((cells[key] for key in layout), place)
        try:
            if any(map(str.strip, row[len(header) :])):
                raise InputError(
                    f"{place}: more cells than the header has. Put quotes round a cell that holds"
                    " the separator."
                )
            if not name:
                raise InputError(f"{place}: the filename is missing. Write it, or remove the row.")
            size, split = (
                dataset.claimed_size(cells["width"], cells["height"]),
                splits.named(cells["split"]),
            )
            image = images.setdefault(
                dataset.clean(name), Annotation(place, path, [name], size, split=split)
            )
            if any(cells[key] for key in ("class", *layout)):  # Or it is an image with no objects.
                image.boxes.append(_box(cells, layout, place))
        except InputError as error:
            findings.errors.append(str(error))
            spoilt.add(dataset.clean(name))
    separators.raise_if_ambiguous()
    return [image for name, image in images.items() if name not in spoilt]


def read(paths: list[str], findings: Findings) -> LabelledSet:
    found = LabelledSet()
    for path in paths:
        with findings.collecting():
            found.annotations += _read_file(path, findings)
    return found
