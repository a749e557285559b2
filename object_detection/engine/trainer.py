"""The training loop. Everything but the step itself is done by hooks."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Protocol

from object_detection.engine.hooks.base import HookList, TrainerHook
from object_detection.engine.state import StepResult, StopReason, TrainerState
from object_detection.policy.cadence import Cadence

if TYPE_CHECKING:
    from object_detection.runs.checkpoints.async_saver import Snapshot


class Step(Protocol):
    """All that the loop needs of a model and its optimizer."""

    def run(self, last_step: int) -> StepResult:
        """Trains on the next batch. `last_step` is where the run ends, or 0 for never."""

    def snapshot(self) -> Snapshot:
        """Starts to copy every variable."""


class Trainer:
    """The loop that takes steps until a hook gives a reason to stop."""

    def __init__(
        self,
        step: Step,
        cadence: Cadence,
        hooks: Sequence[TrainerHook],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.step = step
        self.hooks = HookList(hooks)
        self.state = TrainerState(cadence, self.hooks, step.snapshot)
        self.clock = clock

    def train(self) -> StopReason:
        with self.hooks.running(self.state):
            while not self.state.stop_reason:
                started = self.clock()
                result = self.step.run(self.state.rules.num_steps)
                # Only the step counts as training time, so a slow hook makes nothing else due.
                self.state.advance(result, self.clock() - started)
                self.hooks.after_step(self.state)
        return self.state.stop_reason
