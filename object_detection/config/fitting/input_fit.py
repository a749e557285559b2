"""Fits a model's input size, shape and tiles to a set's photos and objects. No TensorFlow."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from object_detection.common.arrays import Array
from object_detection.common.console import listed
from object_detection.config.pipeline import oneof
from object_detection.protos.image_resizer_pb2 import ImageResizer

MULTIPLE = 32
LARGEST_SIDE = 640
"""The input grows to this side's area at most, unless the user names a size."""
_LEAST_OBJECT, _TILED_OBJECT = 16, 24
"""The median object's side at the input: the least that will do, and what tiles aim at."""
_MOST_ASPECT, _MOST_STRETCH, _GREY, _LEAST_THICKNESS = 4, 2, 114, 2


def rounded(side: float) -> int:
    return max(round(side / MULTIPLE), 1) * MULTIPLE


def _object_sizes(boxes: Array) -> Array:
    """Returns [N, 2] widths and heights in the photos' pixels."""
    return np.asarray((boxes[:, 3:5] - boxes[:, 1:3]) * boxes[:, 5:])


def _normalized_sides(boxes: Array) -> Array:
    return np.asarray(np.sqrt((boxes[:, 3:5] - boxes[:, 1:3]).prod(axis=1)))


def usual_side(resizer: ImageResizer) -> float:
    """Returns the side of a square with about as many pixels as the resizer gives."""
    name, config = oneof(resizer)
    if name == "fixed_shape_resizer":
        return math.sqrt(config.height * config.width)
    return float(getattr(config, "min_dimension", LARGEST_SIDE))


def set_size(resizer: ImageResizer, side: int) -> None:
    """Makes the input square, or for a resizer that keeps the aspect, sets its short side."""
    name, config = oneof(resizer)
    if name == "keep_aspect_ratio_resizer":
        config.max_dimension = round(config.max_dimension * side / config.min_dimension)
        config.min_dimension = side
    else:
        resizer.fixed_shape_resizer.height = resizer.fixed_shape_resizer.width = side


def scale_to(resizer: ImageResizer, side: int) -> None:
    """Resizes the input to a side, which for a fixed shape is its longer one."""
    fixed = resizer.fixed_shape_resizer
    if fixed.height == fixed.width:
        return set_size(resizer, side)
    factor = side / max(fixed.height, fixed.width)
    fixed.height, fixed.width = rounded(fixed.height * factor), rounded(fixed.width * factor)


def input_sizes(resizer: ImageResizer, sizes: Array) -> Array:
    """Returns the [N, 2] heights and widths that the resizer gives images of these sizes."""
    name, config = oneof(resizer)
    if name == "fixed_shape_resizer":
        return np.tile(np.array([config.height, config.width], float), (len(sizes), 1))
    if name == "keep_aspect_ratio_resizer":
        scales = np.minimum(
            config.min_dimension / sizes.min(1), config.max_dimension / sizes.max(1)
        )
        return np.asarray(sizes * scales[:, None])
    return sizes


def passes(resizer: ImageResizer, photos: Array) -> Array:
    """Returns how often an evaluation runs the network on photos of these [N, 2] sizes."""
    size, overlap = resizer.tiling.size, resizer.tiling.overlap
    if not size:
        return np.ones(len(photos))
    tiles = np.ceil(np.maximum(photos - size, 0) / (size - overlap)) + 1
    return np.asarray(tiles.prod(axis=1) + 2)  # The whole photo too, and again for its loss.


