"""How far the difference between two models' mAP may be chance, by a paired bootstrap."""

from __future__ import annotations

import statistics
from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from object_detection.evaluation import matching
from object_detection.evaluation.matching import Matches

LEAST_IMAGES = 6
"""The fewest images that get an interval. On five, a model wins all by chance 6% of the time."""
_FEWEST_RESAMPLES, _MOST_RESAMPLES = 100, 1000
_OBJECTS_IN_ALL_RESAMPLES = 10**7


class Difference(TypedDict):
    """A model's COCO mAP less the first model's, with its 95% interval."""

    mAP: float
    low: float
    high: float


def _student_quantile(freedom: int) -> float:
    """Returns the 97.5% point of Student's t, within 0.5% from 5 degrees of freedom up."""
    z = statistics.NormalDist().inv_cdf(0.975)
    return (
        z
        + (z**3 + z) / (4 * freedom)
        + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
        + (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / (384 * freedom**3)
    )


def differences(models: Sequence[Sequence[Matches]], classes: Sequence[int]) -> list[Difference]:
    """Compares each model but the first with the first, on the same resamples of the images.

    The interval is Student's, around the difference, with the resamples' standard error. That of
    their percentiles is too narrow for the few dozen images of a usual test set.
    """
    count, objects = len(models[0]), sum(len(one.objects) for one in models[0])
    resamples = np.clip(_OBJECTS_IN_ALL_RESAMPLES // objects, _FEWEST_RESAMPLES, _MOST_RESAMPLES)
    drawn = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), resamples)
    weights = np.vstack([np.ones(count), drawn]).astype(np.int16)
    weights = weights[weights @ [len(one.objects) for one in models[0]] > 0]
    first, *others = (matching.accumulate(one, classes, weights).mean(axis=2) for one in models)
    holders = np.array([sum(number in one.objects for one in models[0]) for number in classes])
    result: list[Difference] = []
    for other in others:
        whole, *resampled = np.nanmean(other - first, axis=1).tolist()
        margin = np.inf
        if count >= LEAST_IMAGES:
            # Resampling misses 1/n of the variance of a class that is in n images, and so all of it
            # for one image. If the models are equal, the class's squared difference estimates it.
            missed = ((other - first)[0] / len(classes)) ** 2 @ (1 / holders - 1 / count)
            variance = (statistics.variance(resampled) + missed) * count / (count - 1)
            margin = _student_quantile(count - 1) * float(variance) ** 0.5
        result.append(
            {"mAP": whole, "low": max(whole - margin, -1.0), "high": min(whole + margin, 1.0)}
        )
    return result
