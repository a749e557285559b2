"""Faster R-CNN, R-FCN and Mask R-CNN: a backbone, a proposal network and a head."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable

from object_detection.architectures import interface
from object_detection.architectures.heads import mask_head, roi_heads
from object_detection.architectures.heads.rpn import BOX_CODER_SCALES, RegionProposalNetwork
from object_detection.architectures.interface import GroundTruth, Images, Loss
from object_detection.architectures.layers import LayerBuilder
from object_detection.architectures.losses import anchor_losses
from object_detection.boxes import anchors, geometry, matcher, nms
from object_detection.config import catalog
from object_detection.config.catalog import BOX_LOSSES, MASK_LOSS
from object_detection.config.pipeline import oneof
from object_detection.protos import argmax_matcher_pb2, faster_rcnn_pb2
from object_detection.system.runtime import tf

_MATCHER = argmax_matcher_pb2.ArgMaxMatcher(matched_threshold=0.5, unmatched_threshold=0.5)


@dataclasses.dataclass
class Predictions:
    """Both stages' outputs, in pixels of the resized image. The first may be the only one."""

    image_size: tf.Tensor
    """The padded image's height, width, height and width."""
    features: tf.Tensor
    proposals: tf.Tensor
    """[B, P, 4] boxes that the second stage looks at."""
    is_valid: tf.Tensor
    rpn: RegionProposalNetwork | None = None
    first_stage: nms.BatchedDetections | None = None
    region_features: tf.Tensor = None
    box_encodings: tf.Tensor = None
    logits: tf.Tensor = None

    @property
    def regions(self) -> tf.Tensor:
        return self.proposals / self.image_size

    def match(self, truth: GroundTruth) -> matcher.Match:
        boxes, weights = truth.boxes * self.image_size, truth.weights
        return matcher.match(
            _MATCHER, boxes, truth.is_valid, weights, self.proposals, self.is_valid
        )


