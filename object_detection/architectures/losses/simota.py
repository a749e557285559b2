"""SimOTA: each object takes the cells that already predict it best. One pass does a whole batch."""

from __future__ import annotations

import math

from object_detection.architectures.interface import DensePredictions, GroundTruth
from object_detection.boxes import geometry
from object_detection.boxes.matcher import Match
from object_detection.protos import ssd_pb2
from object_detection.system.runtime import tf

_RADIUS = 1.5 - 1e-4
"""In strides. The margin keeps out a cell that is exactly 1.5 away, however its centre rounds."""
_MOST_CELLS = 10
_IOU_WEIGHT, _FAR_COST, _LEAST_LOG = 3, 1e6, -100.0


def _is_near(predictions: DensePredictions, groundtruth: GroundTruth) -> tf.Tensor:
    """Returns [B, G, A], whether a cell's centre is near an object's."""
    size, strides = tf.cast(predictions.size, tf.float32), predictions.strides
    # An anchor is centred on its cell's top left corner, so it ends at the cell's centre.
    cells = geometry.corners(predictions.anchors)[1] * size
    low, high = geometry.corners(groundtruth.boxes)
    centres = (low + high) / 2 * size
    in_y, in_x = (tf.abs(centres[:, :, n, None] - cells[:, n]) < _RADIUS * strides for n in (0, 1))
    return in_y & in_x & groundtruth.is_valid[:, :, None]


def _class_costs(predictions: DensePredictions, classes: tf.Tensor) -> tf.Tensor:
    """Returns [B, G, A] cross-entropies, as a product, since [B, G, A, C] would fill the memory."""
    assert predictions.objectness is not None
    log_yes = (
        tf.log_sigmoid(predictions.logits) + tf.log_sigmoid(predictions.objectness)[:, :, None]
    ) / 2
    log_no = tf.maximum(tf.log(-tf.expm1(log_yes)), _LEAST_LOG)
    own = tf.matmul(classes, log_no - tf.maximum(log_yes, _LEAST_LOG), transpose_b=True)
    return own - tf.reduce_sum(log_no, axis=2)[:, None]


def assign(config: ssd_pb2.Ssd, predictions: DensePredictions, groundtruth: GroundTruth) -> Match:
    is_near = _is_near(predictions, groundtruth)
    counts = tf.reduce_any(is_near, 1, keepdims=True) & groundtruth.is_valid[:, :, None]
    ious = geometry.iou(groundtruth.boxes[:, :, None], predictions.boxes[:, None])
    ious = tf.where_v2(counts, ious, 0.0)
    costs = _class_costs(predictions, groundtruth.classes) - _IOU_WEIGHT * tf.log(ious + 1e-8)
    costs = tf.where_v2(counts, tf.where_v2(is_near, costs, costs + _FAR_COST), math.inf)

    images, objects, cells = tf.unstack(tf.shape(costs))
    most = tf.minimum(_MOST_CELLS, cells)
    wanted = tf.maximum(tf.floor(tf.reduce_sum(tf.nn.top_k(ious, most).values, 2)), 1)
    gains, cheapest = tf.nn.top_k(-costs, most)
    ranks = tf.range(tf.cast(most, tf.float32))
    is_taken = tf.cast((ranks < wanted[:, :, None]) & tf.is_finite(gains), tf.float32)
    # In int64, because a GPU leaves int32 arithmetic to the host.
    starts = tf.range(tf.cast(images, tf.int64)) * tf.cast(cells, tf.int64)
    places = tf.cast(cheapest, tf.int64) + starts[:, None, None]

    def sum_by_cell(values: tf.Tensor) -> tf.Tensor:
        return tf.reshape(tf.unsorted_segment_sum(values, places, images * cells), [images, cells])

    takers = sum_by_cell(is_taken)
    only_taker = sum_by_cell(is_taken * tf.range(tf.cast(objects, tf.float32))[:, None])
    owners = tf.where_v2(
        takers > 1, tf.argmin(costs, 1, output_type=tf.int32), tf.cast(only_taker, tf.int32)
    )
    return Match(owners, takers > 0, takers <= 0)
