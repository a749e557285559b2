"""Inception-ResNet v2."""

from __future__ import annotations

from object_detection.architectures import hyperparams
from object_detection.architectures.backbones.branches import Chain, Conv, Pool, chain, mixed
from object_detection.architectures.interface import TwoStageBackbone
from object_detection.architectures.layers import LayerBuilder, channels
from object_detection.protos.faster_rcnn_pb2 import FasterRcnnFeatureExtractor
from object_detection.system.runtime import tf

_HYPERPARAMS = hyperparams.ConvHyperparams(
    batch_norm=hyperparams.BatchNorm(decay=0.9997, scale=False)
)
_STEM: Chain = [
    Conv("1a_3x3", 32, 2),
    Conv("2a_3x3", 32),
    Conv("2b_3x3", 64),
    Pool(2),
    Conv("3b_1x1", 80),
    Conv("4a_3x3", 192),
    Pool(2),
]
_MIXED_5B: list[Chain] = [
    [Conv("1x1", 96)],
    [Conv("0a_1x1", 48), Conv("0b_5x5", 64)],
    [Conv("0a_1x1", 64), Conv("0b_3x3", 96), Conv("0c_3x3", 96)],
    [Pool(average=True), Conv("0b_1x1", 64)],
]
_BLOCK_35: list[Chain] = [
    [Conv("1x1", 32)],
    [Conv("0a_1x1", 32), Conv("0b_3x3", 32)],
    [Conv("0a_1x1", 32), Conv("0b_3x3", 48), Conv("0c_3x3", 64)],
]
_BLOCK_17: list[Chain] = [
    [Conv("1x1", 192)],
    [Conv("0a_1x1", 128), Conv("0b_1x7", 160), Conv("0c_7x1", 192)],
]
_MIXED_7A: list[Chain] = [
    [Conv("0a_1x1", 256), Conv("1a_3x3", 384, 2, "VALID")],
    [Conv("0a_1x1", 256), Conv("1a_3x3", 288, 2, "VALID")],
    [Conv("0a_1x1", 256), Conv("0b_3x3", 288), Conv("1a_3x3", 320, 2, "VALID")],
    [Pool(2, "VALID")],
]
_BLOCK_8: list[Chain] = [
    [Conv("1x1", 192)],
    [Conv("0a_1x1", 192), Conv("0b_1x3", 224), Conv("0c_3x1", 256)],
]


def _mixed_6a(stride: int) -> list[Chain]:
    return [
        [Conv("1a_3x3", 384, stride)],
        [Conv("0a_1x1", 256), Conv("0b_3x3", 256), Conv("1a_3x3", 384, stride)],
        [Pool(stride)],
    ]


def _residual(
    builder: LayerBuilder, x: tf.Tensor, branches: list[Chain], scale: float, rate: int = 1
) -> tf.Tensor:
    return x + scale * builder.linear().conv(
        mixed(builder, x, branches, rate), "Conv2d_1x1", channels(x)
    )


def _repeat(
    builder: LayerBuilder,
    x: tf.Tensor,
    name: str,
    times: int,
    branches: list[Chain],
    scale: float,
    rate: int = 1,
) -> tf.Tensor:
    for number in range(1, times + 1):
        x = tf.nn.relu(_residual(builder.scoped(f"{name}_{number}"), x, branches, scale, rate))
    return x


def two_stage(config: FasterRcnnFeatureExtractor) -> TwoStageBackbone:
    rate = 16 // config.first_stage_features_stride

    def first_stage(builder: LayerBuilder, x: tf.Tensor) -> tf.Tensor:
        builder = builder.scoped("InceptionResnetV2").with_hyperparams(_HYPERPARAMS)
        x = mixed(builder.scoped("Mixed_5b"), chain(builder, x, _STEM), _MIXED_5B)
        x = _repeat(builder, x, "Repeat/block35", 10, _BLOCK_35, 0.17)
        x = mixed(builder.scoped("Mixed_6a"), x, _mixed_6a(2 // rate))
        return _repeat(builder, x, "Repeat_1/block17", 20, _BLOCK_17, 0.1, rate)

    def second_stage(builder: LayerBuilder, x: tf.Tensor) -> tf.Tensor:
        builder = builder.scoped("InceptionResnetV2").with_hyperparams(_HYPERPARAMS)
        x = _repeat(
            builder,
            mixed(builder.scoped("Mixed_7a"), x, _MIXED_7A),
            "Repeat/block8",
            9,
            _BLOCK_8,
            0.2,
        )
        return builder.conv(
            _residual(builder.scoped("Block8"), x, _BLOCK_8, 1.0), "Conv2d_7b_1x1", 1536
        )

    return TwoStageBackbone(first_stage, second_stage)
