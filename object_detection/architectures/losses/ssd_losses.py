"""SSD's assigner and losses, which go by the anchors' overlap with the objects."""

from __future__ import annotations

from object_detection.architectures.interface import DensePredictions, GroundTruth, Loss
from object_detection.architectures.losses import anchor_losses
from object_detection.boxes import geometry, matcher
from object_detection.protos.ssd_pb2 import Ssd
from object_detection.system.runtime import tf


def assign(config: Ssd, predictions: DensePredictions, truth: GroundTruth) -> matcher.Match:
    options, anchors = config.matcher.argmax_matcher, predictions.anchors[None]
    return matcher.match(options, truth.boxes, truth.is_valid, truth.weights, anchors)


def _box_losses(config: Ssd, predictions: DensePredictions, boxes: tf.Tensor) -> tf.Tensor:
    if config.loss.localization_loss.HasField("weighted_iou"):
        return 1 - geometry.iou(predictions.boxes, boxes)
    targets = geometry.encode(boxes, predictions.anchors, predictions.box_coder_scales)
    return anchor_losses.localization(
        config.loss.localization_loss, predictions.box_encodings - targets
    )


def weighted_sum(
    config: Ssd, predictions: DensePredictions, truth: GroundTruth, match: matcher.Match
) -> tuple[Loss, Loss]:
    """Returns the box loss and the class loss."""
    loss, negative = config.loss, config.negative_class_weight
    box_weights, class_weights = anchor_losses.anchor_weights(match, truth.weights, negative)
    targets = anchor_losses.class_targets(
        match, truth.classes, not config.encode_background_as_zeros
    )
    if not config.add_background_class:  # Then the first class stands for the background.
        targets = tf.concat([targets[:, :, :1] + targets[:, :, 1:2], targets[:, :, 2:]], 2)
    class_losses = class_weights * anchor_losses.classification(
        loss.classification_loss, predictions.logits, targets
    )
    box_losses = box_weights * _box_losses(config, predictions, match.gather(truth.boxes))
    if loss.HasField("hard_example_miner"):
        weights = (loss.localization_weight, loss.classification_weight)
        box_losses, class_losses = anchor_losses.hardest(
            loss.hard_example_miner, (box_losses, class_losses), weights, predictions.boxes, match
        )
    count = tf.reduce_sum(box_weights) if config.normalize_loss_by_num_matches else 0.0
    box_factor = loss.localization_weight / (4 if config.normalize_loc_loss_by_codesize else 1)
    return (
        Loss(box_factor * tf.reduce_sum(box_losses), count),
        Loss(loss.classification_weight * tf.reduce_sum(class_losses), count),
    )
