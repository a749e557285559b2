"""Inception v2."""

from __future__ import annotations

from tf_slim.nets.inception_v2 import inception_v2_base

from object_detection.architectures import hyperparams
from object_detection.architectures.backbones import slim_nets
from object_detection.architectures.backbones.branches import Chain, Conv, Pool, mixed
from object_detection.architectures.interface import FeatureMaps, TwoStageBackbone
from object_detection.architectures.layers import LayerBuilder
from object_detection.protos.faster_rcnn_pb2 import FasterRcnnFeatureExtractor
from object_detection.protos.ssd_pb2 import SsdFeatureExtractor
from object_detection.system.runtime import tf

_TWO_STAGE_HYPERPARAMS = hyperparams.ConvHyperparams(batch_norm=hyperparams.BatchNorm(decay=0.9997))


def _reduce(depth: int) -> Conv:
    return Conv("0a_1x1", depth, stddev=0.09)


def _last_block(narrow: int, pool: Pool) -> list[Chain]:
    return [
        [Conv("0a_1x1", 352)],
        [_reduce(192), Conv("0b_3x3", 320)],
        [_reduce(narrow), Conv("0b_3x3", 224), Conv("0c_3x3", 224)],
        [pool, Conv("0b_1x1", 128, stddev=0.1)],
    ]


# slim can only start from the image, and these run on each proposal's crop.
_SECOND_STAGE: dict[str, list[Chain]] = {
    "Mixed_5a": [
        [_reduce(128), Conv("1a_3x3", 192, 2)],
        [_reduce(192), Conv("0b_3x3", 256), Conv("1a_3x3", 256, 2)],
        [Pool(2)],
    ],
    "Mixed_5b": _last_block(160, Pool(average=True)),
    "Mixed_5c": _last_block(192, Pool()),
}


def features(builder: LayerBuilder, config: SsdFeatureExtractor, x: tf.Tensor) -> FeatureMaps:
    with slim_nets.scope(builder):
        _, ends = inception_v2_base(
            x, "Mixed_5c", config.min_depth, config.depth_multiplier, scope="InceptionV2"
        )
    return {16: ends["Mixed_4c"], 32: ends["Mixed_5c"]}


def two_stage(config: FasterRcnnFeatureExtractor) -> TwoStageBackbone:
    def first_stage(builder: LayerBuilder, x: tf.Tensor) -> tf.Tensor:
        with slim_nets.scope(builder.with_hyperparams(_TWO_STAGE_HYPERPARAMS)):
            return inception_v2_base(x, "Mixed_4e", scope="InceptionV2")[0]

    def second_stage(builder: LayerBuilder, x: tf.Tensor) -> tf.Tensor:
        for name, branches in _SECOND_STAGE.items():
            x = mixed(
                builder.with_hyperparams(_TWO_STAGE_HYPERPARAMS).scoped(f"InceptionV2/{name}"),
                x,
                branches,
            )
        return x

    return TwoStageBackbone(first_stage, second_stage)
