"""Mosaic, and random scale and shift: augmentations that paste scaled images onto a canvas."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from object_detection.common.arrays import Array
from object_detection.inputs import resizers
from object_detection.inputs.context import Context
from object_detection.inputs.example import Example, Instances
from object_detection.protos import preprocessor_pb2 as pb
from object_detection.system.runtime import tf

GREY = 114
_LEAST_SIDE = 1
"""A box that the edge cuts to this many pixels or fewer is dropped."""
_QUADRANTS = np.array([(0, 0), (0, 1), (1, 0), (1, 1)])


def _paste(
    canvas: Array, example: Example, corner: Array, scale: float, window: Array, least_seen: float
) -> Instances:
    """Draws the part of a scaled image that falls inside a window of the canvas.

    Args:
        corner: Where the image's top left goes, in the canvas's pixels.
        window: [2, 2], the top left and the bottom right.
        least_seen: The fraction of a box's area that must show.

    Returns:
        The objects that show, normalized to the canvas.
    """
    objects, size = example.objects, np.array(canvas.shape[:2])
    target = np.round([corner, corner + example.size * scale]).clip(*window).astype(int)
    source = np.round((target - corner) / scale).clip(0, example.size).astype(int)
    new, old = target[1] - target[0], source[1] - source[0]
    rows, columns = map(slice, *target)
    masks = objects.masks
    if min(*new, *old) < 1:
        masks = None if masks is None else masks[:, :0, :0].placed((0, 0), size)
        return objects.replace(masks=masks).select(np.zeros(0, int))
    cut = tuple(map(slice, *source))
    canvas[rows, columns] = np.asarray(
        tf.raw_ops.ResizeBilinear(
            images=example.image[cut][None], size=new.astype(np.int32), half_pixel_centers=True
        )
    )[0]
    if masks is not None:
        masks = resizers.resize_masks(masks[:, cut[0], cut[1]], new).placed(target[0], size)
    whole = (objects.boxes.reshape(-1, 2, 2) * example.size - source[0]) * new / old + target[0]
    seen = whole.clip(*target)
    whole_sides, seen_sides = (one[:, 1] - one[:, 0] for one in (whole, seen))
    is_sliver = ((seen_sides <= _LEAST_SIDE) & (seen_sides < whole_sides)).any(axis=1)
    stays = ~is_sliver & (seen_sides.prod(axis=1) >= (least_seen - 1e-5) * whole_sides.prod(axis=1))
    boxes = (seen / size).reshape(-1, 4).astype(np.float32)
    return objects.replace(boxes=boxes, masks=masks).select(stays)


def _canvas(size: Array, colour: Sequence[float]) -> Array:
    canvas = np.empty((*size, 3), np.float32)
    # Filling row by row is many times quicker than pixel by pixel.
    canvas[:] = np.tile(np.array(colour or [GREY] * 3, np.float32), (size[1], 1))
    return canvas


def mosaic(example: Example, config: pb.Mosaic, context: Context) -> Example:
    """Joins the image and three others at a random point, on a canvas of the input's size."""
    rng = context.rng
    if rng.random() >= config.probability:
        return example
    parts = [example, *(context.draw_example() for _ in range(3))]
    parts = [context.at_input_size(part) for part in parts]
    size, found = parts[0].size, []
    canvas = _canvas(size, config.pad_color)
    centre = np.round(rng.uniform(0.25, 0.75, 2) * size).astype(int)
    for part, after in zip(parts, rng.permutation(_QUADRANTS), strict=True):
        window = np.array([after * centre, np.where(after, size, centre)])
        scale = rng.uniform(config.min_scale, config.max_scale)
        # An image that is larger than its window shows any part of itself, and not only a corner.
        spare = window[1] - window[0] - part.size * scale
        corner = window[0] + spare * np.where(spare < 0, rng.random(2), 1 - after)
        found.append(_paste(canvas, part, corner, scale, window, config.overlap_thresh))
    return example.with_image(canvas).with_objects(Instances.joined(found))


def random_scale_and_shift(
    example: Example, config: pb.RandomScaleAndShift, context: Context
) -> Example:
    """Zooms in or out about the centre and moves the image, on a canvas of the input's size."""
    rng = context.rng
    if rng.random() >= config.probability:
        return example
    example = context.at_input_size(example)
    size, scale = example.size, rng.uniform(config.min_scale, config.max_scale)
    corner = size * ((1 - scale) / 2 + rng.uniform(-config.max_shift, config.max_shift, 2))
    canvas, window = _canvas(size, config.pad_color), np.array([(0, 0), size])
    objects = _paste(canvas, example, corner, scale, window, config.overlap_thresh)
    return example.with_image(canvas).with_objects(objects)
