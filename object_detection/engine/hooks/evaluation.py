"""The hook that evaluates in the training process. Whatever goes wrong in it, training goes on."""

from __future__ import annotations

import dataclasses
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from object_detection.common.console import duration, log
from object_detection.common.errors import RunError
from object_detection.engine.hooks.base import TrainerHook
from object_detection.engine.state import StopReason, TrainerState
from object_detection.policy.cadence import Cadence

if TYPE_CHECKING:
    from object_detection.evaluation.structures import EvaluationResult
    from object_detection.runs.checkpoints.bundle import Values

_FEWER_IMAGES = "sample_1_of_n_examples in eval_input_reader, or num_examples in eval_config"


class _Abandoned(BaseException):
    """The end of an evaluation from inside, with any failure of another hook."""

    def __init__(self, cause: Exception | None = None) -> None:
        self.cause = cause


class EvaluationHook(TrainerHook):
    """Evaluates when that is due and at the last step.

    `evaluate(values, step, tick)` yields a result for each evaluation set, and calls `tick` after
    each image. `has_score(step, metric)` says whether the step that resumes needs no evaluation.
    `failed(step, cause)` hears of an evaluation that gave no score.
    """

    def __init__(
        self,
        evaluate: Callable[[Values, int, Callable[[], None]], Iterator[EvaluationResult]],
        has_score: Callable[[int, str], bool],
        failed: Callable[[int, str], None],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._evaluate, self._has_score, self._clock = evaluate, has_score, clock
        self._failed = failed
        self._evaluated_step = -1
        self._explained_rest = self._warned_of_cost = False

    def before_train(self, state: TrainerState) -> None:
        """Makes up for a score that a kill between a save and its evaluation prevented."""
        if self._has_score(state.step, state.rules.retention.goal.metric):
            self._evaluated_step = state.step
        if state.cadence.at_multiple(state.rules.evaluate):
            self.after_step(state)

    def after_step(self, state: TrainerState) -> None:
        if state.cadence.evaluation_due() and not state.cadence.finished and not state.stop_reason:
            self._run(state)

    def after_train(self, state: TrainerState) -> None:
        is_planned = state.stop_reason in (StopReason.NUM_STEPS, StopReason.TIME_LIMIT)
        if is_planned and state.rules.evaluates:
            self._run(state)

    def _run(self, state: TrainerState) -> None:
        if self._evaluated_step == state.step:
            return
        started, self._evaluated_step = self._clock(), state.step
        results = self._results(state, started)
        seconds = self._clock() - started
        state.cadence.evaluated(seconds)
        interval = state.rules.evaluate
        is_scheduled = state.cadence.at_multiple(interval) and state.cadence.finished
        for result in results:
            if interval.counts_steps and state.stop_reason and not is_scheduled:
                score = dataclasses.replace(result.score, unscheduled=True)
                result = dataclasses.replace(result, score=score)
            state.hooks.after_evaluation(state, result)
        if results and not state.cadence.finished and not state.stop_reason:
            self._explain_cost(state.cadence, seconds)

    def _results(self, state: TrainerState, started: float) -> list[EvaluationResult]:
        def tick() -> None:
            try:
                state.hooks.during_evaluation(state, self._clock() - started)
            except Exception as error:
                raise _Abandoned(error) from None
            if state.stop_reason is StopReason.SIGNAL:
                raise _Abandoned

        results: list[EvaluationResult] = []
        values = state.snapshot().result()
        try:
            results.extend(self._evaluate(values, state.step, tick))
        except _Abandoned as abandoned:
            if abandoned.cause:
                raise abandoned.cause from None
        except Exception as error:
            cause = (
                str(error) if isinstance(error, RunError) else f"{type(error).__name__}: {error}"
            )
            cause = cause.strip()[:2000]
            log.warning(
                f"The evaluation of step {state.step} failed, and training goes on. {cause}"
            )
            if not results:
                self._failed(state.step, cause)
        return results

    def _explain_cost(self, cadence: Cadence, seconds: float) -> None:
        if cadence.evaluation_is_held_back and not self._explained_rest:
            self._explained_rest = True
            log.info(
                f"Evaluation took {duration(seconds)}, so the next waits for "
                f"{duration(cadence.rest)} of training (eval_max_time_fraction is "
                f"{cadence.rules.eval_fraction:g}). To evaluate more often, use fewer images: "
                f"{_FEWER_IMAGES}."
            )
        if cadence.evaluation_dominates and not self._warned_of_cost:
            self._warned_of_cost = True
            log.warning(
                f"Evaluating every {float(min(cadence.rules.evaluate.periods)):g} steps takes over "
                "half of the run's time. Raise the interval, write eval_max_time_fraction: 0.2, or "
                f"use fewer images: {_FEWER_IMAGES}."
            )
