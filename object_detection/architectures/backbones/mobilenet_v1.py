"""MobileNet v1."""

from __future__ import annotations

from collections.abc import Sequence

from object_detection.architectures import hyperparams, necks
from object_detection.architectures.interface import SsdBackbone
from object_detection.architectures.layers import LayerBuilder
from object_detection.protos.ssd_pb2 import SsdFeatureExtractor
from object_detection.runtime import tf

HYPERPARAMS = hyperparams.ConvHyperparams(
    initializer=hyperparams.truncated_normal(0.09),
    regularizer=hyperparams.Regularizer(l2=0.00004),
    batch_norm=hyperparams.BatchNorm(decay=0.9997),
    activation=tf.nn.relu6,
)
_STRIDES = (1, 2, 1, 2, 1, 2, 1, 1, 1, 1, 1, 2, 1)
_DEPTHS = (64, 128, 128, 256, 256, 512, 512, 512, 512, 512, 512, 1024, 1024)
_LITE_PYRAMID_DEPTHS = (*_DEPTHS[:-2], 512, 256)


def _layers(
    builder: LayerBuilder,
    config: SsdFeatureExtractor,
    x: tf.Tensor,
    depths: Sequence[int] = _DEPTHS,
) -> list[tf.Tensor]:
    """Returns the outputs of Conv2d_0 to Conv2d_13."""
    builder = necks.backbone_builder(builder, config, HYPERPARAMS).replace(in_place=False)
    builder = builder.with_op_scope("MobilenetV1")

    def scaled(depth: int, is_usual: bool = True) -> int:
        """TF2 applies depth_multiplier twice to the usual depths, and stores those shapes."""
        twice = builder.is_tf2 and is_usual
        return necks.scaled(int(depth * config.depth_multiplier) if twice else depth, config)

    outputs = [builder.conv(x, "Conv2d_0", scaled(32), 3, stride=2)]
    for index, (stride, depth) in enumerate(zip(_STRIDES, depths, strict=True), 1):
        x = builder.depthwise(outputs[-1], f"Conv2d_{index}_depthwise", stride=stride)
        depth = scaled(depth, depth == _DEPTHS[index - 1])
        outputs.append(builder.conv(x, f"Conv2d_{index}_pointwise", depth))
    return outputs


def ssd(config: SsdFeatureExtractor) -> SsdBackbone:
    def maps(builder: LayerBuilder, x: tf.Tensor) -> list[tf.Tensor]:
        builder = builder.scoped("MobilenetV1")
        layers = _layers(builder, config, x)
        return necks.extra_layers(builder, config, [layers[11], layers[13]], "Conv2d_13_pointwise")

    return SsdBackbone(maps)


def fpn(config: SsdFeatureExtractor) -> SsdBackbone:
    def maps(builder: LayerBuilder, x: tf.Tensor) -> list[tf.Tensor]:
        builder = builder.scoped("MobilenetV1")
        layers = _layers(
            builder, config, x, _LITE_PYRAMID_DEPTHS if config.use_depthwise else _DEPTHS
        )
        stages = [layers[index] for index in (3, 5, 11, 13)]
        return necks.fpn(builder, config, stages, lambda level: f"Conv2d_{level + 8}")

    return SsdBackbone(maps)


def ppn(config: SsdFeatureExtractor) -> SsdBackbone:
    def maps(builder: LayerBuilder, x: tf.Tensor) -> list[tf.Tensor]:
        return necks.pooling_pyramid(config, _layers(builder.scoped("MobilenetV1"), config, x)[11])

    return SsdBackbone(maps)
