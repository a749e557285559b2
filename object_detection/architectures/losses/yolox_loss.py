"""YOLOX's loss: squared IoU for boxes, and cross-entropy for objectness and classes."""

from __future__ import annotations

from object_detection.architectures.interface import DensePredictions, GroundTruth, Loss
from object_detection.boxes import geometry
from object_detection.boxes.matcher import Match
from object_detection.protos import ssd_pb2
from object_detection.system.runtime import tf

_BOX_WEIGHT = 5


def losses(
    config: ssd_pb2.Ssd, predictions: DensePredictions, groundtruth: GroundTruth, match: Match
) -> list[Loss]:
    """Returns the box, objectness and class losses. An object's weight scales its cells' terms."""
    cross_entropy = tf.nn.sigmoid_cross_entropy_with_logits
    assigned = tf.cast(match.positive, tf.float32)
    weights = assigned * match.gather(groundtruth.weights)
    ious = geometry.iou(predictions.boxes, match.gather(groundtruth.boxes))
    targets = match.gather(groundtruth.classes) * tf.stop_gradient(ious)[:, :, None]
    terms = (
        config.loss.localization_weight * _BOX_WEIGHT * weights * (1 - tf.square(ious)),
        (weights + 1 - assigned) * cross_entropy(labels=assigned, logits=predictions.objectness),
        config.loss.classification_weight
        * weights
        * tf.reduce_sum(cross_entropy(labels=targets, logits=predictions.logits), axis=2),
    )
    count = tf.reduce_sum(weights)
    return [Loss(tf.reduce_sum(term), count) for term in terms]
