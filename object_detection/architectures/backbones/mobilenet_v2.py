"""MobileNet v2."""

from __future__ import annotations

from object_detection.architectures.backbones import inverted_residual
from object_detection.architectures.backbones.inverted_residual import Block
from object_detection.architectures.interface import FeatureMaps
from object_detection.architectures.layers import LayerBuilder
from object_detection.protos.ssd_pb2 import SsdFeatureExtractor
from object_detection.system.runtime import tf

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


def features(
    builder: LayerBuilder,
    config: SsdFeatureExtractor,
    x: tf.Tensor,
    expanded: bool = False,
    narrow_if_depthwise: bool = False,
) -> FeatureMaps:
    builder = inverted_residual.backbone_builder(builder, config)
    if builder.dialect.slim_inverted_residuals:
        builder = builder.with_hyperparams(activation=tf.nn.relu6)
    last = 256 if narrow_if_depthwise and config.use_depthwise else 1280
    return inverted_residual.network(builder, config, x, 32, _BLOCKS, last, expanded)
