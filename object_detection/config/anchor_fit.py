"""How well a config's anchors and input size suit a set's boxes. No TensorFlow."""

from __future__ import annotations

import numpy as np

from object_detection.arrays import Array
from object_detection.boxes import anchor_shapes
from object_detection.config.pipeline import detector, oneof
from object_detection.protos import anchor_generator_pb2, image_resizer_pb2, model_pb2

COVERED = 0.25
"""A box is covered from this IoU on. Each box trains its best anchor even below the threshold."""


def generator(model: model_pb2.DetectionModel) -> anchor_generator_pb2.AnchorGenerator:
    is_ssd = model.HasField("ssd")
    return model.ssd.anchor_generator if is_ssd else model.faster_rcnn.first_stage_anchor_generator


def _resized(resizer: image_resizer_pb2.ImageResizer, sizes: Array) -> Array:
    name, config = oneof(resizer)
    if name == "fixed_shape_resizer":
        return np.tile(np.array([config.height, config.width], float), (len(sizes), 1))
    if name == "keep_aspect_ratio_resizer":
        scales = np.minimum(
            config.min_dimension / sizes.min(1), config.max_dimension / sizes.max(1)
        )
        return np.asarray(sizes * scales[:, None])
    return sizes


def overlaps_by_class(model: model_pb2.DetectionModel, boxes: Array) -> dict[int, Array]:
    """Returns each box's best IoU with an anchor, by class.

    `boxes` is [N, 7]: the class, the corners x, y, x, y as shares, the image's width and height.
    """
    shares = (boxes[:, 3:5] - boxes[:, 1:3])[:, ::-1]
    sizes = _resized(detector(model).image_resizer, boxes[:, :4:-1])
    best = anchor_shapes.best_overlaps(generator(model), shares, sizes)
    return {int(number): best[boxes[:, 0] == number] for number in np.unique(boxes[:, 0])}


def coverage(model: model_pb2.DetectionModel, boxes: Array) -> float:
    """Returns the share of boxes that are covered, with each class counting the same."""
    return float(
        np.mean([np.mean(one >= COVERED) for one in overlaps_by_class(model, boxes).values()])
    )
