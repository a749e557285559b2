"""YOLOX's head with masks: prototypes of the image, and coefficients for each cell.

As in YOLACT (Bolya et al., 2019), a mask's logits are a weighted sum of the prototypes. Each cell
also predicts a coarse grid of logits over its own box, which is added. That gives a class's usual
shape from the first steps, and tells an object from a neighbour that reaches into its box.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

import numpy as np

from object_detection.architectures.heads import yolox_head
from object_detection.architectures.heads.ssd_heads import flattened
from object_detection.architectures.interface import FeatureMaps, HeadOutputs
from object_detection.architectures.layers import LayerBuilder, channels
from object_detection.protos import ssd_pb2
from object_detection.system.runtime import tf

PROTOTYPES, GRID, MASK_SIDE = 16, 6, 48


def _prototypes(config: ssd_pb2.Ssd, builder: LayerBuilder, x: tf.Tensor) -> tf.Tensor:
    """Builds the prototypes, at twice the resolution of the finest feature map."""
    blocks, depth = yolox_head.blocks(config, builder, "YoloxHead/prototypes"), channels(x)
    x = blocks.conv3x3(x, "conv_0", depth)
    x = blocks.conv3x3(x, "conv_1", PROTOTYPES)
    size = x.shape[1:3].as_list() if x.shape[1:3].is_fully_defined() else tf.shape(x)[1:3]
    x = tf.raw_ops.ResizeNearestNeighbor(images=x, size=[2 * size[0], 2 * size[1]])
    return blocks.conv3x3(x, "conv_2", PROTOTYPES)


def predict(
    config: ssd_pb2.Ssd,
    builder: LayerBuilder,
    maps: FeatureMaps,
    per_cell: Sequence[int],
    columns: int,
) -> HeadOutputs:
    outputs, towers = yolox_head.with_towers(config, builder, maps, columns)
    count = PROTOTYPES + GRID**2
    coefficients = [
        one.outputs.conv(tf.concat([one.for_boxes, one.for_classes], 3), "masks", count)
        for one in towers
    ]
    return dataclasses.replace(
        outputs,
        mask_coefficients=flattened(coefficients, count),
        mask_prototypes=_prototypes(config, builder, maps[min(maps)]),
    )


def _bilinear(places: tf.Tensor, count: tf.Tensor | int) -> tf.Tensor:
    """Returns [..., count] weights that interpolate a line of cells at places from 0 to 1."""
    cells = tf.cast(count, tf.float32)
    at = tf.minimum(tf.nn.relu(places * cells - 0.5), cells - 1)
    return tf.nn.relu(1 - tf.abs(tf.expand_dims(at, -1) - tf.range(cells)))


def logits(
    prototypes: tf.Tensor, coefficients: tf.Tensor, boxes: tf.Tensor, side: int
) -> tf.Tensor:
    """Returns [B, D, side, side] logits, whose outer cells lie on the edges of boxes [B, D, 4].

    It crops by matrix products, which every runtime has, and whose gradient is repeatable.
    """
    count, steps = int(boxes.shape[1]), np.linspace(0, 1, side, dtype=np.float32)
    height, width = (prototypes.shape.as_list()[n] or tf.shape(prototypes)[n] for n in (1, 2))
    weights, grids = tf.split(coefficients, [PROTOTYPES, GRID**2], 2)
    pixels = tf.reshape(prototypes, [-1, height * width, PROTOTYPES])
    whole = tf.reshape(tf.matmul(weights, pixels, transpose_b=True), [-1, height, width])
    top, left, bottom, right = tf.split(tf.reshape(boxes, [-1, 4]), 4, 1)
    rows = _bilinear(top + steps * (bottom - top), height)
    columns = _bilinear(left + steps * (right - left), width)
    crops = tf.matmul(tf.matmul(rows, whole), columns, transpose_b=True)
    enlarge = np.maximum(
        1 - abs(steps * (GRID - 1) - np.arange(GRID, dtype=np.float32)[:, None]), 0
    )
    shapes = tf.matmul(tf.reshape(grids, [-1, GRID**2]), np.kron(enlarge, enlarge))
    return tf.reshape(crops + tf.reshape(shapes, [-1, side, side]), [-1, count, side, side])


def masks(prototypes: tf.Tensor, coefficients: tf.Tensor, boxes: tf.Tensor) -> tf.Tensor:
    """Returns each box's probabilities, in the form of Mask R-CNN's."""
    return tf.sigmoid(logits(prototypes, coefficients, boxes, MASK_SIDE))
