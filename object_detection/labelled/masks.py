"""Turns polygons and COCO's run lengths into masks. pycocotools checks nothing, so we do."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image
from pycocotools import mask as run_lengths

from object_detection.arrays import Array
from object_detection.errors import InputError
from object_detection.labelled.dataset import Box


def _unpacked(text: str) -> list[int]:
    """Reads COCO's compressed counts: five bits a character, each relative to the last but one."""
    counts: list[int] = []
    value = shift = 0
    for code in (ord(character) - 48 for character in text):
        if not 0 <= code < 64 or shift > 60:
            raise ValueError("its counts hold a wrong character")
        value, shift = value | (code & 0x1F) << shift, shift + 5
        if not code & 0x20:
            value -= 1 << shift if code & 0x10 else 0
            counts.append(value + (counts[-2] if len(counts) > 2 else 0))
            value = shift = 0
    return counts


def _from_runs(shape: dict[str, Any], size: Sequence[int], drawn_at: Sequence[float]) -> Array:
    height, width = map(int, shape["size"])
    if (width, height) not in (tuple(size), tuple(drawn_at)):
        raise ValueError(f"its size is {shape['size']}, and the image's [{size[1]}, {size[0]}]")
    counts = shape["counts"]
    counts = np.array(_unpacked(counts) if isinstance(counts, str) else counts, np.int64)
    if (
        counts.ndim != 1
        or not ((counts >= 0) & (counts <= width * height)).all()
        or counts.sum() != width * height
    ):
        raise ValueError("its counts do not add up to the image's pixels")
    mask = np.repeat(np.arange(len(counts), dtype=np.uint8) % 2, counts).reshape(width, height).T
    return np.asarray(Image.fromarray(mask).resize((size[0], size[1]), Image.Resampling.NEAREST))


def _from_polygons(shape: list[Any], size: Sequence[int], drawn_at: Sequence[float]) -> Array:
    polygons = []
    for one in shape:
        points = np.array(one, float).reshape(-1, 2) / drawn_at
        if not np.isfinite(points).all():
            raise ValueError("a point is not a finite number")
        if len(points) >= 3:
            polygons.append((points.clip(-1, 2) * size).ravel().tolist())
    if not polygons:
        return np.zeros((size[1], size[0]), np.uint8)
    merged = run_lengths.merge(run_lengths.frPyObjects(polygons, size[1], size[0]))
    return np.asarray(run_lengths.decode(merged), np.uint8)


def decode(box: Box, size: Sequence[int], drawn_at: Sequence[float]) -> Array:
    """Returns the mask for an image's width and height. It was drawn on one of size `drawn_at`."""
    try:
        read = _from_polygons if isinstance(box.segmentation, list) else _from_runs
        return read(box.segmentation, size, drawn_at)
    except (ValueError, TypeError, LookupError, OverflowError) as error:
        raise InputError(
            f"{box.place}: the segmentation cannot be used ({error}). Export it again."
        ) from None
