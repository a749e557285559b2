"""What is known about a run: its ledger, squared with the files that are really there.

Only reads, and needs no TensorFlow, so `status`, `prune`, `report` and export share it.
"""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass

from object_detection import files
from object_detection.checkpointing import folder as run_folder
from object_detection.errors import InputError
from object_detection.policy import history, ledger
from object_detection.policy.ledger import Ledger
from object_detection.policy.retention import Checkpoint
from object_detection.policy.rules import Goal, Metrics


@dataclass
class Records:
    folder: str
    listing: dict[int, list[str]]
    ledger: Ledger
    rebuilt: bool
    """The run is ours, but its ledger was missing or damaged."""

    def all_scores(self) -> dict[int, Metrics]:
        """The trainer's scores, and legacy/eval.py's for the other steps."""
        outside = {}
        for event in history.read(self.folder, history.SCORES_NAME):
            checkpoint = self.ledger.checkpoints.get(event["step"])
            # A score from before the save is for an earlier checkpoint of the same step.
            if "metrics" in event and (checkpoint is None or event["time"] >= checkpoint.time):
                outside[event["step"]] = event["metrics"]
        return outside | self.ledger.scores

    def best_step(self, goal: Goal, scores: dict[int, Metrics]) -> int | None:
        on_disk = {step: scores[step] for step in self.ledger.checkpoints if step in scores}
        return next(iter(goal.ranking(on_disk)), None)


def _from_history(folder: str) -> Ledger:
    """The seed and the scores can be recovered. Which files are ours to delete cannot."""
    seeds = [event["seed"] for event in history.read(folder) if "seed" in event]
    evaluations = (event for event in history.standing(folder) if event["event"] == "eval")
    scores = {event["step"]: event["metrics"] for event in evaluations if event.get("main", True)}
    return Ledger(seed=seeds[-1] if seeds else None, scores=scores)


def read(folder: str) -> Records:
    try:
        found, damaged = ledger.read(folder), False
    except ledger.DamagedLedger:
        found, damaged = None, True
    listing = run_folder.listing(folder)
    rebuilt = damaged or (found is None and files.exists(files.join(folder, history.NAME)))
    book = found or _from_history(folder)
    known, book.checkpoints = book.checkpoints, {}
    strangers = False
    for step, names in listing.items():
        if step in book.deleting or not run_folder.is_complete(names):
            continue
        size, record = run_folder.size(folder, names), known.get(step)
        if book.saving and book.saving.step == step:
            record, book.saving = dataclasses.replace(book.saving, bytes=size), None
        if record is None:
            record, strangers = Checkpoint(step, size, step - 1, inherited=True), True
        elif size > record.bytes:  # Another program has written over it: its .meta is far larger.
            record = dataclasses.replace(record, bytes=size, inherited=True)
        book.checkpoints[step] = record
    if strangers and book.torn:  # More than the last line is missing.
        book.inherit_all()
        rebuilt = True
    return Records(folder, listing, book, rebuilt)


def read_existing(folder: str) -> Records:
    """For commands that are given a run folder."""
    if not files.is_folder(folder):
        raise InputError(f"{folder}: no such folder. Give the folder that training writes to.")
    return read(folder)


def finished_at(folder: str) -> int | None:
    """The step at which the folder's trainer reached num_steps or stopped early."""
    try:
        found = ledger.read(folder)
    except (ledger.DamagedLedger, OSError):
        return None
    return found.finished_at if found else None
