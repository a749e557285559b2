"""Inception v3."""

from __future__ import annotations

from tf_slim.nets.inception_v3 import inception_v3_base

from object_detection.architectures import necks, slim_nets
from object_detection.architectures.interface import SsdBackbone
from object_detection.architectures.layers import LayerBuilder
from object_detection.protos.ssd_pb2 import SsdFeatureExtractor
from object_detection.runtime import tf


def ssd(config: SsdFeatureExtractor) -> SsdBackbone:
    def maps(builder: LayerBuilder, x: tf.Tensor) -> list[tf.Tensor]:
        with slim_nets.scope(builder):
            _, ends = inception_v3_base(
                x, "Mixed_7c", config.min_depth, config.depth_multiplier, scope="InceptionV3"
            )
        taken = [ends[name] for name in ("Mixed_5d", "Mixed_6e", "Mixed_7c")]
        return necks.extra_layers(
            builder.scoped("InceptionV3"), config, taken, "Mixed_7c", (512, 256, 128)
        )

    return SsdBackbone(maps)
