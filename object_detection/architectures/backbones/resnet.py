"""ResNet v1, of 50, 101 or 152 layers."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence

from tf_slim.nets.resnet_v1 import bottleneck

from object_detection.architectures import hyperparams
from object_detection.architectures.backbones import settings, slim_nets
from object_detection.architectures.interface import FeatureMaps, TwoStageBackbone
from object_detection.architectures.layers import LayerBuilder, channels
from object_detection.protos.faster_rcnn_pb2 import FasterRcnnFeatureExtractor
from object_detection.protos.ssd_pb2 import SsdFeatureExtractor
from object_detection.system.runtime import tf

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
    """Builds a block of bottleneck units, with the stride on the last one."""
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
    """Builds a block as TF2 does, with any stride on the first unit's 1 x 1 convolutions."""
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
) -> FeatureMaps:
    x, maps = _stem(builder.stage(1), x, scaled(64)), {}
    for number, count in enumerate(units, 1):
        maps[2 << number] = x = _tf2_block(builder.stage(number + 1), x, number, count, scaled)
    return maps


def features(
    builder: LayerBuilder, config: SsdFeatureExtractor, x: tf.Tensor, depth: int
) -> FeatureMaps:
    builder = settings.styled(builder, config, _HYPERPARAMS).replace(in_place=False)
    if config.override_base_feature_extractor_hyperparams and (norm := builder.params.batch_norm):
        # As in TF1, the config says only whether there is a batch norm, and whether it trains.
        own = dataclasses.replace(hyperparams.RESNET_BATCH_NORM, train=norm.train)
        builder = builder.with_hyperparams(batch_norm=own)
    x, maps = _stem(builder.stage(1), x), {}
    for number, (units, width) in enumerate(zip(_UNITS[depth], _WIDTHS, strict=True), 1):
        x = _block(builder.stage(number + 1), x, number, units, settings.scaled(width, config))
        maps[2 << number], x = x, tf.nn.max_pool2d(x, 1, 2, "SAME")
    return maps


def keras_features(
    builder: LayerBuilder, config: SsdFeatureExtractor, x: tf.Tensor, depth: int
) -> FeatureMaps:
    builder = settings.styled(builder, config, _TF2_HYPERPARAMS)
    return _tf2_stages(builder, x, _UNITS[depth], lambda width: settings.scaled(width, config))


def keras_two_stage(config: FasterRcnnFeatureExtractor, depth: int) -> TwoStageBackbone:
    style = dataclasses.replace(_TF2_HYPERPARAMS, regularizer=hyperparams.Regularizer())
    *first, last = _UNITS[depth]
    return TwoStageBackbone(
        lambda builder, x: _tf2_stages(builder.with_hyperparams(style), x, first)[16],
        lambda builder, x: _tf2_block(builder.with_hyperparams(style), x, 4, last),
    )


def two_stage(config: FasterRcnnFeatureExtractor, depth: int) -> TwoStageBackbone:
    units, atrous = _UNITS[depth], config.first_stage_features_stride == 8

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

    return TwoStageBackbone(first_stage, second_stage)
