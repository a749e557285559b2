"""Times a short trial run, to find how many steps fit into some minutes."""

from __future__ import annotations

import logging
import statistics
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass

from google.protobuf import text_format

from object_detection.api import training
from object_detection.common import console
from object_detection.common.errors import InputError
from object_detection.config import locations, pipeline
from object_detection.config.fitting import starter
from object_detection.engine.hooks.user import Hook
from object_detection.runs.checkpoints import checkpoint_paths
from object_detection.storage import atomic, files
from object_detection.zoo import catalog

_TRIAL_STEPS = 10


@dataclass(frozen=True)
class Timings:
    """Seconds that the parts of a run take."""

    fixed: float
    """Starting and ending."""
    step: float
    evaluation: float

    def seconds(self, steps: int) -> float:
        evaluations = -(-steps // starter.evaluation_interval(steps))
        return self.fixed + steps * self.step + evaluations * self.evaluation

    def steps_in(self, seconds: float) -> int:
        """Returns the most steps that fit, to two digits, or 0."""
        choices = (digits * 10**zeros for zeros in range(8) for digits in range(1, 100))
        return max((steps for steps in choices if self.seconds(steps) <= seconds), default=0)


class Stopwatch(Hook):
    """Notes the time that each step and each evaluation takes."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._started = self._last = clock()
        self._steps: list[float] = []
        self._evaluations: list[float] = []

    def _lap(self) -> float:
        before, self._last = self._last, self._clock()
        return self._last - before

    def after_step(self, step: int, losses: dict[str, float]) -> None:
        self._steps.append(self._lap())

    def after_evaluation(self, step: int, metrics: dict[str, float]) -> None:
        self._evaluations.append(self._lap())

    def timings(self) -> Timings:
        """The first step and the first evaluation build their graphs, which counts as fixed."""
        step, evaluation = statistics.median(self._steps[1:]), min(self._evaluations)
        repeated = step * len(self._steps) + evaluation * len(self._evaluations)
        return Timings(max(self._clock() - self._started - repeated, 0), step, evaluation)


def _trial(config_text: str, project: str) -> Timings:
    message = text_format.Parse(config_text, pipeline.Message())
    train = message.train_config
    train.num_steps, train.eval_interval_steps = _TRIAL_STEPS, _TRIAL_STEPS // 2
    train.ClearField("eval_max_time_fraction")
    if catalog.find(train.fine_tune_checkpoint, "--weights"):  # A download is not timed.
        checkpoint_paths.resolve_weights(train.fine_tune_checkpoint, "--weights")
    console.log.info(f"Timing {_TRIAL_STEPS} steps and two evaluations.")
    level = console.log.level
    with tempfile.TemporaryDirectory() as folder:
        config, stopwatch = files.join(folder, "trial.config"), Stopwatch()
        atomic.write_atomically(config, pipeline.to_text(message).encode())
        locations.mark_project(folder, project)
        console.log.setLevel(logging.ERROR)  # The real run gives the same warnings.
        try:
            training.train(config, files.join(folder, "run"), [stopwatch])
        finally:
            console.log.setLevel(level)
    return stopwatch.timings()


def steps_in(minutes: float, config_text: str, project: str) -> int:
    """Returns the num_steps with which a config that init wrote trains for about `minutes` here."""
    timings = _trial(config_text, project)
    if not (steps := timings.steps_in(60 * minutes)):
        raise InputError(
            f"--minutes={minutes:g} is too short: starting, one step and one evaluation take "
            f"{timings.seconds(1):.0f} seconds here. Give more minutes."
        )
    console.log.info(
        f"A step takes {timings.step:.2f} s and an evaluation {timings.evaluation:.1f} s, so "
        f"{console.counted(steps, 'step')} fit."
    )
    return steps
