"""Second-stage heads. Regions are [B, P, 4], as shares of the feature map.

Each head gives box encodings [B, P, classes or 1, 4] and class logits [B, P, 1 + classes].
"""

from __future__ import annotations

import itertools

from object_detection.architectures.layers import LayerBuilder, channels
from object_detection.boxes import geometry
from object_detection.protos import box_predictor_pb2 as pb
from object_detection.protos import faster_rcnn_pb2
from object_detection.runtime import tf


def crops(features: tf.Tensor, regions: tf.Tensor, size: tuple[int, int]) -> tf.Tensor:
    """Returns [B * P, height, width, channels]."""
    images = tf.range(tf.shape(regions)[0] * int(regions.shape[1])) // int(regions.shape[1])
    return tf.image.crop_and_resize(features, tf.reshape(regions, [-1, 4]), images, size)


def pooled_crops(
    config: faster_rcnn_pb2.FasterRcnn,
    builder: LayerBuilder,
    features: tf.Tensor,
    regions: tf.Tensor,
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
    """`features` has a row for each region."""
    builder = builder.configured(config.fc_hyperparams).with_hyperparams(activation=None)
    if builder.is_tf2:
        builder = builder.unstyled().linear()
    x = tf.reduce_mean(features, axis=[1, 2])
    boxes = 1 if config.share_box_across_classes else classes
    box_encodings, logits = (
        builder.dense(builder.dropout(x, name, config), name, width)
        for name, width in (("BoxEncodingPredictor", 4 * boxes), ("ClassPredictor", classes + 1))
    )
    return _by_image(box_encodings, logits, regions)


def _vote(config: pb.RfcnBoxPredictor, maps: tf.Tensor, regions: tf.Tensor) -> tf.Tensor:
    """Each bin of a region reads its own group of channels, and the bins are averaged."""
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
    box_encodings, logits = (
        _vote(
            config, builder.with_hyperparams(activation=None).conv(x, name, bins * width), regions
        )
        for name, width in (("refined_locations", 4 * classes), ("class_predictions", classes + 1))
    )
    return _by_image(box_encodings, logits, regions)
