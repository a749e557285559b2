"""Augmentations that move pixels, and boxes and masks with them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

from object_detection.common.arrays import Array
from object_detection.inputs import resizers
from object_detection.inputs.context import Context
from object_detection.inputs.draws import integer_below, pick
from object_detection.inputs.example import Example
from object_detection.protos import preprocessor_pb2 as pb
from object_detection.system.runtime import tf2

_SSD_OVERLAPS = (0.0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0)
_SSD_CROP = {"min_aspect_ratio": 0.5, "max_aspect_ratio": 2.0, "min_area": 0.1, "max_area": 1.0}
_SSD_CROPS = [
    pb.SSDRandomCropOperation(min_object_covered=x, overlap_thresh=x, random_coef=0.15, **_SSD_CROP)  # type: ignore[arg-type]
    for x in _SSD_OVERLAPS
]
_ANY_OVERLAP = pb.RandomCropImage(overlap_thresh=0)
_BLACK = (0, 0, 0)
# For each mode: the least and the greatest outward move, and which of four draws each side takes.
_JITTERS = {
    pb.RandomJitterBoxes.DEFAULT: (-1, 1, [0, 1, 2, 3]),
    pb.RandomJitterBoxes.EXPAND: (0, 1, [0, 1, 2, 3]),
    pb.RandomJitterBoxes.SHRINK: (-1, 0, [0, 1, 2, 3]),
    pb.RandomJitterBoxes.EXPAND_SYMMETRIC: (0, 1, [0, 1, 0, 1]),
    pb.RandomJitterBoxes.SHRINK_SYMMETRIC: (-1, 0, [0, 1, 0, 1]),
    pb.RandomJitterBoxes.EXPAND_SYMMETRIC_XY: (0, 1, [0, 0, 0, 0]),
    pb.RandomJitterBoxes.SHRINK_SYMMETRIC_XY: (-1, 0, [0, 0, 0, 0]),
}


def mirrored(example: Example, axis: int) -> Example:
    """Mirrors top and bottom (axis 0), or left and right (axis 1)."""
    boxes, masks = example.objects.boxes.copy(), example.objects.masks
    boxes[:, axis::2] = 1 - boxes[:, axis::2][:, ::-1]
    masks = None if masks is None else masks.mirrored(axis)
    return example.with_image(example.view.mirrored(axis)).with_objects(boxes=boxes, masks=masks)


def random_horizontal_flip(
    example: Example, config: pb.RandomHorizontalFlip, context: Context
) -> Example:
    return mirrored(example, 1) if context.rng.random() < config.probability else example


def random_vertical_flip(
    example: Example, config: pb.RandomVerticalFlip, context: Context
) -> Example:
    return mirrored(example, 0) if context.rng.random() < config.probability else example


def random_rotation90(example: Example, config: pb.RandomRotation90, context: Context) -> Example:
    if context.rng.random() >= config.probability:
        return example
    image = np.asarray(tf2.raw_ops.Transpose(x=example.view.render(), perm=[1, 0, 2]))
    boxes, masks = example.objects.boxes[:, [1, 0, 3, 2]], example.objects.masks
    masks = None if masks is None else masks.transposed()
    return mirrored(example.with_image(image).with_objects(boxes=boxes, masks=masks), 0)


def random_jitter_boxes(
    example: Example, config: pb.RandomJitterBoxes, context: Context
) -> Example:
    boxes = example.objects.boxes
    sides = np.tile(boxes[:, 2:] - boxes[:, :2], 2)
    least, most, draws = _JITTERS[config.jitter_mode]
    outwards = context.rng.uniform(least, most, boxes.shape)[:, draws] * config.ratio / 2
    moved = boxes + sides * outwards * (-1, -1, 1, 1)
    return example.with_objects(boxes=moved.clip(0, 1).astype(np.float32))


def _resized(example: Example, size: Any, method: str) -> Example:
    size = np.maximum(size, 1).astype(np.int32)
    images = tf2.raw_ops.ExpandDims(input=example.view.render(), axis=0)
    image = np.asarray(resizers.METHODS[method](images=images, size=size))[0]
    masks = example.objects.masks
    masks = None if masks is None else resizers.resize_masks(masks, size)
    return example.with_image(image).with_objects(masks=masks)


def resize_image(example: Example, config: pb.ResizeImage, context: Context) -> Example:
    method = pb.ResizeImage.Method.Name(config.method)
    return _resized(example, (config.new_height, config.new_width), method)


def random_resize_method(
    example: Example, config: pb.RandomResizeMethod, context: Context
) -> Example:
    method = str(context.rng.choice(list(resizers.METHODS)))
    return _resized(example, (config.target_height, config.target_width), method)


def random_image_scale(example: Example, config: pb.RandomImageScale, context: Context) -> Example:
    scale = context.rng.uniform(config.min_scale_ratio, config.max_scale_ratio)
    return _resized(example, example.size * scale, "BILINEAR")


def _reframed(example: Example, corner: Array, size: Array) -> Array:
    """Returns the boxes normalized to a window whose corner and size are in the image's pixels."""
    corners = example.objects.boxes.reshape(-1, 2, 2) * example.size
    return np.asarray((corners - corner) / size).reshape(-1, 4)


