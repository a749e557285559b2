"""The anchor generators. Anchors are ordered by row, then column, then shape."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from object_detection.boxes import anchor_shapes, geometry
from object_detection.boxes.anchor_shapes import Shapes
from object_detection.protos import grid_anchor_generator_pb2
from object_detection.protos.anchor_generator_pb2 import AnchorGenerator
from object_detection.system.runtime import tf

Maps = Mapping[int, tf.Tensor]


@dataclass(frozen=True)
class Anchors:
    boxes: tf.Tensor
    """[A, 4] (ymin, xmin, ymax, xmax)."""
    per_cell: list[int]
    """The number of anchors in a cell of each feature map."""


def size_of(images: tf.Tensor) -> tf.Tensor:
    """Returns the height and width of [B, H, W, C], as a constant where they are known."""
    known = images.shape[1:3]
    return tf.constant(known.as_list()) if known.is_fully_defined() else tf.shape(images)[1:3]


def _grid(
    features: tf.Tensor, shapes: Shapes, base: tf.Tensor, stride: tf.Tensor, offset: tf.Tensor
) -> tf.Tensor:
    """Returns one map's anchors. `base`, `stride` and `offset` are (vertical, horizontal)."""
    rows, columns = tf.unstack(tf.cast(size_of(features), tf.float32))
    cells = tf.stack(tf.meshgrid(tf.range(rows), tf.range(columns), indexing="ij"), axis=-1)
    centres = tf.reshape(cells, [-1, 1, 2]) * stride + offset
    halves = 0.5 * (tf.constant(anchor_shapes.sides(shapes)) * base)
    return tf.reshape(tf.concat([centres - halves, centres + halves], axis=-1), [-1, 4])


def _pair(first: float, second: float) -> tf.Tensor:
    return tf.constant([first, second], tf.float32)


def grid(config: grid_anchor_generator_pb2.GridAnchorGenerator, features: tf.Tensor) -> Anchors:
    """Returns anchors in pixels."""
    shapes = anchor_shapes.of_grid(config)
    stride = _pair(config.height_stride, config.width_stride)
    offset = _pair(config.height_offset, config.width_offset)
    base = _pair(config.height, config.width)
    return Anchors(_grid(features, shapes, base, stride, offset), [len(shapes)])


# A one-stage model's generators take its feature maps by stride, and the padded image's size, to
# which their anchors are normalized.


def ssd(generator: AnchorGenerator, maps: Maps, size: tf.Tensor, centred: bool) -> Anchors:
    config, size = generator.ssd_anchor_generator, tf.cast(size, tf.float32)
    base = _pair(config.base_anchor_height, config.base_anchor_width) * (tf.reduce_min(size) / size)
    grids, per_cell = [], []
    for layer, (features, shapes) in enumerate(
        zip(maps.values(), anchor_shapes.of_ssd(config), strict=True)
    ):
        stride = 1 / tf.cast(size_of(features), tf.float32)
        if config.height_stride:
            stride = _pair(config.height_stride[layer], config.width_stride[layer]) / size
        offset = 0.5 * stride
        if config.height_offset:
            offset = _pair(config.height_offset[layer], config.width_offset[layer]) / size
        grids.append(_grid(features, shapes, base, stride, offset))
        per_cell.append(len(shapes))
    return Anchors(tf.concat(grids, axis=0), per_cell)


def multiscale(generator: AnchorGenerator, maps: Maps, size: tf.Tensor, centred: bool) -> Anchors:
    """Returns a pyramid's anchors. With `centred`, they lie in the middle of their cells."""
    config = generator.multiscale_anchor_generator
    shapes = anchor_shapes.of_multiscale(config)
    grids = []
    for level, features in enumerate(maps.values(), config.min_level):
        stride = 2**level
        # SAME padding centres the first cell only where the stride divides the image.
        offset = tf.cast(tf.equal(size % stride, 0) | centred, tf.float32) * (stride / 2)
        grids.append(_grid(features, shapes, config.anchor_scale * stride, float(stride), offset))
    return Anchors(tf.concat(grids, axis=0) / geometry.scale_of(size), [len(shapes)] * len(maps))


def cells(generator: AnchorGenerator, maps: Maps, size: tf.Tensor, centred: bool) -> Anchors:
    """Returns, for an anchor-free head, a square of the stride's side on each cell's corner."""
    grids = [_grid(x, [(1, 1)], float(stride), float(stride), 0.0) for stride, x in maps.items()]
    return Anchors(tf.concat(grids, axis=0) / geometry.scale_of(size), [1] * len(maps))


def strides(maps: Maps, per_cell: Sequence[int]) -> tf.Tensor:
    """Returns the stride of each anchor's feature map, [A]."""
    counts = [tf.reduce_prod(size_of(x)) * n for x, n in zip(maps.values(), per_cell, strict=True)]
    return tf.concat([tf.fill([n], float(s)) for n, s in zip(counts, maps, strict=True)], axis=0)
