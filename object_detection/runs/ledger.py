"""ledger.jsonl, which records our checkpoints, their scores, and any save or deletion under way.

The first line is the whole state and each later line one change, so a save appends a few bytes
however long the run is. The file is rewritten as one line at start-up and when it has grown.
"""

from __future__ import annotations

import dataclasses
import json
from dataclasses import dataclass, field
from typing import Any

import msgspec

from object_detection.policy.retention import Checkpoint
from object_detection.policy.rules import Metrics, Patience, Plateau, Retention, Stall, Stopping
from object_detection.policy.scores import Aliases, Measurement, Score, by_step
from object_detection.runs import version_1
from object_detection.storage import atomic, files, versioned_json

NAME = "ledger.jsonl"
VERSION = 4
"""Versions 3 and 4 only added fields, whose defaults are what the earlier ones did."""
_CHANGES_BEFORE_REWRITE = 1000
_CAN_WAIT = {"saved", "slimmed", "listed", "gone"}
"""Changes that a restart can work out from the files, so an object store gets them later."""


class DamagedLedger(Exception):
    """A ledger file that is there but cannot be trusted."""


@dataclass
class Ledger:
    """The trainer's own record of a run."""

    seed: int | None = None
    retention: Retention | None = None
    checkpoints: dict[int, Checkpoint] = field(default_factory=dict)
    scores: list[Score] = field(default_factory=list)
    measurement: Measurement | None = None
    """What the trainer's first reader measured last, or else what `eval` did."""
    measured_since: int = 0
    """The step at which the measurement was taken up. Patience counts from there."""
    aliases: Aliases = field(default_factory=Aliases)
    evaluated_at: float = 0
    """Training time at the last score."""
    evaluation_failed: bool = False
    stopping: Stopping | None = None
    """The early-stopping rule at the last score."""
    description: list[str] = field(default_factory=list)
    """The trainer's last rules, in words."""
    plateau: Plateau | None = None
    reductions: dict[int, float] = field(default_factory=dict)
    """Each step after which the learning rate was reduced, with the factor from there on."""
    saving: Checkpoint | None = None
    deleting: set[int] = field(default_factory=set)
    finished_at: int | None = None
    config: str = ""
    """Fingerprint of the copy of pipeline.config that we last wrote."""
    listed: str | None = None
    """The current checkpoint's name as we last wrote it in the `checkpoint` file."""
    label_map: str = ""
    """Text of the label map that the run trains with."""
    label_digests: list[str] = field(default_factory=list)
    """Digests of the boxes and class ids of the first training images."""
    models: dict[int, str] = field(default_factory=dict)
    """The text of each model block that the run has had, by the step after which it trained."""
    watched_config: str = ""
    """The path of the config that the trainer last watched, from the run's folder if it can be."""
    rate_raised_at: int | None = None
    """The last step at which an edit raised the learning rate. Patience waits for a later gain."""
    torn: bool = False
    """Whether the file's last line was cut off."""

    def apply(self, change: dict[str, Any]) -> None:
        match change:
            case {"saving": checkpoint}:
                self.saving = checkpoint and msgspec.convert(checkpoint, Checkpoint)
            case {"saved": checkpoint}:
                self.add_checkpoint(msgspec.convert(checkpoint, Checkpoint))
            case {"slimmed": int(step), "bytes": int(size)} if step in self.checkpoints:
                slim = dataclasses.replace(self.checkpoints[step], bytes=size, is_slim=True)
                self.checkpoints[step] = slim
            case {"scored": score, "seconds": seconds, "stopping": rule}:
                self.evaluated_at = msgspec.convert(seconds, float)
                self.stopping = rule and msgspec.convert(rule, Stopping)
                self._add_score(msgspec.convert(score, Score))
            case {"evaluation_failed": bool(failed)}:
                self.evaluation_failed = failed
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

    def _add_score(self, score: Score) -> None:
        """Adds a score together with any reduction that it causes, so that no cut parts them."""
        self.scores.append(score)
        rule, counts = self.plateau, score.main and not score.unscheduled
        factor = rule and counts and rule.next_factor(self.reductions)
        if rule and factor and self.misses(rule) >= rule.patience:
            self.reductions[score.step] = factor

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

    def _recent_scores(self) -> list[Score]:
        recent = (one for one in self.scores if one.main and one.step >= self.measured_since)
        return list(map(self.aliases.applied, recent))

    def _scheduled_scores(self) -> dict[int, Metrics]:
        scheduled = (one for one in self._recent_scores() if not one.unscheduled)
        return by_step(scheduled, self.measurement)

    def misses(self, rule: Patience) -> int:
        """Counts the trainer's last evaluations in a row that brought no gain."""
        return rule.misses(self._scheduled_scores(), self.reductions)

    def stall(self, rule: Stopping) -> Stall | None:
        """Returns the stall that early stopping counts, or None while it waits for something."""
        scores, plateau = self._scheduled_scores(), self.plateau
        gain = rule.stall(scores)
        is_in_dip = gain and self.rate_raised_at is not None and gain.since <= self.rate_raised_at
        will_reduce = plateau and plateau.next_factor(self.reductions) and self.misses(plateau)
        return None if is_in_dip or will_reduce else rule.stall(scores, self.reductions)

    @property
    def rate_factor(self) -> float:
        """Factor on the learning rate's schedule."""
        return self.plateau.present_factor(self.reductions) if self.plateau else 1.0

    def has_reached_target(self, rule: Stopping) -> bool:
        last = by_step(self._recent_scores()[-1:], self.measurement)
        return any(map(rule.is_reached, last.values()))

    def stops_early(self, rule: Stopping) -> bool:
        """Says whether the target is reached, or patience has run out with no lower rate to try."""
        if rule != self.stopping:  # An edited rule gets at least one more evaluation.
            return False
        stall = self.stall(rule)
        return self.has_reached_target(rule) or bool(stall and rule.has_run_out(stall))

    def state(self) -> dict[str, Any]:
        state = vars(self) | {
            "checkpoints": list(self.checkpoints.values()),
            "aliases": list(self.aliases.items()),
            "deleting": sorted(self.deleting),
        }
        del state["torn"]
        return {"version": VERSION, **state}