def cropped(example: Example, corner: Array, size: Array, config: Any) -> Example:
    boxes = _reframed(example, corner, size)
    inside = boxes.clip(0, 1)
    whole, kept = ((one[:, 2:] - one[:, :2]).prod(axis=1) for one in (boxes, inside))
    (top, left), (height, width), masks = corner.tolist(), size.tolist(), example.objects.masks
    example = example.with_image(example.view.cropped(top, left, height, width)).with_objects(
        boxes=(inside if config.clip_boxes else boxes).astype(np.float32),
        masks=None if masks is None else masks[:, top : top + height, left : left + width],
    )
    # The margin lets a box that touches the crop's edge pass a threshold of 1.
    stays = (kept > 0) & (kept >= (config.overlap_thresh - 1e-5) * whole)
    return example.with_objects(example.objects.select(stays))


def _sampled_crop(example: Example, config: Any, rng: Generator, aspect: float = 0) -> Example:
    if rng.random() < config.random_coef:
        return example
    corner, size, _ = tf2.raw_ops.StatelessSampleDistortedBoundingBox(
        image_size=np.array([*example.view.size, 3], np.int32),
        bounding_boxes=example.objects.boxes.clip(0, 1)[None],
        seed=rng.integers(2**31, size=2),
        min_object_covered=config.min_object_covered,
        aspect_ratio_range=[aspect or config.min_aspect_ratio, aspect or config.max_aspect_ratio],
        area_range=[max(config.min_area, 1e-6), config.max_area],
        max_attempts=100,
        use_image_if_no_bounding_boxes=True,
    )
    return cropped(example, np.asarray(corner)[:2], np.maximum(np.asarray(size)[:2], 1), config)


def random_crop_image(example: Example, config: pb.RandomCropImage, context: Context) -> Example:
    return _sampled_crop(example, config, context.rng)


def random_crop_to_aspect_ratio(
    example: Example, config: pb.RandomCropToAspectRatio, context: Context
) -> Example:
    height, width = example.size
    size = np.round([width / config.aspect_ratio, height * config.aspect_ratio])
    size = np.clip(size, 1, example.size).astype(int)
    return cropped(example, context.rng.integers(example.size - size, endpoint=True), size, config)


def _padded(example: Example, corner: Array, size: Array, colour: Sequence[float]) -> Example:
    boxes = _reframed(example, -corner, size)
    (top, left), (bottom, right) = corner, corner + example.size
    image, canvas = example.image, np.empty((*size, 3), np.float32)
    # Filling row by row is many times quicker than pixel by pixel.
    canvas[:] = np.tile(list(colour) or image.mean(axis=(0, 1)), (size[1], 1))
    canvas[top:bottom, left:right] = image
    masks = example.objects.masks
    masks = None if masks is None else masks.placed((top, left), size)
    return example.with_image(canvas).with_objects(boxes=boxes.astype(np.float32), masks=masks)


def _randomly_padded(
    example: Example, least: Any, most: Any, colour: Sequence[float], rng: Generator
) -> Example:
    least = np.maximum(least, example.size).astype(int)
    size = rng.integers(least, np.maximum(most, least).astype(int), endpoint=True)
    return _padded(example, rng.integers(size - example.size, endpoint=True), size, colour)


def random_pad_image(example: Example, config: pb.RandomPadImage, context: Context) -> Example:
    least = (config.min_image_height, config.min_image_width)
    most = np.array((config.max_image_height, config.max_image_width))
    return _randomly_padded(
        example, least, np.where(most, most, 2 * example.size), config.pad_color, context.rng
    )


def _pad_limits(size: Array, config: Any) -> tuple[Array, Array]:
    least = list(getattr(config, "min_padded_size_ratio", ())) or [1.0]
    most = list(getattr(config, "max_padded_size_ratio", ())) or [2.0]
    return size * least, size * most


def random_crop_pad_image(
    example: Example, config: pb.RandomCropPadImage, context: Context
) -> Example:
    limits, rng = _pad_limits(example.size, config), context.rng
    return _randomly_padded(_sampled_crop(example, config, rng), *limits, config.pad_color, rng)


def ssd_random_crop(example: Example, config: Any, context: Context) -> Example:
    return _sampled_crop(example, pick(config.operations or _SSD_CROPS, context.rng), context.rng)


