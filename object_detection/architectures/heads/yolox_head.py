"""YOLOX's decoupled head: one tower for the box and its objectness, and one for the classes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from object_detection.architectures.backbones.csp_darknet import Blocks
from object_detection.architectures.heads.ssd_heads import flattened
from object_detection.architectures.interface import FeatureMaps, HeadOutputs
from object_detection.architectures.layers import LayerBuilder, channels
from object_detection.config import catalog
from object_detection.protos import ssd_pb2
from object_detection.system.runtime import tf

_PRIOR = math.log(0.01 / 0.99)
"""Fresh logits start at a probability of 0.01."""


class Towers(NamedTuple):
    """The hidden layers on one feature map, with the builder of its output layers."""

    outputs: LayerBuilder
    for_boxes: tf.Tensor
    for_classes: tf.Tensor


def blocks(config: ssd_pb2.Ssd, builder: LayerBuilder, scope: str) -> Blocks:
    """Returns blocks in the style of the backbone and its conv_hyperparams."""
    builder = builder.configured(config.feature_extractor.conv_hyperparams).scoped(scope)
    return Blocks(builder, bool(catalog.extractor(config).backbone.options["depthwise"]))


def _level(
    blocks: Blocks, x: tf.Tensor, depth: int, columns: int
) -> tuple[Towers, list[tf.Tensor]]:
    outputs = blocks.builder.linear()
    x = blocks.builder.conv(x, "stem", depth)

    def tower(name: str) -> tf.Tensor:
        return blocks.conv3x3(blocks.conv3x3(x, f"{name}_0", depth), f"{name}_1", depth)

    for_boxes = tower("box_tower")
    results = [
        outputs.conv(for_boxes, "box", 4),
        outputs.conv(for_boxes, "objectness", 1, bias=_PRIOR),
    ]
    for_classes = tower("class_tower")
    results.append(outputs.per_class().conv(for_classes, "classes", columns, bias=_PRIOR))
    return Towers(outputs, for_boxes, for_classes), results


def with_towers(
    config: ssd_pb2.Ssd, builder: LayerBuilder, maps: FeatureMaps, columns: int
) -> tuple[HeadOutputs, Sequence[Towers]]:
    """Builds the head, and also returns each map's towers."""
    depth = channels(maps[min(maps)])
    levels = [
        _level(blocks(config, builder, f"YoloxHead/stride_{stride}"), x, depth, columns)
        for stride, x in maps.items()
    ]
    towers, results = zip(*levels, strict=True)
    boxes, objectness, logits = zip(*results, strict=True)
    objectness_logits = tf.squeeze(flattened(objectness, 1), 2)
    return HeadOutputs(flattened(boxes, 4), flattened(logits, columns), objectness_logits), towers


def predict(
    config: ssd_pb2.Ssd,
    builder: LayerBuilder,
    maps: FeatureMaps,
    per_cell: Sequence[int],
    columns: int,
) -> HeadOutputs:
    return with_towers(config, builder, maps, columns)[0]
