"""Mask R-CNN's third stage."""

from __future__ import annotations

import math

from object_detection.architectures.heads import roi_heads
from object_detection.architectures.layers import LayerBuilder, channels
from object_detection.architectures.losses import anchor_losses
from object_detection.boxes.matcher import Match
from object_detection.protos import box_predictor_pb2
from object_detection.system.runtime import tf


def predict(
    config: box_predictor_pb2.MaskRCNNBoxPredictor,
    builder: LayerBuilder,
    features: tf.Tensor,
    classes: tf.Tensor,
    num_classes: int,
) -> tf.Tensor:
    """Turns [B * P, h, w, channels] into logits [B, P, height, width] for each region's class."""
    builder = builder.configured(config.conv_hyperparams)
    size = [config.mask_height, config.mask_width]
    # Between the features' channels and the classes, and nearer the classes.
    between = 2 ** round((2 * math.log2(channels(features)) + 3 * math.log2(num_classes)) / 5)
    names = ["Conv", *(f"Conv_{n}" for n in range(1, config.mask_prediction_num_conv_layers))]
    x = tf.raw_ops.ResizeBilinear(images=features, size=size, align_corners=True)
    for name in names[:-1]:
        x = builder.conv(x, name, config.mask_prediction_conv_depth or between, 3)
    masks = 1 if config.masks_are_class_agnostic else num_classes
    builder = builder if config.masks_are_class_agnostic else builder.per_class(is_score=False)
    x = tf.transpose(builder.linear().conv(x, names[-1], masks, 3), [0, 3, 1, 2])
    return roi_heads.of_class(tf.reshape(x, [-1, int(classes.shape[1]), masks, *size]), classes)


def loss(
    logits: tf.Tensor, masks: tf.Tensor, match: Match, regions: tf.Tensor, weights: tf.Tensor
) -> tf.Tensor:
    """Returns the weighted sum of each region's mean over its pixels. `masks` is [B, G, H, W]."""
    batch, objects, height, width = tf.unstack(tf.shape(masks))
    rows = match.objects + tf.range(batch)[:, None] * objects
    targets = tf.image.crop_and_resize(
        tf.reshape(masks, [-1, height, width, 1]),
        tf.reshape(regions, [-1, 4]),
        tf.reshape(rows, [-1]),
        logits.shape[2:].as_list(),
    )
    entropy = anchor_losses.sigmoid(logits, tf.stop_gradient(tf.reshape(targets, tf.shape(logits))))
    return tf.reduce_sum(tf.reduce_mean(entropy, axis=[2, 3]) * weights)
