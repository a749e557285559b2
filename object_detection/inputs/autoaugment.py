"""AutoAugment for detection: Zoph et al., "Learning Data Augmentation Strategies", 2019.

Each operation takes a level from 0 to 1, which is a tenth of the policy's magnitude.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageEnhance, ImageOps

from object_detection.common.arrays import Array
from object_detection.inputs import colour, spatial
from object_detection.inputs.autoaugment_policies import POLICIES
from object_detection.inputs.context import Context
from object_detection.inputs.draws import pick
from object_detection.inputs.example import Example
from object_detection.protos import preprocessor_pb2 as pb

Operation = Callable[[Example, float, Generator], Example]
_Motion = Callable[[float, Array], Array]
"""From a level with a sign, and the image's size, it makes a [2, 3] matrix that moves (x, y, 1)."""
_Enhancer = (
    ImageEnhance.Brightness | ImageEnhance.Color | ImageEnhance.Contrast | ImageEnhance.Sharpness
)

_GREY = 128


def _by_pillow(change: Callable[[Image.Image, float], Image.Image]) -> Operation:
    def operation(example: Example, level: float, rng: Generator) -> Example:
        return example.with_image(np.asarray(change(Image.fromarray(example.image), level)))

    return operation


def _enhance(kind: type[_Enhancer]) -> Operation:
    return _by_pillow(lambda image, level: kind(image).enhance(1.8 * level + 0.1))


def _solarize_add(image: Image.Image, level: float) -> Image.Image:
    return image.point(lambda value: value + int(110 * level) if value < 128 else value)


def _rotation(level: float, size: Array) -> Array:
    cos, sin = math.cos(math.radians(30 * level)), math.sin(math.radians(30 * level))
    turn, centre = np.array([[cos, sin], [-sin, cos]]), size[::-1] / 2
    return np.column_stack([turn, centre - turn @ centre])


def _linear(row: int, column: int, most: float) -> _Motion:
    """Returns a shear or, for column 2, a translation. Row 0 changes x and row 1 changes y."""

    def motion(level: float, size: Array) -> Array:
        matrix = np.eye(2, 3)
        matrix[row, column] = -most * level
        return matrix

    return motion


def warp(example: Example, matrix: Array) -> Example:
    """Moves pixels and masks by a matrix. Each box becomes the one around its moved corners."""
    inverse = np.linalg.inv(np.vstack([matrix, [0, 0, 1]]))[:2].ravel().tolist()

    def moved(pixels: Array, fill: int | tuple[int, ...]) -> Array:
        image = Image.fromarray(pixels)
        return np.asarray(
            image.transform(image.size, Image.Transform.AFFINE, inverse, fillcolor=fill)
        )

    scale, masks = example.size[::-1], example.objects.masks
    corners = example.objects.boxes[:, [[1, 0], [3, 0], [1, 2], [3, 2]]] * scale
    corners = ((corners @ matrix[:, :2].T + matrix[:, 2]) / scale)[..., ::-1]
    boxes = np.hstack([corners.min(axis=1), corners.max(axis=1)]).clip(0, 1).astype(np.float32)
    if masks is not None:
        masks = masks.of((moved(mask, 0) for mask in masks), masks.shape[1:])
    image = moved(example.image, (_GREY,) * 3)
    return example.with_image(image).with_objects(boxes=boxes, masks=masks)


def _either_way(motion: _Motion) -> Operation:
    return lambda example, level, rng: warp(
        example, motion(pick((level, -level), rng), example.size)
    )


def _greyed(example: Example, centre: Array, reach: Array | int) -> Example:
    (top, left), (bottom, right) = np.maximum(centre - reach, 0), centre + reach
    image = example.image.copy()
    image[top:bottom, left:right] = _GREY
    return example.with_image(image)


def _cutout(most: int) -> Operation:
    return lambda example, level, rng: _greyed(
        example, rng.integers(example.size), int(most * level)
    )


