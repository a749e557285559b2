"""ledger.jsonl, which records our checkpoints, their scores, and any save or deletion under way.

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
from object_detection.policy.rules import Goal, Retention, Stopping
from object_detection.policy.scores import Aliases, Measurement, Score, by_step
from object_detection.runs import history, version_1

NAME = "ledger.jsonl"
VERSION = 2
_CHANGES_BEFORE_REWRITE = 1000


class DamagedLedger(Exception):
    """The file is there but cannot be trusted."""


@dataclass
class Ledger:
    """The ledger is the trainer's own record of a run."""

    seed: int | None = None
    retention: Retention | None = None
    checkpoints: dict[int, Checkpoint] = field(default_factory=dict)
    scores: list[Score] = field(default_factory=list)
    measurement: Measurement | None = None
    """This is what the trainer's first reader measured last."""
    measured_since: int = 0
    """The measurement was taken up at this step, and patience counts from there."""
    aliases: Aliases = field(default_factory=Aliases)
    evaluated_at: float = 0
    """This was the training time at the last score."""
    stopping: Stopping | None = None
    """This was the early-stopping rule at the last score."""
    saving: Checkpoint | None = None
    deleting: set[int] = field(default_factory=set)
    finished_at: int | None = None
    config: str = ""
    """This is the fingerprint of the copy of pipeline.config that we last wrote."""
    listed: str | None = None
    """This is the current checkpoint's name as we last wrote it in the `checkpoint` file."""
    label_map: str = ""
    """This is the text of the label map that the run trains with."""
    torn: bool = False
    """The file's last line was cut off."""
    version: int = VERSION
    """The file was in this format."""

    def apply(self, change: dict[str, Any]) -> None:
        match change:
            case {"saving": checkpoint}:
                self.saving = checkpoint and Checkpoint(**checkpoint)
            case {"saved": checkpoint}:
                self.add_checkpoint(Checkpoint(**checkpoint))
            case {"scored": score, "seconds": seconds, "stopping": rule}:
                self.scores.append(Score.from_json(score))
                self.evaluated_at, self.stopping = seconds, _stopping(rule)
            case {"deleting": steps}:
                self.deleting.update(steps)
            case {"gone": steps}:
                self.deleting.difference_update(steps)
                for step in steps:
                    self.checkpoints.pop(step, None)
            case {"inherited": step}:
                self.inherit(step)
            case {"listed": name}:
                self.listed = name
            case {"finished_at": step}:
                self.finished_at = step
            case _:
                raise ValueError(change)

    def add_checkpoint(self, checkpoint: Checkpoint) -> None:
        """Ends a save, and ties the scores that its weights got in memory to its content."""
        self.checkpoints[checkpoint.step], self.saving = checkpoint, None
        for index in reversed(range(len(self.scores))):
            score = self.scores[index]
            if score.step < checkpoint.step:
                break
            if score.step == checkpoint.step and not score.checkpoint:
                self.scores[index] = dataclasses.replace(score, checkpoint=checkpoint.fingerprint)

    def inherit(self, step: int | None) -> None:
        if step is not None and step in self.checkpoints:
            self.checkpoints[step] = dataclasses.replace(self.checkpoints[step], inherited=True)

    def inherit_all(self) -> None:
        for step in self.checkpoints:
            self.inherit(step)

    def misses(self, rule: Stopping) -> int:
        """Counts the trainer's last evaluations in a row that brought no gain."""
        recent = (one for one in self.scores if one.main and one.step >= self.measured_since)
        return rule.misses(by_step(map(self.aliases.applied, recent), self.measurement))

    def state(self) -> dict[str, Any]:
        state = vars(self) | {
            "checkpoints": list(self.checkpoints.values()),
            "aliases": list(self.aliases.items()),
            "deleting": sorted(self.deleting),
        }
        del state["torn"], state["version"]
        return {"version": VERSION, **state}


def _stopping(data: dict[str, Any] | None) -> Stopping | None:
    return Stopping(Goal(**data["goal"]), data["patience"], data["min_delta"]) if data else None


def _from_state(state: dict[str, Any]) -> Ledger:
    rules = state["retention"]
    best = tuple((Goal(**goal), count) for goal, count in rules["best"]) if rules else ()
    converted: dict[str, Any] = {
        "retention": rules and Retention(**rules | {"best": best}),
        "checkpoints": {one["step"]: Checkpoint(**one) for one in state["checkpoints"]},
        "scores": [Score.from_json(one) for one in state["scores"]],
        "measurement": state["measurement"] and Measurement(**state["measurement"]),
        "aliases": Aliases(
            (Measurement(**old), Measurement(**new)) for old, new in state["aliases"]
        ),
        "stopping": _stopping(state["stopping"]),
        "saving": state["saving"] and Checkpoint(**state["saving"]),
        "deleting": set(state["deleting"]),
    }
    return Ledger(**state | converted)


def _check_numbers(ledger: Ledger) -> None:
    """Raises TypeError if an edit has left something else where the rules will need a number."""
    rules, checkpoints = ledger.retention or Retention(), ledger.checkpoints.values()
    counts = [ledger.seed or 0, ledger.measured_since, rules.newest, rules.every_steps]
    counts += [count for _, count in rules.best]
    counts += [number for one in checkpoints for number in (one.step, one.bytes, one.after)]
    amounts = [ledger.evaluated_at, rules.every_hours, rules.budget_bytes]
    amounts += [number for one in checkpoints for number in (one.seconds, one.time)]
    if not all(isinstance(one, int) for one in counts):
        raise TypeError("a count is no whole number")
    if not all(isinstance(one, int | float) for one in amounts):
        raise TypeError("an amount is no number")
    if not all(history.has_sound_numbers(vars(score)) for score in ledger.scores):
        raise TypeError("a score is no number")


def read(folder: str) -> Ledger | None:
    path = files.join(folder, NAME)
    if not files.exists(path):
        return None
    *lines, tail = files.read(path).split(b"\n")
    try:
        state, *changes = map(json.loads, filter(bytes.strip, lines))
        if state["version"] > VERSION:
            raise InputError(
                f"{path}: written by a newer release (format {state['version']}). "
                "Upgrade the trainer to open this run."
            )
        if state["version"] == 1:
            state, changes = version_1.upgrade_ledger(folder, state, changes)
        ledger = _from_state(state)
        for change in changes:
            ledger.apply(change)
        _check_numbers(ledger)
    except (ValueError, LookupError, TypeError) as error:
        raise DamagedLedger(path) from error
    ledger.torn = bool(tail)
    return ledger


def _line(data: dict[str, Any]) -> bytes:
    return json.dumps(data, default=vars).encode() + b"\n"


class LedgerFile:
    """It keeps a Ledger and its file in step. After a failed write, it rewrites the file whole."""

    def __init__(self, folder: str, ledger: Ledger) -> None:
        self.ledger = ledger
        self._path = files.join(folder, NAME)
        self._changes: int | None = None
        # An object store uploads the whole file for an append, so it may as well be short.
        self._most_changes = 0 if files.is_remote(folder) else _CHANGES_BEFORE_REWRITE

    def rewrite(self) -> None:
        self._changes = None
        files.write_atomically(self._path, _line(self.ledger.state()))
        self._changes = 0

    def record(self, **change: object) -> None:
        """Applies a change, and returns once it would survive a power cut."""
        line = _line(change)
        self.ledger.apply(json.loads(line))
        changes, self._changes = self._changes, None
        if changes is None or changes >= self._most_changes or not files.exists(self._path):
            self.rewrite()
            return
        files.append(self._path, line)
        files.sync(self._path)
        self._changes = changes + 1