def _from_state(state: dict[str, Any]) -> Ledger:
    aliases = Aliases(msgspec.convert(state["aliases"], list[tuple[Measurement, Measurement]]))
    typed = {"checkpoints": {one["step"]: one for one in state["checkpoints"]}, "aliases": aliases}
    return msgspec.convert(state | typed, Ledger, str_keys=True)


def read(folder: str) -> Ledger | None:
    path = files.join(folder, NAME)
    if not files.exists(path):
        return None
    *lines, tail = files.read(path).split(b"\n")
    try:
        state, *changes = map(json.loads, filter(bytes.strip, lines))
        versioned_json.check_version(path, state["version"], VERSION)
        if state["version"] == 1:
            state, changes = version_1.upgrade_ledger(folder, state, changes)
        ledger = _from_state(state)
        for change in changes:
            ledger.apply(change)
        if state["version"] == 1 and ledger.retention:
            found = list(ledger.checkpoints.values())
            for step in version_1.possible_bests(found, ledger.scores, ledger.retention):
                ledger.inherit(step)
    except (ValueError, LookupError, TypeError) as error:
        raise DamagedLedger(path) from error
    ledger.torn = bool(tail)
    return ledger


def _line(data: dict[str, Any]) -> bytes:
    return json.dumps(data, default=vars).encode() + b"\n"


class LedgerFile:
    """The file of a Ledger, kept in step with it. A failed write leads to a whole rewrite."""

    def __init__(self, folder: str, ledger: Ledger) -> None:
        self.ledger = ledger
        self._path = files.join(folder, NAME)
        self._changes: int | None = None
        self._is_remote = files.is_remote(folder)

    def rewrite(self) -> None:
        self._changes = None
        atomic.write_atomically(self._path, _line(self.ledger.state()))
        self._changes = 0

    def record(self, **change: object) -> None:
        """Applies a change, and returns once it would survive a power cut."""
        line = _line(change)
        self.ledger.apply(json.loads(line))
        changes, self._changes = self._changes, None
        if self._is_remote:  # An object store uploads the whole file for an append.
            return None if change.keys() <= _CAN_WAIT else self.rewrite()
        if changes is None or changes >= _CHANGES_BEFORE_REWRITE or not files.exists(self._path):
            return self.rewrite()
        files.append(self._path, line)
        atomic.sync(self._path)
        self._changes = changes + 1

    def flush(self) -> None:
        """Writes the changes that were held back, or whose write failed."""
        if self._changes is None:
            self.rewrite()
