"""Inception v3."""

from __future__ import annotations

from tf_slim.nets.inception_v3 import inception_v3_base

from object_detection.architectures.backbones import slim_nets
from object_detection.architectures.interface import FeatureMaps
from object_detection.architectures.layers import LayerBuilder
from object_detection.protos.ssd_pb2 import SsdFeatureExtractor
from object_detection.system.runtime import tf


def features(builder: LayerBuilder, config: SsdFeatureExtractor, x: tf.Tensor) -> FeatureMaps:
    with slim_nets.scope(builder):
        _, ends = inception_v3_base(
            x, "Mixed_7c", config.min_depth, config.depth_multiplier, scope="InceptionV3"
        )
    return {8: ends["Mixed_5d"], 16: ends["Mixed_6e"], 32: ends["Mixed_7c"]}
