"""Non-max suppression (NMS), and the conversion of logits to scores."""

from __future__ import annotations

from dataclasses import dataclass

from object_detection.boxes import geometry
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
    masks: tf.Tensor | None = None
    """[B, D, height, width] probabilities, each within its box."""
    raw_boxes: tf.Tensor | None = None
    """[B, N, 4] candidates before suppression."""
    raw_scores: tf.Tensor | None = None
    """[B, N, C] scores of the candidates, with the background first if there is one."""
    candidates: tf.Tensor | None = None
    """[B, D] index of each detection among the candidates."""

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
    candidates = max(per_class * int(scores.shape[2]), total)
    boxes, scores, classes, count = tf.raw_ops.CombinedNonMaxSuppression(
        boxes=boxes,
        scores=scores,
        max_output_size_per_class=per_class,
        max_total_size=candidates,
        iou_threshold=config.iou_threshold,
        score_threshold=config.score_threshold,
        clip_boxes=False,
    )
    boxes = geometry.clip(boxes, clip_window[:, None])
    is_valid = geometry.first(count, candidates) & geometry.has_area(boxes)
    scores, best = tf.nn.top_k(tf.where_v2(is_valid, scores, NEVER), total)
    boxes, classes, is_valid = (
        tf.gather(one, best, batch_dims=1) for one in (boxes, classes, is_valid)
    )
    return BatchedDetections(
        boxes=boxes if pad_with_empty else tf.where_v2(is_valid[:, :, None], boxes, 0.0),
        scores=tf.where_v2(is_valid, scores, 0.0),
        classes=tf.where_v2(is_valid, tf.cast(classes, tf.int32), 0),
        is_valid=is_valid,
    )


def find_candidates(
    detections: BatchedDetections, boxes: tf.Tensor, scores: tf.Tensor, clip_window: tf.Tensor
) -> tf.Tensor:
    """Returns the index [B, D] of each detection among what non_max_suppression was given.

    The suppression op gives no indices, so a detection is known by its score and its corners.
    """

    def of_each_class(values: tf.Tensor) -> tf.Tensor:
        """Returns [B, D or 1, N]: of values [B, N, C or 1], those of each detection's class."""
        values = tf.transpose(values, [0, 2, 1])
        return (
            values if values.shape[1] == 1 else tf.gather(values, detections.classes, batch_dims=1)
        )

    corners = tf.reduce_sum(geometry.clip(boxes, clip_window[:, None, None]), axis=3)
    distance = tf.abs(of_each_class(scores) - detections.scores[:, :, None]) + tf.abs(
        of_each_class(corners) - tf.reduce_sum(detections.boxes, axis=2, keepdims=True)
    )
    return tf.argmin(distance, axis=2, output_type=tf.int32) * tf.cast(
        detections.is_valid, tf.int32
    )
