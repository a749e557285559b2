"""What every detector takes and gives, and what every backbone is."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from object_detection.architectures import tf2_names
from object_detection.architectures.layers import LayerBuilder
from object_detection.boxes.nms import BatchedDetections
from object_detection.config.catalog import BACKBONES, is_tf2
from object_detection.config.pipeline import DetectorConfig
from object_detection.runtime import tf


@dataclass(frozen=True)
class Images:
    pixels: tf.Tensor
    """The resized images are [B, H, W, channels], from 0 to 255."""
    sizes: tf.Tensor
    """Their heights and widths without the padding are [B, 2]."""


@dataclass(frozen=True)
class GroundTruth:
    """These are the objects of a batch, with the shapes that inputs.batches.Batch gives."""

    boxes: tf.Tensor
    classes: tf.Tensor
    weights: tf.Tensor
    masks: tf.Tensor | None

    @property
    def is_valid(self) -> tf.Tensor:
        return tf.reduce_any(self.classes > 0, axis=2)


@dataclass(frozen=True)
class Loss:
    """Its value is total / max(count, 1). Clones add up each of the two before dividing."""

    total: tf.Tensor
    count: tf.Tensor | float


class Detector(Protocol):
    def losses(self) -> dict[str, Loss]:
        """Returns the losses by their TensorBoard tag. It needs the ground truth."""

    def detections(self) -> BatchedDetections:
        """Returns the detections, with boxes as shares of each image without its padding."""


def to_unit_range(pixels: tf.Tensor) -> tf.Tensor:
    return pixels * (2 / 255) - 1


@dataclass(frozen=True)
class SsdBackbone:
    feature_maps: Callable[[LayerBuilder, tf.Tensor], list[tf.Tensor]]
    """Its builder has the config's conv_hyperparams."""
    normalize: Callable[[tf.Tensor], tf.Tensor] = to_unit_range


@dataclass(frozen=True)
class TwoStageBackbone:
    first_stage: Callable[[LayerBuilder, tf.Tensor], tf.Tensor]
    second_stage: Callable[[LayerBuilder, tf.Tensor], tf.Tensor]
    normalize: Callable[[tf.Tensor], tf.Tensor] = to_unit_range


def for_model(builder: LayerBuilder, config: DetectorConfig) -> LayerBuilder:
    """Returns a builder that names weights as the trainer does whose model this is."""
    if not is_tf2(config.feature_extractor.type):
        return builder
    return builder.replace(tf2_names=tf2_names.Names(config))


def backbone(extractor: Any) -> Any:
    """Returns the SsdBackbone or TwoStageBackbone for a feature_extractor message."""
    entry = BACKBONES[extractor.type]
    module, function = entry.builder.split(".")
    builder = getattr(importlib.import_module(f"{__package__}.backbones.{module}"), function)
    return builder(extractor, **entry.options)
