"""The hook that saves checkpoints, and records the scores that decide which are kept."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from object_detection.common.errors import InputError
from object_detection.engine.hooks.base import TrainerHook
from object_detection.engine.hooks.stopping import Diverged
from object_detection.engine.state import StepResult, TrainerState
from object_detection.policy.retention import Checkpoint
from object_detection.policy.scores import Measurement
from object_detection.runs.checkpoints.async_saver import AsyncSaver, WeightsNotFinite
from object_detection.runs.checkpoints.checkpoint_manager import CheckpointManager

if TYPE_CHECKING:
    from object_detection.evaluation.structures import EvaluationResult

LONG_EVALUATION_SECONDS = 60
"""Duration after which an evaluation saves the steps behind it."""


class CheckpointHook(TrainerHook):
    """Saves at the start, when a save is due, at a new best, and at the end."""

    def __init__(
        self, manager: CheckpointManager, measurement: Callable[[], Measurement | None]
    ) -> None:
        self._manager = manager
        self._measurement = measurement
        self._saver = AsyncSaver(manager)
        self._last_saved = StepResult(0)
        self._saved_in_evaluation = -1

    @contextlib.contextmanager
    def running(self, state: TrainerState) -> Iterator[None]:
        try:
            with contextlib.closing(self._saver):
                try:
                    yield
                except InputError:  # A bad record: the weights are sound, so keep them.
                    self.after_train(state)
                    raise
                self._wait(state)
        except WeightsNotFinite as error:
            raise Diverged(error.variable, self._last_saved) from None

    def before_train(self, state: TrainerState) -> None:
        self._set_rules(state, announce=True)
        self._save(state)
        self._saver.sweep()

    def after_step(self, state: TrainerState) -> None:
        if state.cadence.save_due():
            self._save(state)
        self._poll(state)

    def during_evaluation(self, state: TrainerState, seconds: float) -> None:
        if seconds >= LONG_EVALUATION_SECONDS and self._saved_in_evaluation != state.step:
            self._saved_in_evaluation = state.step
            self._save(state)

    def after_evaluation(self, state: TrainerState, result: EvaluationResult) -> None:
        if self._manager.add_score(result.score, state.cadence.now.seconds, state.rules.stopping):
            self._save(state)
        self._saver.sweep()

    def after_edit(self, state: TrainerState) -> None:
        self._saver.wait()  # A best that is still being written must be there to be inherited.
        self._set_rules(state, announce=False)

    def _set_rules(self, state: TrainerState, announce: bool) -> None:
        self._manager.note_rules(state.rules)
        self._manager.set_rules(state.rules.retention, self._measurement(), state.step, announce)

    def after_train(self, state: TrainerState) -> None:
        self._save(state)
        self._saver.insist(self._checkpoint(state), state.snapshot())
        self._poll(state)

    def _checkpoint(self, state: TrainerState) -> Checkpoint:
        cadence = state.cadence
        return Checkpoint(state.step, 0, cadence.before.step, cadence.now.seconds, time.time())

    def _save(self, state: TrainerState) -> None:
        """Starts to save this step in the background, once any earlier save has ended."""
        if self._saver.covers(state.step):
            return
        started, snapshot = time.monotonic(), state.snapshot()
        self._wait(state)
        self._saver.save(self._checkpoint(state), snapshot, time.monotonic() - started)
        self._last_saved = state.result
        state.cadence.saved()

    def _wait(self, state: TrainerState) -> None:
        self._saver.wait()
        self._poll(state)

    def _poll(self, state: TrainerState) -> None:
        saved, failed = self._saver.poll()
        if failed:
            state.cadence.save_failed()
        for step in saved:
            state.hooks.after_save(state, step, self._manager.run.prefix(step))
