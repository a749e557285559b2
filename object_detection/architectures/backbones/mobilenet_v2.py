"""MobileNet v2."""

from __future__ import annotations

from object_detection.architectures import necks
from object_detection.architectures.backbones import inverted_residual
from object_detection.architectures.backbones.inverted_residual import Block
from object_detection.architectures.interface import SsdBackbone
from object_detection.architectures.layers import LayerBuilder
from object_detection.protos.ssd_pb2 import SsdFeatureExtractor
from object_detection.runtime import tf

# Expansion, depth, first stride, repeats.
_STAGES = (
    (1, 16, 1, 1),
    (6, 24, 2, 2),
    (6, 32, 2, 3),
    (6, 64, 2, 4),
    (6, 96, 1, 3),
    (6, 160, 2, 3),
    (6, 320, 1, 1),
)
_BLOCKS = [
    Block(expansion, depth, 1 if index else stride)
    for expansion, depth, stride, repeats in _STAGES
    for index in range(repeats)
]


def _layers(
    builder: LayerBuilder, config: SsdFeatureExtractor, x: tf.Tensor, last: int = 1280
) -> tuple[list[tf.Tensor], list[tf.Tensor]]:
    builder = inverted_residual.backbone_builder(builder, config)
    if not builder.is_tf2:
        builder = builder.with_hyperparams(activation=tf.nn.relu6)
    return inverted_residual.network(builder, config, x, 32, _BLOCKS, last)


def ssd(config: SsdFeatureExtractor) -> SsdBackbone:
    def maps(builder: LayerBuilder, x: tf.Tensor) -> list[tf.Tensor]:
        builder = builder.scoped("MobilenetV2")
        outputs, expansions = _layers(builder, config, x)
        return necks.extra_layers(builder, config, [expansions[13], outputs[-1]], "layer_19")

    return SsdBackbone(maps)


def fpn(config: SsdFeatureExtractor) -> SsdBackbone:
    def maps(builder: LayerBuilder, x: tf.Tensor) -> list[tf.Tensor]:
        builder = builder.scoped("MobilenetV2")
        outputs, _ = _layers(
            builder, config, x, 256 if config.use_depthwise and not builder.is_tf2 else 1280
        )
        stages = [outputs[index] for index in (2, 5, 12, -1)]
        return necks.fpn(builder, config, stages, lambda level: f"Conv2d_{level + 14}")

    return SsdBackbone(maps)
