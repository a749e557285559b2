"""The model in a graph of its own, which gives one image's losses and detections."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from object_detection.architectures import model, quantization
from object_detection.architectures.layers import LayerBuilder
from object_detection.architectures.variables import Loader, Weights
from object_detection.architectures.weights import first_release, restore
from object_detection.common.arrays import Array
from object_detection.config import pipeline
from object_detection.config.dialects import Dialect
from object_detection.config.metric_names import TOTAL_LOSS
from object_detection.evaluation.structures import Detections
from object_detection.inputs import batches, resizers
from object_detection.inputs.example import Example
from object_detection.protos import model_pb2
from object_detection.protos.graph_rewriter_pb2 import GraphRewriter
from object_detection.runs.checkpoints.bundle import Values
from object_detection.system import gpu, onednn, runtime
from object_detection.system.runtime import tf


class GraphPredictor:
    """A checkpoint's predictor. Its graph is built when first loaded, so training starts sooner."""

    def __init__(
        self,
        config: model_pb2.DetectionModel,
        averages: bool,
        regularizes: bool,
        use_gpu: bool,
        rewriter: GraphRewriter | None = None,
    ) -> None:
        self._config, self._averages = config, averages
        self._rewriter = rewriter or GraphRewriter()
        self._regularizes, self._use_gpu = regularizes, use_gpu
        self._session: tf.Session | None = None
        self._dialect = pipeline.dialect(config)
        self._built_for: tuple[bool, Dialect] | None = None
        self._regularization = 0.0

    def build(self, with_masks: bool) -> tf.Session:
        if self._session and self._built_for == (with_masks, self._dialect):
            return self._session
        self.close()
        with runtime.new_graph() as graph:
            self._weights = Weights()
            self._inputs = inputs = model.Inputs(self._config, 1, with_masks)
            on_cpu = not (self._use_gpu and runtime.has_gpu())
            builder = LayerBuilder(
                self._weights,
                seeds=inputs.seeds,
                dialect=self._dialect,
                winograd_on_crops=on_cpu,
                doubles_image=on_cpu and onednn.is_slow_on_one_image(),
                quantizer=quantization.quantizer(self._rewriter, self._weights),
            )
            network = model.create(self._config, builder)
            predictions = inputs.predict(network)
            self._losses = model.combine([network.losses(predictions, inputs.groundtruth)])
            found = network.postprocess(predictions, inputs.images.sizes)
            self._outputs = [found.is_valid, found.boxes, found.scores, found.classes + 1]
            self._outputs += [] if found.masks is None else [found.masks]
            self._penalty = self._weights.regularization()
            self._loader = Loader([weight.variable for weight in self._weights.by_name.values()])
        self._built_for = with_masks, self._dialect
        self._session = tf.Session(graph=graph, config=runtime.session_config(self._use_gpu))
        return self._session

    def load(self, values: Values, source: str, with_masks: bool) -> None:
        self._dialect = first_release.dialect(self._config, values)
        session = self.build(with_masks)
        shapes = self._weights.shapes
        weights = restore.for_inference(values, self._config, shapes, self._averages, source)
        with gpu.explained("The evaluation", self._use_gpu):
            self._loader.load(session, weights)
        if self._regularizes:
            self._regularization = float(session.run(self._penalty))

    def run(self, example: Example, number: int) -> tuple[dict[str, float], Detections]:
        assert self._session is not None, "load comes first"
        config = pipeline.detector(self._config)
        seed = np.array([number, 0])
        resized = batches.resize(
            example, config.image_resizer, seed, self._dialect.unaligned_resizer
        )
        feed = self._inputs.feed(batches.collate([resized], config.num_classes))
        with gpu.explained("The evaluation", self._use_gpu):
            losses, (is_valid, *outputs) = self._session.run((self._losses, self._outputs), feed)
        losses = {tag: float(value) for tag, value in losses.items()}
        losses[TOTAL_LOSS] = sum(losses.values()) + self._regularization
        return losses, Detections(*(one[0][is_valid[0]] for one in outputs))

    def predict(self, images: Sequence[Array]) -> list[Detections]:
        """Takes uint8 [H, W, 3] images of any sizes. Several threads may call it at once."""
        return [self._detect(image) for image in images]

    def _detect(self, image: Array) -> Detections:
        assert self._session is not None, "load comes first"
        resizer, images = pipeline.detector(self._config).image_resizer, self._inputs.images
        with runtime.eager():
            resized = resizers.resize(
                tf.constant(image[None]), resizer, self._dialect.unaligned_resizer
            )
        pixels, size = map(np.asarray, resized)
        feed = {images.pixels: pixels, images.sizes: size[None]}
        is_valid, *outputs = self._session.run(self._outputs, feed)
        return Detections(*(one[0][is_valid[0]] for one in outputs))

    def close(self) -> None:
        if self._session:
            self._session.close()
