"""ResNet v1, of 50, 101 or 152 layers."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence

from tf_slim.nets.resnet_v1 import bottleneck

from object_detection.architectures import hyperparams, necks, slim_nets
from object_detection.architectures.interface import SsdBackbone, TwoStageBackbone
from object_detection.architectures.layers import LayerBuilder, channels
from object_detection.config.catalog import is_tf2
from object_detection.config.pipeline import copy_of
from object_detection.protos.faster_rcnn_pb2 import FasterRcnnFeatureExtractor
from object_detection.protos.ssd_pb2 import SsdFeatureExtractor
from object_detection.runtime import tf

_UNITS = {50: (3, 4, 6, 3), 101: (3, 4, 23, 3), 152: (3, 8, 36, 3)}
_WIDTHS = (64, 128, 256, 512)
_HYPERPARAMS = hyperparams.ConvHyperparams(
    initializer=hyperparams.variance_scaling(),
    regularizer=hyperparams.Regularizer(l2=0.0001),
    batch_norm=hyperparams.RESNET_BATCH_NORM,
)
_TWO_STAGE_HYPERPARAMS = dataclasses.replace(_HYPERPARAMS, regularizer=hyperparams.Regularizer())
_TF2_HYPERPARAMS = dataclasses.replace(
    _HYPERPARAMS,
    initializer=hyperparams.variance_scaling(1),
    regularizer=hyperparams.Regularizer(l2=0.0002),
)


def _subtract_means(pixels: tf.Tensor) -> tf.Tensor:
    return pixels - [123.68, 116.779, 103.939]


def _stem(builder: LayerBuilder, x: tf.Tensor, depth: int = 64) -> tf.Tensor:
    x = builder.replace(explicit_padding=True).conv(x, "conv1", depth, 7, stride=2)
    return tf.nn.max_pool2d(x, 3, 2, "SAME")


def _block(
    builder: LayerBuilder,
    x: tf.Tensor,
    number: int,
    units: int,
    width: int,
    stride: int = 1,
    rate: int = 1,
) -> tf.Tensor:
    """The stride is on the last unit."""
    with slim_nets.scope(builder):
        for unit in range(1, units + 1):
            scope = f"block{number}/unit_{unit}/bottleneck_v1"
            x = bottleneck(x, 4 * width, width, stride if unit == units else 1, rate, scope=scope)
    return x


def _tf2_block(
    builder: LayerBuilder,
    x: tf.Tensor,
    number: int,
    units: int,
    scaled: Callable[[int], int] = int,
) -> tf.Tensor:
    """In TF2, every block but the first has a stride, on its first unit's 1 x 1 convolutions."""
    width, activation = _WIDTHS[number - 1], builder.params.activation or tf.identity
    for index in range(units):
        unit = builder.scoped(f"block{number}/unit_{index + 1}")
        linear, stride = unit.with_hyperparams(activation=None), 1 if index or number == 1 else 2
        y = unit.conv(
            unit.conv(x, "conv1", scaled(width), stride=stride), "conv2", scaled(width), 3
        )
        if not index:
            x = linear.conv(x, "shortcut", scaled(4 * width), stride=stride)
        x = activation(x + linear.conv(y, "conv3", channels(x)))
    return x


def _tf2_stages(
    builder: LayerBuilder, x: tf.Tensor, units: Sequence[int], scaled: Callable[[int], int] = int
) -> list[tf.Tensor]:
    stages = [_stem(builder, x, scaled(64))]
    for number, count in enumerate(units, 1):
        stages.append(_tf2_block(builder, stages[-1], number, count, scaled))
    return stages[1:]


def fpn(config: SsdFeatureExtractor, depth: int) -> SsdBackbone:
    def stages_of(builder: LayerBuilder, x: tf.Tensor) -> list[tf.Tensor]:
        if builder.is_tf2:
            base = necks.backbone_builder(builder, config, _TF2_HYPERPARAMS)
            return _tf2_stages(base, x, _UNITS[depth], lambda width: necks.scaled(width, config))
        base = necks.backbone_builder(builder, config, _HYPERPARAMS).replace(in_place=False)
        if config.override_base_feature_extractor_hyperparams and (norm := base.params.batch_norm):
            # As in TF1, the config says only whether there is a batch norm, and whether it trains.
            own = dataclasses.replace(hyperparams.RESNET_BATCH_NORM, train=norm.train)
            base = base.with_hyperparams(batch_norm=own)
        x, stages = _stem(base, x), []
        for number, (units, width) in enumerate(zip(_UNITS[depth], _WIDTHS, strict=True), 1):
            # The pyramid wants each block's output before its stride.
            stages.append(_block(base, x, number, units, necks.scaled(width, config)))
            x = tf.nn.max_pool2d(stages[-1], 1, 2, "SAME")
        return stages

    def maps(builder: LayerBuilder, x: tf.Tensor) -> list[tf.Tensor]:
        builder = builder.scoped(f"resnet_v1_{depth}")
        neck = copy_of(config)
        if builder.is_tf2:  # TF2 ignores it, and its checkpoints have the default's shapes.
            neck.fpn.ClearField("additional_layer_depth")
        return necks.fpn(builder, neck, stages_of(builder, x), lambda level: f"block{level - 1}")

    return SsdBackbone(maps, _subtract_means)


def two_stage(config: FasterRcnnFeatureExtractor, depth: int) -> TwoStageBackbone:
    units, atrous = _UNITS[depth], config.first_stage_features_stride == 8
    if is_tf2(config.type):
        style = dataclasses.replace(_TF2_HYPERPARAMS, regularizer=hyperparams.Regularizer())
        return TwoStageBackbone(
            lambda builder, x: _tf2_stages(builder.with_hyperparams(style), x, units[:3])[-1],
            lambda builder, x: _tf2_block(builder.with_hyperparams(style), x, 4, units[3]),
            _subtract_means,
        )

    def second_stage(builder: LayerBuilder, x: tf.Tensor) -> tf.Tensor:
        return _block(
            builder.scoped(f"resnet_v1_{depth}").with_hyperparams(_TWO_STAGE_HYPERPARAMS),
            x,
            4,
            units[3],
            _WIDTHS[3],
        )

    def first_stage(builder: LayerBuilder, x: tf.Tensor) -> tf.Tensor:
        base = builder.scoped(f"resnet_v1_{depth}").with_hyperparams(_TWO_STAGE_HYPERPARAMS)
        x = _block(base, _stem(base, x), 1, units[0], _WIDTHS[0], stride=2)
        x = _block(base, x, 2, units[1], _WIDTHS[1], stride=1 if atrous else 2)
        x = _block(base, x, 3, units[2], _WIDTHS[2], rate=2 if atrous else 1)
        # TF1's checkpoints have a fourth block here. It never runs, but TF1 needs it to resume.
        second_stage(builder.replace(frozen_statistics=True), x)
        return x

    return TwoStageBackbone(first_stage, second_stage, _subtract_means)
