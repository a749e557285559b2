"""SSD's two box predictors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from object_detection.architectures.interface import FeatureMaps, HeadOutputs
from object_detection.architectures.layers import LayerBuilder, channels
from object_detection.protos import box_predictor_pb2 as pb
from object_detection.protos.ssd_pb2 import Ssd
from object_detection.system.runtime import tf

Outputs = tuple[tf.Tensor, tf.Tensor]
"""Box encodings and class logits."""
_SHARED = "WeightSharedConvolutionalBoxPredictor"


def _convolutional_head(
    config: pb.ConvolutionalBoxPredictor,
    builder: LayerBuilder,
    x: tf.Tensor,
    anchors: int,
    columns: int,
    background: int,
) -> Outputs:
    depth = max(min(channels(x), config.max_depth), config.min_depth)
    for index in range(config.num_layers_before_predictor if depth else 0):
        x = builder.conv(x, f"Conv2d_{index}_1x1_{depth}", depth)

    def output(
        last: LayerBuilder, x: tf.Tensor, name: str, width: int, bias: float = 0
    ) -> tf.Tensor:
        kernel = config.kernel_size
        if config.use_depthwise:
            x, kernel = builder.outside_backbone().depthwise(x, f"{name}_depthwise", kernel), 1
        return last.linear().conv(x, name, anchors * width, kernel, bias=bias)

    box_encodings = output(builder, x, "BoxEncodingPredictor", 4)
    x = builder.dropout(x, "dropout", config)
    bias = config.class_prediction_bias_init
    logits = output(builder.per_class(background), x, "ClassPredictor", columns, bias)
    return box_encodings, tf.sigmoid(logits) if config.apply_sigmoid_to_scores else logits


def _weight_shared_head(
    config: pb.WeightSharedConvolutionalBoxPredictor,
    builder: LayerBuilder,
    x: tf.Tensor,
    level: int,
    anchors: int,
    columns: int,
    background: int,
) -> Outputs:
    layer = LayerBuilder.separable if config.use_depthwise else LayerBuilder.conv
    kernel, outputs = config.kernel_size, builder.linear()
    if builder.dialect.unstyled_separable_layers and config.use_depthwise:
        outputs = outputs if config.apply_conv_hyperparams_to_heads else outputs.unstyled()
        builder = builder.with_hyperparams(styles_pointwise=config.apply_conv_hyperparams_pointwise)
    inner = builder
    if builder.dialect.relu6_towers:
        inner = builder.with_hyperparams(activation=tf.nn.relu6)

    def tower(x: tf.Tensor, name: str) -> tf.Tensor:
        for index in range(config.num_layers_before_predictor):
            norm_name = f"BatchNorm/feature_{level}"
            x = layer(inner, x, f"{name}/conv2d_{index}", config.depth, kernel, norm_name=norm_name)
        return x

    if config.share_prediction_tower:
        for_boxes = for_classes = tower(x, "PredictionTower")
    else:
        for_boxes, for_classes = tower(x, "BoxPredictionTower"), tower(x, "ClassPredictionTower")
    box_encodings = layer(outputs, for_boxes, "BoxPredictor", anchors * 4, kernel)
    for_classes = builder.dropout(for_classes, f"dropout_{level}", config)
    bias, outputs = config.class_prediction_bias_init, outputs.per_class(background)
    logits = layer(outputs, for_classes, "ClassPredictor", anchors * columns, kernel, bias=bias)
    converts = config.score_converter == config.SIGMOID and not builder.training
    return box_encodings, tf.sigmoid(logits) if converts else logits


def flattened(maps: Sequence[tf.Tensor], width: int) -> tf.Tensor:
    """Turns maps of [B, h, w, anchors * width] into one [B, A, width]."""
    batch = maps[0].shape.as_list()[0] or tf.shape(maps[0])[0]
    return tf.concat([tf.reshape(one, [batch, -1, width]) for one in maps], axis=1)


def _joined(config: Any, outputs: Sequence[Outputs], columns: int) -> HeadOutputs:
    box_encodings, logits = zip(*outputs, strict=True)
    encodings, limits = flattened(box_encodings, 4), config.box_encodings_clip_range
    if config.HasField("box_encodings_clip_range"):
        encodings = tf.clip_by_value(encodings, limits.min, limits.max)
    return HeadOutputs(encodings, flattened(logits, columns))


def convolutional(
    ssd: Ssd, builder: LayerBuilder, maps: FeatureMaps, per_cell: Sequence[int], columns: int
) -> HeadOutputs:
    config, outputs = ssd.box_predictor.convolutional_box_predictor, []
    builder, background = builder.configured(config.conv_hyperparams), columns - ssd.num_classes
    for level, x in enumerate(maps.values()):
        own = builder.scoped(f"BoxPredictor_{level}") if len(maps) > 1 else builder
        outputs.append(_convolutional_head(config, own, x, per_cell[level], columns, background))
    return _joined(config, outputs, columns)


def weight_shared(
    ssd: Ssd, builder: LayerBuilder, maps: FeatureMaps, per_cell: Sequence[int], columns: int
) -> HeadOutputs:
    config, outputs = ssd.box_predictor.weight_shared_convolutional_box_predictor, []
    builder, background = builder.configured(config.conv_hyperparams), columns - ssd.num_classes
    for level, (x, anchors) in enumerate(zip(maps.values(), per_cell, strict=True)):
        shared = builder.scoped(_SHARED, f"{_SHARED}_{level}" if level else "")
        outputs.append(_weight_shared_head(config, shared, x, level, anchors, columns, background))
    return _joined(config, outputs, columns)
