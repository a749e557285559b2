"""Areas, overlaps, and boxes as offsets from other boxes."""

from __future__ import annotations

from collections.abc import Sequence

from object_detection.system.runtime import tf

_TINY = 1e-8


def corners(boxes: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Splits boxes [..., 4] into their top left and bottom right, each [..., 2]."""
    low, high = tf.split(boxes, 2, axis=-1)
    return low, high


def scale_of(size: tf.Tensor) -> tf.Tensor:
    """Returns the factors [..., 4] from normalized coordinates to pixels, for sizes [..., 2]."""
    size = tf.cast(size, tf.float32)
    return tf.concat([size, size], axis=-1)


def first(counts: tf.Tensor, length: tf.Tensor | int) -> tf.Tensor:
    """Returns [B, length], which is true in the first `counts` places of each row.

    tf.sequence_mask does the same in int32, which a GPU leaves to the host.
    """
    return tf.range(tf.cast(length, tf.float32)) < tf.cast(counts, tf.float32)[:, None]


def has_area(boxes: tf.Tensor) -> tf.Tensor:
    low, high = corners(boxes)
    return tf.reduce_all(high > low, axis=-1)


def clip(boxes: tf.Tensor, clip_window: tf.Tensor) -> tf.Tensor:
    return tf.maximum(tf.minimum(boxes, clip_window), 0.0)


def iou(first: tf.Tensor, second: tf.Tensor) -> tf.Tensor:
    """Returns the intersection over union of boxes whose leading axes broadcast."""
    top, left, bottom, right = tf.unstack(first, 4, axis=-1)
    top2, left2, bottom2, right2 = tf.unstack(second, 4, axis=-1)
    height = tf.nn.relu(tf.minimum(bottom, bottom2) - tf.maximum(top, top2))
    width = tf.nn.relu(tf.minimum(right, right2) - tf.maximum(left, left2))
    shared = height * width
    areas = (bottom - top) * (right - left) + (bottom2 - top2) * (right2 - left2)
    return tf.div_no_nan(shared, areas - shared)


def _centre_and_size(boxes: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    low, high = corners(boxes)
    size = high - low
    return low + size / 2, size


def encode(boxes: tf.Tensor, anchors: tf.Tensor, scales: Sequence[float]) -> tf.Tensor:
    centre, size = _centre_and_size(boxes)
    anchor_centre, anchor_size = _centre_and_size(anchors)
    anchor_size += _TINY
    parts = [(centre - anchor_centre) / anchor_size, tf.log((size + _TINY) / anchor_size)]
    return tf.concat(parts, axis=-1) * list(scales)


def decode(box_encodings: tf.Tensor, anchors: tf.Tensor, scales: Sequence[float]) -> tf.Tensor:
    shift, log_size = corners(box_encodings / list(scales))
    anchor_centre, anchor_size = _centre_and_size(anchors)
    centre, half = shift * anchor_size + anchor_centre, tf.exp(log_size) * anchor_size / 2
    return tf.concat([centre - half, centre + half], axis=-1)
