"""The loss of YOLOX's masks: cross-entropy within the boxes of each object's best cells."""

from __future__ import annotations

import dataclasses

from object_detection.architectures.heads import mask_head, yolox_mask_head
from object_detection.architectures.interface import DensePredictions, GroundTruth, Loss
from object_detection.architectures.losses import yolox_loss
from object_detection.boxes import geometry
from object_detection.boxes.matcher import Match
from object_detection.protos import ssd_pb2
from object_detection.system.runtime import tf

_MOST_CELLS, _MOST_FOR_AN_OBJECT = 24, 3
"""How many of an image's cells learn a mask in a step, which bounds its time and memory."""
_SIDE, _WEIGHT = 32, 3


def _chosen_cells(
    predictions: DensePredictions, groundtruth: GroundTruth, match: Match
) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns [B, _MOST_CELLS] cells, and whether each is assigned to an object.

    Suppression keeps an object's cell with the best score, so each object's best comes first.
    """
    scores = tf.sigmoid(predictions.objectness) * tf.sigmoid(tf.reduce_max(predictions.logits, 2))
    owners = tf.one_hot(match.objects, tf.shape(groundtruth.boxes)[1], axis=1)
    own = owners * ((1 + scores) * tf.cast(match.positive, tf.float32))[:, None]
    best, cells = tf.nn.top_k(own, _MOST_FOR_AN_OBJECT)
    priorities = tf.sign(best) * (best + tf.range(_MOST_FOR_AN_OBJECT, 0, -1, tf.float32))
    priorities, cells = (
        tf.pad(tf.reshape(one, [int(one.shape[0]), -1]), [[0, 0], [0, _MOST_CELLS]])
        for one in (priorities, tf.cast(cells, tf.int64))
    )
    priorities, places = tf.nn.top_k(priorities, _MOST_CELLS)
    return tf.gather(cells, places, batch_dims=1), priorities > 0


def _masks(predictions: DensePredictions, groundtruth: GroundTruth, match: Match) -> Loss:
    cells, is_assigned = _chosen_cells(predictions, groundtruth, match)

    def chosen(values: tf.Tensor) -> tf.Tensor:
        return tf.gather(values, cells, batch_dims=1)

    boxes = tf.stop_gradient(geometry.clip(chosen(predictions.boxes), 1.0))
    weights = chosen(match.gather(groundtruth.weights)) * tf.cast(is_assigned, tf.float32)
    coefficients = chosen(predictions.mask_coefficients)
    logits = yolox_mask_head.logits(predictions.mask_prototypes, coefficients, boxes, _SIDE)
    owners = dataclasses.replace(match, objects=chosen(match.objects))
    total = mask_head.loss(logits, groundtruth.masks, owners, boxes, weights)
    return Loss(total, tf.reduce_sum(weights))


def yolox_losses(
    config: ssd_pb2.Ssd, predictions: DensePredictions, groundtruth: GroundTruth, match: Match
) -> list[Loss]:
    """Returns YOLOX's three losses and the masks', which is 0 where the labels have none."""
    loss = Loss(tf.constant(0.0), 0.0)
    if groundtruth.masks is not None:
        loss = _masks(predictions, groundtruth, match)
    weight = _WEIGHT * config.box_predictor.yolox_mask_head.mask_loss_weight
    weighted = dataclasses.replace(loss, total=weight * loss.total)
    return [*yolox_loss.losses(config, predictions, groundtruth, match), weighted]
