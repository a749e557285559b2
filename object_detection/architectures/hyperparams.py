"""How a group of layers is initialized, regularized, normalized and activated."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from object_detection.common.arrays import Array
from object_detection.config.dialects import Dialect
from object_detection.config.pipeline import oneof
from object_detection.protos import hyperparams_pb2 as pb
from object_detection.system.runtime import tf

Shape = tuple[int, ...]
Initializer = Callable[[np.random.Generator, Shape], Array]
Activation = Callable[[tf.Tensor], tf.Tensor] | None


def constant(value: float) -> Initializer:
    return lambda rng, shape: np.full(shape, value, np.float32)


def normal(stddev: float, mean: float = 0) -> Initializer:
    return lambda rng, shape: rng.standard_normal(shape, np.float32) * stddev + mean


def truncated_normal(stddev: float, mean: float = 0) -> Initializer:
    def draw(rng: np.random.Generator, shape: Shape) -> Array:
        values = rng.standard_normal(math.prod(shape), np.float32)
        outside = np.flatnonzero(abs(values) > 2)
        while outside.size:
            values[outside] = rng.standard_normal(outside.size, np.float32)
            outside = outside[abs(values[outside]) > 2]
        return values.reshape(shape) * stddev + mean

    return draw


def variance_scaling(factor: float = 2, mode: str = "FAN_IN", uniform: bool = False) -> Initializer:
    def draw(rng: np.random.Generator, shape: Shape) -> Array:
        fan_in, fan_out = math.prod(shape[:-1]), math.prod(shape[:-2]) * shape[-1]
        fan = {"FAN_IN": fan_in, "FAN_OUT": fan_out, "FAN_AVG": (fan_in + fan_out) / 2}[mode]
        if uniform:
            return (rng.random(shape, np.float32) * 2 - 1) * math.sqrt(3 * factor / fan)
        return truncated_normal(math.sqrt(1.3 * factor / fan))(rng, shape)

    return draw


XAVIER = variance_scaling(1, "FAN_AVG", uniform=True)


@dataclass(frozen=True)
class Regularizer:
    l1: float = 0
    l2: float = 0


@dataclass(frozen=True)
class BatchNorm:
    decay: float
    epsilon: float = 0.001
    center: bool = True
    scale: bool = True
    train: bool | None = None
    """Whether training uses each batch's statistics. None leaves it to the model."""


@dataclass(frozen=True)
class ConvHyperparams:
    initializer: Initializer = XAVIER
    regularizer: Regularizer = Regularizer()
    regularize_depthwise: bool = True
    batch_norm: BatchNorm | None = None
    """Without it, layers have biases."""
    activation: Activation = tf.nn.relu
    force_bias: bool = False
    """A layer has a bias although batch norm follows it."""
    regularize_biases: bool = False
    styles_pointwise: bool = True
    """Otherwise a separable layer's pointwise kernel starts as XAVIER, and has no regularizer."""


RESNET_BATCH_NORM = BatchNorm(decay=0.997, epsilon=1e-5)


def swish(x: tf.Tensor) -> tf.Tensor:
    return x * tf.sigmoid(x)


_ACTIVATIONS = {
    "NONE": None,
    "RELU": tf.nn.relu,
    "RELU_6": tf.nn.relu6,
    "SWISH": swish,
}


def _initializer(config: pb.Initializer) -> Initializer:
    name, options = oneof(config)
    if name == "variance_scaling_initializer":
        mode = pb.VarianceScalingInitializer.Mode.Name(options.mode)
        return variance_scaling(options.factor, mode, options.uniform)
    draw = truncated_normal if name == "truncated_normal_initializer" else normal
    return draw(options.stddev, options.mean) if name else XAVIER


def of(config: pb.Hyperparams, dialect: Dialect) -> ConvHyperparams:
    name, regularizer = oneof(config.regularizer)
    norm, batch_norm = oneof(config)[1], None
    if norm:
        train = None if norm.train and not dialect.train_overrides_freeze else norm.train
        batch_norm = BatchNorm(norm.decay, norm.epsilon, norm.center, norm.scale, train)
    return ConvHyperparams(
        initializer=_initializer(config.initializer),
        regularizer=Regularizer(**{name[:2]: regularizer.weight}) if name else Regularizer(),
        batch_norm=batch_norm,
        activation=_ACTIVATIONS[pb.Hyperparams.Activation.Name(config.activation)],
        force_bias=dialect.biases_beside_batch_norm
        and (config.force_use_bias or bool(norm and not norm.center)),
        styles_pointwise=not dialect.unstyled_separable_layers,
    )
