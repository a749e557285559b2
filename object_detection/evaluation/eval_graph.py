"""The model in a graph of its own, which gives each image's losses and detections."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from object_detection.architectures import model, quantization
from object_detection.architectures.layers import LayerBuilder
from object_detection.architectures.variables import Loader, Weights
from object_detection.architectures.weights import restore
from object_detection.common.arrays import Array
from object_detection.config import catalog, pipeline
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

_BATCH_SIZE = 2
"""oneDNN is slow on a single image on some CPUs, and more than two no longer fit their caches."""


def _detections(outputs: Sequence[Array], index: int) -> Detections:
    is_valid, *values = (one[index] for one in outputs)
    return Detections(*(one[is_valid] for one in values))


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
        has_one_size = resizers.static_shape(pipeline.detector(config).image_resizer)[0]
        is_worth_it = has_one_size or onednn.is_slow_on_one_image()
        self.batch_size = _BATCH_SIZE if catalog.family(config).one_stage and is_worth_it else 1
        """Images in a pass. Only those of one size share it, so padding changes no result."""

    def build(self, with_masks: bool) -> tf.Session:
        if self._session and self._built_for == (with_masks, self._dialect):
            return self._session
        self.close()
        with runtime.new_graph() as graph:
            self._weights = Weights()
            self._inputs = inputs = model.Inputs(self._config, self.batch_size, with_masks)
            builder = LayerBuilder(
                self._weights,
                seeds=inputs.seeds,
                dialect=self._dialect,
                winograd_on_crops=not (self._use_gpu and runtime.has_gpu()),
                quantizer=quantization.quantizer(self._rewriter, self._weights),
            )
            network = model.create(self._config, builder)
            predictions = inputs.predict(network)
            each = [(predictions, inputs.groundtruth)]
            if self.batch_size > 1:
                rows = range(self.batch_size)
                each = [(predictions.of_image(n), inputs.groundtruth.of_image(n)) for n in rows]
            self._losses = [model.combine([network.losses(*pair)]) for pair in each]
            found = network.postprocess(predictions, inputs.images.sizes)
            self._outputs = [found.is_valid, found.boxes, found.scores, found.classes + 1]
            self._outputs += [] if found.masks is None else [found.masks]
            self._penalty = self._weights.regularization()
            self._loader = Loader([weight.variable for weight in self._weights.by_name.values()])
        self._built_for = with_masks, self._dialect
        self._session = tf.Session(graph=graph, config=runtime.session_config(self._use_gpu))
        return self._session

    def load(self, values: Values, source: str, with_masks: bool) -> None:
        self._dialect = restore.dialect(self._config, values)
        session = self.build(with_masks)
        shapes = self._weights.shapes
        weights = restore.for_inference(values, self._config, shapes, self._averages, source)
        with gpu.explained("The evaluation", self._use_gpu):
            self._loader.load(session, weights)
        if self._regularizes:
            self._regularization = float(session.run(self._penalty))

    def _passes(self, shapes: Sequence[tuple[int, ...]]) -> Iterator[tuple[list[int], int]]:
        """Yields each pass's images, filled up with repeats, and how many of them are no repeat."""
        for _, alike in itertools.groupby(range(len(shapes)), shapes.__getitem__):
            while rows := list(itertools.islice(alike, self.batch_size)):
                yield rows + rows[-1:] * (self.batch_size - len(rows)), len(rows)

    def _compute(self, fetches: Any, feed: dict[tf.Tensor, Array]) -> Any:
        assert self._session is not None, "load comes first"
        with gpu.explained("The evaluation", self._use_gpu):
            return self._session.run(fetches, feed)

    def run(
        self, examples: Sequence[Example], seeds: Sequence[int]
    ) -> list[tuple[dict[str, float], Detections]]:
        """Returns each example's losses and detections. A seed decides what its loss samples."""
        config, results = pipeline.detector(self._config), []
        resized = [
            batches.resize(example, config.image_resizer, np.array([seed, 0]), self._dialect)
            for example, seed in zip(examples, seeds, strict=True)
        ]
        for rows, count in self._passes([one.example.image.shape for one in resized]):
            batch = batches.collate([resized[row] for row in rows], config.num_classes)
            found, outputs = self._compute((self._losses, self._outputs), self._inputs.feed(batch))
            for index in range(count):
                losses = {tag: float(value) for tag, value in found[index].items()}
                losses[TOTAL_LOSS] = sum(losses.values()) + self._regularization
                results.append((losses, _detections(outputs, index)))
        return results

    def predict(self, images: Sequence[Array]) -> list[Detections]:
        """Takes uint8 [H, W, 3] images of any sizes. Several threads may call it at once."""
        resizer, inputs = pipeline.detector(self._config).image_resizer, self._inputs.images
        pixels, sizes, results = [], [], []
        with runtime.eager():
            for image in images:
                resized, size = resizers.resize(tf.constant(image[None]), resizer, self._dialect)
                pixels.append(np.asarray(resized)[0])
                sizes.append(np.asarray(size))
        for rows, count in self._passes([one.shape for one in pixels]):
            feed = {
                inputs.pixels: np.stack([pixels[row] for row in rows]),
                inputs.sizes: np.stack([sizes[row] for row in rows]),
            }
            outputs = self._compute(self._outputs, feed)
            results += [_detections(outputs, index) for index in range(count)]
        return results

    def close(self) -> None:
        if self._session:
            self._session.close()
