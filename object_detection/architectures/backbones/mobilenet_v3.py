"""MobileNet v3, with the narrower last stage that its detectors use."""

from __future__ import annotations

from object_detection.architectures.backbones import inverted_residual
from object_detection.architectures.backbones.inverted_residual import Block, hard_swish
from object_detection.architectures.interface import FeatureMaps
from object_detection.architectures.layers import LayerBuilder
from object_detection.protos.ssd_pb2 import SsdFeatureExtractor
from object_detection.system.runtime import tf

_relu = tf.nn.relu
_SMALL = [
    Block(1, 16, 2, 3, _relu, True),
    Block(72 / 16, 24, 2, 3, _relu),
    Block(88 / 24, 24, 1, 3, _relu),
    Block(4, 40, 2, 5, hard_swish, True),
    *[Block(6, 40, 1, 5, hard_swish, True)] * 2,
    *[Block(3, 48, 1, 5, hard_swish, True)] * 2,
    Block(6, 48, 2, 5, hard_swish, True),
    *[Block(6, 48, 1, 5, hard_swish, True)] * 2,
]
_LARGE = [
    Block(1, 16, 1, 3, _relu),
    Block(4, 24, 2, 3, _relu),
    Block(3, 24, 1, 3, _relu),
    Block(3, 40, 2, 5, _relu, True),
    *[Block(3, 40, 1, 5, _relu, True)] * 2,
    Block(6, 80, 2, 3, hard_swish),
    Block(2.5, 80, 1, 3, hard_swish),
    *[Block(184 / 80, 80, 1, 3, hard_swish)] * 2,
    *[Block(6, 112, 1, 3, hard_swish, True)] * 2,
    Block(6, 80, 2, 5, hard_swish, True),
    *[Block(6, 80, 1, 5, hard_swish, True)] * 2,
]


def features(
    builder: LayerBuilder, config: SsdFeatureExtractor, x: tf.Tensor, size: str
) -> FeatureMaps:
    blocks, last = {"small": (_SMALL, 288), "large": (_LARGE, 480)}[size]
    builder = inverted_residual.backbone_builder(builder, config)
    builder = builder.with_hyperparams(activation=hard_swish)
    return inverted_residual.network(builder, config, x, 16, blocks, last)
