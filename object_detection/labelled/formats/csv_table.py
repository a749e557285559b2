"""Tables with a row for each box, under any of the usual headers."""

from __future__ import annotations

import itertools

from object_detection.common.errors import Findings, InputError
from object_detection.labelled import dataset, own_split
from object_detection.labelled.dataset import CORNERS, Annotation, Box, LabelledSet
from object_detection.labelled.folder import LabelFile, SetFolder
from object_detection.labelled.formats import table

NAME = "CSV"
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


def recognizes(file: LabelFile) -> bool:
    if file.is_named or (file.has_image and file.extension == ".txt"):
        return file.is_named and file.extension in table.EXTENSIONS
    return any(len(_lacking(table.plain(row))) <= 2 for row in table.first_rows(file))


def _below_header(path: str, text: str) -> tuple[list[str], table.Rows]:
    lacking = _lacking([])
    for delimiter in table.DELIMITERS:
        rows = table.rows(path, text, delimiter)
        for place, row in itertools.islice(rows, table.TITLE_ROWS):
            header = table.plain(row)
            if absent := _lacking(header):
                lacking = min(lacking, absent, key=len)
            elif twice := [name for name in _columns(header).values() if header.count(name) > 1]:
                raise InputError(f"{place}: two columns are named {twice[0]}. Remove one.")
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


def _read_file(path: str, findings: Findings) -> list[Annotation]:
    header, rows = _below_header(path, table.read_text(path))
    columns, images = _columns(header), table.Images(path, findings)
    layout = next(one for one in _LAYOUTS if columns.keys() >= set(one))
    for place, row in rows:
        if table.plain(row) == header:  # Two tables were joined.
            continue
        named = dict(zip(header, row, strict=False))
        cells = {key: named.get(columns.get(key, "-"), "") for key in _COLUMNS}
        images.note_numbers((cells[key] for key in layout), place)
        with images.row(place, cells["filename"], own_split.named(cells["split"])) as image:
            table.check_length(row, len(header), place)
            if not all(image.size):
                image.size = dataset.claimed_size(cells["width"], cells["height"])
            if any(cells[key] for key in ("class", *layout)):  # Or it is an image with no objects.
                image.boxes.append(_box(cells, layout, place))
    return images.annotations()


def read(paths: list[str], folder: SetFolder, findings: Findings) -> LabelledSet:
    found = LabelledSet()
    for path in paths:
        with findings.collecting():
            found.annotations += _read_file(path, findings)
    return found
