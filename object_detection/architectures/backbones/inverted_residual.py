"""The block that MobileNet v2 and v3 are tables of."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

from object_detection.architectures import hyperparams, necks
from object_detection.architectures.backbones import mobilenet_v1
from object_detection.architectures.layers import LayerBuilder, channels
from object_detection.protos.ssd_pb2 import SsdFeatureExtractor
from object_detection.runtime import tf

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
    """In TF1 they keep a full batch norm whatever the config says."""
    if builder.is_tf2:
        return necks.backbone_builder(builder, config, mobilenet_v1.HYPERPARAMS)
    builder = necks.backbone_builder(builder, config, _HYPERPARAMS)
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
    wide = wide if builder.is_tf2 else multiple_of_8(channels(x) * block.expansion)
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
) -> tuple[list[tf.Tensor], list[tf.Tensor]]:
    """Returns each block's output and then the last layer's, and each block's expanded input."""

    def scaled(depth: int) -> int:
        if builder.is_tf2:
            return max(nominal(depth), config.min_depth)
        return multiple_of_8(depth * config.depth_multiplier, config.min_depth)

    def nominal(depth: int) -> int:
        """TF2 decides on a shortcut by the depth from before min_depth."""
        return (
            multiple_of_8(int(depth * config.depth_multiplier)) if builder.is_tf2 else scaled(depth)
        )

    x = builder.conv(x, "Conv", scaled(first), 3, stride=2)
    outputs, expansions = [], []
    for index, block in enumerate(blocks):
        inner = builder.scoped(f"expanded_conv_{index}" if index else "expanded_conv")
        y, expanded = _block(inner, x, block, scaled(block.depth))
        if block.stride == 1 and nominal(block.depth) == channels(x):
            y = inner.quantized(y + x, "post_activation_bypass_quant")
        outputs.append(x := y)
        expansions.append(expanded)
    depth = min(scaled(last), last) if builder.is_tf2 else scaled(last)
    return [*outputs, builder.conv(x, "Conv_1", depth)], expansions
