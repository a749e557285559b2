"""One-stage detectors, which predict a box and class scores for every anchor in one pass."""

from __future__ import annotations

import dataclasses

import numpy as np

from object_detection.architectures import interface
from object_detection.architectures.interface import (
    DensePredictions,
    FeatureMaps,
    GroundTruth,
    Images,
    Loss,
)
from object_detection.architectures.layers import LayerBuilder
from object_detection.boxes import anchors, geometry, nms
from object_detection.config import catalog
from object_detection.inputs import resizers
from object_detection.protos import image_resizer_pb2, ssd_pb2
from object_detection.system.runtime import tf


def box_coder_scales(config: ssd_pb2.Ssd) -> tuple[float, float, float, float]:
    coder = config.box_coder.faster_rcnn_box_coder
    scales = (coder.y_scale, coder.x_scale, coder.height_scale, coder.width_scale)
    return scales if config.HasField("box_coder") else (1.0, 1.0, 1.0, 1.0)


def pads(resizer: image_resizer_pb2.ImageResizer) -> bool:
    to_square = resizer.keep_aspect_ratio_resizer.pad_to_max_dimension
    return to_square or resizer.HasField("pad_to_multiple_resizer")


def _pad_to_multiple(x: tf.Tensor, multiple: int) -> tf.Tensor:
    if multiple == 1:
        return x
    extra = [-(x.shape.as_list()[axis] or tf.shape(x)[axis]) % multiple for axis in (1, 2)]
    return tf.pad(x, [[0, 0], [0, extra[0]], [0, extra[1]], [0, 0]])


def _with_plain_padding(normalized: tf.Tensor, images: Images) -> tf.Tensor:
    """Puts the padding back as it was before the image was normalized."""
    size = anchors.size_of(normalized)
    rows, columns = (
        tf.cast(geometry.first(images.sizes[:, n], size[n]), tf.float32) for n in (0, 1)
    )
    inside = rows[:, :, None, None] * columns[:, None, :, None]
    result = normalized * inside + images.pixels * (1 - inside)
    result.set_shape(normalized.shape)
    return result


class OneStageModel:
    """The backbone, neck, anchors, head, assigner and losses that the catalog's rows name."""

    def __init__(self, config: ssd_pb2.Ssd, builder: LayerBuilder) -> None:
        self._config, self._extractor = config, catalog.extractor(config)
        self._parts = catalog.one_stage_parts(config)
        self._builder = builder.replace(
            frozen_statistics=config.freeze_batchnorm,
            frozen_stages=config.feature_extractor.frozen_stages,
            in_place=config.inplace_batchnorm_update and builder.dialect.updates_in_place,
        )
        self.background = int(config.add_background_class and self._parts.head.background)
        """The number of class columns before the first real class."""

    def preprocess(self, images: Images) -> Images:
        x = interface.normalized(images.pixels, self._extractor.preprocessing)
        if x.shape[-1] == 1:
            x += 1e-4  # The old trainers normalize first, and grey's weights add up to 0.9999.
        if self._builder.dialect.pads_after_normalizing and pads(self._config.image_resizer):
            x = _with_plain_padding(x, images)
        return Images(x, images.sizes)

    def _feature_maps(self, x: tf.Tensor) -> FeatureMaps:
        config, row = self._config.feature_extractor, self._extractor
        builder = (
            self._builder.scoped(f"FeatureExtractor/{row.scope}".rstrip("/"))
            .configured(config.conv_hyperparams)
            .replace(explicit_padding=config.use_explicit_padding)
        )
        if row.preprocessing.bgr:  # Every export format can convolve, and not all can reverse.
            x = tf.nn.conv2d(x, np.eye(3, dtype=np.float32)[None, None, ::-1], 1, "VALID")
        x = _pad_to_multiple(x, config.pad_to_multiple)
        maps: FeatureMaps = row.backbone.load()(builder, config, x)
        return row.neck.load()(builder, config, maps) if row.neck else maps

    def predict(self, images: Images, groundtruth: GroundTruth | None = None) -> DensePredictions:
        config, builder = self._config, self._builder
        maps, size = self._feature_maps(images.pixels), anchors.size_of(images.pixels)
        sizes_vary = resizers.static_shape(config.image_resizer)[0] is None
        centred = builder.dialect.centres_anchors and sizes_vary
        grids = self._parts.anchors.load()(config.anchor_generator, maps, size, centred)
        columns = config.num_classes + self.background
        outputs = vars(self._parts.head.load()(config, builder, maps, grids.per_cell, columns))
        scales = box_coder_scales(config)
        return DensePredictions(
            **outputs,
            boxes=geometry.decode(outputs["box_encodings"], grids.boxes[None], scales),
            anchors=grids.boxes,
            strides=anchors.strides(maps, grids.per_cell),
            size=size,
            box_coder_scales=scales,
        )

    def losses(self, predictions: DensePredictions, groundtruth: GroundTruth) -> dict[str, Loss]:
        config, row = self._config, self._parts.losses
        match = self._parts.assigner.load()(config, predictions, groundtruth)
        return dict(zip(row.tags, row.load()(config, predictions, groundtruth, match), strict=True))

    def scores(self, predictions: DensePredictions) -> tf.Tensor:
        """Returns [B, A, C], with the background first if the model has one."""
        scores = nms.scores_of(predictions.logits, catalog.post_processing(self._config))
        if predictions.objectness is None:
            return scores
        return scores * tf.expand_dims(tf.sigmoid(predictions.objectness), 2)

    def _masks(
        self, predictions: DensePredictions, found: nms.BatchedDetections
    ) -> tf.Tensor | None:
        if (part := self._parts.head.masks) is None:
            return None
        coefficients = tf.gather(predictions.mask_coefficients, found.candidates, batch_dims=1)
        masks = part.load()(predictions.mask_prototypes, coefficients, found.boxes)
        return masks * tf.cast(found.is_valid, tf.float32)[:, :, None, None]

    def postprocess(self, predictions: DensePredictions, sizes: tf.Tensor) -> nms.BatchedDetections:
        clip_window = geometry.scale_of(sizes) / geometry.scale_of(predictions.size)
        rule = self._config.post_processing.batch_non_max_suppression
        boxes, all_scores = predictions.boxes[:, :, None], self.scores(predictions)
        scores = all_scores[:, :, self.background :]
        detections = nms.non_max_suppression(rule, boxes, scores, clip_window)
        return dataclasses.replace(
            detections,
            boxes=detections.boxes / clip_window[:, None],
            masks=self._masks(predictions, detections),
            raw_boxes=predictions.boxes,
            raw_scores=all_scores,
        )
