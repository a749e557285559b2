"""The layers that SSDs add to a backbone to get feature maps of several scales."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence

from object_detection.architectures.hyperparams import ConvHyperparams, constant
from object_detection.architectures.layers import LayerBuilder
from object_detection.boxes.anchors import size_of
from object_detection.protos.fpn_pb2 import BidirectionalFeaturePyramidNetworks
from object_detection.protos.ssd_pb2 import SsdFeatureExtractor
from object_detection.runtime import tf


def scaled(depth: float, config: SsdFeatureExtractor) -> int:
    return max(int(depth * config.depth_multiplier), config.min_depth)


def backbone_builder(
    builder: LayerBuilder, config: SsdFeatureExtractor, own: ConvHyperparams
) -> LayerBuilder:
    """A backbone keeps its own hyperparameters unless the config overrides it."""
    if config.override_base_feature_extractor_hyperparams:
        return builder.with_hyperparams(force_bias=False)
    return builder.with_hyperparams(own)


def extra_layers(
    builder: LayerBuilder,
    config: SsdFeatureExtractor,
    maps: Sequence[tf.Tensor],
    stem: str,
    depths: Sequence[int] = (512, 256, 256, 128),
) -> list[tf.Tensor]:
    """Returns the backbone's maps, then ever smaller ones. `stem` is the last map's TF1 name."""
    maps = list(maps[: config.num_layers])
    for index, depth in zip(range(len(maps), config.num_layers), depths, strict=False):
        narrow, wide = scaled(depth / 2, config), scaled(depth, config)
        x = builder.conv(maps[-1], f"{stem}_1_Conv2d_{index}_1x1_{narrow}", narrow)
        name = f"{stem}_2_Conv2d_{index}_3x3_s2_{wide}"
        if config.use_depthwise:
            x = builder.outside_backbone().depthwise(x, f"{name}_depthwise", stride=2)
            maps.append(builder.conv(x, name, wide))
        else:
            maps.append(builder.conv(x, name, wide, 3, stride=2))
    return maps


def _upsample(x: tf.Tensor, like: tf.Tensor) -> tf.Tensor:
    """Repeats each cell, less the last row or column where `like` has an odd number of them."""
    size = size_of(like)
    x = tf.raw_ops.ResizeNearestNeighbor(images=x, size=2 * size_of(x))
    return (
        x
        if x.shape[1:3] == like.shape[1:3] and x.shape[1:3].is_fully_defined()
        else x[:, : size[0], : size[1]]
    )


def fpn(
    builder: LayerBuilder,
    config: SsdFeatureExtractor,
    stages: Sequence[tf.Tensor],
    coarse_name: Callable[[int], str],
) -> list[tf.Tensor]:
    """Builds a pyramid over the backbone's levels 2 to 5. `coarse_name` names those above."""
    builder, levels = builder.scoped("fpn"), config.fpn
    depth = scaled(levels.additional_layer_depth, config)
    layer = LayerBuilder.separable if config.use_depthwise else LayerBuilder.conv
    used = stages[levels.min_level - 2 : levels.max_level - 1]
    down = builder.with_op_scope("top_down")
    top_down = down.linear().conv(used[-1], f"projection_{len(used)}", depth)
    maps = [top_down]
    for number in range(len(used) - 1, 0, -1):
        lateral = down.linear().conv(used[number - 1], f"projection_{number}", depth)
        name = f"add_{len(maps) - 1}" if len(maps) > 1 else "add"
        top_down = lateral + _upsample(top_down, lateral)
        top_down = down.quantized(top_down, f"{name}/activation_AddV2_quant")
        maps.insert(0, layer(down, top_down, f"smoothing_{number}", depth, 3))
        if builder.is_tf2:  # TF2 hands the smoothed map down, and TF1 the sum.
            top_down = maps[0]
    for level in range(6, levels.max_level + 1):
        maps.append(layer(builder, maps[-1], f"bottom_up_{coarse_name(level)}", depth, 3, stride=2))
    return maps


def _combine(builder: LayerBuilder, inputs: Sequence[tf.Tensor], method: str) -> tf.Tensor:
    if method != "sum":
        weights = builder.weight("combine/bifpn_combine_weights", (len(inputs), 1), constant(1))
        if method == "attention":
            weights = tf.nn.softmax(weights)  # As in TF2, each is alone in its row, and gives 1.
        else:
            weights = tf.nn.relu(weights)
            weights /= tf.reduce_sum(weights) + 0.0001
        shares = tf.unstack(weights[:, 0])
        inputs = [x * share for x, share in zip(inputs, shares, strict=True)]
    return functools.reduce(tf.add, inputs)


def bifpn(
    builder: LayerBuilder, config: BidirectionalFeaturePyramidNetworks, stages: Sequence[tf.Tensor]
) -> list[tf.Tensor]:
    """Builds EfficientDet's pyramid over the backbone's levels, which start at min_level."""
    activation, numbers = builder.params.activation or tf.identity, itertools.count()
    builder = builder.scoped("bifpn").with_hyperparams(activation=None, styles_pointwise=True)

    def projected(node: LayerBuilder, x: tf.Tensor, number: int) -> tf.Tensor:
        is_backbones = any(x is stage for stage in stages)
        return node.conv(x, f"input_{number}", config.num_filters) if is_backbones else x

    def halved(x: tf.Tensor) -> tf.Tensor:
        return tf.nn.max_pool2d(x, 3, 2, "SAME")

    def fused(
        same_level: Sequence[tf.Tensor], other: tf.Tensor, resize: Callable[[tf.Tensor], tf.Tensor]
    ) -> tf.Tensor:
        node = builder.scoped(f"node_{next(numbers)}")
        inputs = [projected(node, x, number) for number, x in enumerate([*same_level, other])]
        x = _combine(node, [*inputs[:-1], resize(inputs[-1])], config.combine_method)
        return node.separable(activation(x), "post", config.num_filters)

    maps = list(stages)
    while len(maps) <= config.max_level - config.min_level:
        maps.append(halved(projected(builder.scoped(f"node_{next(numbers)}"), maps[-1], 0)))
    for _ in range(config.num_iterations):
        down = list(maps)
        for level in reversed(range(len(maps) - 1)):
            doubled = functools.partial(_upsample, like=maps[level])
            down[level] = fused([maps[level]], down[level + 1], doubled)
        up = down[:1]
        for level in range(1, len(maps)):
            same_level = [maps[level]] if level == len(maps) - 1 else [maps[level], down[level]]
            up.append(fused(same_level, up[-1], halved))
        maps = up
    return maps


def pooling_pyramid(config: SsdFeatureExtractor, base: tf.Tensor) -> list[tf.Tensor]:
    maps = [base]
    while len(maps) < config.num_layers:
        maps.append(tf.nn.max_pool2d(maps[-1], 2, 2, "SAME"))
    return maps
