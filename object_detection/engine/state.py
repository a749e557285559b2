"""What the trainer and its hooks share."""

from __future__ import annotations

import enum
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

from object_detection.policy.cadence import Cadence
from object_detection.policy.rules import Rules

if TYPE_CHECKING:
    from object_detection.evaluation.structures import EvaluationResult
    from object_detection.runs.checkpoints.async_saver import Snapshot


class StopReason(enum.Enum):
    """Why training ended. The values are those of history.jsonl."""

    NUM_STEPS = "num_steps"
    EARLY_STOPPING = "early_stopping"
    TIME_LIMIT = "stop_after_secs"
    HOOK = "hook"
    SIGNAL = "signal"
    ERROR = "error"

    @property
    def is_finished(self) -> bool:
        """Whether the run came to an end that was planned."""
        return self not in (StopReason.SIGNAL, StopReason.ERROR)


@dataclass(frozen=True)
class StepResult:
    """The outcome of one training step."""

    step: int
    """Steps done, this one included."""
    losses: dict[str, float] = field(default_factory=dict)
    """Losses by tag, or none if this process did not compute the step."""
    learning_rate: float = 0
    places: list[str] = field(default_factory=list)
    """Names of the batch's records, for messages."""


class Listener(Protocol):
    """The receiver of the events that one hook causes and the others hear of."""

    def after_save(self, state: TrainerState, step: int, prefix: str) -> None: ...

    def during_evaluation(self, state: TrainerState, seconds: float) -> None: ...

    def after_evaluation(self, state: TrainerState, result: EvaluationResult) -> None: ...

    def after_edit(self, state: TrainerState) -> None: ...


@dataclass
class TrainerState:
    """Where the run is. Hooks read it, and end the run through `stop`."""

    cadence: Cadence
    hooks: Listener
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
