"""Ranks the labels that are probably wrong, by how firmly a model's detections contradict them."""

from __future__ import annotations

import enum
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from object_detection.evaluation import analysis, pascal
from object_detection.evaluation.matching import UNMATCHED
from object_detection.evaluation.structures import EvaluatedImage

MOST_SUSPECTS = 1000
_LEAST_SUSPICION = 0.1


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
    """From 0 to 1."""


def _in_image(number: int, image: EvaluatedImage) -> Iterator[Suspect]:
    objects, found = image.groundtruth, image.detections
    overlaps = pascal.overlaps(image, objects.crowd | objects.group)
    same = found.classes[:, None] == objects.classes
    votes = found.scores[:, None] * (overlaps >= 0.5)
    for label in np.flatnonzero(analysis.counts(image)).tolist():
        own, other = (np.append(votes[:, label] * one[:, label], 0) for one in (same, ~same))
        if other.max() > max(own.max(), 0.2):
            yield Suspect(
                Problem.WRONG_CLASS,
                number,
                label,
                int(other.argmax()),
                float(other.max() * (1 - own.max())),
            )
        else:
            yield Suspect(
                Problem.FITS_NOTHING, number, label, UNMATCHED, float(0.6 * (1 - own.max()) ** 8)
            )
    for row in np.flatnonzero(overlaps.max(axis=1, initial=0) < 0.5).tolist():
        yield Suspect(Problem.MISSING_BOX, number, UNMATCHED, row, float(found.scores[row]))


def find(images: Sequence[EvaluatedImage]) -> list[Suspect]:
    """Returns the suspects in some images, surest first."""
    every = (one for number, image in enumerate(images) for one in _in_image(number, image))
    likely = (one for one in every if one.suspicion >= _LEAST_SUSPICION)
    return sorted(likely, key=lambda one: -one.suspicion)[:MOST_SUSPECTS]
