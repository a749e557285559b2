"""Builds the config's detector, and the placeholders that a batch is fed to."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from object_detection.architectures.hyperparams import constant
from object_detection.architectures.interface import DetectionModel, GroundTruth, Images, Loss
from object_detection.architectures.layers import LayerBuilder
from object_detection.architectures.weights import restore, tf2_names
from object_detection.common.arrays import Array
from object_detection.config import catalog, pipeline
from object_detection.inputs import resizers
from object_detection.inputs.batches import Batch
from object_detection.protos import model_pb2
from object_detection.system.runtime import tf


def create(config: model_pb2.DetectionModel, builder: LayerBuilder) -> DetectionModel:
    """Returns the config's model in the builder's dialect. Its methods add layers to the graph."""
    detector, dialect = pipeline.detector(config), builder.dialect
    for name, value in restore.dialect_marks(config, dialect).items():
        builder.weights.get(name, (), constant(value), trainable=False)
    builder = builder.replace(tf2_names=tf2_names.Names(detector) if dialect.object_keys else None)
    model: DetectionModel = catalog.family(config).model.load()(detector, builder)
    return model


def combine(clones: Sequence[dict[str, Loss]]) -> dict[str, tf.Tensor]:
    """Returns the values that one clone would give for the whole batch."""

    def value(parts: list[Loss]) -> tf.Tensor:
        return sum(part.total for part in parts) / tf.maximum(
            sum(part.count for part in parts), 1.0
        )

    return {tag: value([clone[tag] for clone in clones]) for tag in clones[0]}


class Inputs:
    """The placeholders for `size` images of a Batch.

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

    def predict(self, model: DetectionModel) -> Any:
        # TensorFlow forgets the rank of what is fed, and oneDNN aborts on such a convolution.
        images = Images(tf.ensure_shape(self.images.pixels, [None] * 4), self.images.sizes)
        return model.predict(model.preprocess(images), self.groundtruth)

    def feed(self, batch: Batch, start: int = 0) -> dict[tf.Tensor, Array]:
        rows = slice(start, start + self.size)
        return {tensor: vars(batch)[name][rows] for name, tensor in self._placeholders.items()}
