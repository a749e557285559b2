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
    """It works in pixels of the resized image. Its tensors exist once `build` has made them."""

    def __init__(
        self,
        config: faster_rcnn_pb2.FasterRcnn,
        builder: LayerBuilder,
        images: Images,
        groundtruth: GroundTruth | None,
    ) -> None:
        self._config, self._images, self._groundtruth = config, images, groundtruth
        self._root = interface.for_model(builder, config)
        self._builder = self._root.scoped("SecondStageBoxPredictor")

    def build(self) -> FasterRcnn:
        config, images, extractor = self._config, self._images, self._config.feature_extractor
        backbone: interface.TwoStageBackbone = interface.backbone(extractor)
        self._image_size = geometry.scale_of(anchors.size_of(images.pixels))
        self._clip_window = geometry.scale_of(images.sizes)
        self._groundtruth = self._groundtruth and dataclasses.replace(
            self._groundtruth, boxes=self._groundtruth.boxes * self._image_size
        )
        stages = self._root.replace(frozen_statistics=not extractor.batch_norm_trainable)
        self._features = backbone.first_stage(
            stages.scoped("FirstStageFeatureExtractor"), backbone.normalize(images.pixels)
        )
        self._second_stage = functools.partial(
            backbone.second_stage, stages.scoped("SecondStageFeatureExtractor")
        )
        self._rpn = RegionProposalNetwork(config, self._root, self._image_size)
        self._first_stage = self._rpn.build(self._features).proposals(self._clip_window)
        if config.number_of_stages > 1:
            self._build_roi_heads()
        return self

    def _build_roi_heads(self) -> None:
        config, proposals = self._config, self._first_stage
        self._proposals, self._is_valid = tf.stop_gradient(proposals.boxes), proposals.is_valid
        if self._builder.training and not config.HasField("hard_example_miner"):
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
            self._rpn.fills_samples,
        )
        self._is_valid = tf.reshape(is_valid, [int(noise.shape[0]), size])
        sampled = tf.gather(self._proposals, indices, batch_dims=1)
        self._proposals = tf.where_v2(
            self._is_valid[:, :, None], tf.reshape(sampled, [*self._is_valid.shape, 4]), 0.0
        )

    def losses(self) -> dict[str, Loss]:
        assert self._groundtruth is not None
        result = self._rpn.losses(self._groundtruth)
        if self._config.number_of_stages == 1:
            return result
        return result | self._roi_losses(self._groundtruth)

    def _roi_losses(self, groundtruth: GroundTruth) -> dict[str, Loss]:
        config, match = self._config, self._match()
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
        weights = (
            config.second_stage_localization_loss_weight,
            config.second_stage_classification_loss_weight,
        )
        parts = [one * tf.cast(self._is_valid, tf.float32) for one in (box_losses, class_losses)]
        if config.HasField("hard_example_miner"):
            miner, both = config.hard_example_miner, (box_losses, class_losses)
            parts = losses.hardest(miner, both, weights, self._proposals, is_valid=self._is_valid)
        result = {
            tag: losses.mean_over_images(part, self._is_valid, weight)
            for tag, part, weight in zip(BOX_LOSSES, parts, weights, strict=True)
        }
        if config.number_of_stages == 3 and groundtruth.masks is not None:
            logits = self._mask_logits(self._region_features, classes)
            total = mask_head.loss(
                logits, groundtruth.masks, match, self._proposals / self._image_size, box_weights
            )
            total *= config.second_stage_mask_prediction_loss_weight
            result[MASK_LOSS] = Loss(total, tf.reduce_sum(box_weights))
        return result

    def _mask_logits(self, features: tf.Tensor, classes: tf.Tensor) -> tf.Tensor:
        head = self._config.second_stage_box_predictor.mask_rcnn_box_predictor
        return mask_head.predict(head, self._builder, features, classes, self._config.num_classes)

    def detections(self) -> nms.BatchedDetections:
        if self._config.number_of_stages == 1:
            proposals = self._first_stage
            return dataclasses.replace(
                proposals, boxes=proposals.boxes / self._clip_window[:, None]
            )
        post = self._config.second_stage_post_processing
        boxes = geometry.decode(self._box_encodings, self._proposals[:, :, None], BOX_CODER_SCALES)
        all_scores = nms.scores_of(self._logits, post)
        scores = tf.where_v2(self._is_valid[:, :, None], all_scores[:, :, 1:], nms.NEVER)
        detections = nms.non_max_suppression(
            post.batch_non_max_suppression, boxes, scores, self._clip_window
        )
        likeliest = tf.argmax(all_scores[:, :, 1:], axis=2, output_type=tf.int32)
        masks = None
        if self._config.number_of_stages == 3:
            masks = tf.sigmoid(
                self._mask_logits(
                    self._features_of(detections.boxes / self._image_size), detections.classes
                )
            )
        return dataclasses.replace(
            detections,
            boxes=detections.boxes / self._clip_window[:, None],
            masks=masks,
            raw_boxes=geometry.clip(
                roi_heads.of_class(boxes, likeliest) / self._clip_window[:, None], 1.0
            ),
            raw_scores=all_scores,
            candidates=nms.find_candidates(detections, boxes, scores, self._clip_window),
        )
