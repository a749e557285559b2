"""Pascal VOC average precision, of boxes or masks, and its pooled and Open Images variants."""

from __future__ import annotations

import collections
from collections.abc import Mapping, Sequence

import numpy as np
from pycocotools import mask as run_lengths

from object_detection.common.arrays import Array
from object_detection.config.metric_names import ANY_RECALL, MetricSet
from object_detection.evaluation import matching
from object_detection.evaluation.matching import HIT, IGNORED, MISS
from object_detection.evaluation.structures import EvaluatedImage

MATCH_IOU = 0.5


def _areas(boxes: Array) -> Array:
    return np.asarray(np.prod(boxes[:, 2:] - boxes[:, :2], axis=1))


def _intersections(first: Array, second: Array) -> Array:
    low = np.maximum(first[:, None, :2], second[:, :2])
    high = np.minimum(first[:, None, 2:], second[:, 2:])
    return np.asarray(np.prod((high - low).clip(0), axis=2))


def iou(first: Array, second: Array) -> Array:
    """Returns the IoU of each of the first boxes with each of the second."""
    shared = _intersections(first, second)
    return np.asarray(shared / (_areas(first)[:, None] + _areas(second) - shared).clip(1e-30))


def overlaps(image: EvaluatedImage, groups: Array, masks: bool = False) -> Array:
    """Returns [D, N]: each detection's IoU with each object, or its fraction inside a group."""
    found, objects = image.detections.boxes, image.groundtruth.boxes
    if masks:
        table = run_lengths.iou(image.detection_masks, image.groundtruth_masks, groups.tolist())
        return np.reshape(table, (len(found), len(objects)))
    table = iou(found, objects)
    if groups.any():
        inside = _intersections(found, objects[groups])
        table[:, groups] = inside / _areas(found)[:, None].clip(1e-30)
    return table


def largest_only(table: Array) -> Array:
    """Returns the table with zeros in place of all but the largest value of each row."""
    if not table.size:
        return table
    return np.asarray(table * (np.arange(table.shape[1]) == table.argmax(axis=1)[:, None]))


def match(table: Array, difficult: Array, groups: Array) -> Array:
    """Returns each detection's object by Pascal's rule, from a table of `overlaps`.

    A detection may take only the object that it overlaps most, or else a group that it lies in.
    """
    choices = largest_only(table * ~groups) + largest_only(table * groups)
    return matching.assign(choices, [MATCH_IOU], difficult | groups, difficult | groups)[:, 0]


def _judged(kind: MetricSet, image: EvaluatedImage) -> tuple[Array, Array]:
    """Returns the verdict on each detection, and the class of each object that counts."""
    objects, found = image.groundtruth, image.detections
    # Open Images has no mark for difficult boxes, so its metrics count them like any other.
    difficult, groups = objects.difficult & (not kind.groups), objects.group & kind.groups
    lacks_mask = np.zeros(len(objects), bool)
    if kind.masks:
        lacks_mask[:] = [not run_lengths.area(mask) for mask in image.groundtruth_masks]
    same_class = found.classes[:, None] == objects.classes
    targets = match(overlaps(image, groups, kind.masks) * same_class, difficult, groups)
    verdicts = matching.verdicts(targets, difficult | groups)
    if kind.counts_groups:  # The best detection inside a group finds it.
        inside = np.flatnonzero(verdicts == IGNORED)
        verdicts[inside[np.unique(targets[inside], return_index=True)[1]]] = HIT
    if lacks_mask.any():  # A detection that finds the box of such an object is ignored.
        pairs = same_class & lacks_mask & (verdicts == MISS)[:, None]
        by_box = match(overlaps(image, groups) * pairs, difficult, groups)
        verdicts[by_box != matching.UNMATCHED] = IGNORED
    if kind.labelled_only:
        verdicts[~np.isin(found.classes, [*objects.classes, *image.image_classes])] = IGNORED
    is_ignored = difficult | lacks_mask | (groups & (not kind.counts_groups))
    return verdicts, objects.classes[~is_ignored]


def average_precision(
    scores: Array, hits: Array, objects: int, bounds: tuple[float, float] = ANY_RECALL
) -> float:
    """Returns the area under the precision curve, at every point, or NaN with no objects.

    As in TF1, the curve is drawn through the points whose recall is within `bounds`, and the first
    of them reaches back to a recall of 0.
    """
    if not objects:
        return float("nan")
    found = np.cumsum(hits[np.argsort(-scores, kind="stable")])
    precision = found / np.arange(1, len(found) + 1)
    within = (bounds[0] <= found / objects) & (found / objects <= bounds[1])
    best_later = np.maximum.accumulate(precision[within][::-1])[::-1]
    return float((best_later * np.diff(found[within], prepend=0)).sum() / objects)


def metrics(
    kind: MetricSet, images: Sequence[EvaluatedImage], names: Mapping[int, str]
) -> dict[str, float]:
    """Returns the set's mean and each class's figure. A class with no objects leaves the mean."""
    judged = [_judged(kind, image) for image in images]
    objects = collections.Counter(n for _, classes in judged for n in classes.tolist())
    verdicts = np.concatenate([one for one, _ in judged])
    scores = np.concatenate([image.detections.scores for image in images])
    detected = np.concatenate([image.detections.classes for image in images])
    rows = {n: np.flatnonzero((detected == n) & (verdicts != IGNORED)) for n in objects}

    def precision(numbers: Sequence[int]) -> float:
        chosen = np.concatenate([np.zeros(0, int), *(rows[n] for n in numbers if n in rows)])
        count = sum(objects[n] for n in numbers)
        return average_precision(scores[chosen], verdicts[chosen], count, kind.recall)

    by_class = {number: precision([number]) for number in names}
    present = [number for number in names if objects[number]]
    if kind.pooled or not present:
        mean = precision(present)
    else:
        mean = float(np.mean([by_class[number] for number in present]))
    return {kind.summary_tags[0]: mean} | {kind.class_tag(names[n]): by_class[n] for n in names}
