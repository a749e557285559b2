"""The table of augmentations, and those that change only classes."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.random import Generator

from object_detection.common.arrays import Array
from object_detection.config.pipeline import oneof
from object_detection.inputs import autoaugment, colour, mosaic, spatial
from object_detection.inputs.context import Context
from object_detection.inputs.example import Example
from object_detection.protos import preprocessor_pb2 as pb
from object_detection.system.runtime import eager

_Config = TypeVar("_Config")


def _on_pixels(
    change: Callable[[Array, _Config, Generator], Array],
) -> Callable[[Example, _Config, Context], Example]:
    return lambda one, config, context: one.with_image(change(one.image, config, context.rng))


def _no_effect(example: Example, config: object, context: Context) -> Example:
    return example


def _drop_label(
    example: Example, config: pb.DropLabelProbabilistically, context: Context
) -> Example:
    objects = example.objects
    is_drawn = context.rng.random(len(objects)) < config.drop_probability
    return example.with_objects(objects.select(~(is_drawn & (objects.classes == config.label))))


def _remap_labels(example: Example, config: pb.RemapLabels, context: Context) -> Example:
    classes = example.objects.classes.copy()
    classes[np.isin(classes, list(config.original_labels))] = config.new_label
    return example.with_objects(classes=classes)


# Each takes the message of the field of PreprocessingStep that it is listed under.
AUGMENTATIONS: dict[str, Callable[[Example, Any, Context], Example]] = {
    "adjust_gamma": _on_pixels(colour.adjust_gamma),
    "autoaugment_image": autoaugment.apply_policy,
    "convert_class_logits_to_softmax": _no_effect,
    "drop_label_probabilistically": _drop_label,
    "mosaic": mosaic.mosaic,
    "normalize_image": _on_pixels(colour.normalize_image),
    "random_absolute_pad_image": spatial.random_absolute_pad_image,
    "random_adjust_brightness": _on_pixels(colour.random_adjust_brightness),
    "random_adjust_contrast": _on_pixels(colour.random_adjust_contrast),
    "random_adjust_hue": _on_pixels(colour.random_adjust_hue),
    "random_adjust_saturation": _on_pixels(colour.random_adjust_saturation),
    "random_black_patches": _on_pixels(colour.random_black_patches),
    "random_crop_image": spatial.random_crop_image,
    "random_crop_pad_image": spatial.random_crop_pad_image,
    "random_crop_to_aspect_ratio": spatial.random_crop_to_aspect_ratio,
    "random_distort_color": _on_pixels(colour.random_distort_color),
    "random_downscale_to_target_pixels": spatial.random_downscale_to_target_pixels,
    "random_horizontal_flip": spatial.random_horizontal_flip,
    "random_image_scale": spatial.random_image_scale,
    "random_jitter_boxes": spatial.random_jitter_boxes,
    "random_jpeg_quality": _on_pixels(colour.random_jpeg_quality),
    "random_pad_image": spatial.random_pad_image,
    "random_patch_gaussian": _on_pixels(colour.random_patch_gaussian),
    "random_pixel_value_scale": _on_pixels(colour.random_pixel_value_scale),
    "random_resize_method": spatial.random_resize_method,
    "random_rgb_to_gray": _on_pixels(colour.random_rgb_to_gray),
    "random_rotation90": spatial.random_rotation90,
    "random_scale_and_shift": mosaic.random_scale_and_shift,
    "random_scale_crop_and_pad_to_square": spatial.random_scale_crop_and_pad_to_square,
    "random_self_concat_image": spatial.random_self_concat_image,
    "random_square_crop_by_scale": spatial.random_square_crop_by_scale,
    "random_vertical_flip": spatial.random_vertical_flip,
    "remap_labels": _remap_labels,
    "resize_image": spatial.resize_image,
    "rgb_to_gray": _on_pixels(colour.rgb_to_gray),
    # Each model converts boxes itself, and doing it here too would break every later step.
    "scale_boxes_to_pixel_coordinates": _no_effect,
    "ssd_random_crop": spatial.ssd_random_crop,
    "ssd_random_crop_fixed_aspect_ratio": spatial.ssd_random_crop_fixed_aspect_ratio,
    "ssd_random_crop_pad": spatial.ssd_random_crop_pad,
    "ssd_random_crop_pad_fixed_aspect_ratio": spatial.ssd_random_crop_pad_fixed_aspect_ratio,
    "subtract_channel_mean": _on_pixels(colour.subtract_channel_mean),
}
_ONLY_NOTED = frozenset(
    """random_horizontal_flip random_vertical_flip random_crop_image random_crop_to_aspect_ratio
    ssd_random_crop ssd_random_crop_fixed_aspect_ratio random_jitter_boxes""".split()
)


def needs_pixels(steps: Iterable[pb.PreprocessingStep]) -> bool:
    """Says whether some step decodes the image. Flips and crops leave it an ImageView."""
    return not _ONLY_NOTED.issuperset(oneof(step)[0] for step in steps)


def _applied(example: Example, steps: Sequence[pb.PreprocessingStep], context: Context) -> Example:
    def draw_example(count: int) -> Example:
        drawn = context.draw_example()
        for name, config in map(oneof, steps[:count]):
            drawn = AUGMENTATIONS[name](drawn, config, context)
        return drawn

    for index, (name, config) in enumerate(map(oneof, steps)):
        own = dataclasses.replace(context, draw_example=functools.partial(draw_example, index))
        example = AUGMENTATIONS[name](example, config, own)
    return example


def augment(example: Example, steps: Iterable[pb.PreprocessingStep], context: Context) -> Example:
    """Applies the steps that have not ended, and drops the boxes that they leave with no area."""
    active = [step for step in steps if not 0 < step.end_step <= context.step]
    with eager():
        example = _applied(example, active, context)
    return example.with_objects(example.objects.select(example.objects.has_area))
