"""The objects and their counts as CSV and JSON, written as they come so that memory stays flat."""

from __future__ import annotations

import collections
import contextlib
import csv
import io
import json
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from object_detection.common.errors import RunError
from object_detection.exporting.detector import DetectionResult
from object_detection.storage import atomic, files

VERSION = 1
Row = Sequence[object]
_FORMULA = re.compile(r"(^|;)(?=\s*[-=+@\uff0d\uff1d\uff0b\uff20])")
"""Where a formula could start. Excel also splits at semicolons, in much of Europe."""


def _cell(value: object) -> object:
    return _FORMULA.sub(r"\1'", value) if isinstance(value, str) else value


@contextlib.contextmanager
def csv_file(path: str) -> Iterator[Callable[[Iterable[Row]], None]]:
    """Yields a function that adds rows to a new table, whose text Excel shows as text."""
    with contextlib.ExitStack() as stack:
        try:
            file = stack.enter_context(files.opened(path, "wb"))
        except PermissionError:
            raise RunError(
                f"{path}: cannot be written. Close it in Excel, or give another --output_dir."
            ) from None

        def write(rows: Iterable[Row]) -> None:
            csv.writer(text := io.StringIO()).writerows(map(_cell, row) for row in rows)
            file.write(text.getvalue().encode(errors="backslashreplace"))

        file.write("\ufeff".encode())  # Without this mark, Excel does not take the file for UTF-8.
        yield write


@contextlib.contextmanager
def objects(
    path: str, keys: Sequence[str], tracked: bool = False
) -> Iterator[Callable[[Row, DetectionResult], None]]:
    """Yields a function that adds a row for each object, after the cells that `keys` name."""
    header = [*keys, "name", "class_id", "score", "xmin", "ymin", "xmax", "ymax"]
    with csv_file(path) as write:

        def add(place: Row, found: DetectionResult) -> None:
            boxes, scores = found.boxes.round().astype(int), found.scores.astype(float).round(4)
            columns = [found.class_ids.tolist(), scores.tolist(), *boxes.T.tolist()]
            if (areas := found.areas) is not None:
                columns.append(areas.tolist())
            if found.track_ids is not None:
                columns.append([one or None for one in found.track_ids.tolist()])
            if header:  # The first result shows whether the model has masks.
                write([header + ["area"] * (areas is not None) + ["track"] * tracked])
                header.clear()
            write([*place, *row] for row in zip(found.names, *columns, strict=True))

        yield add


@contextlib.contextmanager
def counts(
    path: str, keys: Sequence[str], classes: Iterable[str]
) -> Iterator[Callable[[Row, DetectionResult], None]]:
    """Yields a function that adds a picture's row, with a column for each class.

    The rows wait in a temporary file, since a class without a name gets its column when first seen.
    """
    columns = dict.fromkeys(classes)
    with csv_file(path) as write, tempfile.TemporaryFile("w+") as waiting:

        def add(place: Row, found: DetectionResult) -> None:
            columns.update(dict.fromkeys(found.names))
            print(json.dumps([place, collections.Counter(found.names)]), file=waiting)

        try:
            yield add
        finally:
            waiting.seek(0)
            write([[*keys, *columns]])
            for place, found in map(json.loads, waiting):
                write([[*place, *(found.get(name, 0) for name in columns)]])


def json_entries(found: DetectionResult) -> list[dict[str, Any]]:
    """Returns the `detections` of a photo in detections.json, or of a video's frame."""
    sides, entries = found.size[::-1] * 2, []
    areas, outlines = found.areas, found.outlines()
    for row, (xmin, ymin, xmax, ymax) in enumerate(found.boxes.tolist()):
        pixels = {"ymin": ymin, "xmin": xmin, "ymax": ymax, "xmax": xmax}
        entry = {
            "class": int(found.class_ids[row]),
            "name": found.names[row],
            "score": round(float(found.scores[row]), 6),
            "box": [round(v / side, 6) for v, side in zip(pixels.values(), sides, strict=True)],
            "pixels": {key: round(value, 1) for key, value in pixels.items()},
        }
        if found.track_ids is not None:
            entry["track"] = int(found.track_ids[row]) or None
        if areas is not None:
            entry["area"] = int(areas[row])
            entry["outline"] = [one.round(1).ravel().tolist() for one in outlines[row]]
        entries.append(entry)
    return entries


@contextlib.contextmanager
def json_listing(path: str) -> Iterator[Callable[[Mapping[str, object]], None]]:
    """Yields a function that adds a photo's entry to detections.json, which appears once whole."""
    with atomic.replacing(path) as temporary, files.opened(temporary, "wb") as file:
        separator = b"\n"

        def add(entry: Mapping[str, object]) -> None:
            nonlocal separator
            file.write(separator + json.dumps(entry).encode())
            separator = b",\n"

        file.write(b'{"version": %d, "images": [' % VERSION)
        yield add
        file.write(b"\n]}\n")
