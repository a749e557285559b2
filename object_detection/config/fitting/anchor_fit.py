"""How well a config's anchors and input size suit a set's boxes. No TensorFlow."""

from __future__ import annotations

from typing import cast

import numpy as np

from object_detection.boxes import anchor_shapes
from object_detection.common.arrays import Array
from object_detection.config import catalog
from object_detection.config.fitting.input_fit import LARGEST_SIDE, in_tiles, input_sizes
from object_detection.config.pipeline import copy_of, detector, oneof
from object_detection.protos import anchor_generator_pb2, model_pb2

_ENOUGH_COVERAGE = 0.65
COVERED = 0.25
"""A box is covered from this IoU on. Each box trains its best anchor even below the threshold."""


def generator(model: model_pb2.DetectionModel) -> anchor_generator_pb2.AnchorGenerator:
    return cast(
        "anchor_generator_pb2.AnchorGenerator",
        getattr(detector(model), catalog.family(model).anchor_field),
    )


def has_anchors(model: model_pb2.DetectionModel) -> bool:
    return bool(catalog.chosen(generator(model)))


def overlaps_by_class(model: model_pb2.DetectionModel, boxes: Array) -> dict[int, Array]:
    """Returns each box's best IoU with an anchor, by class.

    `boxes` is [N, 7]: the class, the corners x, y, x, y normalized, the image's width and height.
    """
    if not has_anchors(model):
        return {}
    resizer = detector(model).image_resizer
    boxes = in_tiles(boxes, resizer.tiling.size)
    normalized = (boxes[:, 3:5] - boxes[:, 1:3])[:, ::-1]
    sizes = input_sizes(resizer, boxes[:, :4:-1])
    best = anchor_shapes.best_overlaps(generator(model), normalized, sizes)
    return {int(number): best[boxes[:, 0] == number] for number in np.unique(boxes[:, 0])}


def coverage(model: model_pb2.DetectionModel, boxes: Array) -> float:
    """Returns the fraction of boxes that are covered, with each class counting the same."""
    return float(
        np.mean([np.mean(one >= COVERED) for one in overlaps_by_class(model, boxes).values()])
    )


def _resized_model(
    model: model_pb2.DetectionModel, growth: float, factor: float
) -> model_pb2.DetectionModel:
    """Returns a copy with a larger input, and with anchors that cover `factor` of what they did."""
    model = copy_of(model)
    name, resizer = oneof(detector(model).image_resizer)
    if name == "fixed_shape_resizer" and growth > 1:
        resizer.height, resizer.width = (
            round(s * growth / 32) * 32 for s in (resizer.height, resizer.width)
        )
    kind, anchors = oneof(generator(model))
    if kind == "ssd_anchor_generator":
        anchors.reduce_boxes_in_lowest_layer = False
        anchors.min_scale = round(anchors.min_scale * factor, 3)
        anchors.max_scale = round(anchors.max_scale * factor**0.5, 3)
        anchors.scales[:] = [round(scale * factor, 3) for scale in anchors.scales]
    elif kind == "multiscale_anchor_generator":
        anchors.anchor_scale = round(anchors.anchor_scale * factor * growth, 2)
    else:
        anchors.scales[:] = [round(scale * factor, 3) for scale in anchors.scales]
    return model


def fitted(
    model: model_pb2.DetectionModel, boxes: Array, may_grow: bool
) -> tuple[model_pb2.DetectionModel, str]:
    """Leaves the model alone unless its anchors miss many boxes, since the weights know them."""
    before = coverage(model, boxes)
    if before >= _ENOUGH_COVERAGE:
        return model, ""
    fixed = detector(model).image_resizer.fixed_shape_resizer
    # Few backbones see an object of under 20 pixels, and the photos may have no more to give.
    sides = np.sqrt((boxes[:, 3:5] - boxes[:, 1:3]).prod(axis=1))
    wanted = min(20 / np.median(sides), np.median(boxes[:, 5:].max(axis=1)), LARGEST_SIDE)
    may_grow &= catalog.family(model).one_stage
    growth = max(wanted / max(fixed.height, fixed.width), 1) if may_grow else 1
    candidates = [
        _resized_model(model, growth, factor) for factor in (0.5, 0.35, 0.25, 0.18, 0.12, 2)
    ]

    def fit(candidate: model_pb2.DetectionModel) -> float:
        overlaps = overlaps_by_class(candidate, boxes).values()
        return float(np.mean([one.mean() for one in overlaps]))

    best = max(candidates, key=fit)
    after = coverage(best, boxes)
    if after <= before:
        return model, ""
    return best, f"The usual anchors cover {before:.0%} of your boxes, and these cover {after:.0%}."
