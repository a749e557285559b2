"""What the trainer and its hooks share."""

from __future__ import annotations

import enum
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from object_detection.policy.cadence import Cadence
from object_detection.policy.rules import Rules

if TYPE_CHECKING:
    from object_detection.engine.hooks.base import HookList
    from object_detection.runs.async_saver import Snapshot


class StopReason(enum.Enum):
    """Training ends for one of these reasons. The values are those of history.jsonl."""

    NUM_STEPS = "num_steps"
    EARLY_STOPPING = "early_stopping"
    HOOK = "hook"
    SIGNAL = "signal"
    ERROR = "error"

    @property
    def is_finished(self) -> bool:
        """This says whether the run came to an end that was planned."""
        return self not in (StopReason.SIGNAL, StopReason.ERROR)


@dataclass(frozen=True)
class StepResult:
    """This is what one training step gives back."""

    step: int
    """This many steps are done, with this one."""
    losses: dict[str, float] = field(default_factory=dict)
    """It is empty if this process did not compute the step."""
    learning_rate: float = 0
    places: list[str] = field(default_factory=list)
    """These name the batch's records, for messages."""


@dataclass
class TrainerState:
    """The state says where the run is. Hooks read it, and end the run through `stop`."""

    cadence: Cadence
    hooks: HookList
    take_snapshot: Callable[[], Snapshot]
    result: StepResult = field(default_factory=lambda: StepResult(0))
    stop_reason: StopReason | None = None
    _snapshot: Snapshot | None = None

    @property
    def step(self) -> int:
        return self.cadence.now.step

    @property
    def rules(self) -> Rules:
        return self.cadence.rules

    def advance(self, result: StepResult, seconds: float) -> None:
        self.cadence.advance(result.step, seconds)
        self.result, self._snapshot = result, None

    def snapshot(self) -> Snapshot:
        """Returns this step's one copy of the variables, so what is scored is what is saved."""
        self._snapshot = self._snapshot or self.take_snapshot()
        return self._snapshot

    def stop(self, reason: StopReason) -> None:
        """Ends the run after this step. A signal or an error overrules a planned end."""
        if self.stop_reason is None or (self.stop_reason.is_finished and not reason.is_finished):
            self.stop_reason = reason
