"""Turns polygons, bitmaps and COCO's run lengths into masks."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageDraw
from pycocotools import mask as run_lengths

from object_detection.common.arrays import Array
from object_detection.common.errors import InputError
from object_detection.labelled.dataset import Bitmap, Box
from object_detection.storage import photos


def _from_runs(shape: dict[str, Any], size: Sequence[int], drawn_at: Sequence[float]) -> Array:
    height, width = map(int, shape["size"])
    if (width, height) not in (tuple(size), tuple(drawn_at)):
        raise ValueError(f"its size is {shape['size']}, and the image's [{size[1]}, {size[0]}]")
    runs, mask = {"size": [height, width], "counts": shape["counts"]}, None
    # pycocotools reads past the end of wrong counts, and leaves the pixels that they miss unset.
    if not isinstance(shape["counts"], str):
        counts = np.array(shape["counts"], np.int64)
        if counts.ndim == 1 and counts.min() >= 0 and sum(counts.tolist()) == width * height:
            runs["counts"] = counts.tolist()
            mask = run_lengths.decode(run_lengths.frPyObjects(runs, height, width))
    elif re.fullmatch(r"[0-o]*[0-O]", shape["counts"]):
        mask = run_lengths.decode(runs)
        if run_lengths.encode(mask)["counts"].decode() != shape["counts"]:
            mask = None
    if mask is None:
        raise ValueError("its counts do not add up to the image's pixels")
    return np.asarray(Image.fromarray(mask).resize((size[0], size[1]), Image.Resampling.NEAREST))


def _from_polygon(outline: Any, size: Sequence[int], drawn_at: Sequence[float]) -> Array:
    points = np.array(outline, float).reshape(-1, 2) / drawn_at
    if not np.isfinite(points).all():
        raise ValueError("a point is not a finite number")
    polygon = (points.clip(-1, 2) * size).ravel().tolist()
    mask = run_lengths.decode(run_lengths.frPyObjects([polygon], size[1], size[0]))[..., 0]
    if not mask.any():  # A sliver covers no pixel's centre.
        mask = Image.fromarray(mask).copy()
        ImageDraw.Draw(mask).polygon(polygon, 1)
    return np.asarray(mask, np.uint8)


def _from_bitmap(bitmap: Bitmap, size: Sequence[int], drawn_at: Sequence[float]) -> Array:
    region = np.divide(bitmap.corners, np.tile(drawn_at, 2)) if bitmap.corners else (0, 0, 1, 1)
    left, top, right, bottom = np.round(np.tile(size, 2) * region).astype(int).tolist()
    inside = photos.open_image(bitmap.data, "its bitmap").convert("L").point([0] + [1] * 255)
    mask, sides = Image.new("L", (size[0], size[1])), (max(right - left, 1), max(bottom - top, 1))
    mask.paste(inside.resize(sides, Image.Resampling.NEAREST), (left, top))
    return np.asarray(mask)


def is_rectangle(box: Box) -> bool:
    """Whether a segmentation is just one upright rectangle."""
    match box.segmentation:
        case [list() | tuple() as points] if len(points) in (8, 10):
            return len(set(map(str, points[::2]))) == len(set(map(str, points[1::2]))) == 2
    return False


def decode(box: Box, size: Sequence[int], drawn_at: Sequence[float]) -> Array:
    """Returns the mask for an image's width and height. It was drawn on one of size `drawn_at`."""
    try:
        if isinstance(box.segmentation, list):
            mask = np.zeros((size[1], size[0]), np.uint8)
            for part in box.segmentation:
                read = _from_bitmap if isinstance(part, Bitmap) else _from_polygon
                mask |= read(part, size, drawn_at)
        else:
            mask = _from_runs(box.segmentation, size, drawn_at)
        if not mask.any():
            raise ValueError("it is empty")
        return mask
    except (ValueError, TypeError, LookupError, OverflowError, OSError, InputError) as error:
        raise InputError(
            f"{box.place}: the segmentation cannot be used ({error}). Export it again, or"
            " leave the masks out with --nomasks."
        ) from None
