"""Pascal VOC average precision, and its pooled and Open Images variants."""

from __future__ import annotations

import collections
from collections.abc import Mapping, Sequence

import numpy as np

from object_detection.arrays import Array
from object_detection.config.metric_names import MetricSet
from object_detection.evaluation.structures import EvaluatedImage

_THRESHOLD = 0.5


def _areas(boxes: Array) -> Array:
    return np.asarray(np.prod(boxes[:, 2:] - boxes[:, :2], axis=1))


def _shared(first: Array, second: Array) -> Array:
    low = np.maximum(first[:, None, :2], second[:, :2])
    high = np.minimum(first[:, None, 2:], second[:, 2:])
    return np.asarray(np.prod((high - low).clip(0), axis=2))


def iou(first: Array, second: Array) -> Array:
    """Returns the IoU of each of the first boxes with each of the second."""
    shared = _shared(first, second)
    return np.asarray(shared / (_areas(first)[:, None] + _areas(second) - shared))


def judge(detections: Array, groundtruth: Array, difficult: Array, groups: Array) -> Array:
    """For one image and class, with `found` best first: 1 for a hit, 0 for a miss, -1 to ignore."""
    verdicts = np.zeros(len(detections), int)
    if len(groundtruth):
        overlaps = iou(detections, groundtruth)
        taken = set()
        for row, column in enumerate(overlaps.argmax(axis=1)):
            if overlaps[row, column] >= _THRESHOLD:
                verdicts[row] = -1 if difficult[column] else column not in taken
                taken.add(column)
    in_group = (_shared(detections, groups) >= _THRESHOLD * _areas(detections)[:, None]).any(axis=1)
    return np.where(in_group & (verdicts == 0), -1, verdicts)


def average_precision(scores: Array, hits: Array, objects: int) -> float:
    """The area under the precision curve, at every point. NaN with no objects."""
    if not objects:
        return float("nan")
    hits = hits[np.argsort(-scores, kind="stable")]
    precision = np.cumsum(hits) / np.arange(1, len(hits) + 1)
    best_later = np.maximum.accumulate(precision[::-1])[::-1]
    return float((best_later * hits).sum() / objects)


def metrics(
    kind: MetricSet, images: Sequence[EvaluatedImage], names: Mapping[int, str]
) -> dict[str, float]:
    rows: dict[int, list[Array]] = collections.defaultdict(list)
    objects: collections.Counter[int] = collections.Counter()
    for image in images:
        groundtruth, detections = image.groundtruth, image.detections
        grouped = groundtruth.group & kind.groups
        objects.update(groundtruth.classes[~groundtruth.difficult & ~grouped].tolist())
        for number in np.unique(detections.classes).tolist():
            ours, theirs = detections.classes == number, groundtruth.classes == number
            single = theirs & ~grouped
            verdicts = judge(
                detections.boxes[ours],
                groundtruth.boxes[single],
                groundtruth.difficult[single],
                groundtruth.boxes[theirs & grouped],
            )
            rows[number].append(
                np.stack([detections.scores[ours], verdicts], axis=1)[verdicts >= 0]
            )

    def precision(numbers: Sequence[int]) -> float:
        table = np.concatenate([np.zeros((0, 2)), *(part for n in numbers for part in rows[n])])
        return average_precision(table[:, 0], table[:, 1], sum(objects[n] for n in numbers))

    by_class = {number: precision([number]) for number in names}
    present = [number for number in names if objects[number]]
    if kind.pooled or not present:
        mean = precision(present)
    else:
        mean = float(np.mean([by_class[number] for number in present]))
    return {kind.summary_tags[0]: mean} | {kind.class_tag(names[n]): by_class[n] for n in names}
