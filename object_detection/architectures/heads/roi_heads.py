"""Second-stage heads. Regions are [B, P, 4], normalized to the feature map.

Each head gives box encodings [B, P, classes or 1, 4] and class logits [B, P, 1 + classes].
"""

from __future__ import annotations

import itertools

from object_detection.architectures.layers import LayerBuilder, channels
from object_detection.boxes import geometry
from object_detection.protos import box_predictor_pb2 as pb
from object_detection.protos import faster_rcnn_pb2
from object_detection.system.runtime import tf


def crops(features: tf.Tensor, regions: tf.Tensor, size: tuple[int, int]) -> tf.Tensor:
    """Returns [B * P, height, width, channels]."""
    images = tf.range(tf.shape(regions)[0] * int(regions.shape[1])) // int(regions.shape[1])
    return tf.image.crop_and_resize(features, tf.reshape(regions, [-1, 4]), images, size)


def pooled_crops(
    config: faster_rcnn_pb2.FasterRcnn, features: tf.Tensor, regions: tf.Tensor
) -> tf.Tensor:
    x = crops(features, regions, (config.initial_crop_size, config.initial_crop_size))
    if config.maxpool_kernel_size == config.maxpool_stride == 1:
        return x
    return tf.nn.max_pool2d(x, config.maxpool_kernel_size, config.maxpool_stride, "VALID")


def of_class(values: tf.Tensor, classes: tf.Tensor) -> tf.Tensor:
    """Takes from [B, P, classes or 1, ...] each region's entry for its class."""
    return values[:, :, 0] if values.shape[2] == 1 else tf.gather(values, classes, batch_dims=2)


def _by_image(
    box_encodings: tf.Tensor, logits: tf.Tensor, regions: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    count = int(regions.shape[1])
    return (
        tf.reshape(box_encodings, [-1, count, channels(box_encodings) // 4, 4]),
        tf.reshape(logits, [-1, count, channels(logits)]),
    )


def fully_connected(
    config: pb.MaskRCNNBoxPredictor,
    builder: LayerBuilder,
    features: tf.Tensor,
    regions: tf.Tensor,
    classes: int,
) -> tuple[tf.Tensor, tf.Tensor]:
    """Predicts boxes and classes with dense layers, from one row of `features` a region."""
    builder = builder.configured(config.fc_hyperparams).with_hyperparams(activation=None)
    if builder.dialect.unstyled_box_classifier:
        builder = builder.unstyled().linear()
    x = tf.reduce_mean(features, axis=[1, 2])
    shared = config.share_box_across_classes
    box_encodings, logits = (
        layer.dense(builder.dropout(x, name, config), name, width)
        for layer, name, width in (
            (
                builder if shared else builder.per_class(0, 4, False),
                "BoxEncodingPredictor",
                4 if shared else 4 * classes,
            ),
            (builder.per_class(1), "ClassPredictor", classes + 1),
        )
    )
    return _by_image(box_encodings, logits, regions)


def _vote(config: pb.RfcnBoxPredictor, maps: tf.Tensor, regions: tf.Tensor) -> tf.Tensor:
    """Pools position-sensitive maps: averages a region's bins, each from its own channels."""
    rows, columns = config.num_spatial_bins_height, config.num_spatial_bins_width
    size = (config.crop_height // rows, config.crop_width // columns)
    low, high = geometry.corners(regions)
    step = (high - low) / [float(rows), float(columns)]
    bins = itertools.product(map(float, range(rows)), map(float, range(columns)))
    votes = []
    for (row, column), group in zip(bins, tf.split(maps, rows * columns, axis=3), strict=True):
        part = tf.concat([low + step * [row, column], low + step * [row + 1, column + 1]], axis=-1)
        votes.append(tf.reduce_mean(crops(group, part, size), axis=[1, 2]))
    return tf.reduce_mean(tf.stack(votes), axis=0)


def position_sensitive(
    config: pb.RfcnBoxPredictor,
    builder: LayerBuilder,
    features: tf.Tensor,
    regions: tf.Tensor,
    classes: int,
) -> tuple[tf.Tensor, tf.Tensor]:
    """Builds R-FCN's head. `features` has a row for each image."""
    builder = builder.configured(config.conv_hyperparams)
    x = builder.conv(features, "reduce_depth", config.depth)
    bins = config.num_spatial_bins_height * config.num_spatial_bins_width
    linear = builder.with_hyperparams(activation=None)
    boxes = linear.per_class(0, 4, False).conv(x, "refined_locations", bins * 4 * classes)
    logits = linear.per_class(1).conv(x, "class_predictions", bins * (classes + 1))
    return _by_image(_vote(config, boxes, regions), _vote(config, logits, regions), regions)
