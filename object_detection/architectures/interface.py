"""What crosses the joints of a model: images, objects, feature maps, predictions and losses."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any, Protocol

import numpy as np

from object_detection.architectures.layers import LayerBuilder
from object_detection.boxes.nms import BatchedDetections
from object_detection.config.parts import Preprocessing
from object_detection.system.runtime import tf

FeatureMaps = dict[int, tf.Tensor]
"""[B, h, w, channels] maps by their stride in pixels, the finest first."""
MASK_OUTPUTS = ("mask_coefficients", "mask_prototypes")


def _rows(batch: object, kind: type, index: int) -> dict[str, tf.Tensor]:
    """Returns one image's part of each tensor that a dataclass declares, as a batch of one."""
    tensors = {field.name: getattr(batch, field.name) for field in fields(kind)}
    return {name: x[index : index + 1] for name, x in tensors.items() if x is not None}


@dataclass(frozen=True)
class Images:
    pixels: tf.Tensor
    """[B, H, W, channels] resized images, from 0 to 255 until they are preprocessed."""
    sizes: tf.Tensor
    """[B, 2] heights and widths without the padding."""


@dataclass(frozen=True)
class GroundTruth:
    """The objects of a batch, with the shapes that inputs.batches.Batch gives."""

    boxes: tf.Tensor
    classes: tf.Tensor
    weights: tf.Tensor
    masks: tf.Tensor | None

    @property
    def is_valid(self) -> tf.Tensor:
        return tf.reduce_any(self.classes > 0, axis=2)

    def of_image(self, index: int) -> GroundTruth:
        return replace(self, **_rows(self, GroundTruth, index))


@dataclass(frozen=True)
class Loss:
    """A loss of total / max(count, 1). Clones add up each of the two before dividing."""

    total: tf.Tensor
    count: tf.Tensor | float


@dataclass(frozen=True)
class HeadOutputs:
    """What a one-stage head gives for each of its A anchors."""

    box_encodings: tf.Tensor
    """[B, A, 4] (ty, tx, th, tw)."""
    logits: tf.Tensor
    """[B, A, C], with the background first if the model has one."""
    objectness: tf.Tensor | None = None
    """[B, A] logits, whose sigmoid is a factor on every class's score."""
    mask_coefficients: tf.Tensor | None = None
    """[B, A, K] numbers from which, with the prototypes, an anchor's mask is made."""
    mask_prototypes: tf.Tensor | None = None
    """[B, h, w, P] maps of the padded image."""

    @property
    def for_masks(self) -> dict[str, tf.Tensor]:
        """The coefficients and the prototypes by name, if there are any."""
        found = {name: getattr(self, name) for name in MASK_OUTPUTS}
        return {name: value for name, value in found.items() if value is not None}


@dataclass(frozen=True, kw_only=True)
class DensePredictions(HeadOutputs):
    """A head's outputs with their anchors. Boxes are normalized to the padded image."""

    boxes: tf.Tensor
    """[B, A, 4] decoded boxes."""
    anchors: tf.Tensor
    """[A, 4]."""
    strides: tf.Tensor
    """[A] strides of the anchors' feature maps, in pixels."""
    size: tf.Tensor
    """[2] height and width of the padded image."""
    box_coder_scales: tuple[float, float, float, float]

    def of_image(self, index: int) -> DensePredictions:
        return replace(self, boxes=self.boxes[index : index + 1], **_rows(self, HeadOutputs, index))


class DetectionModel(Protocol):
    """A family's network. What `predict` returns is the family's own."""

    def preprocess(self, images: Images) -> Images:
        """Normalizes resized images."""

    def predict(self, images: Images, groundtruth: GroundTruth | None = None) -> Any:
        """Builds the network. In training, a two-stage model samples proposals by the objects."""

    def losses(self, predictions: Any, groundtruth: GroundTruth) -> dict[str, Loss]:
        """Returns the losses by their TensorBoard tag."""

    def postprocess(self, predictions: Any, sizes: tf.Tensor) -> BatchedDetections:
        """Returns the detections, with boxes normalized to each image without its padding."""


@dataclass(frozen=True)
class TwoStageBackbone:
    first_stage: Callable[[LayerBuilder, tf.Tensor], tf.Tensor]
    second_stage: Callable[[LayerBuilder, tf.Tensor], tf.Tensor]


def normalized(pixels: tf.Tensor, preprocessing: Preprocessing) -> tf.Tensor:
    """Returns (pixels - mean) / std, with no op for a step that changes nothing."""
    mean, std = np.squeeze(preprocessing.mean), np.squeeze(preprocessing.std)
    pixels = pixels * np.float32(1 / std) if (std != 1).any() else pixels
    return pixels - np.float32(mean / std) if mean.any() else pixels
