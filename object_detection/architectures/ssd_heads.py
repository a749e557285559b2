"""SSD's two box predictors."""

from __future__ import annotations

from collections.abc import Sequence

from object_detection.architectures import style
from object_detection.architectures.layers import Net, channels
from object_detection.config.pipeline import chosen
from object_detection.protos import box_predictor_pb2 as pb
from object_detection.runtime import tf

Outputs = tuple[tf.Tensor, tf.Tensor]
"""Box codes and class logits."""


def _own_head(
    config: pb.ConvolutionalBoxPredictor, net: Net, x: tf.Tensor, anchors: int, columns: int
) -> Outputs:
    depth = max(min(channels(x), config.max_depth), config.min_depth)
    for index in range(config.num_layers_before_predictor if depth else 0):
        x = net.conv(x, f"Conv2d_{index}_1x1_{depth}", depth)

    def output(x: tf.Tensor, name: str, width: int, bias: float = 0) -> tf.Tensor:
        kernel = config.kernel_size
        if config.use_depthwise:
            x, kernel = net.depthwise(x, f"{name}_depthwise", kernel), 1
        return net.plain().conv(x, name, anchors * width, kernel, bias=bias)

    codes = output(x, "BoxEncodingPredictor", 4)
    x = net.dropout(x, "dropout", config)
    logits = output(x, "ClassPredictor", columns, config.class_prediction_bias_init)
    return codes, tf.sigmoid(logits) if config.apply_sigmoid_to_scores else logits


def _shared_head(
    config: pb.WeightSharedConvolutionalBoxPredictor,
    net: Net,
    x: tf.Tensor,
    level: int,
    anchors: int,
    columns: int,
) -> Outputs:
    layer = Net.separable if config.use_depthwise else Net.conv
    kernel = config.kernel_size

    def tower(x: tf.Tensor, name: str) -> tf.Tensor:
        for index in range(config.num_layers_before_predictor):
            norm_name = f"BatchNorm/feature_{level}"
            x = layer(net, x, f"{name}/conv2d_{index}", config.depth, kernel, norm_name=norm_name)
        return x

    if config.share_prediction_tower:
        for_boxes = for_classes = tower(x, "PredictionTower")
    else:
        for_boxes, for_classes = tower(x, "BoxPredictionTower"), tower(x, "ClassPredictionTower")
    codes = layer(net.plain(), for_boxes, "BoxPredictor", anchors * 4, kernel)
    for_classes = net.dropout(for_classes, f"dropout_{level}", config)
    bias = config.class_prediction_bias_init
    logits = layer(net.plain(), for_classes, "ClassPredictor", anchors * columns, kernel, bias=bias)
    return codes, tf.sigmoid(logits) if config.score_converter == config.SIGMOID else logits


def _rows(maps: Sequence[tf.Tensor], width: int) -> tf.Tensor:
    batch = maps[0].shape.as_list()[0] or tf.shape(maps[0])[0]
    return tf.concat([tf.reshape(one, [batch, -1, width]) for one in maps], axis=1)


def predict(
    predictor: pb.BoxPredictor,
    net: Net,
    maps: Sequence[tf.Tensor],
    per_cell: Sequence[int],
    columns: int,
) -> Outputs:
    """Gives [B, A, 4] and [B, A, columns]."""
    name, config = chosen(predictor)
    net = net.styled(style.of(config.conv_hyperparams))
    outputs = []
    for level, (x, anchors) in enumerate(zip(maps, per_cell, strict=True)):
        if name == "convolutional_box_predictor":
            own = net.at(f"BoxPredictor_{level}") if len(maps) > 1 else net
            outputs.append(_own_head(config, own, x, anchors, columns))
        else:
            shared = net.at("WeightSharedConvolutionalBoxPredictor")
            outputs.append(_shared_head(config, shared, x, level, anchors, columns))
    codes, logits = zip(*outputs, strict=True)
    all_codes = _rows(codes, 4)
    if config.HasField("box_encodings_clip_range"):
        limits = config.box_encodings_clip_range
        all_codes = tf.clip_by_value(all_codes, limits.min, limits.max)
    return all_codes, _rows(logits, columns)
