"""MobileDet, in its four forms, each of which was searched for on one kind of processor."""

from __future__ import annotations

import collections
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from object_detection.architectures import hyperparams
from object_detection.architectures.backbones.inverted_residual import hard_swish
from object_detection.architectures.interface import FeatureMaps
from object_detection.architectures.layers import LayerBuilder, channels
from object_detection.protos.ssd_pb2 import SsdFeatureExtractor
from object_detection.system.runtime import tf


def _scaled(depth: int, factor: float) -> int:
    return max(int(depth * factor / 8 + 0.5), 1) * 8


def _project(builder: LayerBuilder, x: tf.Tensor, name: str, depth: int) -> tf.Tensor:
    return builder.with_hyperparams(activation=None).conv(x, name, depth)


@dataclass(frozen=True)
class _Inverted:
    """An inverted bottleneck, which expands, filters each channel, and projects."""

    depth: int
    expansion: int
    kernel: int = 3
    stride: int = 1
    squeeze: bool = False

    @property
    def scope(self) -> str:
        return "IBN" if self.expansion > 1 else "IBNNoExpansion"

    def __call__(self, builder: LayerBuilder, x: tf.Tensor, depth: int) -> tf.Tensor:
        if self.expansion > 1:
            x = builder.conv(x, "Conv", channels(x) * self.expansion)
        x = builder.depthwise(x, "SeparableConv2d", self.kernel, self.stride)
        if self.squeeze:
            gate = builder.scoped("SqueezeExcite").with_hyperparams(batch_norm=None)
            mean = tf.reduce_mean(x, axis=[1, 2], keepdims=True)
            narrow = gate.conv(mean, "Conv", _scaled(channels(x), 0.25))
            x *= gate.with_hyperparams(activation=tf.sigmoid).conv(narrow, "Conv_1", channels(x))
        return _project(builder, x, "Conv_1" if self.expansion > 1 else "Conv", depth)


@dataclass(frozen=True)
class _Fused:
    """A fused bottleneck, which expands and filters in one full convolution."""

    depth: int
    expansion: int
    kernel: int = 3
    stride: int = 1
    scope: ClassVar[str] = "FusedConv"

    def __call__(self, builder: LayerBuilder, x: tf.Tensor, depth: int) -> tf.Tensor:
        x = builder.conv(x, "Conv", channels(x) * self.expansion, self.kernel, stride=self.stride)
        return _project(builder, x, "Conv_1", depth)


@dataclass(frozen=True)
class _Tucker:
    """A Tucker block, which filters between fractions of its input's and output's channels."""

    depth: int
    input_ratio: float
    output_ratio: float
    scope: ClassVar[str] = "TuckerConv"

    def __call__(self, builder: LayerBuilder, x: tf.Tensor, depth: int) -> tf.Tensor:
        x = builder.conv(x, "Conv", _scaled(channels(x), self.input_ratio))
        x = builder.conv(x, "Conv_1", _scaled(depth, self.output_ratio), 3)
        return _project(builder, x, "Conv_2", depth)


class _Network(NamedTuple):
    first_depth: int
    activation: hyperparams.Activation
    stages: list[list[_Inverted | _Fused | _Tucker]]
    """Every block of a stage but its first adds its input. The fifth stage ends at stride 16."""


def _squeezed(depth: int, expansion: int, kernel: int = 3, stride: int = 1) -> _Inverted:
    return _Inverted(depth, expansion, kernel, stride, squeeze=True)


_CPU = _Network(
    16,
    hard_swish,
    [
        [_squeezed(8, 1)],
        [_squeezed(16, 4, 3, 2)],
        [_squeezed(32, 8, 3, 2), *[_squeezed(32, 4)] * 3],
        [_squeezed(72, 8, 5, 2), _squeezed(72, 8), _squeezed(72, 4, 5), _squeezed(72, 4)],
        [_squeezed(72, 8)] * 4,
        [_squeezed(104, 8, 5, 2), *[_squeezed(104, 4, 5)] * 2, _squeezed(104, 4)],
        [_squeezed(144, 8)],
    ],
)
_DSP = _Network(
    32,
    tf.nn.relu6,
    [
        [_Inverted(24, 1)],
        [_Fused(32, 4, 3, 2), _Fused(32, 4), _Inverted(32, 4), _Tucker(32, 0.25, 0.75)],
        [_Fused(64, 8, 3, 2), _Inverted(64, 4), *[_Fused(64, 4)] * 2],
        [_Fused(120, 8, 3, 2), _Inverted(120, 4), *[_Inverted(120, 8)] * 2],
        [_Fused(144, 8), *[_Inverted(144, 8)] * 3],
        [_Inverted(160, 4, 3, 2), _Inverted(160, 4), _Fused(160, 4), _Tucker(160, 0.75, 0.75)],
        [_Inverted(240, 8)],
    ],
)
_EDGE_TPU = _Network(
    32,
    tf.nn.relu6,
    [
        [_Tucker(16, 0.25, 0.75)],
        [_Fused(16, 8, 3, 2), _Fused(16, 4), _Fused(16, 8), _Fused(16, 4)],
        [_Fused(40, 8, 5, 2), *[_Fused(40, 4)] * 3],
        [_Inverted(72, 8, 3, 2), _Inverted(72, 8), *[_Fused(72, 4)] * 2],
        [*[_Inverted(96, 8, 5)] * 2, *[_Inverted(96, 8)] * 2],
        [_Inverted(120, 8, 5, 2), _Inverted(120, 8), _Inverted(120, 4, 5), _Inverted(120, 8)],
        [_Inverted(384, 8, 5)],
    ],
)
_GPU = _Network(
    32,
    tf.nn.relu6,
    [
        [_Tucker(16, 0.25, 0.25)],
        [_Fused(32, 8, 3, 2), *[_Tucker(32, 0.25, 0.25)] * 3],
        [_Fused(64, 8, 3, 2), *[_Fused(64, 8)] * 2, _Fused(64, 4)],
        [_Fused(128, 8, 3, 2), *[_Fused(128, 4)] * 3],
        [_Fused(128, 8)] * 4,
        [_Fused(128, 4, 3, 2), *[_Fused(128, 4)] * 3],
        [_Inverted(384, 8)],
    ],
)
_NETWORKS = {"CPU": _CPU, "DSP": _DSP, "EdgeTPU": _EDGE_TPU, "GPU": _GPU}


def features(
    builder: LayerBuilder, config: SsdFeatureExtractor, x: tf.Tensor, device: str
) -> FeatureMaps:
    network = _NETWORKS[device]
    own = hyperparams.ConvHyperparams(
        initializer=hyperparams.variance_scaling(),
        regularizer=hyperparams.Regularizer(l2=0.00004),
        batch_norm=hyperparams.BatchNorm(decay=0.99, epsilon=0.01),
        activation=network.activation,
    )
    base = builder.with_hyperparams(own).replace(explicit_padding=False)
    x = base.conv(x, "Conv", _scaled(network.first_depth, config.depth_multiplier), 3, stride=2)
    ends, counts = [], collections.Counter[str]()
    for stage in network.stages:
        for index, block in enumerate(stage):
            number = counts[block.scope]
            counts[block.scope] += 1
            inner = base.scoped(f"{block.scope}_{number}" if number else block.scope)
            y = block(inner, x, _scaled(block.depth, config.depth_multiplier))
            x = inner.quantized(x + y, "post_activation_bypass_quant") if index else y
        ends.append(x)
    return {16: ends[4], 32: ends[-1]}
