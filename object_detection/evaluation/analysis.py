"""Analyzes detections: precision and recall, the confusion matrix, and errors by kind."""

from __future__ import annotations

import collections
import enum
import functools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from object_detection.common.arrays import Array
from object_detection.evaluation import matching, pascal
from object_detection.evaluation.matching import IGNORED, UNMATCHED
from object_detection.evaluation.pascal import MATCH_IOU
from object_detection.evaluation.structures import EvaluatedImage

NEAR_IOU = 0.1
SIZES = {"small": 0.01, "medium": 0.1, "large": np.inf}
"""The upper limit of each size, as a fraction of the image's area."""
NOTHING = 0
"""The class id that stands for no object, or for no detection."""
_CURVE_POINTS = 50


class Kind(enum.Enum):
    """The kinds of outcome. All but the first are errors."""

    FOUND = "found"
    MISSED = "missed"
    WRONG_CLASS = "wrong class"
    LOOSE_BOX = "loose box"
    DUPLICATE = "duplicate"
    BACKGROUND = "background"


ERROR_KINDS = tuple(Kind)[1:]


@dataclass(frozen=True, slots=True)
class Outcome:
    """What becomes of a detection, of an object, or of a pair of them, over a range of thresholds.

    At any threshold, each object is either found, given a wrong class, loosely boxed or missed.
    """

    kind: Kind
    image: int
    detection: int
    """The row of the image's detections, or UNMATCHED."""
    label: int
    """The row of the image's objects, or UNMATCHED."""
    labelled: int
    """The object's class, or NOTHING."""
    detected: int
    size: str
    score: float
    above: float
    up_to: float
    """It holds at the thresholds over `above`, up to and including this one."""


@dataclass(frozen=True)
class Curve:
    """Precision and recall for each threshold on the score, highest first."""

    thresholds: Array
    precision: Array
    recall: Array

    @classmethod
    def of(cls, scores: Array, hits: Array, objects: int) -> Curve:
        order = np.argsort(-scores, kind="stable")
        scores, found = scores[order], np.cumsum(hits[order])
        is_last = np.diff(scores, append=-np.inf) < 0  # A threshold cannot part equal scores.
        precision = found / np.arange(1, len(scores) + 1)
        return cls(scores[is_last], precision[is_last], found[is_last] / max(objects, 1))

    @property
    def f1(self) -> Array:
        return np.asarray(
            2 * self.precision * self.recall / np.maximum(self.precision + self.recall, 1e-12)
        )

    @property
    def best_threshold(self) -> float | None:
        """The threshold with the best F1, half way down to the next score."""
        if not self.f1.any():
            return None
        best = int(self.f1.argmax())
        return float(self.thresholds[best : best + 2].astype(np.float64).mean())

    def at(self, threshold: float) -> tuple[float, float]:
        """Returns precision and recall. Both are 0 if nothing scores as high."""
        count = int((self.thresholds >= threshold).sum())
        return (
            (float(self.precision[count - 1]), float(self.recall[count - 1])) if count else (0, 0)
        )

    def thinned(self) -> list[list[float]]:
        """Returns some points as threshold, precision and recall, spread over the recall."""
        levels = np.linspace(0, self.recall.max(initial=0), _CURVE_POINTS)
        rows = np.unique(np.searchsorted(self.recall, levels))[: len(self.recall)]
        table = np.column_stack([self.thresholds, self.precision, self.recall])
        return list(table[rows].round(4).tolist())


@dataclass(frozen=True)
class ClassAnalysis:
    """The figures of one class."""

    objects: int
    average_precision: float
    curve: Curve


@dataclass(frozen=True)
class Analysis:
    """A model's figures on some images, at the threshold with the best F1 over all classes."""

    names: Mapping[int, str]
    images: Sequence[EvaluatedImage]
    threshold: float
    overall: Curve
    classes: dict[int, ClassAnalysis]

    @functools.cached_property
    def outcomes(self) -> list[Outcome]:
        every = outcomes(self.images, self.threshold)
        return [one for one in every if one.above < self.threshold <= one.up_to]

    @property
    def errors(self) -> list[Outcome]:
        return [one for one in self.outcomes if one.kind is not Kind.FOUND]

    @functools.cached_property
    def confusion(self) -> collections.Counter[tuple[int, int]]:
        """The count of each pair of a labelled and a detected class."""
        return collections.Counter(
            (one.labelled, NOTHING if one.kind is Kind.LOOSE_BOX else one.detected)
            for one in self.outcomes
            if one.kind is not Kind.DUPLICATE
        )

    @functools.cached_property
    def objects_by_size(self) -> collections.Counter[str]:
        surplus = (Kind.DUPLICATE, Kind.BACKGROUND)
        return collections.Counter(one.size for one in self.outcomes if one.kind not in surplus)

    @functools.cached_property
    def found_by_size(self) -> collections.Counter[str]:
        return collections.Counter(one.size for one in self.outcomes if one.kind is Kind.FOUND)


def _sizes(boxes: Array) -> list[str]:
    areas, names = np.prod(boxes[:, 2:] - boxes[:, :2], axis=1), list(SIZES)
    return [names[n] for n in np.searchsorted(list(SIZES.values())[:-1], areas, "right")]


def counts(image: EvaluatedImage) -> Array:
    """Returns whether each object counts: difficult objects, crowds and groups do not."""
    objects = image.groundtruth
    return np.asarray(~(objects.difficult | objects.crowd | objects.group))


