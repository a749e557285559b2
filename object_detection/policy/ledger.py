"""ledger.jsonl: which checkpoints are ours, their scores, and any save or deletion under way.

The first line is the whole state and each later line one change, so a save appends a few bytes
however long the run is. The file is rewritten as one line at start-up and when it has grown.
"""

from __future__ import annotations

import dataclasses
import json
from dataclasses import dataclass, field
from typing import Any

from object_detection import files
from object_detection.errors import InputError
from object_detection.policy.retention import Checkpoint
from object_detection.policy.rules import Goal, Metrics, Retention, Stopping

NAME = "ledger.jsonl"
VERSION = 1
_CHANGES_BEFORE_REWRITE = 1000


class DamagedLedger(Exception):
    """The file is there but cannot be trusted."""


@dataclass
class Ledger:
    seed: int | None = None
    retention: Retention | None = None
    checkpoints: dict[int, Checkpoint] = field(default_factory=dict)
    scores: dict[int, Metrics] = field(default_factory=dict)
    evaluated_at: float = 0
    """Training time at the last score."""
    stopping: Stopping | None = None
    """The early-stopping rule at the last score."""
    saving: Checkpoint | None = None
    deleting: set[int] = field(default_factory=set)
    finished_at: int | None = None
    config: str = ""
    """The fingerprint of the copy of pipeline.config that we last wrote."""
    torn: bool = False
    """The file's last line was cut off."""

    def apply(self, change: dict[str, Any]) -> None:
        match change:
            case {"saving": checkpoint}:
                self.saving = checkpoint and Checkpoint(**checkpoint)
            case {"saved": checkpoint}:
                self.checkpoints[checkpoint["step"]] = Checkpoint(**checkpoint)
                self.saving = None
            case {"score": step, "metrics": metrics, "seconds": seconds, "stopping": rule}:
                self.scores[step], self.evaluated_at = metrics, seconds
                self.stopping = _stopping(rule)
            case {"deleting": steps}:
                self.deleting.update(steps)
            case {"gone": steps}:
                self.deleting.difference_update(steps)
                for step in steps:
                    self.checkpoints.pop(step, None)
            case {"finished_at": step}:
                self.finished_at = step
            case _:
                raise ValueError(change)

    def inherit(self, step: int | None) -> None:
        if step is not None and step in self.checkpoints:
            self.checkpoints[step] = dataclasses.replace(self.checkpoints[step], inherited=True)

    def inherit_all(self) -> None:
        for step in self.checkpoints:
            self.inherit(step)

    def stops_early(self, rule: Stopping | None) -> bool:
        """An edited rule gets at least one more evaluation."""
        return (
            rule is not None and rule == self.stopping and rule.misses(self.scores) >= rule.patience
        )

    def state(self) -> dict[str, Any]:
        return {
            "version": VERSION,
            "seed": self.seed,
            "retention": self.retention,
            "checkpoints": list(self.checkpoints.values()),
            "scores": list(self.scores.items()),
            "evaluated_at": self.evaluated_at,
            "stopping": self.stopping,
            "saving": self.saving,
            "deleting": sorted(self.deleting),
            "finished_at": self.finished_at,
            "config": self.config,
        }


def _stopping(data: dict[str, Any] | None) -> Stopping | None:
    return Stopping(Goal(**data["goal"]), data["patience"], data["min_delta"]) if data else None


def _from_state(state: dict[str, Any]) -> Ledger:
    rules = state["retention"]
    best = tuple((Goal(**goal), count) for goal, count in rules["best"]) if rules else ()
    return Ledger(
        seed=state["seed"],
        retention=Retention(**rules | {"best": best}) if rules else None,
        checkpoints={one["step"]: Checkpoint(**one) for one in state["checkpoints"]},
        scores=dict(state["scores"]),
        evaluated_at=state["evaluated_at"],
        stopping=_stopping(state["stopping"]),
        saving=state["saving"] and Checkpoint(**state["saving"]),
        deleting=set(state["deleting"]),
        finished_at=state["finished_at"],
        config=state["config"],
    )


def read(folder: str) -> Ledger | None:
    path = files.join(folder, NAME)
    if not files.exists(path):
        return None
    *lines, tail = files.read(path).split(b"\n")
    try:
        state = json.loads(lines[0])
        if state["version"] > VERSION:
            raise InputError(
                f"{path}: written by a newer release (format {state['version']}). "
                "Upgrade the trainer to open this run."
            )
        ledger = _from_state(state)
        for line in lines[1:]:
            ledger.apply(json.loads(line))
    except (ValueError, LookupError, TypeError) as error:
        raise DamagedLedger(path) from error
    ledger.torn = bool(tail)
    return ledger


def _line(data: dict[str, Any]) -> bytes:
    return json.dumps(data, default=vars).encode() + b"\n"


class LedgerFile:
    """Keeps a Ledger and its file in step. After a failed write, the next one rewrites it whole."""

    def __init__(self, folder: str, ledger: Ledger) -> None:
        self.ledger = ledger
        self._path = files.join(folder, NAME)
        self._changes: int | None = None

    def rewrite(self) -> None:
        self._changes = None
        files.write_atomically(self._path, _line(self.ledger.state()))
        self._changes = 0

    def record(self, **change: object) -> None:
        line = _line(change)
        self.ledger.apply(json.loads(line))
        changes, self._changes = self._changes, None
        if changes is None or changes >= _CHANGES_BEFORE_REWRITE or not files.exists(self._path):
            self.rewrite()
            return
        files.append(self._path, line)
        files.sync(self._path)
        self._changes = changes + 1
