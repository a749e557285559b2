"""SSD: a box and class scores for every anchor, in one pass."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

from object_detection.architectures import first_release, interface, losses, ssd_heads
from object_detection.architectures.interface import GroundTruth, Images, Loss
from object_detection.architectures.layers import LayerBuilder
from object_detection.boxes import anchors, geometry, matcher, nms
from object_detection.config.metric_names import SSD_LOSSES
from object_detection.inputs import resizers
from object_detection.protos import ssd_pb2
from object_detection.runtime import tf


def _pad_to_multiple(x: tf.Tensor, multiple: int) -> tf.Tensor:
    if multiple == 1:
        return x
    extra = [-(x.shape.as_list()[axis] or tf.shape(x)[axis]) % multiple for axis in (1, 2)]
    return tf.pad(x, [[0, 0], [0, extra[0]], [0, extra[1]], [0, 0]])


class Ssd:
    """It works in shares of the padded image. Its tensors exist once `build` has made them."""

    def __init__(
        self,
        config: ssd_pb2.Ssd,
        builder: LayerBuilder,
        images: Images,
        groundtruth: GroundTruth | None,
    ) -> None:
        self._config, self._images, self._groundtruth = config, images, groundtruth
        builder = interface.for_model(builder, config)
        self._builder = builder.replace(
            frozen_statistics=config.freeze_batchnorm,
            in_place=config.inplace_batchnorm_update and not builder.is_tf2,
        )
        coder = config.box_coder.faster_rcnn_box_coder
        self.box_coder_scales = (
            coder.y_scale,
            coder.x_scale,
            coder.height_scale,
            coder.width_scale,
        )

    def build(self) -> Ssd:
        config, builder, images = self._config, self._builder, self._images
        extractor = config.feature_extractor
        backbone: interface.SsdBackbone = interface.backbone(extractor)
        normalized = backbone.normalize(images.pixels)
        if images.pixels.shape[-1] == 1:
            # The old trainers normalize first, and the colours' shares of grey add up to 0.9999.
            normalized += 1e-4
        self.normalized = self._with_padding(normalized)
        padded = _pad_to_multiple(self.normalized, extractor.pad_to_multiple)
        maps = backbone.feature_maps(
            builder.scoped("FeatureExtractor")
            .configured(extractor.conv_hyperparams)
            .replace(explicit_padding=extractor.use_explicit_padding),
            tf.concat([padded, padded], 0) if builder.doubles_image else padded,
        )
        self._size = anchors.size_of(images.pixels)
        grids = anchors.for_ssd(config.anchor_generator, maps, self._size)
        self.anchors = self._centred_if_sizes_vary(grids.boxes, maps)
        columns = config.num_classes + config.add_background_class
        self.box_encodings, self.logits = ssd_heads.predict(
            config.box_predictor, builder, maps, grids.per_cell, columns
        )
        if builder.doubles_image:
            self.box_encodings, self.logits = self.box_encodings[:1], self.logits[:1]
        self._boxes = geometry.decode(self.box_encodings, self.anchors, self.box_coder_scales)
        return self

    def _centred_if_sizes_vary(self, boxes: tf.Tensor, maps: Sequence[tf.Tensor]) -> tf.Tensor:
        """TF1 centres multiscale anchors in their cells unless the resizer fixes the size."""
        generator, builder = self._config.anchor_generator, self._builder
        is_fixed = resizers.static_shape(self._config.image_resizer)[0] is not None
        if is_fixed or builder.is_tf2 or not generator.HasField("multiscale_anchor_generator"):
            return boxes
        return first_release.choose(
            builder.weights,
            lambda: boxes,
            lambda: anchors.for_ssd(generator, maps, self._size, centred=True).boxes,
        )

    def _with_padding(self, normalized: tf.Tensor) -> tf.Tensor:
        """The old trainers pad an SSD's image after they normalize it, so 0 stays 0."""
        resizer, images = self._config.image_resizer, self._images
        pads = resizer.keep_aspect_ratio_resizer.pad_to_max_dimension
        if not (pads or resizer.HasField("pad_to_multiple_resizer")):
            return normalized

        def padded() -> tf.Tensor:
            size = anchors.size_of(normalized)
            rows, columns = (
                tf.cast(geometry.first(images.sizes[:, n], size[n]), tf.float32) for n in (0, 1)
            )
            inside = rows[:, :, None, None] * columns[:, None, :, None]
            result = normalized * inside + images.pixels * (1 - inside)
            result.set_shape(normalized.shape)
            return result

        if self._builder.is_tf2:
            return padded()
        return first_release.choose(self._builder.weights, lambda: normalized, padded)

    def losses(self) -> dict[str, Loss]:
        config, groundtruth, loss = self._config, self._groundtruth, self._config.loss
        assert groundtruth is not None
        match = matcher.match(
            config.matcher.argmax_matcher,
            groundtruth.boxes,
            groundtruth.is_valid,
            groundtruth.weights,
            self.anchors[None],
        )
        box_weights, class_weights = losses.anchor_weights(
            match, groundtruth.weights, config.negative_class_weight
        )
        targets = losses.class_targets(
            match, groundtruth.classes, not config.encode_background_as_zeros
        )
        if not config.add_background_class:  # Then the first class stands for the background.
            targets = tf.concat([targets[:, :, :1] + targets[:, :, 1:2], targets[:, :, 2:]], 2)
        class_losses = class_weights * losses.classification(
            loss.classification_loss, self.logits, targets
        )
        box_losses = box_weights * self._box_losses(match.gather(groundtruth.boxes))
        if loss.HasField("hard_example_miner"):
            box_losses, class_losses = self._hardest(box_losses, class_losses, match)
        count = tf.reduce_sum(box_weights) if config.normalize_loss_by_num_matches else 0.0
        box_factor = loss.localization_weight / (4 if config.normalize_loc_loss_by_codesize else 1)
        return {
            SSD_LOSSES[0]: Loss(box_factor * tf.reduce_sum(box_losses), count),
            SSD_LOSSES[1]: Loss(loss.classification_weight * tf.reduce_sum(class_losses), count),
        }

    def _box_losses(self, targets: tf.Tensor) -> tf.Tensor:
        config = self._config.loss.localization_loss
        if config.HasField("weighted_iou"):
            return 1 - geometry.iou(self._boxes, targets)
        return losses.localization(
            config,
            self.box_encodings - geometry.encode(targets, self.anchors, self.box_coder_scales),
        )

    def _hardest(
        self, box_losses: tf.Tensor, class_losses: tf.Tensor, match: matcher.Match
    ) -> list[tf.Tensor]:
        loss = self._config.loss
        weights = (loss.localization_weight, loss.classification_weight)
        return losses.hardest(
            loss.hard_example_miner, (box_losses, class_losses), weights, self._boxes, match
        )

    def scores(self) -> tf.Tensor:
        """Returns [B, A, C], with the background first if the model has one."""
        return nms.scores_of(self.logits, self._config.post_processing)

    def detections(self) -> nms.BatchedDetections:
        clip_window = geometry.scale_of(self._images.sizes) / geometry.scale_of(self._size)
        all_scores, rule = self.scores(), self._config.post_processing.batch_non_max_suppression
        boxes = self._boxes[:, :, None]
        scores = all_scores[:, :, int(self._config.add_background_class) :]
        detections = nms.non_max_suppression(rule, boxes, scores, clip_window)
        return dataclasses.replace(
            detections,
            boxes=detections.boxes / clip_window[:, None],
            raw_boxes=self._boxes,
            raw_scores=all_scores,
            candidates=nms.find_candidates(detections, boxes, scores, clip_window),
        )
