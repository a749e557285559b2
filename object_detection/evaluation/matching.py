"""Matches detections to objects, and accumulates COCO's matches into average precision.

`assign` is the one matcher of the metrics, the analysis and `score`. pycocotools' own is slow, and
cannot weight images for a bootstrap. Tests hold our figures equal to its.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pycocotools import mask as run_lengths

from object_detection.common.arrays import Array
from object_detection.evaluation.structures import EvaluatedImage

IOUS = np.linspace(0.5, 0.95, 10)
_RECALLS = np.linspace(0, 1, 101)
HIT, MISS, IGNORED = 1, 0, -1
UNMATCHED = -1
ANY_AREA = (0, 1e10)
_VALUES_AT_ONCE = 2**20


@dataclass(frozen=True)
class Matches:
    """The verdicts on one image's D detections, best first."""

    scores: Array
    classes: Array
    verdicts: Array
    """[D, len(IOUS)] HIT, MISS or IGNORED."""
    objects: Array
    """The class of each object that counts."""


def assign(overlaps: Array, ious: Iterable[float], ignored: Array, shared: Array) -> Array:
    """Gives each detection in turn the free object that it overlaps most.

    Args:
        overlaps: [D, N] of the detections, best first, with the objects.
        ious: T thresholds, each of which gets a matching of its own.
        ignored: [N] the objects that a detection takes only if it can have no other.
        shared: [N] the objects that any number of detections may take.

    Returns:
        [D, T] each detection's object, or UNMATCHED.
    """
    levels, is_shared = list(map(float, ious)), shared.tolist()
    rows, columns = np.nonzero(overlaps >= min(levels))
    values = overlaps[rows, columns]
    order = np.lexsort((-columns, -values, ignored[columns], rows))
    pairs = list(zip(*(one[order].tolist() for one in (rows, columns, values)), strict=True))
    targets = np.full((len(overlaps), len(levels)), UNMATCHED)
    for level, least in enumerate(levels):
        taken, last_row = set(), -1
        for row, column, overlap in pairs:
            if overlap >= least and row != last_row and (column not in taken or is_shared[column]):
                targets[row, level], last_row = column, row
                taken.add(column)
    return targets


def verdicts(targets: Array, ignored: Array) -> Array:
    """Returns HIT, MISS or IGNORED for each of the objects that `assign` gave."""
    return np.asarray(np.append(np.where(ignored, IGNORED, HIT), MISS).astype(np.int8)[targets])


def rectangles(boxes: Array, size: tuple[int, int]) -> Array:
    """Returns normalized boxes as COCO's x, y, width and height in pixels."""
    top, left, bottom, right = (boxes * np.tile(size, 2)).T
    return np.stack([left, top, right - left, bottom - top], axis=1)


def class_ranks(classes: Array) -> Array:
    """Returns for each detection how many of its class come before it."""
    order = np.argsort(classes, kind="stable")
    ranks = np.arange(len(order)) - np.searchsorted(classes[order], classes[order])
    return np.asarray(ranks[np.argsort(order)])


def match_by_area(
    image: EvaluatedImage, limit: int, masks: bool, ranges: Iterable[tuple[float, float]]
) -> Iterator[Matches]:
    """Yields COCO's matches of each class's `limit` best detections, for each range of areas."""
    objects, rows = image.groundtruth, np.argsort(-image.detections.scores, kind="stable")
    rows = rows[class_ranks(image.detections.classes[rows]) < limit]
    found = image.detections.select(rows)
    ours, theirs = (rectangles(one.boxes, image.size) for one in (found, objects))
    object_areas = np.where(objects.areas > 0, objects.areas, theirs[:, 2] * theirs[:, 3])
    areas, shapes = ours[:, 2] * ours[:, 3], list[Any]([ours, theirs])
    if masks:
        shapes = [[image.detection_masks[row] for row in rows], image.groundtruth_masks]
        areas = np.array([run_lengths.area(mask) for mask in shapes[0]])
    overlaps = np.reshape(
        run_lengths.iou(*shapes, objects.crowd.tolist()), (len(rows), len(objects))
    ) * (found.classes[:, None] == objects.classes)
    for low, high in ranges:
        ignored = objects.crowd | (object_areas < low) | (object_areas > high)
        table = verdicts(assign(overlaps, IOUS, ignored, objects.crowd), ignored)
        table[(table == MISS) & ((areas < low) | (areas > high))[:, None]] = IGNORED
        yield Matches(found.scores, found.classes, table, objects.classes[~ignored])


def match(image: EvaluatedImage, limit: int) -> Matches:
    """Returns COCO's matches of each class's `limit` best boxes, for objects of any area."""
    return next(match_by_area(image, limit, False, [ANY_AREA]))


def _class_precision(images: Array, verdicts: Array, objects: Array, weights: Array) -> Array:
    """Returns one class's average precision as [B, len(IOUS)], from its ranked detections."""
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
