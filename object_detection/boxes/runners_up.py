"""The rule of one_class_per_object, without TensorFlow. nms.py has it as a graph.

A runner-up is a detection that a better one of another class overlaps. Removing those would cost
mAP, since some have the right class, so a model gives them a score below any useful threshold.
"""

from __future__ import annotations

import numpy as np
from pycocotools import mask as run_lengths

from object_detection.common.arrays import Array

MOST_SCORE = 0.09
"""The highest score that a runner-up keeps."""
MOST_COMPARED = 5000
"""The limit on an image's detections, each of which is compared with all the others."""


def find(boxes: Array, classes: Array, iou_threshold: float) -> Array:
    """Returns whether each of the detections, which come best first, is a runner-up."""
    rectangles = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]]).astype(np.float64)
    count = len(boxes)
    overlaps = np.reshape(run_lengths.iou(rectangles, rectangles, [0] * count), (count, count))
    rivals = (overlaps > iou_threshold) & (classes[:, None] != classes)
    return np.asarray(np.tril(rivals, -1).any(axis=1))
