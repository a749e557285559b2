"""The dataclasses that every format's reader gives, and the cleaning of what it reads."""

from __future__ import annotations

import enum
import json
import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from object_detection.config import document
from object_detection.errors import InputError

MAX_BOXES = 5000
SLACK = 0.2
"""A box may stick out by this share of the image, and is then clipped."""
MAX_JSON_BYTES = 1_000_000_000
CORNERS = ("xmin", "ymin", "xmax", "ymax")


class Split(enum.Enum):
    """A set's authors may have put each image in one of these parts."""

    TRAIN = "train"
    VALIDATION = "validation"
    TEST = "test"


@dataclass(frozen=True, slots=True)
class Box:
    """A box is one labelled object."""

    place: str
    name: str
    corners: tuple[float, ...]
    """These are xmin, ymin, xmax and ymax."""
    difficult: bool = False
    crowd: bool = False
    area: float = 0
    segmentation: Any = None
    """This is a list of polygons in the corners' unit, or run lengths, both in COCO's form."""

    @classmethod
    def around(cls, place: str, name: str, points: Sequence[float], is_outline: bool = True) -> Box:
        """Returns the bounds of x, y, x, y and so on. An outline also becomes the mask."""
        if len(points) < 4 or len(points) % 2:
            raise InputError(f"{place}: the shape has too few points. Draw it again.")
        xs, ys = points[::2], points[1::2]
        outline = [list(points)] if is_outline else None
        return cls(place, name, (min(xs), min(ys), max(xs), max(ys)), segmentation=outline)


@dataclass(slots=True)
class Annotation:
    """An annotation holds the labels of one image."""

    place: str
    source: str
    """This is the file that it was read from."""
    file_names: list[str]
    """The image may be called any of these, likeliest first."""
    size: tuple[float, float] = (0, 0)
    """These are the width and height that the annotation claims."""
    boxes: list[Box] = field(default_factory=list)
    source_id: str = ""
    in_shares: bool = False
    """The boxes are in shares of the image, not in pixels."""
    split: Split | None = None
    holds_image: bool = False
    """The source file has a copy of the image in it."""


@dataclass
class LabelledSet:
    """This is what a reader found."""

    annotations: list[Annotation] = field(default_factory=list)
    ids: dict[str, int] = field(default_factory=dict)
    """These are the classes' ids, where the format numbers them."""
    remarks: list[tuple[str, str]] = field(default_factory=list)
    """Each names a kind of thing that was left out or assumed, and one place where it was."""


def clean(text: object) -> str:
    """macOS writes an accent as a character of its own, and exports leave invisible ones."""
    visible = re.sub(r"\x1b\[[\d;]*m|[\0\u200b\ufeff\ud800-\udfff]", "", str(text))
    return " ".join(unicodedata.normalize("NFC", visible).split())


def _digits(value: object) -> str:
    return unicodedata.normalize("NFKC", clean(value)).replace(",", ".")


def number(value: object, name: str, place: str) -> float:
    """Reads a finite number, also with a decimal comma."""
    try:
        result = float(value if isinstance(value, int | float) else _digits(value))
    except (ValueError, OverflowError):
        result = math.nan
    if not math.isfinite(result):
        shown = "missing" if value in (None, "") else f'"{clean(value)[:40]}"'
        raise InputError(f"{place}: {name} is {shown}. Write a number there.")
    return result


def points(pairs: object, place: str) -> list[float]:
    """Reads a list of [x, y] as x, y, x, y and so on."""
    if not isinstance(pairs, list) or not all(isinstance(p, list) and len(p) == 2 for p in pairs):
        raise InputError(f"{place}: its points are not a list of [x, y]. Export it again.")
    return [number(value, "a point", place) for pair in pairs for value in pair]


def turned(outline: Sequence[float], centre: Sequence[float], degrees: float) -> list[float]:
    """Turns x, y, x, y and so on clockwise round a centre."""
    turn, pivot = (
        complex(math.cos(math.radians(degrees)), math.sin(math.radians(degrees))),
        complex(*centre),
    )
    moved = (
        (complex(x, y) - pivot) * turn + pivot
        for x, y in zip(outline[::2], outline[1::2], strict=True)
    )
    return [part for point in moved for part in (point.real, point.imag)]


def rectangle(left: float, top: float, right: float, bottom: float) -> list[float]:
    return [left, top, right, top, right, bottom, left, bottom]


def ellipse(x: float, y: float, radius_x: float, radius_y: float) -> list[float]:
    angles = (math.tau * index / 64 for index in range(64))
    return [v for a in angles for v in (x + radius_x * math.cos(a), y + radius_y * math.sin(a))]


def claimed_size(width: object, height: object) -> tuple[float, float]:
    """It is only a hint, so whatever is wrong with it is no error."""
    try:
        return max(number(width, "", ""), 0), max(number(height, "", ""), 0)
    except InputError:
        return 0, 0


def class_name(value: object, place: str) -> str:
    if value is None or not clean(value):
        raise InputError(f"{place}: this box has no class. Write its name.")
    return clean(value)


def read_json(path: str) -> Any:
    """Reads a JSON file, with every key in lower case."""
    text = document.read_text(path, MAX_JSON_BYTES)
    try:
        return json.loads(text, object_hook=lambda entry: {k.lower(): v for k, v in entry.items()})
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path}: not valid JSON ({error}). Correct it, or export it again."
        ) from None


def entries(content: Any, name: str, place: str) -> list[dict[str, Any]]:
    """Returns the list of objects that JSON has under a name."""
    found = content.get(name) if isinstance(content, dict) else None
    if not isinstance(found, list) or not all(isinstance(entry, dict) for entry in found):
        raise InputError(f'{place}: it has no list of "{name}". Export it again from its tool.')
    return found
