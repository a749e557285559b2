"""For scripts that run a Mask R-CNN export."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import tensorflow as tf


def reframe_box_masks_to_image_masks(
    box_masks: tf.Tensor,
    boxes: tf.Tensor,
    image_height: int | tf.Tensor,
    image_width: int | tf.Tensor,
    resize_method: str = "bilinear",
) -> tf.Tensor:
    """Turns masks [N, h, w] within normalized boxes [N, 4] into masks over the whole image."""
    import tensorflow as tf

    masks, boxes = tf.convert_to_tensor(box_masks), tf.cast(boxes, tf.float32)
    corner, sides = boxes[:, :2], tf.maximum(boxes[:, 2:] - boxes[:, :2], 1e-4)
    # The whole image, seen from inside each box.
    windows = tf.concat([-corner / sides, (1 - corner) / sides], axis=1)
    # The op refuses an empty list of images, so there is always one more than is used.
    images = tf.pad(masks, [[0, 1], [0, 0], [0, 0]])[..., None]
    method = "nearest" if masks.dtype == tf.uint8 else resize_method
    size = [image_height, image_width]
    pasted = tf.image.crop_and_resize(images, windows, tf.range(tf.shape(boxes)[0]), size, method)
    return tf.cast(pasted[..., 0], masks.dtype)
