"""Quantization-aware training: tensors are rounded to 8 bits, within ranges that the model learns.

The ranges are weights, under the names that TF1 gives them.
"""

from __future__ import annotations

import numpy as np

from object_detection.architectures.hyperparams import constant
from object_detection.architectures.variables import Weights
from object_detection.protos import graph_rewriter_pb2
from object_detection.system.runtime import tf

STEP = "fake_quantization_step"
_FIRST_RANGE = {"min": -6.0, "max": 6.0}
_DECAY = 0.999


def is_quantizers(name: str) -> bool:
    return name == STEP or "_quant/" in name


class Quantizer:
    """Rounds the tensors of one pass through a model, and in training follows their ranges."""

    def __init__(self, weights: Weights, delay: int, training: bool) -> None:
        self._weights, self._delay, self._training = weights, delay, training
        self._kernels: dict[str, tf.Tensor] = {}
        self._is_active: tf.Tensor | None = None
        self.updates: list[tf.Operation] = []

    def kernel(self, kernel: tf.Tensor, scope: str) -> tf.Tensor:
        """Rounds a kernel within its own range. Layers that share one share the result."""
        if kernel.name not in self._kernels:
            ends = self._stored(scope)
            if self._training:
                ends = {end: self._set(scope + end, now) for end, now in _range(kernel).items()}
            self._kernels[kernel.name] = self._round(kernel, ends, narrow_range=True)
        return self._kernels[kernel.name]

    def activation(self, x: tf.Tensor, scope: str) -> tf.Tensor:
        """Rounds a layer's output within a moving average of its range."""
        ends = self._stored(scope)
        if self._training:
            ends = {end: self._average(scope, end, now) for end, now in _range(x).items()}
        return self._round(x, ends, narrow_range=False)

    def _get(self, name: str, first: float) -> tf.Tensor:
        return self._weights.get(name, (), constant(first), trainable=False)

    def _set(self, name: str, value: tf.Tensor) -> tf.Tensor:
        self.updates.append(self._weights.by_name[name].variable.assign(value))
        return value

    def _stored(self, scope: str) -> dict[str, tf.Tensor]:
        return {end: self._get(scope + end, first) for end, first in _FIRST_RANGE.items()}

    def _average(self, scope: str, end: str, now: tf.Tensor) -> tf.Tensor:
        """Returns a moving average, corrected as in Adam for having started at 0."""
        total, count = (f"{scope}{scope}{end}/{leaf}" for leaf in ("biased", "local_step"))
        biased = self._set(total, self._get(total, 0) * _DECAY + now * (1 - _DECAY))
        steps = self._set(count, self._get(count, 0) + 1)
        return self._set(scope + end, biased / (1 - tf.pow(_DECAY, steps)))

    def _round(self, x: tf.Tensor, ends: dict[str, tf.Tensor], narrow_range: bool) -> tf.Tensor:
        rounded = tf.raw_ops.FakeQuantWithMinMaxVars(inputs=x, **ends, narrow_range=narrow_range)
        if not (self._training and self._delay):
            return rounded
        if self._is_active is None:
            done = self._weights.get(
                STEP, (), lambda rng, shape: np.zeros(shape, np.int64), None, False, tf.int64
            )
            self._is_active = self._set(STEP, done + 1) >= self._delay
        return tf.where_v2(self._is_active, rounded, x)


def _range(x: tf.Tensor) -> dict[str, tf.Tensor]:
    """Returns the lowest and the highest value to round within, which always enclose 0."""
    x = tf.stop_gradient(x)
    return {"min": tf.minimum(tf.reduce_min(x), 0.0), "max": tf.maximum(tf.reduce_max(x), 0.0)}


def quantizer(
    config: graph_rewriter_pb2.GraphRewriter, weights: Weights, training: bool = False
) -> Quantizer | None:
    """Returns a quantizer for one pass through the model, if the config asks for one."""
    if not config.HasField("quantization"):
        return None
    return Quantizer(weights, config.quantization.delay, training)
