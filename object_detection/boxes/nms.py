"""From a score for every box and class to a short list without duplicates."""

from __future__ import annotations

from dataclasses import dataclass

from object_detection.boxes import geometry
from object_detection.protos import post_processing_pb2 as pb
from object_detection.runtime import tf

NEVER = -1e30
"""A score that no threshold lets through."""


@dataclass(frozen=True)
class BatchedDetections:
    """Best first, and padded with zeros to D."""

    boxes: tf.Tensor
    """[B, D, 4]"""
    scores: tf.Tensor
    classes: tf.Tensor
    """[B, D] int32, from 0."""
    is_valid: tf.Tensor
    """[B, D], false for padding."""
    masks: tf.Tensor | None = None
    """[B, D, height, width] probabilities, each within its box."""


def scores_of(logits: tf.Tensor, config: pb.PostProcessing) -> tf.Tensor:
    if config.logit_scale != 1:
        logits /= config.logit_scale
    if config.score_converter == pb.PostProcessing.SIGMOID:
        return tf.sigmoid(logits)
    return tf.nn.softmax(logits) if config.score_converter == pb.PostProcessing.SOFTMAX else logits


def non_max_suppression(
    config: pb.BatchNonMaxSuppression, boxes: tf.Tensor, scores: tf.Tensor, clip_window: tf.Tensor
) -> BatchedDetections:
    """Takes boxes [B, N, C or 1, 4] and scores [B, N, C], and clips the result to limits [B, 4].

    As in TF1, boxes are compared unclipped, and one that clipping leaves empty frees its place.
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
    is_valid = tf.sequence_mask(count, candidates) & geometry.has_area(boxes)
    scores, best = tf.nn.top_k(tf.where_v2(is_valid, scores, NEVER), total)
    boxes, classes, is_valid = (
        tf.gather(one, best, batch_dims=1) for one in (boxes, classes, is_valid)
    )
    return BatchedDetections(
        boxes=tf.where_v2(is_valid[:, :, None], boxes, 0.0),
        scores=tf.where_v2(is_valid, scores, 0.0),
        classes=tf.where_v2(is_valid, tf.cast(classes, tf.int32), 0),
        is_valid=is_valid,
    )
