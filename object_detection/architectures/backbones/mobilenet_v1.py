"""MobileNet v1."""

from __future__ import annotations

from object_detection.architectures import hyperparams
from object_detection.architectures.backbones import settings
from object_detection.architectures.interface import FeatureMaps
from object_detection.architectures.layers import LayerBuilder
from object_detection.protos.ssd_pb2 import SsdFeatureExtractor
from object_detection.system.runtime import tf

HYPERPARAMS = hyperparams.ConvHyperparams(
    initializer=hyperparams.truncated_normal(0.09),
    regularizer=hyperparams.Regularizer(l2=0.00004),
    batch_norm=hyperparams.BatchNorm(decay=0.9997),
    activation=tf.nn.relu6,
)
_STRIDES = (1, 2, 1, 2, 1, 2, 1, 1, 1, 1, 1, 2, 1)
_DEPTHS = (64, 128, 128, 256, 256, 512, 512, 512, 512, 512, 512, 1024, 1024)
_NARROW_DEPTHS = (*_DEPTHS[:-2], 512, 256)


def features(
    builder: LayerBuilder,
    config: SsdFeatureExtractor,
    x: tf.Tensor,
    narrow_if_depthwise: bool = False,
) -> FeatureMaps:
    depths = _NARROW_DEPTHS if narrow_if_depthwise and config.use_depthwise else _DEPTHS
    builder = settings.styled(builder, config, HYPERPARAMS).replace(in_place=False)
    builder = builder.with_op_scope("MobilenetV1")

    def scaled(depth: int, is_usual: bool = True) -> int:
        twice = builder.dialect.scales_mobilenet_v1_twice and is_usual
        return settings.scaled(int(depth * config.depth_multiplier) if twice else depth, config)

    reach = 2
    maps = {reach: builder.stage(1).conv(x, "Conv2d_0", scaled(32), 3, stride=2)}
    for index, (stride, depth) in enumerate(zip(_STRIDES, depths, strict=True), 1):
        x, reach = maps[reach], reach * stride
        stage = builder.stage(reach.bit_length() - 1)
        x = stage.depthwise(x, f"Conv2d_{index}_depthwise", stride=stride)
        depth = scaled(depth, depth == _DEPTHS[index - 1])
        maps[reach] = stage.conv(x, f"Conv2d_{index}_pointwise", depth)
    return maps
