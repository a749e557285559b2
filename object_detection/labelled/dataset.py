"""What every annotation format is read into."""

from __future__ import annotations

import math
import re
import unicodedata
from dataclasses import dataclass, field
from typing import Any

from object_detection.errors import InputError

MAX_BOXES = 5000
SLACK = 0.2
"""A box may stick out by this share of the image, and is then clipped."""
CORNERS = ("xmin", "ymin", "xmax", "ymax")


@dataclass(frozen=True)
class Box:
    place: str
    name: str
    corners: tuple[float, ...]
    """xmin, ymin, xmax, ymax in pixels."""
    difficult: bool = False
    crowd: bool = False
    area: float = 0
    segmentation: Any = None
    """COCO's polygons or run lengths."""


@dataclass
class Annotation:
    place: str
    file_names: list[str]
    """What the image may be called, likeliest first."""
    size: tuple[float, float] = (0, 0)
    """The width and height that the annotation claims."""
    boxes: list[Box] = field(default_factory=list)
    source_id: str = ""


@dataclass
class Labelled:
    annotations: list[Annotation]
    ids: dict[str, int] = field(default_factory=dict)
    """Where the format numbers its classes."""


def clean(text: object) -> str:
    """macOS writes an accent as a character of its own, and exports leave invisible ones."""
    visible = re.sub(r"\x1b\[[\d;]*m|[\0\u200b\ufeff]", "", str(text))
    return " ".join(unicodedata.normalize("NFC", visible).split())


def number(value: object, name: str, place: str) -> float:
    """Takes a decimal comma too."""
    try:
        result = float(clean(value).replace(",", "."))
    except ValueError:
        result = math.nan
    if not math.isfinite(result):
        shown = "missing" if value in (None, "") else f'"{clean(value)[:40]}"'
        raise InputError(f"{place}: {name} is {shown}. Write a number of pixels there.")
    return result


def claimed_size(width: object, height: object) -> tuple[float, float]:
    """It is only a hint, so whatever is wrong with it is no error."""
    try:
        return number(width, "", ""), number(height, "", "")
    except InputError:
        return 0, 0


def class_name(value: object, place: str) -> str:
    if value is None or not clean(value):
        raise InputError(f"{place}: this box has no class. Write its name.")
    return clean(value)
