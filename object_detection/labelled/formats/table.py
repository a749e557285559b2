"""What the formats with one row for each box have in common."""

from __future__ import annotations

import contextlib
import csv
import io
import itertools
import re
from collections.abc import Callable, Iterable, Iterator

from object_detection.common import console
from object_detection.common.errors import Findings, InputError
from object_detection.config import document
from object_detection.labelled import dataset
from object_detection.labelled.dataset import Annotation, Split
from object_detection.labelled.folder import LabelFile, is_image
from object_detection.storage import files

MAX_BYTES = 500_000_000
_PIECE_BYTES = 2**22
TITLE_ROWS = 20
DELIMITERS = ",;\t|"
EXTENSIONS = (".csv", ".tsv", ".txt")
Rows = Iterator[tuple[str, list[str]]]
"""Each row's place, and its cells."""


def read_text(path: str) -> str:
    return document.read_text(path, MAX_BYTES).replace("\0", "")  # Python 3.10's csv refuses it.


def lines(path: str) -> Iterator[str]:
    """Yields the lines of a file of any size, which it reads a piece at a time."""
    size, done, count, rest = files.size(path), 0, 0, b""
    label = f"Reading {files.base_name(path)}"
    with files.opened(path) as file, console.progress(label, size, console.size) as show:
        while data := rest + (piece := file.read(_PIECE_BYTES)):
            end = (
                (data.rfind(b"\n") + 1 or data.rfind(b"\r") + 1)
                if len(piece) == _PIECE_BYTES
                else 0
            )
            data, rest = data[: end or len(data)], data[end or len(data) :]
            try:
                text = document.as_text(path, data, len(data))
            except InputError:  # Again, so that the message has the right line.
                text = document.as_text(path, b"\n" * count + data, count + len(data))
            yield from io.StringIO(text.replace("\0", ""))
            count += text.count("\n")
            show(done := done + len(data))


def rows(
    path: str,
    text: str | Iterable[str],
    delimiter: str,
    is_wanted: Callable[[list[str]], bool] = bool,
) -> Rows:
    """Yields the rows that are not empty. `is_wanted` passes over others before any work."""
    source = io.StringIO(text) if isinstance(text, str) else text
    reader = csv.reader(source, delimiter=delimiter, skipinitialspace=delimiter != "\t")
    try:
        for row in filter(is_wanted, reader):
            if any(cells := list(map(str.strip, row))):
                yield f"{path}:{reader.line_num}", cells
    except csv.Error as error:
        raise InputError(
            f"{path}:{reader.line_num}: {error}. Look for a quote that is not closed."
        ) from None


def plain(row: list[str]) -> list[str]:
    """Returns a header's names in lower case, without spaces and punctuation."""
    return [re.sub(r"[\W_]", "", cell).lower() for cell in row]


def _starts(file: LabelFile) -> Iterator[list[list[str]]]:
    start = file.start.splitlines()[:TITLE_ROWS] if file.extension in EXTENSIONS else []
    for delimiter in filter(file.start.__contains__, DELIMITERS) if start else ():
        yield [row for _, row in rows(file.path, "\n".join(start), delimiter)]


def first_rows(file: LabelFile) -> Iterator[list[str]]:
    """Yields the rows at a file's start as each delimiter would divide them."""
    return itertools.chain.from_iterable(_starts(file))


def lacks_header(file: LabelFile, is_row: Callable[[list[str]], bool]) -> bool:
    """Says whether a table starts with rows of some form, below titles but below no header."""
    for start in _starts(file):
        full = [row for row in start if not _is_title(row)]
        if any(map(is_row, full)) and any(map(is_image_name, full[0])):
            return True
    return False


def rows_from(
    path: str,
    is_first: Callable[[list[str]], bool],
    is_wanted: Callable[[list[str]], bool] | None = None,
) -> Rows:
    """Returns a table's rows below its titles, divided by the delimiter that shows a first row.

    With `is_wanted`, the table may have any size, and only the rows that pass it are kept.
    """
    text = "" if is_wanted else read_text(path)
    start = text or "".join(itertools.islice(lines(path), 50 * TITLE_ROWS))
    for delimiter in DELIMITERS:
        first = itertools.islice(rows(path, start, delimiter), TITLE_ROWS)
        if any(is_first(row) for _, row in first):
            every = rows(path, text or lines(path), delimiter, is_wanted or bool)
            return itertools.dropwhile(
                lambda one: not is_first(one[1]) and _is_title(one[1]), every
            )
    raise InputError(f"{path}: its first rows are not whole. Export it again from its tool.")


def _is_title(row: list[str]) -> bool:
    return sum(map(bool, row)) <= 2 and not any(map(is_image_name, row))


def is_image_name(cell: str) -> bool:
    return is_image(dataset.clean(cell))


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", dataset.digits(cell), re.I))


def check_length(row: list[str], length: int, place: str) -> None:
    if any(row[length:]):
        raise InputError(
            f"{place}: more cells than the header has, or than the {length} of its format. Put"
            " quotes round a cell that holds the separator."
        )


class Images:
    """Gathers a table's rows by image. An image with a wrong row is left out whole."""

    def __init__(self, path: str, findings: Findings, normalized: bool = False) -> None:
        self._path, self._findings, self._normalized = path, findings, normalized
        self._images: dict[tuple[str, Split | None], Annotation] = {}
        self._last_split: dict[str, Split | None] = {}
        self._spoilt: set[tuple[str, Split | None]] = set()
        self._doubtful = ""
        self._has_whole_numbers = self._has_decimals = False

    @contextlib.contextmanager
    def row(self, place: str, name: str, split: Split | None = None) -> Iterator[Annotation]:
        """Yields the annotation that a row adds to. Two splits may each have an image of a name."""
        cleaned = dataset.clean(name)
        split = self._last_split[cleaned] = split or self._last_split.get(cleaned)
        new = Annotation(place, self._path, [name], normalized=self._normalized, split=split)
        try:
            yield self._images.setdefault((cleaned, split), new)
            if not name:
                raise InputError(f"{place}: the filename is missing. Write it, or remove the row.")
        except InputError as error:
            self._findings.errors.append(str(error))
            self._spoilt.add((cleaned, split))

    def note_numbers(self, cells: Iterable[str], place: str) -> None:
        """Looks for signs of whether the table's 1,200 or 1.200 means thousands or decimals."""
        for cell in cells:
            if re.fullmatch(r"[1-9]\d?[.,]\d{3}", cell):
                self._doubtful = self._doubtful or f'{place}: "{cell}"'
            elif re.fullmatch(r"-?\d{1,3}", cell):
                self._has_whole_numbers = True
            elif cell:  # A cell such as 10.5 or 1200 shows that thousands have no separator.
                self._has_decimals = True

    def annotations(self) -> list[Annotation]:
        if self._doubtful and self._has_whole_numbers and not self._has_decimals:
            raise InputError(
                f"{self._doubtful} could have a thousands separator or three decimals. Save the"
                " table without thousands separators, or with two decimals."
            )
        return [image for key, image in self._images.items() if key not in self._spoilt]
