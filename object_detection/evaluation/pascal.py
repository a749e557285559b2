"""Pascal VOC average precision, of boxes or masks, and its pooled and Open Images variants."""

from __future__ import annotations

import collections
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from pycocotools import mask as run_lengths

from object_detection.common.arrays import Array
from object_detection.config.metric_names import ANY_RECALL, MetricSet
from object_detection.evaluation.structures import EvaluatedImage

if TYPE_CHECKING:
    from object_detection.inputs.example import Instances

_THRESHOLD = 0.5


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


def _fraction_inside(first: Array, second: Array) -> Array:
    """Returns how much of each of the first boxes lies inside each of the second."""
    return np.asarray(_intersections(first, second) / _areas(first)[:, None])


def _overlaps(
    image: EvaluatedImage, rows: Array, columns: Array, masks: bool, inside: bool
) -> Array:
    """Returns the IoU of some detections with some objects, or their fraction `inside` those."""
    if not masks:
        measure = _fraction_inside if inside else iou
        return measure(image.detections.boxes[rows], image.groundtruth.boxes[columns])
    found = [image.detection_masks[row] for row in rows]
    true = [image.groundtruth_masks[column] for column in columns]
    return np.reshape(run_lengths.iou(found, true, [inside] * len(true)), (len(found), len(true)))


def _verdicts(overlaps: Array, difficult: Array, in_groups: Array) -> Array:
    verdicts = np.zeros(len(overlaps), int)
    if overlaps.size:
        taken = set()
        for row, column in enumerate(overlaps.argmax(axis=1)):
            if overlaps[row, column] >= _THRESHOLD:
                verdicts[row] = -1 if difficult[column] else column not in taken
                taken.add(column)
    return np.where((in_groups >= _THRESHOLD).any(axis=1) & (verdicts == 0), -1, verdicts)


def judge(detections: Array, groundtruth: Array, difficult: Array, groups: Array) -> Array:
    """Returns 1 for a hit, 0 for a miss and -1 for a detection to ignore.

    The boxes are those of one image and one class, and the best detection comes first.
    """
    return _verdicts(iou(detections, groundtruth), difficult, _fraction_inside(detections, groups))


def _is_difficult(kind: MetricSet, objects: Instances) -> Array:
    """Open Images has no such mark, so its metrics count a difficult box like any other."""
    return np.asarray(objects.difficult & (not kind.groups))


def _lacks_mask(kind: MetricSet, image: EvaluatedImage) -> Array:
    """Says for each object whether a mask metric must pass it over, because its mask is empty."""
    if not kind.masks:
        return np.zeros(len(image.groundtruth), bool)
    return np.array([not run_lengths.area(mask) for mask in image.groundtruth_masks], bool)


def _match(
    kind: MetricSet, image: EvaluatedImage, rows: Array, is_candidate: Array, masks: bool
) -> Array:
    """Returns the verdict on some detections, against the objects that are candidates."""
    is_group = image.groundtruth.group & kind.groups
    singles, groups = (
        np.flatnonzero(is_candidate & ~is_group),
        np.flatnonzero(is_candidate & is_group),
    )
    overlaps = _overlaps(image, rows, singles, masks, inside=False)
    in_groups = _overlaps(image, rows, groups, masks, inside=True)
    verdicts = _verdicts(overlaps, _is_difficult(kind, image.groundtruth)[singles], in_groups)
    if kind.counts_groups and len(groups):
        finders = np.flatnonzero(verdicts == -1)
        firsts = np.unique(in_groups[finders].argmax(axis=1), return_index=True)[1]
        verdicts[finders[firsts]] = 1
    return verdicts


def _scored_hits(kind: MetricSet, image: EvaluatedImage, number: int, lacks_mask: Array) -> Array:
    """Returns [N, 2]: the score of each detection of a class that counts, and 1 if it is a hit."""
    rows = np.flatnonzero(image.detections.classes == number)
    of_class = image.groundtruth.classes == number
    verdicts = _match(kind, image, rows, of_class & ~lacks_mask, kind.masks)
    if lacks_mask.any():  # A detection that finds the box of such an object is ignored.
        missed = verdicts == 0
        verdicts[missed] = -abs(_match(kind, image, rows[missed], of_class & lacks_mask, False))
    return np.asarray(np.stack([image.detections.scores[rows], verdicts], axis=1)[verdicts >= 0])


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
    rows: dict[int, list[Array]] = collections.defaultdict(list)
    objects: collections.Counter[int] = collections.Counter()
    for image in images:
        groundtruth, lacks_mask = image.groundtruth, _lacks_mask(kind, image)
        is_ignored = groundtruth.group & (kind.groups and not kind.counts_groups)
        is_ignored |= _is_difficult(kind, groundtruth) | lacks_mask
        objects.update(groundtruth.classes[~is_ignored].tolist())
        numbers = set(image.detections.classes.tolist())
        if kind.labelled_only:
            numbers &= {*groundtruth.classes.tolist(), *image.image_classes}
        for number in numbers:
            rows[number].append(_scored_hits(kind, image, number, lacks_mask))

    def precision(numbers: Sequence[int]) -> float:
        table = np.concatenate([np.zeros((0, 2)), *(part for n in numbers for part in rows[n])])
        return average_precision(
            table[:, 0], table[:, 1], sum(objects[n] for n in numbers), kind.recall
        )

    by_class = {number: precision([number]) for number in names}
    present = [number for number in names if objects[number]]
    if kind.pooled or not present:
        mean = precision(present)
    else:
        mean = float(np.mean([by_class[number] for number in present]))
    return {kind.summary_tags[0]: mean} | {kind.class_tag(names[n]): by_class[n] for n in names}
