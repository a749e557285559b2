"""The block that MobileNet v2 and v3 are tables of."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

from object_detection.architectures import hyperparams
from object_detection.architectures.backbones import mobilenet_v1, settings
from object_detection.architectures.interface import FeatureMaps
from object_detection.architectures.layers import LayerBuilder, channels
from object_detection.protos.ssd_pb2 import SsdFeatureExtractor
from object_detection.system.runtime import tf

_HYPERPARAMS = dataclasses.replace(mobilenet_v1.HYPERPARAMS, regularize_depthwise=False)


class Block(NamedTuple):
    expansion: float
    depth: int
    stride: int = 1
    kernel: int = 3
    activation: hyperparams.Activation = None
    """Without one, the block has the builder's."""
    squeeze: bool = False


def hard_sigmoid(x: tf.Tensor) -> tf.Tensor:
    return tf.nn.relu6(x + 3) * 0.16667  # Not quite a sixth, as the zoo's weights were trained.


def hard_swish(x: tf.Tensor) -> tf.Tensor:
    return x * tf.nn.relu6(x + 3) * (1 / 6)


def multiple_of_8(depth: float, least: int = 8) -> int:
    rounded = max(least, int(depth + 4) // 8 * 8)
    return rounded + 8 if rounded < 0.9 * depth else rounded


def backbone_builder(builder: LayerBuilder, config: SsdFeatureExtractor) -> LayerBuilder:
    if not builder.dialect.slim_inverted_residuals:
        return settings.styled(builder, config, mobilenet_v1.HYPERPARAMS)
    builder = settings.styled(builder, config, _HYPERPARAMS)
    norm = dataclasses.replace(
        builder.params.batch_norm or hyperparams.BatchNorm(0.999), center=True, scale=True
    )
    return builder.with_hyperparams(batch_norm=norm)


def _block(
    builder: LayerBuilder, x: tf.Tensor, block: Block, depth: int
) -> tuple[tf.Tensor, tf.Tensor]:
    builder, expanded = (
        builder.with_hyperparams(activation=block.activation or builder.params.activation),
        x,
    )
    wide = int(channels(x) * block.expansion)
    wide = (
        wide
        if builder.dialect.truncates_mobilenet_v2
        else multiple_of_8(channels(x) * block.expansion)
    )
    if block.expansion > 1 and wide > channels(x):
        expanded = builder.conv(x, "expand", wide)
    y = builder.depthwise(expanded, "depthwise", block.kernel, block.stride)
    if block.squeeze:
        gate, mean = (
            builder.scoped("squeeze_excite").linear(),
            tf.reduce_mean(y, axis=[1, 2], keepdims=True),
        )
        narrow = tf.nn.relu(gate.conv(mean, "Conv", multiple_of_8(channels(y) / 4)))
        y *= hard_sigmoid(gate.conv(narrow, "Conv_1", channels(y)))
    return builder.with_hyperparams(activation=None).conv(y, "project", depth), expanded


def network(
    builder: LayerBuilder,
    config: SsdFeatureExtractor,
    x: tf.Tensor,
    first: int,
    blocks: Sequence[Block],
    last: int,
    expanded: bool = True,
) -> FeatureMaps:
    """Returns the last map of each stride: with `expanded`, the next block's expansion of it."""
    truncates, factor = builder.dialect.truncates_mobilenet_v2, config.depth_multiplier

    def nominal(depth: int) -> int:
        """Returns the depth that decides on a shortcut, which in TF2 is from before min_depth."""
        return multiple_of_8(int(depth * factor)) if truncates else scaled(depth)

    def scaled(depth: int) -> int:
        if truncates:
            return max(nominal(depth), config.min_depth)
        return multiple_of_8(depth * factor, config.min_depth)

    x, maps, level = builder.stage(1).conv(x, "Conv", scaled(first), 3, stride=2), {}, 1
    for index, block in enumerate(blocks):
        name = f"expanded_conv_{index}" if index else "expanded_conv"
        inner = builder.stage(level + block.stride - 1).scoped(name)
        y, expansion = _block(inner, x, block, scaled(block.depth))
        if block.stride == 2:
            maps[2**level], level = expansion if expanded else x, level + 1
        elif nominal(block.depth) == channels(x):
            y = inner.quantized(y + x, "post_activation_bypass_quant")
        x = y
    depth = min(scaled(last), last) if truncates else scaled(last)
    return maps | {2**level: builder.stage(level).conv(x, "Conv_1", depth)}
