"""The loss of each anchor, before weighting."""

from __future__ import annotations

from object_detection.architectures.interface import Loss
from object_detection.boxes import matcher
from object_detection.boxes.matcher import Match
from object_detection.config.pipeline import oneof
from object_detection.protos import losses_pb2 as pb
from object_detection.system.runtime import tf


def smooth_l1(error: tf.Tensor, delta: float = 1.0) -> tf.Tensor:
    """Returns the Huber loss, summed over the last axis."""
    size = tf.abs(error)
    near = tf.minimum(size, delta)
    return tf.reduce_sum(0.5 * near * near + delta * (size - near), axis=-1)


def localization(config: pb.LocalizationLoss, error: tf.Tensor) -> tf.Tensor:
    """Returns the loss for errors in box encodings, which are [..., 4]."""
    name, options = oneof(config)
    if name == "weighted_l2":
        return tf.reduce_sum(0.5 * tf.square(error), axis=-1)
    if name == "l1_localization_loss":
        return tf.reduce_sum(tf.abs(error), axis=-1)
    return smooth_l1(error, options.delta)


def softmax(logits: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
    """Returns the softmax cross-entropy of each row.

    As in TF1, a row whose targets are all 0 has no loss, but its logits are pushed down.
    """
    return tf.nn.softmax_cross_entropy_with_logits_v2(tf.stop_gradient(targets), logits)


def sigmoid(logits: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
    """Returns the cross-entropy of each value on its own."""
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
    """Returns [B, A, 1 + C]. With `background`, unmatched anchors have a 1 in column 0."""
    positive = tf.cast(match.positive, tf.float32)[:, :, None]
    return tf.concat([(1 - positive) * float(background), match.gather(classes) * positive], axis=2)


def anchor_weights(
    match: Match, weights: tf.Tensor, negative: float = 1.0
) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns each anchor's weight in the box loss and in the class loss."""
    for_boxes = match.gather(weights) * tf.cast(match.positive, tf.float32)
    return for_boxes, for_boxes + negative * tf.cast(match.negative, tf.float32)


def mean_over_images(values: tf.Tensor, is_valid: tf.Tensor, factor: float) -> Loss:
    """Divides each image's sum of `values` by its valid rows, so that all images count the same."""
    counts = tf.reduce_sum(tf.cast(is_valid, tf.float32), axis=1)
    means = tf.reduce_sum(values, axis=1) / tf.maximum(counts, 1.0)
    return Loss(factor * tf.reduce_sum(means), tf.cast(tf.size(means), tf.float32))


def hardest(
    config: pb.HardExampleMiner,
    losses: tuple[tf.Tensor, tf.Tensor],
    weights: tuple[float, float],
    boxes: tf.Tensor,
    match: Match | None = None,
    is_valid: tf.Tensor | None = None,
) -> list[tf.Tensor]:
    """Returns the box and class losses [B, K] of the hard examples among those [B, A]."""
    box_losses, class_losses = losses
    hardness = {
        config.LOCALIZATION: box_losses,
        config.CLASSIFICATION: class_losses,
        config.BOTH: weights[0] * box_losses + weights[1] * class_losses,
    }[config.loss_type]
    # Suppression skips NaN, which would hide a run that has diverged.
    alarm = 0 * tf.stop_gradient(tf.reduce_sum(hardness))
    if is_valid is not None:
        hardness = tf.where_v2(is_valid, hardness, matcher.LEFT_OUT)
    indices, counts = matcher.hard_examples(config, hardness, boxes, match)
    mask = tf.cast(counts, tf.float32) + alarm
    return [tf.gather(one, indices, batch_dims=1) * mask for one in losses]
