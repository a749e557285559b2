"""The hooks that end a run: on a signal, on a loss that is not finite, and by the rules."""

from __future__ import annotations

import contextlib
import math
import time
from collections.abc import Callable, Iterator

from object_detection.common.errors import RunError
from object_detection.config.metric_names import TOTAL_LOSS
from object_detection.engine.hooks.base import TrainerHook
from object_detection.engine.signals import StopRequest
from object_detection.engine.state import StepResult, StopReason, TrainerState
from object_detection.policy.rules import Stopping


class Diverged(RunError):
    """A loss or a weight that is no longer finite."""

    def __init__(self, what: str, result: StepResult) -> None:
        images = "".join(f"\n  {place}" for place in dict.fromkeys(result.places))
        super().__init__(
            f"Stopped at step {result.step}: {what} is not finite (NaN or infinite), so nothing"
            f" from this step is saved.\nThe images in that batch:{images}\nLikely causes: the"
            f" learning rate ({result.learning_rate:g}) is too high, so try a tenth of it, a"
            " warm-up or gradient_clipping_by_norm: 10; batch_size is too small for batch norm; or"
            " one of those images has tiny or wrong boxes, which `object-detection check` finds."
        )


def check_loss(result: StepResult) -> None:
    if not math.isfinite(result.losses.get(TOTAL_LOSS, 0)):
        raise Diverged("the loss", result)


class DivergenceHook(TrainerHook):
    """Ends the run at once when the loss is not finite."""

    def after_step(self, state: TrainerState) -> None:
        check_loss(state.result)


class SignalHook(TrainerHook):
    """Turns Ctrl-C and other signals into an orderly stop."""

    def __init__(self, request: StopRequest) -> None:
        self._request = request

    @contextlib.contextmanager
    def running(self, state: TrainerState) -> Iterator[None]:
        with self._request.deferred():
            yield

    def after_step(self, state: TrainerState) -> None:
        if self._request.signal:
            state.stop(StopReason.SIGNAL)

    def during_evaluation(self, state: TrainerState, seconds: float) -> None:
        self.after_step(state)


class StopHook(TrainerHook):
    """Ends the run at num_steps, by early stopping, or on a signal during the hooks."""

    def __init__(
        self, stops_early: Callable[[Stopping | None], bool], request: StopRequest
    ) -> None:
        self._stops_early, self._request = stops_early, request

    def before_train(self, state: TrainerState) -> None:
        self.after_step(state)

    def after_step(self, state: TrainerState) -> None:
        if self._request.signal:
            state.stop(StopReason.SIGNAL)
        elif self._stops_early(state.rules.stopping):
            state.stop(StopReason.EARLY_STOPPING)
        elif state.cadence.finished:
            state.stop(StopReason.NUM_STEPS)


class TimeLimitHook(TrainerHook):
    """Ends this start in time for stop_after_secs, but not before it has taken a step.

    `evaluation_in_steps()` estimates what an evaluation costs, in training steps.
    """

    def __init__(
        self,
        started: float,
        evaluation_in_steps: Callable[[], float],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._started, self._evaluation_in_steps, self._clock = started, evaluation_in_steps, clock

    def after_step(self, state: TrainerState) -> None:
        if state.cadence.is_out_of_time(self._clock() - self._started, self._evaluation_in_steps()):
            state.stop(StopReason.TIME_LIMIT)
