"""YOLOX's decoupled head: one tower for the box and its objectness, and one for the classes."""

from __future__ import annotations

import math
from collections.abc import Sequence

from object_detection.architectures.backbones.csp_darknet import Blocks
from object_detection.architectures.heads.ssd_heads import flattened
from object_detection.architectures.interface import FeatureMaps, HeadOutputs
from object_detection.architectures.layers import LayerBuilder, channels
from object_detection.protos import ssd_pb2
from object_detection.system.runtime import tf

_PRIOR = math.log(0.01 / 0.99)
"""Fresh logits start at a probability of 0.01."""


def _level(blocks: Blocks, x: tf.Tensor, depth: int, columns: int) -> list[tf.Tensor]:
    outputs = blocks.builder.linear()
    x = blocks.builder.conv(x, "stem", depth)

    def tower(name: str) -> tf.Tensor:
        return blocks.conv3x3(blocks.conv3x3(x, f"{name}_0", depth), f"{name}_1", depth)

    for_boxes = tower("box_tower")
    return [
        outputs.conv(for_boxes, "box", 4),
        outputs.conv(for_boxes, "objectness", 1, bias=_PRIOR),
        outputs.per_class().conv(tower("class_tower"), "classes", columns, bias=_PRIOR),
    ]


def predict(
    config: ssd_pb2.Ssd,
    builder: LayerBuilder,
    maps: FeatureMaps,
    per_cell: Sequence[int],
    columns: int,
    depthwise: bool = False,
) -> HeadOutputs:
    """Builds the head in the style of the feature extractor's conv_hyperparams."""
    extractor, depth = config.feature_extractor, channels(maps[min(maps)])
    builder = builder.configured(extractor.conv_hyperparams).scoped("YoloxHead")
    levels = [
        _level(Blocks(builder.scoped(f"stride_{stride}"), depthwise), x, depth, columns)
        for stride, x in maps.items()
    ]
    boxes, objectness, logits = zip(*levels, strict=True)
    return HeadOutputs(
        flattened(boxes, 4), flattened(logits, columns), tf.squeeze(flattened(objectness, 1), 2)
    )
