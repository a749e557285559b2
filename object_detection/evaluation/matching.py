"""COCO's box AP in two parts: matching within each image, and accumulating over any images.

pycocotools accumulates each image exactly once, and a bootstrap needs a weight for each. A test
holds these figures equal to its own.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pycocotools import mask as run_lengths

from object_detection.common.arrays import Array
from object_detection.evaluation.structures import EvaluatedImage

IOUS = np.linspace(0.5, 0.95, 10)
_RECALLS = np.linspace(0, 1, 101)
HIT, MISS, IGNORED = 1, 0, -1
_VALUES_AT_ONCE = 2**20


@dataclass(frozen=True)
class Matches:
    """The verdicts on one image's D detections."""

    scores: Array
    classes: Array
    verdicts: Array
    """[D, len(IOUS)] HIT, MISS or IGNORED."""
    objects: Array
    """The class of each object that counts."""


def _rectangles(boxes: Array, size: tuple[int, int]) -> Array:
    top, left, bottom, right = (boxes * np.tile(size, 2)).T
    return np.stack([left, top, right - left, bottom - top], axis=1)


def match(image: EvaluatedImage, limit: int) -> Matches:
    """Gives each of a class's `limit` best detections the free object that it overlaps most."""
    objects, found = image.groundtruth, image.detections
    found = found.select(np.argsort(-found.scores, kind="stable"))
    if len(found.scores) > limit:
        by_class = (np.flatnonzero(found.classes == n)[:limit] for n in np.unique(found.classes))
        found = found.select(np.sort(np.concatenate(list(by_class))))
    rectangles = (_rectangles(one.boxes, image.size) for one in (found, objects))
    overlaps = np.reshape(
        run_lengths.iou(*rectangles, objects.crowd.tolist()), (len(found.scores), len(objects))
    ) * (found.classes[:, None] == objects.classes)
    in_crowd = overlaps[:, objects.crowd].max(axis=1, initial=0)
    verdicts = np.where(in_crowd[:, None] >= IOUS, IGNORED, MISS).astype(np.int8)
    rows, columns = np.nonzero((overlaps >= IOUS[0]) & ~objects.crowd)
    order = np.lexsort((-columns, -overlaps[rows, columns], rows))
    rows, columns = rows[order], columns[order]
    for level, least in enumerate(IOUS):
        is_close, taken = overlaps[rows, columns] >= least, dict[int, int]()
        last = -1
        for row, column in zip(rows[is_close].tolist(), columns[is_close].tolist(), strict=True):
            if row != last and column not in taken:
                taken[column] = last = row
        verdicts[list(taken.values()), level] = HIT
    return Matches(found.scores, found.classes, verdicts, objects.classes[~objects.crowd])


def _class_precision(images: Array, verdicts: Array, objects: Array, weights: Array) -> Array:
    """Returns [B, len(IOUS)] for one class, whose detections are ranked."""
    totals = np.cumsum(weights[:, images], axis=1, dtype=np.int32)
    result = np.zeros((len(weights), len(IOUS)))
    for level, column in enumerate(verdicts.T):
        rows = np.flatnonzero(column)  # The curve has a corner only at a hit.
        counts = weights[:, images[rows]]
        hits = np.cumsum(counts * (column[rows] == HIT), axis=1, dtype=np.int32)
        ignored = np.cumsum(counts, axis=1, dtype=np.int32) - hits
        precision = hits / np.maximum(totals[:, rows] - ignored, 1)
        best_later = np.maximum.accumulate(precision[:, ::-1], axis=1)[:, ::-1]
        passed = np.searchsorted(_RECALLS, hits / np.maximum(objects, 1)[:, None], "right")
        result[:, level] = (best_later * np.diff(passed, prepend=0)).sum(axis=1) / len(_RECALLS)
    return np.where(objects[:, None] > 0, result, np.nan)


def accumulate(matches: Sequence[Matches], classes: Sequence[int], weights: Array) -> Array:
    """Returns the average precision as [B, len(classes), len(IOUS)], or NaN without objects.

    `weights` is [B, len(matches)], and says how often each of B sets holds each image.
    """
    numbers = np.arange(len(matches))
    images = np.repeat(numbers, [len(one.scores) for one in matches])
    owners = np.repeat(numbers, [len(one.objects) for one in matches])
    scores, detected, verdicts, labelled = (
        np.concatenate([getattr(one, name) for one in matches])
        for name in ("scores", "classes", "verdicts", "objects")
    )
    result = np.zeros((len(weights), len(classes), len(IOUS)))
    for index, number in enumerate(classes):
        rows = np.flatnonzero(detected == number)
        rows = rows[np.argsort(-scores[rows], kind="stable")]
        objects = weights @ np.bincount(owners[labelled == number], minlength=len(matches))
        ranked, step = (images[rows], verdicts[rows]), _VALUES_AT_ONCE // (len(rows) + 1) + 1
        for part in (slice(start, start + step) for start in range(0, len(weights), step)):
            result[part, index] = _class_precision(*ranked, objects[part], weights[part])
    return result
