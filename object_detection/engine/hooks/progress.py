"""The hook that shows the steps: a bar on a terminal, and TF1's log lines."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from object_detection.common import console
from object_detection.common.console import duration, log
from object_detection.config.metric_names import TOTAL_LOSS
from object_detection.engine.hooks.base import TrainerHook
from object_detection.engine.state import StepResult, TrainerState
from object_detection.policy.rules import Rules

if TYPE_CHECKING:
    from object_detection.evaluation.structures import EvaluationResult

PERMANENT_LINE_SECONDS = 30
"""Time between the lines left under a bar. Colab shows a terminal's last bar and nothing else."""


def step_line(result: StepResult, seconds: float) -> str:
    loss = result.losses[TOTAL_LOSS]
    return f"global step {result.step}: loss = {loss:.4f} ({seconds:.3f} sec/step)"


class ProgressHook(TrainerHook):
    """Tells the user how far the run is, and what comes next.

    `outlook(rules)` gives the best score in words, and the step of an early stop if none is better.
    """

    def __init__(self, outlook: Callable[[Rules], tuple[str, int | None]]) -> None:
        self._outlook, self._best = outlook, ""
        self._early_end: int | None = None
        self._is_stale, self._has_new_score = True, False
        self._show_bar: Callable[[str, float, float | None, str], None] | None = None
        self._last_line, self._last_epoch = -math.inf, -1

    @contextlib.contextmanager
    def running(self, state: TrainerState) -> Iterator[None]:
        with console.bar() if console.on_terminal() else contextlib.nullcontext() as self._show_bar:
            yield

    def after_evaluation(self, state: TrainerState, result: EvaluationResult) -> None:
        self._is_stale = self._has_new_score = True

    def after_edit(self, state: TrainerState) -> None:
        self._is_stale = True

    def after_step(self, state: TrainerState) -> None:
        if not state.result.losses:
            return
        if self._is_stale:  # The later hooks have recorded the score only by now.
            self._best, self._early_end = self._outlook(state.rules)
            if self._has_new_score and (end := self._end_text(state)):
                log.info(f"So far: {self._best}. The run {end}.")
            self._is_stale = self._has_new_score = False
        cadence, now = state.cadence, state.cadence.now.seconds
        is_due = cadence.every(state.rules.log_steps)
        if self._show_bar and state.rules.log_steps == 1:
            is_due = now - self._last_line >= PERMANENT_LINE_SECONDS or cadence.finished
        if is_due:
            self._last_line = now
            if (epoch := _epoch(state)) and epoch != self._last_epoch:
                self._last_epoch = epoch
                log.info(_epoch_text(state).capitalize())  # Scripts read the next line as TF1's.
            log.info(step_line(state.result, now - cadence.before.seconds))
        if self._show_bar:
            last = state.rules.num_steps
            label = f"step {state.step} of {last}" if last else f"step {state.step}"
            label += f"\n{_epoch_text(state)}, loss {state.result.losses[TOTAL_LOSS]:.4f}"
            note = _note(state)
            if self._best:
                label += f"\n{self._best}"
                note += f"\n{self._end_text(state)}"
            total = min(filter(None, (last, self._early_end)), default=None)
            self._show_bar(label, state.step, total, note)

    def _end_text(self, state: TrainerState) -> str:
        """Says when early stopping will end the run, if that comes before num_steps."""
        if self._early_end is None or 0 < state.rules.num_steps <= self._early_end:
            return ""
        left = duration(max(self._early_end - state.step, 0) * state.cadence.seconds_per_step)
        return f"ends at step {self._early_end}, in {left}, if nothing improves"


def _epoch(state: TrainerState) -> int:
    """Returns the number, from 1, of the epoch that the last step was in."""
    return math.ceil(state.step / state.rules.epoch_steps) if state.rules.epoch_steps else 0


def _epoch_text(state: TrainerState) -> str:
    total = math.ceil(state.rules.num_steps / (state.rules.epoch_steps or 1))
    return f"epoch {_epoch(state)}" + (f" of {total}" if total else "")


def _note(state: TrainerState) -> str:
    cadence, rate = state.cadence, state.result.learning_rate
    pace = [f"{cadence.seconds_per_step:.2f} s/step", f"learning rate {rate:.2g}"]
    if state.rules.num_steps:
        pace.append(f"{duration(cadence.seconds_left)} left")
    waits = {
        "save": cadence.seconds_to_save(),
        "evaluation": cadence.seconds_to_evaluation() if state.rules.evaluates else math.inf,
    }
    coming = (f"next {what} in {duration(max(t, 0))}" for what, t in waits.items() if t < math.inf)
    return ", ".join(pace) + "\n" + ", ".join(coming)
