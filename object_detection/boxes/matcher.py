"""Says which anchors learn which object, and which of them count in the loss, for a whole batch.

Indices and counts are often floats here, because a GPU leaves int32 arithmetic to the host.
"""

from __future__ import annotations

from dataclasses import dataclass

from object_detection.boxes import geometry
from object_detection.protos import argmax_matcher_pb2, losses_pb2
from object_detection.system.runtime import tf

_NEIGHBOURS = 12
LEFT_OUT = -1e30
"""An example of this hardness is never picked."""


@dataclass(frozen=True)
class Match:
    """Anchors matched to objects, as [B, A]. One neither positive nor negative is left out."""

    objects: tf.Tensor
    """The row of the matched object, which means something only where positive."""
    positive: tf.Tensor
    negative: tf.Tensor

    def gather(self, column: tf.Tensor) -> tf.Tensor:
        """Turns [B, G, ...] into each anchor's row of it, [B, A, ...]."""
        return tf.gather(column, self.objects, batch_dims=1)

    def select(self, anchors: tf.Tensor) -> Match:
        return Match(*(tf.gather(one, anchors, batch_dims=1) for one in vars(self).values()))


def match(
    config: argmax_matcher_pb2.ArgMaxMatcher,
    objects: tf.Tensor,
    is_valid: tf.Tensor,
    weights: tf.Tensor,
    anchors: tf.Tensor,
    usable: tf.Tensor | None = None,
) -> Match:
    """Takes objects [B, G, 4], is_valid [B, G] (false for padding) and anchors [B or 1, A, 4]."""
    overlaps = geometry.iou(objects[:, :, None], anchors[:, None])
    allowed = is_valid[:, :, None] if usable is None else is_valid[:, :, None] & usable[:, None]
    overlaps = tf.where_v2(allowed, overlaps, -1.0)
    best = tf.reduce_max(overlaps, axis=1)
    count, width = (tf.cast(tf.shape(overlaps)[axis], tf.float32) for axis in (1, 2))
    rows = tf.range(count)[None, :, None]
    # As argmax, but always the first of equals, on every device.
    matched = tf.reduce_min(tf.where_v2(overlaps >= best[:, None], rows, count - 1), axis=1)
    positive = best >= (0.0 if config.ignore_thresholds else config.matched_threshold)
    low = best < config.unmatched_threshold
    negative = low if config.negatives_lower_than_unmatched else ~low | (best < 0)
    if config.force_match_for_each_row:
        favourite = tf.cast(tf.argmax(overlaps, axis=2), tf.float32)
        claims = tf.equal(favourite[:, :, None], tf.range(width))
        claims &= allowed & (weights > 0)[:, :, None]
        claimant = tf.reduce_min(tf.where_v2(claims, rows, count), axis=1)
        matched = tf.where_v2(claimant < count, claimant, matched)
        positive |= claimant < count
    negative &= ~positive
    negative = negative if usable is None else negative & usable
    return Match(tf.cast(matched, tf.int32), positive, negative)


def balanced_sample(
    match: Match, noise: tf.Tensor, size: int, positive_fraction: float, fill: bool = False
) -> tuple[tf.Tensor, tf.Tensor]:
    """Draws up to `size` anchors an image: positives up to the fraction, then negatives.

    `noise` is [B, A], uniform from 0 to 1. Gives indices [B, size] and which of them are valid.
    With `fill`, anchors that would be left out make up for a shortage.
    """
    available = tf.shape(noise)[1]
    quota = tf.minimum(int(positive_fraction * size), available)
    luckiest = tf.nn.top_k(tf.where_v2(match.positive, noise, -1.0), quota).values
    drawn = match.positive & (noise >= tf.reduce_min(luckiest, axis=1, keepdims=True))
    rest = tf.where_v2(match.positive, -1.0, 0.0) if fill else -1.0
    priority = tf.where_v2(drawn, 2.0, tf.where_v2(match.negative, noise, rest))
    values, indices = tf.nn.top_k(priority, tf.minimum(size, available))
    return indices, values >= 0


