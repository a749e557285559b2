"""How much disk the checkpoints of a run will take."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction

from object_detection.common.console import size
from object_detection.policy.rules import Rules

_DAY = 86400
_OPEN_ENDED_STEPS = 100_000


@dataclass(frozen=True)
class Need:
    """An amount of disk space."""

    bytes: float
    per: str = ""
    """What the figure is for, where the run's length is not known."""
    reuses_space: bool = True
    """Whether the run's present checkpoints are part of the figure."""

    def __str__(self) -> str:
        return f"about {size(self.bytes)} {self.per}".strip()


def disk(rules: Rules, step: int, checkpoint_bytes: int, optimizer_bytes: int = 0) -> Need:
    """Returns the most that is needed, which is while one more checkpoint is being written.

    `optimizer_bytes` is the part of a checkpoint that keep_optimizer_state removes.
    """
    keep = rules.retention
    steps = max(rules.num_steps - step, 0) if rules.num_steps else _OPEN_ENDED_STEPS
    kept_steps: list[int | Fraction] = [
        keep.every_steps,
        *([] if keep.newest else rules.save.periods),
    ]
    kept_seconds = [keep.every_hours * 3600, 0 if keep.newest else rules.save.seconds]
    by_steps = sum(steps // every for every in kept_steps if every)
    by_time = sum(_DAY // every for every in kept_seconds if every)
    protected = sum(count for _, count in keep.best if rules.evaluates) + len(keep.steps) + 2
    count = min(
        keep.newest + keep.spread + protected - (1 if keep.newest else 0) + by_steps + by_time,
        steps + 1 + bool(step),
    )

    def bytes_of(count: float) -> float:
        slim = max(count - keep.optimizer_states - 1, 0) if keep.optimizer_states else 0
        return count * checkpoint_bytes - slim * optimizer_bytes

    if keep.budget_bytes and (by_time or bytes_of(count) > keep.budget_bytes):
        return Need(max(keep.budget_bytes, bytes_of(protected)) + checkpoint_bytes)
    per = "for each day of training" if by_time else ""
    if by_steps and not rules.num_steps:
        per = f"for each {_OPEN_ENDED_STEPS} steps"
    return Need(bytes_of(count), per, reuses_space=not (by_steps or by_time))
