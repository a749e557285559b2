"""The model in a graph of its own, which gives one image's losses and detections."""

from __future__ import annotations

import numpy as np

from object_detection import runtime
from object_detection.architectures import model
from object_detection.architectures.layers import Net
from object_detection.architectures.weights import Loader, Weights
from object_detection.checkpointing import restoring
from object_detection.checkpointing.bundle import Values
from object_detection.config.metric_names import TOTAL_LOSS
from object_detection.config.pipeline import Pipeline
from object_detection.evaluation.scene import Found
from object_detection.inputs import batches
from object_detection.inputs.example import Example
from object_detection.runtime import tf


class Network:
    def __init__(self, pipeline: Pipeline, true_masks: bool, use_gpu: bool) -> None:
        self._pipeline = pipeline
        message = pipeline.message
        self.graph = tf.Graph()
        with self.graph.as_default():
            self._weights = Weights()
            self._inputs = model.Inputs(message.model, 1, true_masks)
            on_cpu = not (use_gpu and runtime.has_gpu())
            net = Net(self._weights, seeds=self._inputs.seeds, winograd_on_crops=on_cpu)
            detector = model.build(message.model, net, self._inputs.images, self._inputs.truth)
            self._losses = model.combine([detector.losses()])
            self._detections = {
                k: v for k, v in vars(detector.detections()).items() if v is not None
            }
            self._penalty = self._weights.regularization()
            self._loader = Loader([weight.variable for weight in self._weights.by_name.values()])
        self._session = tf.Session(graph=self.graph, config=runtime.session_config(use_gpu))
        self._regularization = 0.0

    def load(self, values: Values, source: str) -> None:
        message = self._pipeline.message
        averages = message.eval_config.use_moving_averages
        self._loader.load(
            self._session, restoring.for_inference(values, self._weights.shapes, averages, source)
        )
        if message.train_config.add_regularization_loss:
            self._regularization = float(self._session.run(self._penalty))

    def run(self, example: Example, number: int) -> tuple[dict[str, float], Found]:
        """`number` seeds the proposal loss's sample, so that equal weights give equal scores."""
        config = self._pipeline.detector
        resized = batches.resize(example, config.image_resizer, np.array([number, 0]))
        feed = self._inputs.feed(batches.collate([resized], config.num_classes))
        losses, found = self._session.run((self._losses, self._detections), feed)
        real = found.pop("real")[0]
        found = {name: value[0][real] for name, value in found.items()}
        losses = {tag: float(value) for tag, value in losses.items()}
        losses[TOTAL_LOSS] = sum(losses.values()) + self._regularization
        return losses, Found(**found | {"classes": found["classes"] + 1})

    def close(self) -> None:
        self._session.close()