def _may_overlap(boxes: tf.Tensor, threshold: float) -> tf.Tensor:
    """Returns [B, A], false only for a box that overlaps no other by more than `threshold`.

    Such a pair has near centres. So the boxes are sorted by centre, and each is compared with its
    neighbours, and counts as overlapping if those beyond them are still near enough.
    """
    threshold = max(threshold - 1e-3, 1e-3)  # Leaves room for rounding.
    boxes = tf.stop_gradient(tf.where_v2(tf.is_finite(boxes), boxes, 0.0))
    slant = 0.618  # Keeps the cells of a grid apart.
    order = tf.argsort(tf.reduce_sum(boxes * [1, slant, 1, slant], axis=2))
    boxes, count = tf.gather(boxes, order, batch_dims=1), tf.shape(order)[1]
    keys = tf.reduce_sum(boxes * [1, slant, 1, slant], axis=2)
    reach = tf.reduce_sum(boxes * [-1, -slant, 1, slant], axis=2) * ((1 - threshold) / threshold)
    around = [[0, 0], [_NEIGHBOURS, _NEIGHBOURS]]
    padded_keys = tf.pad(keys, around, constant_values=LEFT_OUT)
    nearest_beyond = tf.minimum(
        tf.abs(keys - padded_keys[:, :count]), tf.abs(keys - padded_keys[:, -count:])
    )
    padded = tf.pad(boxes, [*around, [0, 0]])
    starts = [start for start in range(2 * _NEIGHBOURS + 1) if start != _NEIGHBOURS]
    places = tf.constant(starts, tf.int64)[:, None] + tf.range(tf.cast(count, tf.int64))
    neighbours = tf.gather(padded, places, axis=1)
    crowded = tf.reduce_max(geometry.iou(boxes[:, None], neighbours), axis=1) > threshold
    back = tf.argsort(tf.cast(order, tf.float32))
    return tf.gather(crowded | (nearest_beyond <= reach), back, batch_dims=1)


def hard_examples(
    config: losses_pb2.HardExampleMiner, hardness: tf.Tensor, boxes: tf.Tensor, match: Match | None
) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns the indices [B, K] of the anchors with the highest loss, and which of them count."""
    anchors = tf.shape(hardness)[1]
    most = tf.minimum(config.num_hard_examples, anchors) if config.num_hard_examples else anchors
    hardness = tf.where_v2(tf.is_nan(hardness), 0.0, hardness)
    # Suppression takes time in the square of the boxes that it keeps, and most need none.
    crowded = _may_overlap(boxes, config.iou_threshold)
    kept = []
    for image_boxes, scores in zip(
        tf.unstack(boxes), tf.unstack(tf.where_v2(crowded, hardness, LEFT_OUT)), strict=True
    ):
        picks = tf.raw_ops.NonMaxSuppressionV3(
            boxes=image_boxes,
            scores=scores,
            max_output_size=most,
            iou_threshold=config.iou_threshold,
            score_threshold=LEFT_OUT,
        )
        rows = tf.reshape(picks, [-1, 1])
        kept.append(tf.scatter_nd(rows, tf.ones_like(picks, tf.float32), [anchors]))
    values, indices = tf.nn.top_k(
        tf.where_v2(~crowded | (tf.stack(kept) > 0), hardness, LEFT_OUT), most
    )
    is_valid = values > LEFT_OUT
    if match is None or not config.max_negatives_per_positive:
        return indices, is_valid
    picked = match.select(indices)
    positive, negative = picked.positive & is_valid, picked.negative & is_valid
    positives = tf.reduce_sum(tf.cast(positive, tf.float32), axis=1, keepdims=True)
    quota = tf.maximum(
        config.max_negatives_per_positive * positives, config.min_negatives_per_image
    )
    return indices, positive | (
        negative & (tf.cumsum(tf.cast(negative, tf.float32), axis=1) <= quota)
    )
