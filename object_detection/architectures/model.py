"""Builds the config's detector, and the placeholders that a batch is fed to."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

from object_detection.architectures import first_release
from object_detection.architectures.faster_rcnn import FasterRcnn
from object_detection.architectures.interface import Detector, GroundTruth, Images, Loss
from object_detection.architectures.layers import LayerBuilder
from object_detection.architectures.ssd import Ssd
from object_detection.arrays import Array
from object_detection.config import pipeline
from object_detection.inputs import resizers
from object_detection.inputs.batches import Batch
from object_detection.protos import model_pb2
from object_detection.runtime import tf


def build(
    model: model_pb2.DetectionModel,
    builder: LayerBuilder,
    images: Images,
    groundtruth: GroundTruth | None = None,
) -> Detector:
    resizer = pipeline.detector(model).image_resizer
    if resizers.aligns_corners(resizer) and not pipeline.is_tf2_model(model):
        first_release.flag(builder.weights)  # Whoever resizes the images reads it.
    if builder.weights.constants is None:
        # TensorFlow forgets the rank of what is fed, and oneDNN aborts on such a convolution.
        images = dataclasses.replace(images, pixels=tf.ensure_shape(images.pixels, [None] * 4))
    if model.HasField("ssd"):
        return Ssd(model.ssd, builder, images, groundtruth).build()
    return FasterRcnn(model.faster_rcnn, builder, images, groundtruth).build()


def combine(clones: Sequence[dict[str, Loss]]) -> dict[str, tf.Tensor]:
    """Returns the values that one clone would give for the whole batch."""

    def value(parts: list[Loss]) -> tf.Tensor:
        return sum(part.total for part in parts) / tf.maximum(
            sum(part.count for part in parts), 1.0
        )

    return {tag: value([clone[tag] for clone in clones]) for tag in clones[0]}


class Inputs:
    """It holds the placeholders for `size` images of a Batch.

    If it is `staged`, pixels that are not fed come from a queue on the device, which `stage` fills.
    """

    def __init__(
        self, model: model_pb2.DetectionModel, size: int, with_masks: bool, staged: bool = False
    ) -> None:
        config = pipeline.detector(model)
        shapes: dict[str, tuple[Any, list[int | None]]] = {
            "images": (tf.float32, list(resizers.static_shape(config.image_resizer))),
            "sizes": (tf.int32, [2]),
            "boxes": (tf.float32, [None, 4]),
            "classes": (tf.float32, [None, config.num_classes]),
            "weights": (tf.float32, [None]),
            "seeds": (tf.int64, [2]),
            **({"masks": (tf.uint8, [None, None, None])} if with_masks else {}),
        }
        made = {
            name: tf.placeholder(dtype, [size, *shape], name)
            for name, (dtype, shape) in shapes.items()
        }
        if staged:
            self.coming, queue = made["images"], made["images"].op.name
            self.stage = tf.raw_ops.Stage(values=[self.coming], shared_name=queue)
            (arrived,) = tf.raw_ops.Unstage(dtypes=[tf.float32], shared_name=queue)
            made["images"] = tf.placeholder_with_default(arrived, self.coming.shape)
        self._placeholders = made
        self.size = size
        self.images = Images(made["images"], made["sizes"])
        self.groundtruth = GroundTruth(
            made["boxes"], made["classes"], made["weights"], made.get("masks")
        )
        self.seeds = made["seeds"]

    def feed(self, batch: Batch, start: int = 0) -> dict[tf.Tensor, Array]:
        rows = slice(start, start + self.size)
        return {tensor: vars(batch)[name][rows] for name, tensor in self._placeholders.items()}
