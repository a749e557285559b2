"""The region proposal network: the first stage of a two-stage detector."""

from __future__ import annotations

import dataclasses

from object_detection.architectures.interface import GroundTruth, Loss
from object_detection.architectures.layers import LayerBuilder
from object_detection.architectures.losses import anchor_losses
from object_detection.boxes import anchors, geometry, matcher, nms
from object_detection.config.catalog import PROPOSAL_LOSSES
from object_detection.protos import argmax_matcher_pb2, faster_rcnn_pb2, post_processing_pb2
from object_detection.system.runtime import tf

BOX_CODER_SCALES = (10.0, 10.0, 5.0, 5.0)
_MATCHER = argmax_matcher_pb2.ArgMaxMatcher(
    matched_threshold=0.7, unmatched_threshold=0.3, force_match_for_each_row=True
)


class RegionProposalNetwork:
    """Region proposal network, in pixels. `image_size` is the padded image's (H, W, H, W)."""

    def __init__(
        self, config: faster_rcnn_pb2.FasterRcnn, builder: LayerBuilder, image_size: tf.Tensor
    ) -> None:
        self._config, self._image_size = config, image_size
        self._builder = builder.configured(config.first_stage_box_predictor_conv_hyperparams)
        self.fills_samples = (
            builder.training
            and config.use_static_shapes
            and config.use_static_balanced_label_sampler
        )
        """The static sampler takes what it would leave out as background, if it runs short."""

    def build(self, features: tf.Tensor) -> RegionProposalNetwork:
        config, builder, image_size = self._config, self._builder, self._image_size
        grid = anchors.grid(config.first_stage_anchor_generator.grid_anchor_generator, features)
        x = builder.with_hyperparams(activation=tf.nn.relu6).conv(
            features,
            "Conv",
            config.first_stage_box_predictor_depth,
            config.first_stage_box_predictor_kernel_size,
            rate=config.first_stage_atrous_rate,
        )
        batch = x.shape.as_list()[0] or tf.shape(x)[0]
        head = builder.scoped("FirstStageBoxPredictor").linear()
        self._box_encodings, self._logits = (
            tf.reshape(head.conv(x, name, grid.per_cell[0] * width), [batch, -1, width])
            for name, width in (("BoxEncodingPredictor", 4), ("ClassPredictor", 2))
        )
        # Unusable anchors are masked, not removed, so that all images keep one layout.
        clipped = geometry.clip(grid.boxes, image_size)
        if builder.training and not config.clip_anchors_to_image:
            self._anchors, usable = grid.boxes, tf.reduce_all(tf.equal(clipped, grid.boxes), axis=1)
        elif builder.training:  # As in TF1, one that clipping leaves empty counts as background.
            self._anchors, usable = clipped, tf.ones_like(clipped[:, 0], tf.bool)
        else:
            self._anchors, usable = clipped, geometry.has_area(clipped)
        self._usable = usable[None]
        return self

    def proposals(self, clip_window: tf.Tensor) -> nms.BatchedDetections:
        config = self._config
        rule = post_processing_pb2.BatchNonMaxSuppression(
            score_threshold=config.first_stage_nms_score_threshold,
            iou_threshold=config.first_stage_nms_iou_threshold,
            max_detections_per_class=config.first_stage_max_proposals,
            max_total_detections=config.first_stage_max_proposals,
        )
        all_scores = tf.nn.softmax(self._logits)
        scores = tf.where_v2(self._usable[:, :, None], all_scores[:, :, 1:], nms.NEVER)
        boxes = geometry.decode(self._box_encodings, self._anchors, BOX_CODER_SCALES)
        proposals = nms.non_max_suppression(
            rule, boxes[:, :, None], scores, clip_window, self.fills_samples
        )
        if config.number_of_stages > 1:
            return proposals
        return dataclasses.replace(
            proposals,
            raw_boxes=geometry.clip(boxes / clip_window[:, None], 1.0),
            raw_scores=all_scores,
        )

    def losses(self, groundtruth: GroundTruth) -> dict[str, Loss]:
        config = self._config
        match = matcher.match(
            _MATCHER,
            groundtruth.boxes,
            groundtruth.is_valid,
            groundtruth.weights,
            self._anchors[None],
            self._usable,
        )
        # An anchor on an object of weight 0 is neither object nor background.
        match = matcher.Match(
            match.objects, match.positive & (match.gather(groundtruth.weights) > 0), match.negative
        )
        noise = self._builder.noise("sample", tf.shape(self._anchors)[:1])
        indices, is_valid = matcher.balanced_sample(
            match,
            noise,
            config.first_stage_minibatch_size,
            config.first_stage_positive_balance_fraction,
            self.fills_samples,
        )
        match = match.select(indices)
        box_encodings, logits = (
            tf.gather(one, indices, batch_dims=1) for one in (self._box_encodings, self._logits)
        )
        targets = geometry.encode(
            match.gather(groundtruth.boxes), tf.gather(self._anchors, indices), BOX_CODER_SCALES
        )
        errors = tf.where_v2(match.positive[:, :, None], box_encodings - targets, 0.0)
        box_losses = anchor_losses.smooth_l1(errors) * match.gather(groundtruth.weights)
        objectness = anchor_losses.softmax(logits, tf.one_hot(tf.cast(match.positive, tf.int32), 2))
        counted = tf.cast(is_valid, tf.float32)
        return {
            PROPOSAL_LOSSES[0]: anchor_losses.mean_over_images(
                box_losses * counted, is_valid, config.first_stage_localization_loss_weight
            ),
            PROPOSAL_LOSSES[1]: anchor_losses.mean_over_images(
                objectness * counted, is_valid, config.first_stage_objectness_loss_weight
            ),
        }