def _pixel_span(box: Array, size: Array) -> tuple[Array, Array]:
    """Returns the first row and column of a box, and those just past its last."""
    first, last = np.clip((box.reshape(2, 2) * size).astype(int), 0, size - 1)
    return first, np.maximum(first, last) + 1


def _cutout_at_a_box(example: Example, level: float, rng: Generator) -> Example:
    if not len(example.objects):
        return example
    start, end = _pixel_span(rng.choice(example.objects.boxes), example.size)
    return _greyed(
        example, rng.integers(start, end), (0.75 * level * (end - start) / 2).astype(int)
    )


def _flip(example: Example, level: float, rng: Generator) -> Example:
    return spatial.mirrored(example, 1)


_equalize = _by_pillow(lambda image, level: ImageOps.equalize(image))
ON_THE_IMAGE: dict[str, Operation] = {
    "AutoContrast": _by_pillow(lambda image, level: ImageOps.autocontrast(image)),
    "BBox_Cutout": _cutout_at_a_box,
    "Brightness": _enhance(ImageEnhance.Brightness),
    "Color": _enhance(ImageEnhance.Color),
    "Contrast": _enhance(ImageEnhance.Contrast),
    "Cutout": _cutout(100),
    "Equalize": _equalize,
    "Posterize": _by_pillow(lambda image, level: ImageOps.posterize(image, int(4 * level) or 1)),
    "Rotate_BBox": _either_way(_rotation),
    "Sharpness": _enhance(ImageEnhance.Sharpness),
    "ShearX_BBox": _either_way(_linear(0, 1, 0.3)),
    "ShearY_BBox": _either_way(_linear(1, 0, 0.3)),
    "Solarize": _by_pillow(lambda image, level: ImageOps.solarize(image, int(256 * level))),
    "SolarizeAdd": _by_pillow(_solarize_add),
    "TranslateX_BBox": _either_way(_linear(0, 2, 250)),
    "TranslateY_BBox": _either_way(_linear(1, 2, 250)),
}
INSIDE_BOXES: dict[str, Operation] = {
    "Cutout_Only_BBoxes": _cutout(50),
    "Equalize_Only_BBoxes": _equalize,
    "Flip_Only_BBoxes": _flip,
    "ShearX_Only_BBoxes": ON_THE_IMAGE["ShearX_BBox"],
    "ShearY_Only_BBoxes": ON_THE_IMAGE["ShearY_BBox"],
    "TranslateY_Only_BBoxes": _either_way(_linear(1, 2, 120)),
}


def _inside_box(
    example: Example, box: Array, operation: Operation, level: float, rng: Generator
) -> Example:
    """Changes what one box holds as if that were a whole image. The boxes stay where they are."""
    (top, left), (bottom, right) = _pixel_span(box, example.size)
    rows, columns, masks = slice(top, bottom), slice(left, right), example.objects.masks
    part = example.with_image(example.image[rows, columns])
    part = part.with_objects(masks=None if masks is None else masks[:, rows, columns])
    part, image = operation(part, level, rng), example.image.copy()
    image[rows, columns] = part.image
    if masks is not None:
        pixels = np.asarray(masks)
        pixels[:, rows, columns] = part.objects.masks
        masks = masks.of(pixels, masks.shape[1:])
    return example.with_image(image).with_objects(masks=masks)


def apply_policy(example: Example, config: pb.AutoAugmentImage, context: Context) -> Example:
    """Applies one of the policy's lists of operations, each with its own chance."""
    example, rng = example.with_image(colour.as_bytes(example.image)), context.rng
    for name, chance, magnitude in pick(POLICIES[config.policy_name], rng):
        if name in INSIDE_BOXES:
            for box in rng.permutation(example.objects.boxes):
                if rng.random() < chance / 3:
                    example = _inside_box(example, box, INSIDE_BOXES[name], magnitude / 10, rng)
        elif rng.random() < chance:
            example = ON_THE_IMAGE[name](example, magnitude / 10, rng)
            example = example.with_objects(example.objects.select(example.objects.has_area))
    return example
