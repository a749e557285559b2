"""Scores, what they measured, and the one rule for which of them may be ranked together."""

from __future__ import annotations

import collections
import dataclasses
from collections.abc import Iterable
from dataclasses import dataclass

from object_detection.policy.rules import Metrics, is_loss


@dataclass(frozen=True)
class Measurement:
    """Everything besides the weights that decides an evaluation's figures.

    The digests are empty for scores of format version 1, which did not record them.
    """

    headline: str
    """The full tag that `mAP` stands for."""
    count: int
    """Number of images evaluated."""
    images: str = ""
    """Digest of the content of the records that were evaluated."""
    classes: str = ""
    settings: str = ""
    """Digest of the settings that change the detections."""
    loss_settings: str = ""

    def differences(self, other: Measurement, metric: str) -> list[str]:
        """Names what keeps the two measurements' values of `metric` from being compared."""
        differs = {
            "images": (self.images, self.count) != (other.images, other.count),
            "classes": self.classes != other.classes,
            "settings": self.settings != other.settings,
            "loss settings": is_loss(metric) and self.loss_settings != other.loss_settings,
            "metric": metric == "mAP" and self.headline != other.headline,
        }
        return [name for name, different in differs.items() if different]


@dataclass(frozen=True)
class Score:
    """The result of one evaluation of one step."""

    step: int
    metrics: Metrics
    measurement: Measurement
    folder: str
    """The folder of its curves and pictures, relative to the run's if inside it."""
    main: bool = True
    """Whether it may choose the best, as the first evaluation reader's does."""
    checkpoint: str = ""
    """The fingerprint of the checkpoint, or empty for weights that were never saved."""
    threshold: float | None = None
    """The score threshold with the best F1."""
    unscheduled: bool = False
    """Whether only a planned end caused it. Patience leaves those out, so resuming is exact."""
    on_trained_images: bool = False
    """Whether the training set has images that it was scored on."""
    trained_images: str = ""
    """How many those are and some of their names, where that is known."""

    def metrics_under(self, measurement: Measurement) -> Metrics:
        """Returns those of its metrics that may be ranked with that measurement's."""
        if self.measurement == measurement:
            return self.metrics
        same = {
            tag: value
            for tag, value in self.metrics.items()
            if not self.measurement.differences(measurement, tag)
        }
        if "mAP" not in same and measurement.headline in same:
            same["mAP"] = same[measurement.headline]
        return same


def by_step(scores: Iterable[Score], measurement: Measurement | None) -> dict[int, Metrics]:
    """Returns what each step scored under one measurement. A later score wins over an earlier."""
    found: dict[int, Metrics] = {}
    for score in scores:
        if measurement and (metrics := score.metrics_under(measurement)):
            found[score.step] = {**found.get(score.step, {}), **metrics}
    return found


def most_used(scores: Iterable[Score]) -> Measurement | None:
    """Returns the main measurement that scored the most steps. A tie goes to the earlier."""
    steps: dict[Measurement, set[int]] = collections.defaultdict(set)
    for score in scores:
        if score.main:
            steps[score.measurement].add(score.step)
    return max(steps, key=lambda measurement: len(steps[measurement]), default=None)


class Aliases(dict[Measurement, Measurement]):
    """Old descriptions of a measurement, each with the one that replaced it."""

    def add(self, old: Measurement, new: Measurement) -> None:
        self.update({earlier: new for earlier, later in self.items() if later == old} | {old: new})
        self.pop(new, None)

    def applied(self, score: Score) -> Score:
        current = self.get(score.measurement)
        return dataclasses.replace(score, measurement=current) if current else score