class FasterRcnn:
    """A two-stage detector."""

    def __init__(self, config: faster_rcnn_pb2.FasterRcnn, builder: LayerBuilder) -> None:
        self._config, self._extractor, self._root = config, catalog.extractor(config), builder
        self._backbone = self._extractor.backbone.load()(config.feature_extractor)
        is_frozen = not config.feature_extractor.batch_norm_trainable
        self._stages = builder.replace(frozen_statistics=is_frozen)
        self._builder = builder.scoped("SecondStageBoxPredictor")

    def preprocess(self, images: Images) -> Images:
        pixels = interface.normalized(images.pixels, self._extractor.preprocessing)
        return Images(pixels, images.sizes)

    def predict(self, images: Images, groundtruth: GroundTruth | None = None) -> Predictions:
        config, size = self._config, geometry.scale_of(anchors.size_of(images.pixels))
        builder = self._stages.scoped("FirstStageFeatureExtractor")
        features = self._backbone.first_stage(builder, images.pixels)
        rpn = RegionProposalNetwork(config, self._root, size).build(features)
        first = rpn.proposals(geometry.scale_of(images.sizes))
        out = Predictions(size, features, tf.stop_gradient(first.boxes), first.is_valid, rpn)
        out.first_stage = first
        if config.number_of_stages == 1:
            return out
        if groundtruth and self._builder.training and not config.HasField("hard_example_miner"):
            self._sample_proposals(out, groundtruth, rpn.fills_samples)
        name, head = oneof(config.second_stage_box_predictor)
        build: Callable[..., tuple[tf.Tensor, tf.Tensor]]
        if name == "rfcn_box_predictor":
            build, x = roi_heads.position_sensitive, self._second_stage(features)
        else:
            build, x = roi_heads.fully_connected, self._features_of(out, out.regions)
        out.region_features = x
        out.box_encodings, out.logits = build(
            head, self._builder, x, out.regions, config.num_classes
        )
        return out

    def _second_stage(self, x: tf.Tensor) -> tf.Tensor:
        return self._backbone.second_stage(self._stages.scoped("SecondStageFeatureExtractor"), x)

    def _features_of(self, out: Predictions, regions: tf.Tensor) -> tf.Tensor:
        return self._second_stage(roi_heads.pooled_crops(self._config, out.features, regions))

    def _sample_proposals(self, out: Predictions, groundtruth: GroundTruth, fill: bool) -> None:
        config = self._config
        size = min(config.second_stage_batch_size, config.first_stage_max_proposals)
        noise = self._builder.noise("sample", [config.first_stage_max_proposals])
        indices, is_valid = matcher.balanced_sample(
            out.match(groundtruth),
            noise,
            config.second_stage_batch_size,
            config.second_stage_balance_fraction,
            fill,
        )
        out.is_valid = tf.reshape(is_valid, [int(noise.shape[0]), size])
        sampled = tf.gather(out.proposals, indices, batch_dims=1)
        sampled = tf.reshape(sampled, [*out.is_valid.shape, 4])
        out.proposals = tf.where_v2(out.is_valid[:, :, None], sampled, 0.0)

    def losses(self, predictions: Predictions, groundtruth: GroundTruth) -> dict[str, Loss]:
        assert predictions.rpn is not None
        boxes = groundtruth.boxes * predictions.image_size
        result = predictions.rpn.losses(dataclasses.replace(groundtruth, boxes=boxes))
        if self._config.number_of_stages == 1:
            return result
        return result | self._roi_losses(predictions, groundtruth, boxes)

    def _roi_losses(
        self, out: Predictions, truth: GroundTruth, boxes: tf.Tensor
    ) -> dict[str, Loss]:
        config, match = self._config, out.match(truth)
        box_weights, class_weights = anchor_losses.anchor_weights(match, truth.weights)
        classes = tf.argmax(match.gather(truth.classes), axis=2, output_type=tf.int32)
        targets = geometry.encode(match.gather(boxes), out.proposals, BOX_CODER_SCALES)
        errors = roi_heads.of_class(out.box_encodings, classes) - targets
        errors = tf.where_v2(match.positive[:, :, None], errors, 0.0)
        box_losses = box_weights * anchor_losses.smooth_l1(errors)
        class_losses = class_weights * anchor_losses.classification(
            config.second_stage_classification_loss,
            out.logits,
            anchor_losses.class_targets(match, truth.classes),
        )
        weights = (
            config.second_stage_localization_loss_weight,
            config.second_stage_classification_loss_weight,
        )
        parts = [one * tf.cast(out.is_valid, tf.float32) for one in (box_losses, class_losses)]
        if config.HasField("hard_example_miner"):
            miner, both = config.hard_example_miner, (box_losses, class_losses)
            parts = anchor_losses.hardest(
                miner, both, weights, out.proposals, is_valid=out.is_valid
            )
        result = {
            tag: anchor_losses.mean_over_images(part, out.is_valid, weight)
            for tag, part, weight in zip(BOX_LOSSES, parts, weights, strict=True)
        }
        if config.number_of_stages == 3 and truth.masks is not None:
            logits = self._mask_logits(out.region_features, classes)
            total = mask_head.loss(logits, truth.masks, match, out.regions, box_weights)
            total *= config.second_stage_mask_prediction_loss_weight
            result[MASK_LOSS] = Loss(total, tf.reduce_sum(box_weights))
        return result

    def _mask_logits(self, features: tf.Tensor, classes: tf.Tensor) -> tf.Tensor:
        head = self._config.second_stage_box_predictor.mask_rcnn_box_predictor
        return mask_head.predict(head, self._builder, features, classes, self._config.num_classes)

    def postprocess(self, predictions: Predictions, sizes: tf.Tensor) -> nms.BatchedDetections:
        out, window = predictions, geometry.scale_of(sizes)
        if self._config.number_of_stages == 1 and (first := out.first_stage):
            return dataclasses.replace(first, boxes=first.boxes / window[:, None])
        post = self._config.second_stage_post_processing
        boxes = geometry.decode(out.box_encodings, out.proposals[:, :, None], BOX_CODER_SCALES)
        all_scores = nms.scores_of(out.logits, post)
        scores = tf.where_v2(out.is_valid[:, :, None], all_scores[:, :, 1:], nms.NEVER)
        found = nms.non_max_suppression(post.batch_non_max_suppression, boxes, scores, window)
        likeliest = tf.argmax(all_scores[:, :, 1:], axis=2, output_type=tf.int32)
        masks = None
        if self._config.number_of_stages == 3:
            features = self._features_of(out, found.boxes / out.image_size)
            masks = tf.sigmoid(self._mask_logits(features, found.classes))
        return dataclasses.replace(
            found,
            boxes=found.boxes / window[:, None],
            masks=masks,
            raw_boxes=geometry.clip(roi_heads.of_class(boxes, likeliest) / window[:, None], 1.0),
            raw_scores=all_scores,
        )