def ssd_random_crop_pad(example: Example, config: pb.SSDRandomCropPad, context: Context) -> Example:
    rng = context.rng
    crop: Any = pick(config.operations or _SSD_CROPS[1:], rng)
    colour = [crop.pad_color_r, crop.pad_color_g, crop.pad_color_b] if config.operations else []
    limits = _pad_limits(example.size, crop)
    return _randomly_padded(_sampled_crop(example, crop, rng), *limits, colour, rng)


def ssd_random_crop_fixed_aspect_ratio(
    example: Example, config: pb.SSDRandomCropFixedAspectRatio, context: Context
) -> Example:
    crop: Any = pick(config.operations or _SSD_CROPS, context.rng)
    example = _sampled_crop(example, crop, context.rng, config.aspect_ratio)
    exact = pb.RandomCropToAspectRatio(aspect_ratio=config.aspect_ratio, clip_boxes=crop.clip_boxes)
    return random_crop_to_aspect_ratio(example, exact, context)


def ssd_random_crop_pad_fixed_aspect_ratio(
    example: Example, config: pb.SSDRandomCropPadFixedAspectRatio, context: Context
) -> Example:
    example = ssd_random_crop(example, config, context)
    shape = np.array([1, config.aspect_ratio])
    least, most = _pad_limits(example.size, config)
    lowest = (np.maximum(least, example.size) / shape).max()
    height = context.rng.uniform(lowest, max((most / shape).min(), lowest))
    size = np.maximum(np.round(height * shape), example.size).astype(int)
    return _padded(example, np.zeros(2, int), size, _BLACK)


def random_absolute_pad_image(
    example: Example, config: pb.RandomAbsolutePadImage, context: Context
) -> Example:
    most = example.size + np.array([config.max_height_padding, config.max_width_padding]) - 1
    return _randomly_padded(example, example.size, most, config.pad_color, context.rng)


def _doubled(example: Example, axis: int) -> Example:
    """Returns the image with a copy below it (axis 0) or to its right (axis 1)."""
    step = np.tile(np.eye(2, dtype=np.float32)[axis], 2)
    objects, count = example.objects, len(example.objects)
    boxes = np.concatenate([objects.boxes, objects.boxes + step]) / (1 + step)
    masks, shift = objects.masks, example.size * np.eye(2, dtype=int)[axis]
    if masks is not None:
        masks = masks.joined([masks.placed(n * shift, example.size + shift) for n in (0, 1)])
    objects = objects.select(np.tile(np.arange(count), 2))
    image = np.concatenate([example.image] * 2, axis)
    return example.with_image(image).with_objects(objects, boxes=boxes, masks=masks)


def random_self_concat_image(
    example: Example, config: pb.RandomSelfConcatImage, context: Context
) -> Example:
    chances = (config.concat_vertical_probability, config.concat_horizontal_probability)
    for axis, chance in enumerate(chances):
        if context.rng.random() < chance:
            example = _doubled(example, axis)
    return example


def random_downscale_to_target_pixels(
    example: Example, config: pb.RandomDownscaleToTargetPixels, context: Context
) -> Example:
    if context.rng.random() < config.random_coef:
        return example
    target = integer_below(config.min_target_pixels, config.max_target_pixels, context.rng)
    scale = np.sqrt(target / example.size.prod())
    return _resized(example, example.size * scale, "BILINEAR") if scale < 1 else example


def _square(example: Example, corner: Array, side: int) -> Example:
    """Returns a square of the image, which is black where it reaches beyond the edges."""
    start, end = np.maximum(corner, 0), np.minimum(corner + side, example.size)
    inside = cropped(example, start, end - start, _ANY_OVERLAP)
    return _padded(inside, start - corner, np.array([side, side]), _BLACK)


def random_square_crop_by_scale(
    example: Example, config: pb.RandomSquareCropByScale, context: Context
) -> Example:
    scale = context.rng.choice(np.linspace(config.scale_min, config.scale_max, config.num_scales))
    side = max(int(scale * example.size.max()), 1)
    centre = []
    for length in example.size.tolist():
        border = config.max_border
        while 2 * border >= length:
            border //= 2
        centre.append(context.rng.integers(border, length - border))
    return _square(example, np.array(centre) - side // 2, side)


def random_scale_crop_and_pad_to_square(
    example: Example, config: pb.RandomScaleCropAndPadToSquare, context: Context
) -> Example:
    long_side = context.rng.uniform(config.scale_min, config.scale_max) * config.output_size
    size = np.round(example.size * long_side / example.size.max())
    example = _resized(example, size, "BILINEAR")
    corner = context.rng.integers(np.maximum(example.size - config.output_size, 0), endpoint=True)
    return _square(example, corner, config.output_size)
