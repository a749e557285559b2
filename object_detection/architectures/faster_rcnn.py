"""Faster R-CNN, R-FCN and Mask R-CNN: a backbone, a proposal network and a head."""

from __future__ import annotations

import dataclasses
import functools

from object_detection.architectures import interface, losses, mask_head, roi_heads
from object_detection.architectures.interface import GroundTruth, Images, Loss
from object_detection.architectures.layers import LayerBuilder
from object_detection.architectures.rpn import BOX_CODER_SCALES, RegionProposalNetwork
from object_detection.boxes import anchors, geometry, matcher, nms
from object_detection.config.metric_names import BOX_LOSSES, MASK_LOSS
from object_detection.protos import argmax_matcher_pb2, faster_rcnn_pb2
from object_detection.runtime import tf

_MATCHER = argmax_matcher_pb2.ArgMaxMatcher(matched_threshold=0.5, unmatched_threshold=0.5)


class FasterRcnn:
    """Works in pixels of the resized image."""

    def __init__(
        self,
        config: faster_rcnn_pb2.FasterRcnn,
        builder: LayerBuilder,
        images: Images,
        groundtruth: GroundTruth | None,
    ) -> None:
        extractor = config.feature_extractor
        backbone: interface.TwoStageBackbone = interface.backbone(extractor)
        self._config, self._builder = config, builder.scoped("SecondStageBoxPredictor")
        self._image_size = geometry.scale_of(anchors.size_of(images.pixels))
        self._clip_window = geometry.scale_of(images.sizes)
        self._groundtruth = groundtruth and dataclasses.replace(
            groundtruth, boxes=groundtruth.boxes * self._image_size
        )
        stages = builder.replace(frozen_statistics=not extractor.batch_norm_trainable)
        self._features = backbone.first_stage(
            stages.scoped("FirstStageFeatureExtractor"), backbone.normalize(images.pixels)
        )
        self._second_stage = functools.partial(
            backbone.second_stage, stages.scoped("SecondStageFeatureExtractor")
        )
        self._rpn = RegionProposalNetwork(config, builder, self._features, self._image_size)
        proposals = self._rpn.proposals(self._clip_window)
        self._proposals, self._is_valid = tf.stop_gradient(proposals.boxes), proposals.is_valid
        if builder.training:
            self._sample_proposals()
        regions = self._proposals / self._image_size
        predictor = config.second_stage_box_predictor
        if predictor.HasField("rfcn_box_predictor"):
            self._box_encodings, self._logits = roi_heads.position_sensitive(
                predictor.rfcn_box_predictor,
                self._builder,
                self._second_stage(self._features),
                regions,
                config.num_classes,
            )
        else:
            self._region_features = self._features_of(regions)
            self._box_encodings, self._logits = roi_heads.fully_connected(
                predictor.mask_rcnn_box_predictor,
                self._builder,
                self._region_features,
                regions,
                config.num_classes,
            )

    def _features_of(self, regions: tf.Tensor) -> tf.Tensor:
        return self._second_stage(
            roi_heads.pooled_crops(self._config, self._builder, self._features, regions)
        )

    def _match(self) -> matcher.Match:
        groundtruth = self._groundtruth
        assert groundtruth is not None
        return matcher.match(
            _MATCHER,
            groundtruth.boxes,
            groundtruth.is_valid,
            groundtruth.weights,
            self._proposals,
            self._is_valid,
        )

    def _sample_proposals(self) -> None:
        config = self._config
        size = min(config.second_stage_batch_size, config.first_stage_max_proposals)
        noise = self._builder.noise("sample", [config.first_stage_max_proposals])
        indices, is_valid = matcher.balanced_sample(
            self._match(),
            noise,
            config.second_stage_batch_size,
            config.second_stage_balance_fraction,
        )
        self._is_valid = tf.reshape(is_valid, [int(noise.shape[0]), size])
        sampled = tf.gather(self._proposals, indices, batch_dims=1)
        self._proposals = tf.where_v2(
            self._is_valid[:, :, None], tf.reshape(sampled, [*self._is_valid.shape, 4]), 0.0
        )

    def losses(self) -> dict[str, Loss]:
        config, groundtruth, match = self._config, self._groundtruth, self._match()
        assert groundtruth is not None
        box_weights, class_weights = losses.anchor_weights(match, groundtruth.weights)
        classes = tf.argmax(match.gather(groundtruth.classes), axis=2, output_type=tf.int32)
        box_encodings = roi_heads.of_class(self._box_encodings, classes)
        targets = geometry.encode(
            match.gather(groundtruth.boxes), self._proposals, BOX_CODER_SCALES
        )
        box_losses = box_weights * losses.smooth_l1(
            tf.where_v2(match.positive[:, :, None], box_encodings - targets, 0.0)
        )
        class_losses = class_weights * losses.classification(
            config.second_stage_classification_loss,
            self._logits,
            losses.class_targets(match, groundtruth.classes),
        )
        result = self._rpn.losses(groundtruth) | {
            BOX_LOSSES[0]: losses.mean_over_images(
                box_losses, self._is_valid, config.second_stage_localization_loss_weight
            ),
            BOX_LOSSES[1]: losses.mean_over_images(
                class_losses, self._is_valid, config.second_stage_classification_loss_weight
            ),
        }
        if config.number_of_stages == 3 and groundtruth.masks is not None:
            logits = self._mask_logits(self._region_features, classes)
            total = mask_head.loss(
                logits, groundtruth.masks, match, self._proposals / self._image_size, box_weights
            )
            result[MASK_LOSS] = Loss(config.second_stage_mask_prediction_loss_weight * total, 0.0)
        return result

    def _mask_logits(self, features: tf.Tensor, classes: tf.Tensor) -> tf.Tensor:
        head = self._config.second_stage_box_predictor.mask_rcnn_box_predictor
        return mask_head.predict(head, self._builder, features, classes, self._config.num_classes)

    def detections(self) -> nms.BatchedDetections:
        post = self._config.second_stage_post_processing
        boxes = geometry.decode(self._box_encodings, self._proposals[:, :, None], BOX_CODER_SCALES)
        scores = nms.scores_of(self._logits, post)[:, :, 1:]
        scores = tf.where_v2(self._is_valid[:, :, None], scores, nms.NEVER)
        detections = nms.non_max_suppression(
            post.batch_non_max_suppression, boxes, scores, self._clip_window
        )
        masks = None
        if self._config.number_of_stages == 3:
            masks = tf.sigmoid(
                self._mask_logits(
                    self._features_of(detections.boxes / self._image_size), detections.classes
                )
            )
        return dataclasses.replace(
            detections, boxes=detections.boxes / self._clip_window[:, None], masks=masks
        )
