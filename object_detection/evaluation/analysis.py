"""Why a model scores as it does: precision and recall, confusions, and its errors by kind."""

from __future__ import annotations

import collections
import dataclasses
import enum
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from object_detection.common.arrays import Array
from object_detection.evaluation import pascal
from object_detection.evaluation.structures import EvaluatedImage

MATCH_IOU, NEAR_IOU = 0.5, 0.1
SIZES = {"small": 0.01, "medium": 0.1, "large": np.inf}
"""The upper limit of each size, as a fraction of the image's area."""
NOTHING = 0
"""The confusion matrix's id for no object, or for no detection."""
_CURVE_POINTS = 50


class ErrorKind(enum.Enum):
    """The kinds of error."""

    MISSED = "missed"
    WRONG_CLASS = "wrong class"
    LOOSE_BOX = "loose box"
    DUPLICATE = "duplicate"
    BACKGROUND = "background"


@dataclass(frozen=True)
class Error:
    """A wrong detection, or an object that no detection is near."""

    kind: ErrorKind
    image: int
    box: list[float]
    size: str
    labelled: int
    """The class of the object concerned, or NOTHING."""
    detected: int
    score: float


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
    """The figures at `threshold`, which has the best F1 over all classes together."""

    names: Mapping[int, str]
    image_names: list[str]
    threshold: float
    overall: Curve
    classes: dict[int, ClassAnalysis]
    errors: list[Error]
    confusion: collections.Counter[tuple[int, int]]
    """The count of each pair of a labelled and a detected class."""
    objects_by_size: collections.Counter[str]
    found_by_size: collections.Counter[str]


def _size(box: Array) -> str:
    return next(name for name, limit in SIZES.items() if np.prod(box[2:] - box[:2]) < limit)


def _verdicts(image: EvaluatedImage) -> Array:
    """Returns 1 for each detection that is right, 0 for a wrong one and -1 for one to ignore."""
    objects, found = image.groundtruth, image.detections
    verdicts, is_region = np.zeros(len(found.scores), int), objects.crowd | objects.group
    for number in np.unique(found.classes):
        ours, theirs = found.classes == number, objects.classes == number
        single = theirs & ~is_region
        verdicts[ours] = pascal.judge(
            found.boxes[ours],
            objects.boxes[single],
            objects.difficult[single],
            objects.boxes[theirs & is_region],
        )
    return verdicts


def _counts(image: EvaluatedImage) -> Array:
    objects = image.groundtruth
    return np.asarray(~(objects.difficult | objects.crowd | objects.group))


def _table(images: Sequence[EvaluatedImage], verdicts: Sequence[Array]) -> tuple[Array, Array]:
    """Returns a row of score, hit and class for each detection that counts, and the objects'
    classes.
    """
    rows = [
        np.column_stack([image.detections.scores, verdict, image.detections.classes])[verdict >= 0]
        for image, verdict in zip(images, verdicts, strict=True)
    ]
    return np.concatenate(rows), np.concatenate(
        [one.groundtruth.classes[_counts(one)] for one in images]
    )


def best_threshold(images: Sequence[EvaluatedImage]) -> float | None:
    """Returns the threshold on the score with the best F1, or None if nothing is ever right."""
    table, objects = _table(images, list(map(_verdicts, images)))
    return Curve.of(table[:, 0], table[:, 1], len(objects)).best_threshold


def _wrong_detections(
    number: int, image: EvaluatedImage, rows: Array, overlaps: Array
) -> Iterator[tuple[Error, int | None]]:
    """Yields each wrong detection among `rows`, with the object that it was an attempt at."""
    objects, found = image.groundtruth, image.detections
    for row in rows:
        detected = int(found.classes[row])
        is_same = objects.classes == detected
        same, other = (np.append(overlaps[row] * which, 0) for which in (is_same, ~is_same))
        if same.max() >= MATCH_IOU:
            kind, target = ErrorKind.DUPLICATE, int(same.argmax())
        elif other.max() >= MATCH_IOU:
            kind, target = ErrorKind.WRONG_CLASS, int(other.argmax())
        elif same.max() >= NEAR_IOU:
            kind, target = ErrorKind.LOOSE_BOX, int(same.argmax())
        else:
            kind, target = ErrorKind.BACKGROUND, None
        labelled = NOTHING if target is None else int(objects.classes[target])
        size = _size(found.boxes[row] if target is None else objects.boxes[target])
        yield (
            Error(
                kind,
                number,
                found.boxes[row].tolist(),
                size,
                labelled,
                detected,
                float(found.scores[row]),
            ),
            target,
        )


def _add_image(analysis: Analysis, number: int, image: EvaluatedImage, verdicts: Array) -> None:
    objects, found = image.groundtruth, image.detections
    is_shown = (found.scores >= analysis.threshold) & (verdicts >= 0)
    overlaps = pascal.iou(found.boxes, objects.boxes)
    is_same = found.classes[:, None] == objects.classes
    hits = {
        int((overlaps[row] * is_same[row]).argmax())
        for row in np.flatnonzero(is_shown & (verdicts == 1))
    }
    attempted: dict[int | None, int] = {}
    for error, target in _wrong_detections(
        number, image, np.flatnonzero(is_shown & (verdicts == 0)), overlaps
    ):
        # A box beside an object that was found well is on something else, or on nothing.
        if error.kind is ErrorKind.LOOSE_BOX and target in hits:
            error = dataclasses.replace(error, kind=ErrorKind.BACKGROUND, labelled=NOTHING)
        analysis.errors.append(error)
        if error.kind is ErrorKind.BACKGROUND:
            analysis.confusion[NOTHING, error.detected] += 1
        elif attempted.get(target, NOTHING) == NOTHING:
            attempted[target] = error.detected if error.kind is ErrorKind.WRONG_CLASS else NOTHING
    for column in np.flatnonzero(_counts(image)).tolist():
        labelled, box = int(objects.classes[column]), objects.boxes[column]
        analysis.objects_by_size[_size(box)] += 1
        analysis.found_by_size[_size(box)] += column in hits
        analysis.confusion[
            labelled, labelled if column in hits else attempted.get(column, NOTHING)
        ] += 1
        if column not in hits and column not in attempted:
            analysis.errors.append(
                Error(ErrorKind.MISSED, number, box.tolist(), _size(box), labelled, NOTHING, 0)
            )


def analyze(images: Sequence[EvaluatedImage], names: Mapping[int, str]) -> Analysis:
    verdicts = list(map(_verdicts, images))
    table, objects = _table(images, verdicts)
    overall, classes = Curve.of(table[:, 0], table[:, 1], len(objects)), {}
    for number in sorted(set(objects.tolist()) | set(table[:, 2].astype(int).tolist())):
        scores, hits, _ = table[table[:, 2] == number].T
        count = int((objects == number).sum())
        classes[number] = ClassAnalysis(
            count, pascal.average_precision(scores, hits, count), Curve.of(scores, hits, count)
        )
    analysis = Analysis(
        {number: str(number) for number in classes} | dict(names),
        [image.name for image in images],
        overall.best_threshold or 0.5,
        overall,
        classes,
        [],
        collections.Counter(),
        collections.Counter(),
        collections.Counter(),
    )
    for number, (image, verdict) in enumerate(zip(images, verdicts, strict=True)):
        _add_image(analysis, number, image, verdict)
    return analysis
