"""Non-max suppression (NMS), and the conversion of logits to scores."""

from __future__ import annotations

from dataclasses import dataclass

from object_detection.boxes import geometry, runners_up
from object_detection.common.errors import InputError
from object_detection.protos import post_processing_pb2 as pb
from object_detection.system.runtime import tf

NEVER = -1e30
"""A score below every threshold."""


@dataclass(frozen=True)
class BatchedDetections:
    """The detections of B images, best first and padded with zeros to D each."""

    boxes: tf.Tensor
    """[B, D, 4] (ymin, xmin, ymax, xmax)."""
    scores: tf.Tensor
    classes: tf.Tensor
    """[B, D] int32, from 0."""
    is_valid: tf.Tensor
    """[B, D], false for padding."""
    candidates: tf.Tensor
    """[B, D] index of each detection among the N candidates, and 0 for padding."""
    masks: tf.Tensor | None = None
    """[B, D, height, width] probabilities, each within its box."""
    raw_boxes: tf.Tensor | None = None
    """[B, N, 4] candidates before suppression."""
    raw_scores: tf.Tensor | None = None
    """[B, N, C] scores of the candidates, with the background first if there is one."""

    @property
    def multiclass_scores(self) -> tf.Tensor:
        """[B, D, C] scores of each detection for all classes."""
        scores = tf.gather(self.raw_scores, self.candidates, batch_dims=1)
        return scores * tf.cast(self.is_valid, tf.float32)[:, :, None]


def scores_of(logits: tf.Tensor, config: pb.PostProcessing) -> tf.Tensor:
    if config.logit_scale != 1:
        logits /= config.logit_scale
    if config.score_converter == pb.PostProcessing.SIGMOID:
        return tf.sigmoid(logits)
    return tf.nn.softmax(logits) if config.score_converter == pb.PostProcessing.SOFTMAX else logits


def non_max_suppression(
    config: pb.BatchNonMaxSuppression,
    boxes: tf.Tensor,
    scores: tf.Tensor,
    clip_window: tf.Tensor,
    pad_with_empty: bool = False,
) -> BatchedDetections:
    """Returns the boxes [B, N, C or 1, 4] that NMS keeps, clipped to windows [B, 4].

    As in TF1, boxes are compared unclipped, and one that clipping leaves empty frees its place.
    With `pad_with_empty`, those boxes are the padding, in place of zeros.
    """
    total = config.max_total_detections
    per_class = config.max_detections_per_class
    most = max(per_class * int(scores.shape[2]), total)
    all_boxes, all_scores = boxes, scores
    boxes, scores, classes, count = tf.raw_ops.CombinedNonMaxSuppression(
        boxes=boxes,
        scores=scores,
        max_output_size_per_class=per_class,
        max_total_size=most,
        iou_threshold=config.iou_threshold,
        score_threshold=config.score_threshold,
        clip_boxes=False,
    )
    boxes = geometry.clip(boxes, clip_window[:, None])
    is_valid = geometry.first(count, most) & geometry.has_area(boxes)
    scores, best = tf.nn.top_k(tf.where_v2(is_valid, scores, NEVER), total)
    boxes, classes, is_valid = _rows(best, boxes, tf.cast(classes, tf.int32), is_valid)
    classes = tf.where_v2(is_valid, classes, 0)
    all_boxes = geometry.clip(all_boxes, clip_window[:, None, None])
    candidates = _find_candidates(boxes, scores, classes, all_boxes, all_scores)
    if config.one_class_per_object:
        scores, order = demote_runners_up(boxes, scores, classes, config.iou_threshold)
        boxes, classes, is_valid, candidates = _rows(order, boxes, classes, is_valid, candidates)
    return BatchedDetections(
        boxes=boxes if pad_with_empty else tf.where_v2(is_valid[:, :, None], boxes, 0.0),
        scores=tf.where_v2(is_valid, scores, 0.0),
        classes=classes,
        is_valid=is_valid,
        candidates=tf.where_v2(is_valid, candidates, 0),
    )


def demote_runners_up(
    boxes: tf.Tensor, scores: tf.Tensor, classes: tf.Tensor, iou_threshold: float
) -> tuple[tf.Tensor, tf.Tensor]:
    """Caps the scores [B, D] of the runners-up. Returns the scores sorted again, and their rows."""
    count = int(scores.shape[1])
    if count > runners_up.MOST_COMPARED:
        raise InputError(
            f"one_class_per_object takes at most {runners_up.MOST_COMPARED} detections an image, "
            f"and not {count}. Lower max_total_detections or --max_detections."
        )
    ranks = tf.range(count, dtype=tf.float32)
    is_rival = (
        (geometry.iou(boxes[:, :, None], boxes[:, None]) > iou_threshold)
        & tf.not_equal(classes[:, :, None], classes[:, None])
        & (ranks[:, None] > ranks)
    )
    capped = tf.minimum(scores, runners_up.MOST_SCORE)
    scores, order = tf.nn.top_k(tf.where_v2(tf.reduce_any(is_rival, 2), capped, scores), count)
    return scores, order


def _rows(rows: tf.Tensor, *tensors: tf.Tensor) -> list[tf.Tensor]:
    return [tf.gather(one, rows, batch_dims=1) for one in tensors]


def _find_candidates(
    boxes: tf.Tensor,
    scores: tf.Tensor,
    classes: tf.Tensor,
    all_boxes: tf.Tensor,
    all_scores: tf.Tensor,
) -> tf.Tensor:
    """Returns the index [B, D] of each detection among all the candidates.

    The suppression op gives no indices, so a detection is known by its score and its corners.
    """

    def of_each_class(values: tf.Tensor) -> tf.Tensor:
        """Returns [B, D or 1, N]: of values [B, N, C or 1], those of each detection's class."""
        values = tf.transpose(values, [0, 2, 1])
        return values if values.shape[1] == 1 else tf.gather(values, classes, batch_dims=1)

    def key(corners: tf.Tensor) -> tf.Tensor:
        # On a plain area the scores tie, and boxes along a diagonal have the same plain sum.
        return tf.reduce_sum(corners * [1, 2**0.5, 3**0.5, 5**0.5], axis=-1)

    distance = tf.abs(of_each_class(all_scores) - scores[:, :, None]) + tf.abs(
        of_each_class(key(all_boxes)) - key(boxes)[:, :, None]
    )
    return tf.argmin(distance, axis=2, output_type=tf.int32)
