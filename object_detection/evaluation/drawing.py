"""Draws boxes, names and masks on pictures, without TensorFlow."""

from __future__ import annotations

import colorsys
import functools
import importlib.util
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

Colour = tuple[int, ...]
_SMALLEST_FONT = 9
_CAPTION_LENGTH = 1.3
"""A caption's greatest length, relative to its box's longer side."""


@dataclass(frozen=True)
class Mark:
    """One box to draw."""

    box: Sequence[float]
    """Normalized (ymin, xmin, ymax, xmax)."""
    colour: Colour
    text: str = ""
    mask: NDArray[Any] | None = None
    """A mask of the whole picture, at any size."""


def colour_of(number: int) -> Colour:
    """Returns a class's colour. Hues step by the golden ratio, so that near ids look unlike."""
    return tuple(round(255 * part) for part in colorsys.hsv_to_rgb(number * 0.618 % 1, 0.75, 1))


def caption(name: str | None, score: float | None) -> str:
    return ": ".join(filter(None, (name, None if score is None else f"{score:.0%}")))


@functools.cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    """Returns matplotlib's DejaVu Sans, which unlike Pillow's own font has accents."""
    package = importlib.util.find_spec("matplotlib")
    assert package and package.origin
    path = Path(package.origin).parent / "mpl-data" / "fonts" / "ttf" / "DejaVuSans.ttf"
    return ImageFont.truetype(str(path), size)


def _fitted(text: str, room: float, largest: int) -> tuple[str, ImageFont.FreeTypeFont]:
    """Returns the caption and font that fit `room` pixels, without the score if need be."""
    for choice in (text, text.rpartition(": ")[0]):
        size = min(int(largest * room / max(_font(largest).getlength(choice), 1)), largest)
        if size >= _SMALLEST_FONT:
            return choice, _font(size)
    return "", _font(largest)


def draw(
    picture: Image.Image,
    marks: Sequence[Mark],
    thickness: int | None = None,
    opacity: float = 0.4,
    fit: bool = False,
) -> None:
    """Draws marks, with the earlier ones on top.

    A thickness of 0 leaves only the masks, which have `opacity`. With `fit`, a small box gets a
    smaller or shorter caption, or none.
    """
    pen, longest = ImageDraw.Draw(picture), max(picture.size)
    for mark in marks:
        if mark.mask is not None:
            stencil = Image.fromarray((mark.mask > 0) * np.uint8(255 * opacity))
            picture.paste(mark.colour, mask=stencil.resize(picture.size))
    for mark in reversed(marks) if thickness != 0 else ():
        corners = np.nan_to_num(mark.box).clip(0, 1).reshape(2, 2)[:, ::-1] * picture.size
        (left, top), (right, bottom) = np.sort(corners, axis=0).tolist()
        side = max(right - left, bottom - top)
        width = thickness or max(1, round(min(longest / 250, side / 20)))
        pen.rectangle((left, top, right, bottom), outline=mark.colour, width=width)
        room = _CAPTION_LENGTH * side if fit else 80 * longest
        text, font = _fitted(" ".join(mark.text.split())[:80], room, max(10, longest // 50))
        if text:
            _, _, length, height = pen.textbbox((0, 0), text, font)
            left, top = max(min(left, picture.width - length - 2), 0), max(top - height - 1, 0)
            pen.rectangle((left, top, left + length + 2, top + height + 1), fill=mark.colour)
            pen.text((left + 1, top), text, "black", font)


def pasted_mask(mask: NDArray[Any], box: Sequence[float], size: Sequence[int]) -> NDArray[np.uint8]:
    """Returns a box's mask of probabilities as 0 or 1 over an image of (height, width)."""
    result = np.zeros(tuple(size), np.uint8)
    spans, weights = [], []
    for axis in (0, 1):
        # TF1's sampling: the box's edges fall on the centres of the mask's outer cells.
        inside = (np.linspace(0, 1, size[axis]) - box[axis]) / max(box[axis + 2] - box[axis], 1e-4)
        span = np.flatnonzero((inside >= 0) & (inside <= 1))
        cells = inside[span, None] * (mask.shape[axis] - 1)
        spans.append(span)
        weights.append(np.maximum(1 - abs(cells - np.arange(mask.shape[axis])), 0))
    result[np.ix_(*spans)] = weights[0] @ mask @ weights[1].T > 0.5
    return result
