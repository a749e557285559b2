"""Ranks the labels that are probably wrong, by how firmly a model's detections contradict them."""

from __future__ import annotations

import collections
import enum
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from object_detection.common.arrays import Array
from object_detection.evaluation import analysis, pascal
from object_detection.evaluation.matching import UNMATCHED
from object_detection.evaluation.structures import EvaluatedImage

MOST_SUSPECTS = 1000
_LEAST_SUSPICION = 0.5
_WITNESS, _MOST_SURPRISE = 10, 5
"""How much a sure detection against a label, and a class's being out of place, raise suspicion."""
_NEAR = 1.7
"""The distance, in its own sides, up to which a box may have slipped off its object."""


class Problem(enum.Enum):
    """The kinds of mistake in labels."""

    WRONG_CLASS = "wrong class"
    MISSING_BOX = "missing box"
    FITS_NOTHING = "fits nothing"


@dataclass(frozen=True)
class Suspect:
    """A label that may be wrong, or a detection of an object that may lack one."""

    problem: Problem
    image: int
    label: int
    """The row of the image's objects, or UNMATCHED."""
    detection: int
    """The row of the detection that contradicts the labels, or UNMATCHED."""
    suspicion: float
    """The odds of a mistake, as a multiple of those of a label that the model merely misses."""


def _is_odd_one_out(classes: Array) -> Array:
    """Says for each label whether its photo has others, and none of its class."""
    _, rows, counts = np.unique(classes, return_inverse=True, return_counts=True)
    return np.asarray((counts[rows] == 1) & (len(classes) > 1))


def _surprises(images: Sequence[EvaluatedImage]) -> dict[int, float]:
    """Returns for each class how rarely it is its photo's odd one out, as one in so many."""
    every, odd = collections.Counter[int](), collections.Counter[int]()
    for classes in (image.groundtruth.classes for image in images):
        every.update(classes.tolist() if len(classes) > 1 else ())
        odd.update(classes[_is_odd_one_out(classes)].tolist())
    return {n: min(every[n] / odd[n], _MOST_SURPRISE) for n in odd}


def _displaced(found: Array, labels: Array) -> Array:
    """Returns [D, G]: how alike each pair of boxes is in size, or 0 if they are not neighbours."""
    sides, own = found[:, None, 2:] - found[:, None, :2], labels[:, 2:] - labels[:, :2] + 1e-9
    shared = np.minimum(sides, own).prod(axis=2)
    shift = (found[:, None, :2] - labels[:, :2] + (sides - own) / 2) / own
    is_near = np.linalg.norm(shift, axis=2) < _NEAR
    return np.asarray(is_near * shared / (sides.prod(axis=2) + own.prod(axis=1) - shared))


def _in_image(number: int, image: EvaluatedImage, surprises: dict[int, float]) -> Iterator[Suspect]:
    objects, found = image.groundtruth, image.detections
    overlaps = pascal.overlaps(image, objects.crowd | objects.group)
    same, scores = found.classes[:, None] == objects.classes, found.scores[:, None]
    nearest, votes = overlaps.max(axis=1, initial=0), scores * (overlaps >= 0.5)
    own, other = ((votes * one).max(axis=0, initial=0) for one in (same, ~same))
    support = (scores * same * overlaps).max(axis=0, initial=0)
    unlabelled = scores * same * (nearest < 0.5)[:, None]
    beside = (unlabelled * _displaced(found.boxes, objects.boxes)).max(axis=0, initial=0)
    # A model misses many right labels, so it takes more against one: another class in its box,
    # a lookalike with no label beside it, or a class that does not belong in the photo.
    odds = (1 - support) ** 8 * (1 + _WITNESS * (other + beside))
    for label in np.flatnonzero(_is_odd_one_out(objects.classes)).tolist():
        odds[label] *= surprises[objects.classes[label]]
    for label in np.flatnonzero(analysis.counts(image)).tolist():
        problem, row = Problem.FITS_NOTHING, UNMATCHED
        if other[label] > max(own[label], 0.2):
            problem, row = Problem.WRONG_CLASS, int((votes[:, label] * ~same[:, label]).argmax())
            odds[label] = max(odds[label], _LEAST_SUSPICION)
        yield Suspect(problem, number, label, row, float(odds[label]))
    # A detection that touches a label is more often a loose box than another object.
    odds = 3 * (found.scores / (1 - found.scores).clip(0.01)) ** 2 * (1 - 2 * nearest)
    for row in np.flatnonzero(nearest < 0.5).tolist():
        yield Suspect(Problem.MISSING_BOX, number, UNMATCHED, row, float(odds[row]))


def find(images: Sequence[EvaluatedImage]) -> list[Suspect]:
    """Returns the suspects in some images, surest first."""
    surprises = _surprises(images)
    every = (one for n, image in enumerate(images) for one in _in_image(n, image, surprises))
    likely = (one for one in every if one.suspicion >= _LEAST_SUSPICION)
    return sorted(likely, key=lambda one: -one.suspicion)[:MOST_SUSPECTS]
