"""The dataclasses that every format's reader gives, and the cleaning of what it reads."""

from __future__ import annotations

import enum
import json
import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from object_detection.common.errors import InputError
from object_detection.config import document

MAX_BOXES = 5000
SLACK = 0.2
"""A box may stick out by this fraction of the image, and is then clipped."""
MAX_JSON_BYTES = 1_000_000_000
CORNERS = ("xmin", "ymin", "xmax", "ymax")
TRAIN, TEST, HOLDOUT = "train", "test", "holdout"
"""The splits that have a record file."""


class Split(enum.Enum):
    """The split in which a set's authors have put an image."""

    TRAIN = "train"
    VALIDATION = "validation"
    TEST = "test"
    HOLDOUT = "holdout"


@dataclass(frozen=True, slots=True)
class Bitmap:
    """A mask as an image file."""

    data: bytes
    corners: tuple[float, ...] | None = None
    """The region that it covers, in the unit of its box. None is the whole image."""


@dataclass(frozen=True, slots=True)
class Box:
    """One labelled object."""

    place: str
    name: str
    corners: tuple[float, ...]
    """xmin, ymin, xmax and ymax."""
    difficult: bool = False
    crowd: bool = False
    area: float = 0
    segmentation: Any = None
    """COCO's run lengths, or a list of bitmaps and of polygons in the corners' unit."""
    group_of: bool = False
    weight: float = 1

    @classmethod
    def around(cls, place: str, name: str, points: Sequence[float], is_outline: bool = True) -> Box:
        """Returns the bounds of x, y, x, y and so on. An outline also becomes the mask."""
        if len(points) < 4 or len(points) % 2:
            raise InputError(f"{place}: the shape has too few points. Draw it again.")
        xs, ys = points[::2], points[1::2]
        outline = [list(points)] if is_outline and len(points) >= 6 else None
        return cls(place, name, (min(xs), min(ys), max(xs), max(ys)), segmentation=outline)


@dataclass(slots=True)
class Annotation:
    """The labels of one image."""

    place: str
    source: str
    """The file that they were read from."""
    file_names: list[str]
    """The names that the image may have, likeliest first."""
    size: tuple[float, float] = (0, 0)
    """The width and height that the annotation claims."""
    boxes: list[Box] = field(default_factory=list)
    source_id: str = ""
    normalized: bool = False
    """Whether the boxes run from 0 to 1, and are not in pixels."""
    split: Split | None = None
    embedded_image: Callable[[], bytes] | None = None
    """Reads the copy of the image that the source file holds."""
    ignores_exif: bool = False
    """Whether the boxes are known to be drawn on the pixels as they are stored."""
    lost_objects: bool = False
    """Whether the image shows objects that gave no box, so that it is no background."""
    is_prelabel: bool = False
    """Whether `detect --labels` wrote it, and nobody has edited it or saved it since."""


@dataclass
class LabelledSet:
    """The annotations and classes that one format's reader found."""

    annotations: list[Annotation] = field(default_factory=list)
    ids: dict[str, int] = field(default_factory=dict)
    """The classes' ids, where the format numbers them."""
    has_label_map: bool = False
    """Whether the classes come from a label map, whose spellings are all meant."""
    lacks_names: bool = False
    """Whether classes are named by their numbers, for want of a list of names."""
    split_lists: dict[str, Split] = field(default_factory=dict)
    """The text files that the set names as lists of a split's images."""
    remarks: list[tuple[str, str]] = field(default_factory=list)
    """Pairs of a kind of thing that was left out or assumed, and one place where it was."""

    def skip_shape(self, annotation: Annotation, place: str) -> None:
        """Notes a point or a line, which gives no box."""
        annotation.lost_objects = True
        self.remarks.append(("shapes that enclose no area, which were left out", place))


def clean(text: object) -> str:
    """Returns the text with composed accents, single spaces and no invisible characters."""
    visible = re.sub(r"\x1b\[[\d;]*m|[\0\u200b\ufeff\ud800-\udfff]", "", str(text))
    return " ".join(unicodedata.normalize("NFC", visible).split())


def digits(value: object) -> str:
    """Returns a number's text with plain digits and a decimal point."""
    return unicodedata.normalize("NFKC", clean(value)).replace(",", ".")


def number(value: object, name: str, place: str) -> float:
    """Reads a finite number, also with a decimal comma."""
    try:
        result = float(value if isinstance(value, int | float) else digits(value))
    except (ValueError, OverflowError):
        result = math.nan
    if not math.isfinite(result):
        shown = "missing" if value in (None, "") else f'"{clean(value)[:40]}"'
        raise InputError(f"{place}: {name} is {shown}. Write a number there.")
    return result


def corners(values: Sequence[object], place: str) -> tuple[float, ...]:
    """Reads xmin, ymin, xmax and ymax."""
    return tuple(number(value, name, place) for value, name in zip(values, CORNERS, strict=True))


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
    return [v for point in moved for v in (point.real, point.imag)]


def rectangle(left: float, top: float, right: float, bottom: float) -> list[float]:
    return [left, top, right, top, right, bottom, left, bottom]


def around_turned(corners: Sequence[float], degrees: float) -> tuple[float, ...]:
    """Returns the upright box round a box that is turned about its centre."""
    if not degrees:
        return tuple(corners)
    left, top, right, bottom = corners
    outline = turned(rectangle(*corners), ((left + right) / 2, (top + bottom) / 2), degrees)
    return Box.around("", "", outline).corners


def from_centre(x: float, y: float, width: float, height: float) -> tuple[float, ...]:
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


def ellipse(x: float, y: float, radius_x: float, radius_y: float) -> list[float]:
    angles = (math.tau * index / 64 for index in range(64))
    return [v for a in angles for v in (x + radius_x * math.cos(a), y + radius_y * math.sin(a))]


def claimed_size(width: object, height: object) -> tuple[float, float]:
    """Reads an image's stated size, or (0, 0) if that is no size. It is only a hint."""
    try:
        return max(number(width, "", ""), 0), max(number(height, "", ""), 0)
    except InputError:
        return 0, 0


def class_name(value: object, place: str) -> str:
    if value is None or not clean(value):
        raise InputError(f"{place}: this box has no class. Write its name.")
    return clean(value)


def lower_keys(entry: dict[str, Any]) -> dict[str, Any]:
    return {key.lower(): value for key, value in entry.items()}


def read_json(path: str, keeps_case: bool = False) -> Any:
    """Reads a JSON file, by default with every key in lower case."""
    text = document.read_text(path, MAX_JSON_BYTES)
    try:
        return json.loads(text, object_hook=None if keeps_case else lower_keys)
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
