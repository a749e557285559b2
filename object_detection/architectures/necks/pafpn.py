"""YOLOX's neck: a feature pyramid that goes down the strides, and then up again."""

from __future__ import annotations

from object_detection.architectures.backbones.csp_darknet import Blocks
from object_detection.architectures.interface import FeatureMaps
from object_detection.architectures.layers import LayerBuilder, channels
from object_detection.protos.ssd_pb2 import SsdFeatureExtractor
from object_detection.system.runtime import tf


def _enlarged(x: tf.Tensor, like: tf.Tensor) -> tf.Tensor:
    size = like.shape[1:3] if like.shape[1:3].is_fully_defined() else tf.shape(like)[1:3]
    return tf.raw_ops.ResizeNearestNeighbor(images=x, size=size)


def pafpn(
    builder: LayerBuilder,
    config: SsdFeatureExtractor,
    maps: FeatureMaps,
    units: int,
    depthwise: bool,
) -> FeatureMaps:
    blocks = Blocks(builder.scoped("PAFPN"), depthwise)
    x, halved = maps[32], {}
    for stride in (16, 8):
        depth = channels(maps[stride])
        x = halved[2 * stride] = blocks.builder.conv(x, f"top_down_{stride}/reduce", depth)
        x = tf.concat([_enlarged(x, maps[stride]), maps[stride]], 3)
        x = blocks.csp(x, f"top_down_{stride}/csp", depth, units, residual=False)
    results = {8: x}
    for stride in (16, 32):
        x = blocks.conv3x3(x, f"bottom_up_{stride}/down", channels(x), stride=2)
        x = tf.concat([x, halved[stride]], 3)
        x = blocks.csp(x, f"bottom_up_{stride}/csp", channels(x), units, residual=False)
        results[stride] = x
    return results
