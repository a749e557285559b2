"""The image resizers. They run eagerly on training images and as a graph in an export."""

from __future__ import annotations

import numpy as np

from object_detection.common.arrays import Array
from object_detection.config.dialects import NO_QUIRKS, Dialect
from object_detection.config.pipeline import oneof
from object_detection.inputs.instance_masks import InstanceMasks
from object_detection.protos import image_resizer_pb2 as pb
from object_detection.system.runtime import tf

# The raw ops default to TF1's sampling, without half-pixel centres, and take uint8 as it is.
METHODS = {
    "BILINEAR": tf.raw_ops.ResizeBilinear,
    "NEAREST_NEIGHBOR": tf.raw_ops.ResizeNearestNeighbor,
    "BICUBIC": tf.raw_ops.ResizeBicubic,
    "AREA": tf.raw_ops.ResizeArea,
}


def static_shape(resizer: pb.ImageResizer) -> tuple[int | None, int | None, int]:
    """Returns the result's height, width and channels, where they are the same for every image."""
    name, config = oneof(resizer)
    channels = 1 if getattr(config, "convert_to_grayscale", False) else 3
    if name == "fixed_shape_resizer":
        return config.height, config.width, channels
    if name == "keep_aspect_ratio_resizer" and config.pad_to_max_dimension:
        return config.max_dimension, config.max_dimension, channels
    return None, None, channels


def aligns_corners(resizer: pb.ImageResizer, dialect: Dialect = NO_QUIRKS) -> bool:
    """Whether a resizer aligns corners and rounds down, as the conditional one does."""
    return resizer.HasField("conditional_shape_resizer") and not dialect.unaligned_resizer


def _scaled_size(images: tf.Tensor, resizer: pb.ImageResizer, floor: bool) -> tf.Tensor | None:
    name, config = oneof(resizer)
    if name == "fixed_shape_resizer":
        return tf.constant([config.height, config.width])
    size = tf.cast(tf.shape(images)[1:3], tf.float32)
    short, long = tf.reduce_min(size), tf.reduce_max(size)
    if name == "keep_aspect_ratio_resizer":
        scale = tf.minimum(config.min_dimension / short, config.max_dimension / long)
    elif name != "conditional_shape_resizer":
        return None
    elif config.condition == pb.ConditionalShapeResizer.SMALLER:
        scale = tf.maximum(config.size_threshold / short, 1)
    else:
        scale = tf.minimum(config.size_threshold / long, 1)
    return tf.maximum(tf.cast(size * scale if floor else tf.round(size * scale), tf.int32), 1)


def scaled_size(size: Array, resizer: pb.ImageResizer) -> Array:
    """Returns the height and width, before padding, for an image of this size. Needs eager mode."""
    scaled = _scaled_size(np.empty((0, *size, 3), np.uint8), resizer, floor=aligns_corners(resizer))
    return size if scaled is None else np.asarray(scaled)


def pad_to(images: tf.Tensor, size: tf.Tensor) -> tf.Tensor:
    """Pads with zeros, below and to the right."""
    extra = size - tf.shape(images)[1:3]
    return tf.pad(images, [[0, 0], [0, extra[0]], [0, extra[1]], [0, 0]])


def resize(
    images: tf.Tensor, resizer: pb.ImageResizer, dialect: Dialect = NO_QUIRKS
) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns [B, H, W, 3] resized, as float32, and the size of the part that is not padding."""
    name, config = oneof(resizer)
    aligned = aligns_corners(resizer, dialect)
    size = _scaled_size(images, resizer, floor=aligned)
    if size is None:
        size = tf.shape(images)[1:3]
        # This tells oneDNN the rank of a fed image, without which it may abort.
        images = tf.reshape(images, [-1, size[0], size[1], images.shape[-1] or 3])
    else:
        method = METHODS[pb.ResizeType.Name(config.resize_method)]
        images = method(images=images, size=size, align_corners=aligned)
    images = tf.cast(images, tf.float32)
    if name == "keep_aspect_ratio_resizer" and config.pad_to_max_dimension:
        colour = list(config.per_channel_pad_value) or [0.0]
        images = pad_to(images - colour, [config.max_dimension] * 2) + colour
    elif name == "pad_to_multiple_resizer":
        images = pad_to(images, size + -size % config.multiple)
    shape = static_shape(resizer)
    if shape[2] == 1:
        images = tf.image.rgb_to_grayscale(images)
    images.set_shape([None, *shape])
    return images, size


def resize_masks(masks: InstanceMasks, size: Array, aligned: bool = False) -> InstanceMasks:
    """Takes the nearest neighbour, sampled as TF1 does."""

    def places(old: int, new: int) -> Array:
        steps = np.arange(new, dtype=np.float32)
        if aligned:
            return (steps * np.float32((old - 1) / max(new - 1, 1)) + 0.5).astype(int)
        return (steps * np.float32(old / new)).clip(0, old - 1).astype(int)

    rows, columns = map(places, masks.shape[1:], size)
    return masks[:, rows, columns]
