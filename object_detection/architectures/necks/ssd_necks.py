"""The layers that SSDs add to a backbone to get feature maps of several scales."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

from object_detection.architectures.backbones.settings import scaled
from object_detection.architectures.hyperparams import constant
from object_detection.architectures.interface import FeatureMaps
from object_detection.architectures.layers import LayerBuilder
from object_detection.boxes.anchors import size_of
from object_detection.protos.ssd_pb2 import SsdFeatureExtractor
from object_detection.system.runtime import tf


def _by_stride(maps: Sequence[tf.Tensor], first: int) -> FeatureMaps:
    return {first << level: x for level, x in enumerate(maps)}


def _levels(stages: FeatureMaps, config: Any) -> list[tf.Tensor]:
    return [stages[2**n] for n in range(config.min_level, config.max_level + 1) if 2**n in stages]


def extra_layers(
    builder: LayerBuilder,
    config: SsdFeatureExtractor,
    stages: FeatureMaps,
    stem: str,
    first_stride: int = 16,
    depths: Sequence[int] = (512, 256, 256, 128),
) -> FeatureMaps:
    """Returns the backbone's maps, then ever smaller ones. `stem` is the last map's TF1 name."""
    maps = [x for stride, x in stages.items() if stride >= first_stride][: config.num_layers]
    for index, depth in zip(range(len(maps), config.num_layers), depths, strict=False):
        narrow, wide = scaled(depth / 2, config), scaled(depth, config)
        x = builder.conv(maps[-1], f"{stem}_1_Conv2d_{index}_1x1_{narrow}", narrow)
        name = f"{stem}_2_Conv2d_{index}_3x3_s2_{wide}"
        if config.use_depthwise:
            x = builder.outside_backbone().depthwise(x, f"{name}_depthwise", stride=2)
            maps.append(builder.conv(x, name, wide))
        else:
            maps.append(builder.conv(x, name, wide, 3, stride=2))
    return _by_stride(maps, first_stride)


def _upsample(x: tf.Tensor, like: tf.Tensor) -> tf.Tensor:
    """Doubles a map's sides by repeating each cell, and crops it to the size of `like`."""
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
    stages: FeatureMaps,
    stem: str,
    offset: int,
    depth: int = 0,
) -> FeatureMaps:
    """Builds a pyramid. Levels above the backbone's are named `stem`, then level + `offset`."""
    builder, levels = builder.scoped("fpn"), config.fpn
    depth = scaled(depth or levels.additional_layer_depth, config)
    layer = LayerBuilder.separable if config.use_depthwise else LayerBuilder.conv
    used = _levels(stages, levels)
    down = builder.with_op_scope("top_down")
    top_down = down.linear().conv(used[-1], f"projection_{len(used)}", depth)
    maps = [top_down]
    for number in range(len(used) - 1, 0, -1):
        lateral = down.linear().conv(used[number - 1], f"projection_{number}", depth)
        name = f"add_{len(maps) - 1}" if len(maps) > 1 else "add"
        top_down = lateral + _upsample(top_down, lateral)
        top_down = down.quantized(top_down, f"{name}/activation_AddV2_quant")
        maps.insert(0, layer(down, top_down, f"smoothing_{number}", depth, 3))
        if builder.dialect.passes_smoothed_maps:
            top_down = maps[0]
    for level in range(6, levels.max_level + 1):
        name = f"bottom_up_{stem}{level + offset}"
        maps.append(layer(builder, maps[-1], name, depth, 3, stride=2))
    return _by_stride(maps, 2**levels.min_level)


def _combine(builder: LayerBuilder, inputs: Sequence[tf.Tensor], method: str) -> tf.Tensor:
    if method != "sum":
        weights = builder.weight("combine/bifpn_combine_weights", (len(inputs), 1), constant(1))
        if method == "attention":
            weights = tf.nn.softmax(weights)  # As in TF2, each is alone in its row, and gives 1.
        else:
            weights = tf.nn.relu(weights)
            weights /= tf.reduce_sum(weights) + 0.0001
        factors = tf.unstack(weights[:, 0])
        inputs = [x * factor for x, factor in zip(inputs, factors, strict=True)]
    return functools.reduce(tf.add, inputs)


def bifpn(builder: LayerBuilder, extractor: SsdFeatureExtractor, given: FeatureMaps) -> FeatureMaps:
    """Builds EfficientDet's pyramid."""
    config, stages = extractor.bifpn, _levels(given, extractor.bifpn)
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
    return _by_stride(maps, 2**config.min_level)


def pooling_pyramid(
    builder: LayerBuilder, config: SsdFeatureExtractor, stages: FeatureMaps
) -> FeatureMaps:
    maps = [stages[16]]
    while len(maps) < config.num_layers:
        maps.append(tf.nn.max_pool2d(maps[-1], 2, 2, "SAME"))
    return _by_stride(maps, 16)
