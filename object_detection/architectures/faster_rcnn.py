"""Faster R-CNN, R-FCN and Mask R-CNN: a backbone, a proposal network and a head."""

from __future__ import annotations

import dataclasses
import functools

from object_detection.architectures import interface, losses, mask_head, region_heads
from object_detection.architectures.interface import Images, Loss, Truth
from object_detection.architectures.layers import Net
from object_detection.architectures.proposals import CODE_SCALES, ProposalNetwork
from object_detection.boxes import anchors, geometry, matching, suppression
from object_detection.config.metric_names import BOX_LOSSES, MASK_LOSS
from object_detection.protos import argmax_matcher_pb2, faster_rcnn_pb2
from object_detection.runtime import tf

_MATCHER = argmax_matcher_pb2.ArgMaxMatcher(matched_threshold=0.5, unmatched_threshold=0.5)


class FasterRcnn:
    """Works in pixels of the resized image."""

    def __init__(
        self, config: faster_rcnn_pb2.FasterRcnn, net: Net, images: Images, truth: Truth | None
    ) -> None:
        extractor = config.feature_extractor
        backbone: interface.TwoStageBackbone = interface.backbone(extractor)
        self._config, self._net = config, net.at("SecondStageBoxPredictor")
        self._canvas = geometry.scale_of(anchors.size_of(images.pixels))
        self._limits = geometry.scale_of(images.sizes)
        self._truth = truth and dataclasses.replace(truth, boxes=truth.boxes * self._canvas)
        stages = net.but(frozen_statistics=not extractor.batch_norm_trainable)
        self._features = backbone.first_stage(
            stages.at("FirstStageFeatureExtractor"), backbone.normalize(images.pixels)
        )
        self._second_stage = functools.partial(
            backbone.second_stage, stages.at("SecondStageFeatureExtractor")
        )
        self._first = ProposalNetwork(config, net, self._features, self._canvas)
        proposals = self._first.proposals(self._limits)
        self._proposals, self._real = tf.stop_gradient(proposals.boxes), proposals.real
        if net.training:
            self._sample_proposals()
        regions = self._proposals / self._canvas
        predictor = config.second_stage_box_predictor
        if predictor.HasField("rfcn_box_predictor"):
            self._codes, self._logits = region_heads.position_sensitive(
                predictor.rfcn_box_predictor,
                self._net,
                self._second_stage(self._features),
                regions,
                config.num_classes,
            )
        else:
            self._region_features = self._features_of(regions)
            self._codes, self._logits = region_heads.fully_connected(
                predictor.mask_rcnn_box_predictor,
                self._net,
                self._region_features,
                regions,
                config.num_classes,
            )

    def _features_of(self, regions: tf.Tensor) -> tf.Tensor:
        return self._second_stage(
            region_heads.pooled_crops(self._config, self._net, self._features, regions)
        )

    def _match(self) -> matching.Match:
        truth = self._truth
        assert truth is not None
        return matching.match(
            _MATCHER, truth.boxes, truth.real, truth.weights, self._proposals, self._real
        )

    def _sample_proposals(self) -> None:
        config = self._config
        size = min(config.second_stage_batch_size, config.first_stage_max_proposals)
        noise = self._net.noise("sample", [config.first_stage_max_proposals])
        indices, real = matching.balanced_sample(
            self._match(),
            noise,
            config.second_stage_batch_size,
            config.second_stage_balance_fraction,
        )
        self._real = tf.reshape(real, [int(noise.shape[0]), size])
        chosen = tf.gather(self._proposals, indices, batch_dims=1)
        self._proposals = tf.where_v2(
            self._real[:, :, None], tf.reshape(chosen, [*self._real.shape, 4]), 0.0
        )

    def losses(self) -> dict[str, Loss]:
        config, truth, match = self._config, self._truth, self._match()
        assert truth is not None
        box_weights, class_weights = losses.anchor_weights(match, truth.weights)
        classes = tf.argmax(match.of(truth.classes), axis=2, output_type=tf.int32)
        codes = region_heads.of_class(self._codes, classes)
        targets = geometry.encode(match.of(truth.boxes), self._proposals, CODE_SCALES)
        box_losses = box_weights * losses.huber(
            tf.where_v2(match.positive[:, :, None], codes - targets, 0.0)
        )
        class_losses = class_weights * losses.classification(
            config.second_stage_classification_loss,
            self._logits,
            losses.class_targets(match, truth.classes),
        )
        result = self._first.losses(truth) | {
            BOX_LOSSES[0]: losses.mean_over_images(
                box_losses, self._real, config.second_stage_localization_loss_weight
            ),
            BOX_LOSSES[1]: losses.mean_over_images(
                class_losses, self._real, config.second_stage_classification_loss_weight
            ),
        }
        if config.number_of_stages == 3 and truth.masks is not None:
            logits = self._mask_logits(self._region_features, classes)
            total = mask_head.loss(
                logits, truth.masks, match, self._proposals / self._canvas, box_weights
            )
            result[MASK_LOSS] = Loss(config.second_stage_mask_prediction_loss_weight * total, 0.0)
        return result

    def _mask_logits(self, features: tf.Tensor, classes: tf.Tensor) -> tf.Tensor:
        head = self._config.second_stage_box_predictor.mask_rcnn_box_predictor
        return mask_head.predict(head, self._net, features, classes, self._config.num_classes)

    def detections(self) -> suppression.Detections:
        post = self._config.second_stage_post_processing
        boxes = geometry.decode(self._codes, self._proposals[:, :, None], CODE_SCALES)
        scores = suppression.scores_of(self._logits, post)[:, :, 1:]
        scores = tf.where_v2(self._real[:, :, None], scores, suppression.NEVER)
        found = suppression.suppress(post.batch_non_max_suppression, boxes, scores, self._limits)
        masks = None
        if self._config.number_of_stages == 3:
            masks = tf.sigmoid(
                self._mask_logits(self._features_of(found.boxes / self._canvas), found.classes)
            )
        return dataclasses.replace(found, boxes=found.boxes / self._limits[:, None], masks=masks)
