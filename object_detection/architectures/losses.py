"""The loss of each anchor, before weighting."""

from __future__ import annotations

from object_detection.architectures.interface import Loss
from object_detection.boxes.matcher import Match
from object_detection.config.pipeline import oneof
from object_detection.protos import losses_pb2 as pb
from object_detection.runtime import tf


def smooth_l1(error: tf.Tensor, delta: float = 1.0) -> tf.Tensor:
    """Summed over the last axis."""
    size = tf.abs(error)
    near = tf.minimum(size, delta)
    return tf.reduce_sum(0.5 * near * near + delta * (size - near), axis=-1)


def localization(config: pb.LocalizationLoss, error: tf.Tensor) -> tf.Tensor:
    """Of the error in box codes, [..., 4]."""
    name, options = oneof(config)
    if name == "weighted_l2":
        return tf.reduce_sum(0.5 * tf.square(error), axis=-1)
    if name == "l1_localization_loss":
        return tf.reduce_sum(tf.abs(error), axis=-1)
    return smooth_l1(error, options.delta)


def softmax(logits: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
    return -tf.reduce_sum(targets * tf.nn.log_softmax(logits), axis=-1)


def sigmoid(logits: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
    """For each value on its own."""
    return tf.nn.softplus(logits) - logits * targets


def classification(
    config: pb.ClassificationLoss, logits: tf.Tensor, targets: tf.Tensor
) -> tf.Tensor:
    name, options = oneof(config)
    if name in ("", "weighted_softmax"):
        return softmax(logits / config.weighted_softmax.logit_scale, targets)
    if name == "bootstrapped_sigmoid":
        guess = tf.cast(logits > 0, tf.float32) if options.hard_bootstrap else tf.sigmoid(logits)
        targets = options.alpha * targets + (1 - options.alpha) * guess
    entropy = sigmoid(logits, targets)
    if name == "weighted_sigmoid_focal":
        # (1 - p) ** gamma, in a form whose gradient stays finite as p reaches 1.
        entropy *= tf.exp(-options.gamma * tf.nn.softplus(logits * (2 * targets - 1)))
        if options.HasField("alpha"):
            entropy *= targets * (2 * options.alpha - 1) + (1 - options.alpha)
    return tf.reduce_sum(entropy, axis=-1)


def class_targets(match: Match, classes: tf.Tensor, background: bool = True) -> tf.Tensor:
    """[B, A, 1 + C]. With `background`, unmatched anchors have a 1 in column 0."""
    positive = tf.cast(match.positive, tf.float32)[:, :, None]
    return tf.concat([(1 - positive) * float(background), match.gather(classes) * positive], axis=2)


def anchor_weights(
    match: Match, weights: tf.Tensor, negative: float = 1.0
) -> tuple[tf.Tensor, tf.Tensor]:
    """Each anchor's weight in the box loss and in the class loss."""
    for_boxes = match.gather(weights) * tf.cast(match.positive, tf.float32)
    return for_boxes, for_boxes + negative * tf.cast(match.negative, tf.float32)


def mean_over_images(values: tf.Tensor, is_valid: tf.Tensor, factor: float) -> Loss:
    """Each image's mean over its real rows of [B, N], so that every image counts the same."""
    counted = tf.cast(is_valid, tf.float32)
    means = tf.reduce_sum(values * counted, axis=1) / tf.maximum(
        tf.reduce_sum(counted, axis=1), 1.0
    )
    return Loss(factor * tf.reduce_sum(means), tf.cast(tf.size(means), tf.float32))