def _match(image: EvaluatedImage) -> tuple[Array, Array]:
    """Returns the image's overlaps, and each detection's object by Pascal's rule."""
    objects = image.groundtruth
    groups = objects.crowd | objects.group
    overlaps = pascal.overlaps(image, groups)
    same_class = image.detections.classes[:, None] == objects.classes
    return overlaps, pascal.match(overlaps * same_class, objects.difficult, groups)


def _attempts(image: EvaluatedImage, lowest: float) -> Iterator[tuple[Kind, int, int]]:
    """Yields the kind, row and object of each detection that scores at least `lowest`.

    The hits come first, then the wrong classes, and then the loose boxes.
    """
    (overlaps, hits), is_counted = _match(image), counts(image)
    verdicts, none = matching.verdicts(hits, ~is_counted), np.zeros_like(is_counted)
    is_left = (image.detections.scores.astype(float) >= lowest) & (verdicts != IGNORED)
    same_class = image.detections.classes[:, None] == image.groundtruth.classes
    own, other = overlaps * (same_class & is_counted), overlaps * (~same_class & is_counted)
    rounds = [
        (Kind.DUPLICATE, own, MATCH_IOU, ~none),
        (Kind.WRONG_CLASS, other, MATCH_IOU, none),
        (Kind.DUPLICATE, other, MATCH_IOU, ~none),
        (Kind.LOOSE_BOX, pascal.largest_only(own), NEAR_IOU, none),
    ]

    def taken(kind: Kind, targets: Array) -> list[tuple[Kind, int, int]]:
        rows = np.flatnonzero(is_left & (targets != UNMATCHED))
        is_left[rows] = False
        return [(kind, row, int(targets[row])) for row in rows.tolist()]

    yield from taken(Kind.FOUND, hits)
    for kind, table, least, shared in rounds:
        yield from taken(
            kind, matching.assign(table * is_left[:, None], [least], none, shared)[:, 0]
        )
    yield from ((Kind.BACKGROUND, row, UNMATCHED) for row in np.flatnonzero(is_left).tolist())


def _image_outcomes(number: int, image: EvaluatedImage, lowest: float) -> Iterator[Outcome]:
    objects, found = image.groundtruth, image.detections
    object_sizes, detection_sizes = _sizes(objects.boxes), _sizes(found.boxes)

    def outcome(kind: Kind, row: int, label: int, above: float, up_to: float) -> Outcome:
        labelled = NOTHING if label == UNMATCHED else int(objects.classes[label])
        detected = NOTHING if row == UNMATCHED else int(found.classes[row])
        size = detection_sizes[row] if label == UNMATCHED else object_sizes[label]
        score = 0 if row == UNMATCHED else float(found.scores[row])
        return Outcome(kind, number, row, label, labelled, detected, size, score, above, up_to)

    claims = [-math.inf] * len(objects)  # The highest threshold at which each object is taken.
    for kind, row, label in _attempts(image, lowest):
        score = float(found.scores[row])
        if kind in (Kind.DUPLICATE, Kind.BACKGROUND):
            yield outcome(kind, row, label, -math.inf, score)
            continue
        claim, claims[label] = claims[label], max(claims[label], score)
        if claim < score:
            yield outcome(kind, row, label, claim, score)
        # Where the threshold lets a better attempt have the object, this box is one too many.
        if claim >= lowest and kind is Kind.WRONG_CLASS:
            yield outcome(Kind.DUPLICATE, row, label, -math.inf, min(claim, score))
        elif claim >= lowest:
            yield outcome(Kind.BACKGROUND, row, UNMATCHED, -math.inf, min(claim, score))
    for label in np.flatnonzero(counts(image)).tolist():
        yield outcome(Kind.MISSED, UNMATCHED, label, claims[label], math.inf)


def outcomes(images: Sequence[EvaluatedImage], lowest: float) -> Iterator[Outcome]:
    """Yields the outcomes in the images for all thresholds from `lowest` up."""
    for number, image in enumerate(images):
        yield from _image_outcomes(number, image, lowest)


def _table(images: Sequence[EvaluatedImage]) -> tuple[Array, Array]:
    """Returns score, hit and class of each detection that counts, and the objects' classes."""
    rows = []
    for image in images:
        found, verdicts = image.detections, matching.verdicts(_match(image)[1], ~counts(image))
        rows.append(np.column_stack([found.scores, verdicts, found.classes])[verdicts != IGNORED])
    labelled = [image.groundtruth.classes[counts(image)] for image in images]
    return np.concatenate(rows).astype(float), np.concatenate(labelled)


def best_threshold(images: Sequence[EvaluatedImage]) -> float | None:
    """Returns the threshold on the score with the best F1, or None if nothing is ever right."""
    table, objects = _table(images)
    return Curve.of(table[:, 0], table[:, 1], len(objects)).best_threshold


def analyze(images: Sequence[EvaluatedImage], names: Mapping[int, str]) -> Analysis:
    table, objects = _table(images)
    overall, classes = Curve.of(table[:, 0], table[:, 1], len(objects)), {}
    for number in sorted(set(objects.tolist()) | set(table[:, 2].astype(int).tolist())):
        scores, hits, _ = table[table[:, 2] == number].T
        count = int((objects == number).sum())
        classes[number] = ClassAnalysis(
            count, pascal.average_precision(scores, hits, count), Curve.of(scores, hits, count)
        )
    names = {number: str(number) for number in classes} | dict(names)
    return Analysis(names, images, overall.best_threshold or 0.5, overall, classes)
