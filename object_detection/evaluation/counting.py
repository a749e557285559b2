"""How far the number of detections in a photo is from the number of its objects."""

from __future__ import annotations

import collections
from collections.abc import Sequence

from object_detection.evaluation.structures import EvaluatedImage


def count_errors(images: Sequence[EvaluatedImage], threshold: float) -> dict[int, float]:
    """Returns the mean absolute error of the count per image, for each class that occurs.

    It counts as a user would: every box at or above the threshold, wherever it lies. An image
    with a crowd or a group of a class has no true count of it, and is left out for that class.
    """
    errors, unknown = collections.Counter[int](), collections.Counter[int]()
    for image in images:
        objects, found = image.groundtruth, image.detections
        surplus = collections.Counter(found.classes[found.scores >= threshold].tolist())
        surplus.subtract(objects.classes.tolist())
        crowded = set(objects.classes[objects.crowd | objects.group].tolist())
        errors.update({n: abs(count) for n, count in surplus.items() if n not in crowded})
        unknown.update(crowded)
    return {n: error / (len(images) - unknown[n]) for n, error in sorted(errors.items())}
