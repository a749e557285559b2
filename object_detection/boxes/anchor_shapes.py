"""The shapes of each generator's anchors, and how well they cover a set's boxes. No TensorFlow."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from object_detection.common.arrays import Array
from object_detection.protos.anchor_generator_pb2 import AnchorGenerator
from object_detection.protos.grid_anchor_generator_pb2 import GridAnchorGenerator
from object_detection.protos.multiscale_anchor_generator_pb2 import MultiscaleAnchorGenerator
from object_detection.protos.ssd_anchor_generator_pb2 import SsdAnchorGenerator

Shapes = list[tuple[float, float]]
"""The scale and the aspect ratio of each anchor in a cell."""


def of_grid(config: GridAnchorGenerator) -> Shapes:
    return [(scale, ratio) for ratio in config.aspect_ratios for scale in config.scales]


def of_multiscale(config: MultiscaleAnchorGenerator) -> Shapes:
    octave = [2 ** (n / config.scales_per_octave) for n in range(config.scales_per_octave)]
    return [(scale, ratio) for ratio in config.aspect_ratios for scale in octave]


def of_ssd(config: SsdAnchorGenerator) -> list[Shapes]:
    """Returns the shapes for each feature map."""
    spread = np.linspace(config.min_scale, config.max_scale, config.num_layers).tolist()
    scales, layers = [*(config.scales or spread), 1.0], []
    for layer, scale in enumerate(scales[:-1]):
        shapes = [(scale, ratio) for ratio in config.aspect_ratios]
        if layer == 0 and config.reduce_boxes_in_lowest_layer:
            shapes = [(0.1, 1.0), (scale, 2.0), (scale, 0.5)]
        elif config.interpolated_scale_aspect_ratio > 0:
            shapes.append(
                (math.sqrt(scale * scales[layer + 1]), config.interpolated_scale_aspect_ratio)
            )
        layers.append(shapes)
    return layers


def sides(shapes: Shapes) -> Array:
    """Returns each shape's height and width, [N, 2]."""
    scales, ratios = np.array(shapes, np.float32).T
    return np.stack([scales / np.sqrt(ratios), scales * np.sqrt(ratios)], axis=1)


def _in_pixels(config: AnchorGenerator, shortest_sides: Array) -> Iterator[Array]:
    """Yields each anchor's height and width, [N or 1, 2], for images with these shorter sides."""
    if config.HasField("ssd_anchor_generator"):
        ssd = config.ssd_anchor_generator
        for shapes in of_ssd(ssd):
            for one in sides(shapes) * (ssd.base_anchor_height, ssd.base_anchor_width):
                yield shortest_sides[:, None] * one
    elif config.HasField("multiscale_anchor_generator"):
        levels = config.multiscale_anchor_generator
        for level in range(levels.min_level, levels.max_level + 1):
            yield from sides(of_multiscale(levels))[:, None] * levels.anchor_scale * 2**level
    else:
        grid = config.grid_anchor_generator
        yield from sides(of_grid(grid))[:, None] * (grid.height, grid.width)


def best_overlaps(config: AnchorGenerator, box_sizes: Array, image_sizes: Array) -> Array:
    """Returns each box's IoU with the anchor nearest in shape, if their centres were the same.

    Both arrays are [N, 2], with the boxes' heights and widths normalized to their resized images.
    """
    boxes, best = box_sizes * image_sizes, np.zeros(len(box_sizes))
    for anchor in _in_pixels(config, image_sizes.min(axis=1, initial=np.inf)):
        shared = np.minimum(boxes, anchor).prod(axis=1)
        best = np.maximum(best, shared / (boxes.prod(axis=1) + anchor.prod(axis=1) - shared))
    return best
