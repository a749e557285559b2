"""Augmentations that change pixels and leave boxes where they are."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from object_detection.common.arrays import Array
from object_detection.inputs.draws import integer_below
from object_detection.protos import preprocessor_pb2 as pb
from object_detection.system.runtime import tf, tf2

_GREY = np.array([0.2989, 0.587, 0.114], np.float32)


def _floats(image: Array) -> Array:
    return image.astype(np.float32, copy=False)


def _clip(image: Array) -> Array:
    return image.clip(0, 255)


def as_bytes(image: Array) -> Array:
    """Returns the image as uint8, for an operation that takes nothing else."""
    return image if image.dtype == np.uint8 else _clip(image).astype(np.uint8)


def normalize_image(image: Array, config: pb.NormalizeImage, rng: Generator) -> Array:
    old = config.original_maxval - config.original_minval
    scale = (config.target_maxval - config.target_minval) / old
    return (_floats(image) - config.original_minval) * scale + config.target_minval


def subtract_channel_mean(image: Array, config: pb.SubtractChannelMean, rng: Generator) -> Array:
    return _floats(image) - np.array(config.means, np.float32)


def random_pixel_value_scale(
    image: Array, config: pb.RandomPixelValueScale, rng: Generator
) -> Array:
    factors = rng.random(image.shape, np.float32) * (config.maxval - config.minval) + config.minval
    return _clip(image * factors)


def rgb_to_gray(image: Array, config: object, rng: Generator) -> Array:
    return np.repeat((image @ _GREY)[..., None], 3, axis=2)


def random_rgb_to_gray(image: Array, config: pb.RandomRGBtoGray, rng: Generator) -> Array:
    return rgb_to_gray(image, config, rng) if rng.random() < config.probability else image


def random_adjust_brightness(
    image: Array, config: pb.RandomAdjustBrightness, rng: Generator
) -> Array:
    return _clip(_floats(image) + 255 * rng.uniform(-config.max_delta, config.max_delta))


def _adjust(image: Array, operation: Callable[[Array, float], tf.Tensor], amount: float) -> Array:
    return _clip(np.asarray(operation(_floats(image) / 255, amount)) * 255)


def random_adjust_contrast(image: Array, config: pb.RandomAdjustContrast, rng: Generator) -> Array:
    return _adjust(image, tf.image.adjust_contrast, rng.uniform(config.min_delta, config.max_delta))


def random_adjust_hue(image: Array, config: pb.RandomAdjustHue, rng: Generator) -> Array:
    return _adjust(image, tf.image.adjust_hue, rng.uniform(-config.max_delta, config.max_delta))


def random_adjust_saturation(
    image: Array, config: pb.RandomAdjustSaturation, rng: Generator
) -> Array:
    factor = rng.uniform(config.min_delta, config.max_delta)
    return _adjust(image, tf.image.adjust_saturation, factor)


def random_distort_color(image: Array, config: pb.RandomDistortColor, rng: Generator) -> Array:
    contrast = pb.RandomAdjustContrast(min_delta=0.5, max_delta=1.5)
    image = random_adjust_brightness(image, pb.RandomAdjustBrightness(max_delta=32 / 255), rng)
    if config.color_ordering == 1:
        image = random_adjust_contrast(image, contrast, rng)
    saturation = pb.RandomAdjustSaturation(min_delta=0.5, max_delta=1.5)
    image = random_adjust_saturation(image, saturation, rng)
    image = random_adjust_hue(image, pb.RandomAdjustHue(max_delta=0.2), rng)
    return image if config.color_ordering == 1 else random_adjust_contrast(image, contrast, rng)


def random_black_patches(image: Array, config: pb.RandomBlackPatches, rng: Generator) -> Array:
    image, size = image.copy(), np.array(image.shape[:2])
    side = int(size.min() * config.size_to_image_ratio)
    for _ in range(rng.binomial(config.max_black_patches, config.probability)):
        top, left = rng.integers(size - side, endpoint=True)
        image[top : top + side, left : left + side] = 0
    return image


def random_jpeg_quality(image: Array, config: pb.RandomJpegQuality, rng: Generator) -> Array:
    if rng.random() < config.random_coef:
        return image
    quality = integer_below(config.min_jpeg_quality, config.max_jpeg_quality, rng)
    return np.asarray(tf2.image.adjust_jpeg_quality(as_bytes(image), quality))


def random_patch_gaussian(image: Array, config: pb.RandomPatchGaussian, rng: Generator) -> Array:
    if rng.random() < config.random_coef:
        return image
    side = integer_below(config.min_patch_size, config.max_patch_size, rng)
    deviation = 255 * rng.uniform(config.min_gaussian_stddev, config.max_gaussian_stddev)
    top, left = rng.integers(image.shape[:2]) - side // 2
    image = image.astype(np.float32)
    patch = image[max(top, 0) : top + side, max(left, 0) : left + side]
    patch[:] = _clip(patch + deviation * rng.standard_normal(patch.shape, np.float32))
    return image


def adjust_gamma(image: Array, config: pb.AdjustGamma, rng: Generator) -> Array:
    return _clip(255 * config.gain * (_clip(_floats(image)) / 255) ** config.gamma)