def thin_boxes(resizer: ImageResizer, boxes: Array, classes: Mapping[int, str]) -> list[str]:
    """Returns a note on the boxes that are too thin at the input's size to be learnt."""
    boxes = in_tiles(boxes, resizer.tiling.size)
    sides = (boxes[:, 3:5] - boxes[:, 1:3]) * input_sizes(resizer, boxes[:, :4:-1])[:, ::-1]
    is_thin = sides.min(axis=1) < _LEAST_THICKNESS
    counts = zip(*np.unique(boxes[is_thin, 0].astype(int), return_counts=True), strict=True)
    which = listed([f"{classes[number]} ({count})" for number, count in counts])
    note = (
        f"{is_thin.sum()} of {len(boxes)} training boxes are under {_LEAST_THICKNESS} pixels "
        f"thick at the input's size, and cannot be learnt: {which}. Raise --size, give a small "
        "--tile, or draw them thicker."
    )
    return [note] if is_thin.any() else []


def fit_tiles(resizer: ImageResizer, boxes: Array, tile: int | None) -> str:
    """Sets the tiling, to `tile` if that is given. Returns the reason, or "" for no tiles."""
    side, objects = usual_side(resizer), _object_sizes(boxes)
    median = float(np.median(np.sqrt(objects.prod(axis=1))))
    shrunk = float(np.median(_normalized_sides(boxes))) * side
    resizer.ClearField("tiling")
    if tile is None:
        tile = rounded(max(side * median / _TILED_OBJECT, side))
        photo = np.median(np.sqrt(boxes[:, 5:].prod(axis=1)))
        if shrunk >= _LEAST_OBJECT or photo < max(1.5 * tile, LARGEST_SIDE):
            return ""
    if not tile:
        return ""
    # An object that is no longer than the overlap is whole in some tile.
    longest = math.ceil(1.2 * np.quantile(objects.max(axis=1), 0.95))
    resizer.tiling.size, resizer.tiling.overlap = tile, min(max(longest, tile // 8), tile // 3)
    return (
        f"Photos are cut into tiles of {tile} pixels. A typical object has {median:.0f} pixels a"
        f" side, and would have {shrunk:.0f} in a whole photo at the input's size."
    )


def in_tiles(boxes: Array, tile: int) -> Array:
    """Returns boxes of the same size in pixels, as if each were at the top left of a tile."""
    if not tile:
        return boxes
    sizes = np.minimum(boxes[:, 5:], tile)
    ends = np.minimum(_object_sizes(boxes) / sizes, 1)
    return np.column_stack([boxes[:, 0], np.zeros_like(ends), ends, sizes])


def fit_shape(resizer: ImageResizer, boxes: Array, size: int | None) -> str:
    """Gives the input the photos' shape, so that no time goes into padding. Returns a note.

    It keeps its area, unless the objects need more. `size` sets the longer side instead.
    """
    side, aspects = usual_side(resizer), np.log(boxes[:, 5] / boxes[:, 6])
    photo = np.median(np.sqrt(boxes[:, 5:].prod(axis=1)))
    wanted = _LEAST_OBJECT / np.quantile(_normalized_sides(boxes), 0.25)
    side = max(side, min(wanted, photo, LARGEST_SIDE))
    usual = np.clip(aspects.mean(), -math.log(_MOST_ASPECT), math.log(_MOST_ASPECT))
    is_stretched = abs(aspects - aspects.mean()) > math.log(_MOST_STRETCH)
    if is_stretched.mean() > 0.25:
        padded = resizer.keep_aspect_ratio_resizer
        padded.min_dimension = padded.max_dimension = size or rounded(side)
        padded.pad_to_max_dimension, padded.per_channel_pad_value[:] = True, [_GREY] * 3
        return "Photos are padded, since their shapes differ too much to be stretched to one."
    ratio = math.exp(abs(usual))
    short = rounded(size / ratio if size else side / math.sqrt(ratio))
    long = size or max(min(rounded(short * ratio), side**2 // short // MULTIPLE * MULTIPLE), short)
    fixed, sides = resizer.fixed_shape_resizer, (min(short, int(long)), int(long))
    fixed.height, fixed.width = sides if usual > 0 else sides[::-1]
    return f"The input is {fixed.width} x {fixed.height}, to suit the photos and their objects."
