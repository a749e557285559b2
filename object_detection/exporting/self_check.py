"""Runs each exported file on a few images, and compares what it finds with the checkpoint."""

from __future__ import annotations

import contextlib
import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from object_detection.common import console
from object_detection.common.arrays import Array
from object_detection.common.console import counted, log
from object_detection.common.errors import InputError, RunError
from object_detection.config import catalog
from object_detection.evaluation import pascal
from object_detection.evaluation.eval_graph import GraphPredictor
from object_detection.evaluation.structures import Detections
from object_detection.exporting import running
from object_detection.exporting.formats import Runner
from object_detection.exporting.job import ExportJob

_ONE_STAGE_IMAGES, _TWO_STAGE_IMAGES = 8, 2
STRONGEST = 5
_LEAST_AGREEMENT = 0.8


@dataclass(frozen=True)
class Tolerance:
    """How alike two detections of one class must be to count as the same."""

    iou: float
    score: float


FLOAT, EIGHT_BITS = Tolerance(iou=0.95, score=0.01), Tolerance(iou=0.5, score=0.15)
_MASK_TOLERANCE = 0.02
_TIE = 1e-5
"""Scores that are this near, relative to their size, may be ordered either way by a runtime."""


@dataclass(frozen=True)
class Result:
    """One file's row of the table."""

    file: str
    size: int
    tolerance: Tolerance
    milliseconds: float
    matches: list[bool]
    """For each detection that was compared, whether the other side has it too."""

    @property
    def agrees(self) -> bool:
        return sum(self.matches) >= _LEAST_AGREEMENT * len(self.matches)


def matches(first: Detections, second: Detections, tolerance: Tolerance, most: int) -> list[bool]:
    """Returns for each strong detection of `first` whether `second` has it too.

    The strong ones are those among the `most` best that have at least half the best score. Of
    detections whose scores tie, as an untrained model's do, only the score must be found.
    """
    result = []
    for row, score in enumerate(first.scores[:most]):
        if row and score < first.scores[0] / 2:
            break
        same = (
            (second.classes == first.classes[row])
            & (pascal.iou(first.boxes[row, None], second.boxes)[0] >= tolerance.iou)
            & (np.abs(second.scores - score) <= tolerance.score * max(abs(score), 1))
        )
        if first.masks is not None and second.masks is not None:
            same &= np.abs(second.masks - first.masks[row]).mean(axis=(1, 2)) <= _MASK_TOLERANCE
        ties = [np.isclose(one.scores, score, _TIE, 0).sum() for one in (first, second)]
        result.append(bool(same.any() or min(ties) > 1))
    return result


def _generated(seed: int) -> Array:
    """Returns smooth patches of colour. On a plain picture, many scores would tie."""
    patches = np.random.default_rng(seed).integers(0, 256, (6, 8, 3), np.uint8)
    return np.asarray(Image.fromarray(patches).resize((320, 240)))


def _evaluation_images(job: ExportJob, count: int) -> list[Array]:
    try:
        if (dataset := job.dataset) is None:
            return []
        numbers = range(0, len(dataset), max(len(dataset) // count, 1))[:count]
        return [dataset.example(number).image for number in numbers]
    except InputError as error:
        log.warning(f"{error} The export goes on without these records.")
        return []


class SelfCheck:
    """Compares each exported file with the checkpoint on a few images."""

    def __init__(self, job: ExportJob) -> None:
        count = (
            _ONE_STAGE_IMAGES if catalog.family(job.message.model).one_stage else _TWO_STAGE_IMAGES
        )
        images = _evaluation_images(job, count)
        self._kind = "evaluation image" if images else "generated picture"
        _, height, width, _ = job.options.input_shape
        self._images = [
            running.at_size(image, height, width)
            for image in images or map(_generated, range(count))
        ]
        message = job.message
        predictor = GraphPredictor(message.model, False, False, False, message.graph_rewriter)
        with contextlib.closing(predictor):
            predictor.load(job.values, job.options.prefix, with_masks=False)
            self._expected = predictor.predict(self._images)
        self.results: list[Result] = []

    def add(
        self, file: str, size: int, runner: Runner, tolerance: Tolerance, most: int = STRONGEST
    ) -> None:
        seconds, found = [], []
        for image, expected in zip(self._images, self._expected, strict=True):
            started = time.perf_counter()
            detections = runner.run(image)
            seconds.append(time.perf_counter() - started)
            found += matches(expected, detections, tolerance, most)
            found += matches(detections, expected, tolerance, most)
        warm = seconds[1:] or seconds  # The first run also sets the runtime up.
        self.results.append(Result(file, size, tolerance, 1000 * statistics.median(warm), found))

    def verify(self) -> None:
        """Logs the results.

        Raises:
            RunError: A float file disagrees with the checkpoint.
        """
        log.info(
            f"Ran each file on {counted(len(self._images), self._kind)}, and compared its "
            f"strongest detections with the checkpoint's:\n{_table(self.results)}"
        )
        failed = [one for one in self.results if not one.agrees]
        if wrong := [one.file for one in failed if one.tolerance == FLOAT]:
            raise RunError(
                f"The checkpoint's detections differ from those of {console.listed(wrong)}, so "
                "nothing was exported. The conversion or its runtime has a fault: upgrade their "
                "packages, or export without that format."
            )
        for one in failed:
            log.warning(
                f"{one.file} finds other things than the checkpoint. Either 8 bits are too "
                "coarse for the model, or it has learnt so little that its scores tie."
            )


def _table(results: Sequence[Result]) -> str:
    def agreement(found: list[bool]) -> str:
        if not found:
            return "neither finds anything"
        return f"{sum(found) / len(found):.0%} ({sum(found)} of {len(found)})"

    rows = [
        (one.file, console.size(one.size), f"{one.milliseconds:.1f}", agreement(one.matches))
        for one in results
    ]
    return console.table(("file", "size", "ms an image", "agreement"), rows)
