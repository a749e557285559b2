"""SSD's two box predictors."""

from __future__ import annotations

from collections.abc import Sequence

from object_detection.architectures import hyperparams
from object_detection.architectures.layers import LayerBuilder, channels
from object_detection.config.pipeline import oneof
from object_detection.protos import box_predictor_pb2 as pb
from object_detection.runtime import tf

Outputs = tuple[tf.Tensor, tf.Tensor]
"""These are box encodings and class logits."""
_SHARED = "WeightSharedConvolutionalBoxPredictor"
OWN_ACTIVATION = f"{_SHARED}/own_activation"
"""This weight is 1 in a model whose towers learnt with the config's activation, and otherwise 0."""


def _tower_activation(builder: LayerBuilder) -> hyperparams.Activation:
    """TF1's towers use ReLU6 whatever the config says, but our first release obeyed the config.

    Where the two differ, the choice is one of the model's weights, and so follows a checkpoint.
    """
    relu6: hyperparams.Activation = tf.nn.relu6
    if builder.params.activation is relu6:
        return relu6
    own = builder.params.activation or tf.identity
    flag = builder.weights.get(OWN_ACTIVATION, (), hyperparams.constant(0), trainable=False)
    if (known := tf.get_static_value(flag)) is not None:
        return own if known else relu6
    return lambda x: tf.where_v2(flag > 0, own(x), tf.nn.relu6(x))


def _convolutional_head(
    config: pb.ConvolutionalBoxPredictor,
    builder: LayerBuilder,
    x: tf.Tensor,
    anchors: int,
    columns: int,
) -> Outputs:
    depth = max(min(channels(x), config.max_depth), config.min_depth)
    for index in range(config.num_layers_before_predictor if depth else 0):
        x = builder.conv(x, f"Conv2d_{index}_1x1_{depth}", depth)

    def output(x: tf.Tensor, name: str, width: int, bias: float = 0) -> tf.Tensor:
        kernel = config.kernel_size
        if config.use_depthwise:
            x, kernel = builder.depthwise(x, f"{name}_depthwise", kernel), 1
        return builder.linear().conv(x, name, anchors * width, kernel, bias=bias)

    box_encodings = output(x, "BoxEncodingPredictor", 4)
    x = builder.dropout(x, "dropout", config)
    logits = output(x, "ClassPredictor", columns, config.class_prediction_bias_init)
    return box_encodings, tf.sigmoid(logits) if config.apply_sigmoid_to_scores else logits


def _weight_shared_head(
    config: pb.WeightSharedConvolutionalBoxPredictor,
    builder: LayerBuilder,
    x: tf.Tensor,
    level: int,
    anchors: int,
    columns: int,
) -> Outputs:
    layer = LayerBuilder.separable if config.use_depthwise else LayerBuilder.conv
    kernel = config.kernel_size

    def tower(x: tf.Tensor, name: str) -> tf.Tensor:
        for index in range(config.num_layers_before_predictor):
            norm_name = f"BatchNorm/feature_{level}"
            inner = builder.with_hyperparams(activation=_tower_activation(builder))
            x = layer(inner, x, f"{name}/conv2d_{index}", config.depth, kernel, norm_name=norm_name)
        return x

    if config.share_prediction_tower:
        for_boxes = for_classes = tower(x, "PredictionTower")
    else:
        for_boxes, for_classes = tower(x, "BoxPredictionTower"), tower(x, "ClassPredictionTower")
    box_encodings = layer(builder.linear(), for_boxes, "BoxPredictor", anchors * 4, kernel)
    for_classes = builder.dropout(for_classes, f"dropout_{level}", config)
    bias = config.class_prediction_bias_init
    logits = layer(
        builder.linear(), for_classes, "ClassPredictor", anchors * columns, kernel, bias=bias
    )
    return box_encodings, tf.sigmoid(logits) if config.score_converter == config.SIGMOID else logits


def _rows(maps: Sequence[tf.Tensor], width: int) -> tf.Tensor:
    batch = maps[0].shape.as_list()[0] or tf.shape(maps[0])[0]
    return tf.concat([tf.reshape(one, [batch, -1, width]) for one in maps], axis=1)


def predict(
    predictor: pb.BoxPredictor,
    builder: LayerBuilder,
    maps: Sequence[tf.Tensor],
    per_cell: Sequence[int],
    columns: int,
) -> Outputs:
    """Returns [B, A, 4] and [B, A, columns]."""
    name, config = oneof(predictor)
    builder = builder.with_hyperparams(hyperparams.of(config.conv_hyperparams))
    outputs = []
    for level, (x, anchors) in enumerate(zip(maps, per_cell, strict=True)):
        if name == "convolutional_box_predictor":
            own = builder.scoped(f"BoxPredictor_{level}") if len(maps) > 1 else builder
            outputs.append(_convolutional_head(config, own, x, anchors, columns))
        else:
            shared = builder.scoped(_SHARED, f"{_SHARED}_{level}" if level else "")
            outputs.append(_weight_shared_head(config, shared, x, level, anchors, columns))
    box_encodings, logits = zip(*outputs, strict=True)
    all_encodings = _rows(box_encodings, 4)
    if config.HasField("box_encodings_clip_range"):
        clip_window = config.box_encodings_clip_range
        all_encodings = tf.clip_by_value(all_encodings, clip_window.min, clip_window.max)
    return all_encodings, _rows(logits, columns)
