"""Draws boxes, names and masks on pictures, without TensorFlow."""

from __future__ import annotations

import colorsys
import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from object_detection.common.console import log
from object_detection.evaluation import fonts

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
def legible(name: str, number: int) -> str:
    """Returns a class's name, or with a warning its number if no font has the name's letters."""
    if all(path for _, path in fonts.runs(" ".join(name.split()))):
        return name
    log.warning(
        f'No font here has the letters of "{name}", so it is drawn as {number}. {fonts.ADVICE}'
    )
    return str(number)


def _length(text: str, size: int) -> float:
    return sum(fonts.load(path, size).getlength(piece) for piece, path in fonts.runs(text))


def _fitted(text: str, room: float, largest: int) -> tuple[str, int]:
    """Returns the caption and font size that fit `room` pixels, without the score if need be."""
    for choice in (text, text.rpartition(": ")[0]):
        size = min(int(largest * room / max(_length(choice, largest), 1)), largest)
        if size >= _SMALLEST_FONT:
            return choice, size
    return "", largest


@functools.lru_cache(maxsize=1024)
def _stencil(text: str, size: int) -> Image.Image:
    """Returns the text in white on black. A video has the same captions frame after frame."""
    stencil, left = Image.new("L", (round(_length(text, size)) + 2, round(1.25 * size))), 1.0
    for piece, path in fonts.runs(text):
        font = fonts.load(path, size)
        ImageDraw.Draw(stencil).text((left, size), piece, 255, font, anchor="ls")
        left += font.getlength(piece)
    return stencil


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
        text, size = _fitted(" ".join(mark.text.split())[:80], room, max(10, longest // 50))
        if text:
            label = _stencil(text, size)
            x, y = (
                round(max(min(left, picture.width - label.width), 0)),
                round(max(top - label.height, 0)),
            )
            pen.rectangle((x, y, x + label.width, y + label.height), fill=mark.colour)
            pen.bitmap((x, y), label, fill="black")


def mask_in_box(
    mask: NDArray[Any], box: Sequence[float], size: Sequence[int]
) -> tuple[NDArray[np.bool_], tuple[slice, ...]]:
    """Returns a box's mask of probabilities as pixels, and their place in an image of `size`."""
    window, weights = [], []
    for axis in (0, 1):
        # TF1's sampling: the box's edges fall on the centres of the mask's outer cells.
        inside = (np.linspace(0, 1, size[axis]) - box[axis]) / max(box[axis + 2] - box[axis], 1e-4)
        window.append(slice(inside.searchsorted(0), inside.searchsorted(1, "right")))
        cells = np.float32(inside[window[-1], None] * (mask.shape[axis] - 1))
        weights.append(np.maximum(1 - abs(cells - np.arange(mask.shape[axis], dtype="f")), 0))
    return weights[0] @ mask @ weights[1].T > 0.5, tuple(window)


def pasted_mask(mask: NDArray[Any], box: Sequence[float], size: Sequence[int]) -> NDArray[np.uint8]:
    """Returns a box's mask of probabilities as 0 or 1 over an image of (height, width)."""
    result = np.zeros(tuple(size), np.uint8)
    pixels, window = mask_in_box(mask, box, size)
    result[window] = pixels
    return result
