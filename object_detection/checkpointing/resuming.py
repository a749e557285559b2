"""Decides where a run goes on from, and puts its folder in order.

`find` only reads, so that a run that is refused afterwards has touched nothing.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass, field

from object_detection import files
from object_detection.checkpointing import bundle, keeper, locating, records
from object_detection.checkpointing import folder as run_folder
from object_detection.console import log
from object_detection.errors import InputError


@dataclass
class Resumption:
    records: records.Records
    step: int | None = None
    """None for a new run."""
    values: bundle.Values = field(default_factory=dict)
    set_aside: dict[int, str] = field(default_factory=dict)
    """Later steps, and why the run does not go on from them."""


def _verified(folder: str, step: int, names: list[str]) -> bundle.Values:
    if not run_folder.is_complete(names):
        raise bundle.Unreadable("its .index or .data file is missing")
    values = bundle.read(run_folder.prefix(folder, step))
    if not values:
        raise bundle.Unreadable("it is empty")
    if broken := bundle.not_finite(values):
        raise bundle.Unreadable(f"{broken[0]} is not finite")
    return values


def find(folder: str) -> Resumption:
    found = Resumption(records.read(folder))
    ledger = found.records.ledger
    unfinished = ledger.deleting | ({ledger.saving.step} if ledger.saving else set())
    candidates = {
        step: names
        for step, names in found.records.listing.items()
        if step not in unfinished and not all(name.endswith(".meta") for name in names)
    }
    picked = run_folder.picked_step(folder, candidates)
    for step in reversed(candidates):
        if picked is not None and step > picked:
            found.set_aside[step] = f"comes after step {picked}, which the `checkpoint` file names"
            continue
        try:
            found.step, found.values = step, _verified(folder, step, candidates[step])
            return found
        except bundle.Unreadable as error:
            found.set_aside[step] = f"is damaged ({error})"
    if candidates:
        causes = [f"{run_folder.name(step)} {why}" for step, why in found.set_aside.items()]
        raise InputError(
            f"{folder}: there are checkpoints but none is whole: {'; '.join(causes[:3])}. Nothing "
            "was changed. Restore a checkpoint's files from a backup, or train in a new folder."
        )
    if any(name.startswith("ckpt-") and name.endswith(".index") for name in files.names(folder)):
        raise InputError(f"{folder}: {locating.TF2_CHECKPOINT} Train in a new folder.")
    return found


def move_aside(folder: str, names: list[str]) -> str:
    """Never over anything that was set aside before."""
    for attempt in itertools.count(1):
        target = files.join(folder, run_folder.SET_ASIDE, str(attempt))
        if set(names).isdisjoint(files.names(target)):
            break
    files.make_folder(target)
    for name in sorted(names, key=lambda name: not name.endswith(".index")):
        files.replace(files.join(folder, name), files.join(target, name))
    return target


def put_in_order(found: Resumption) -> None:
    """Clears what we left unfinished, and forgets what came after the step that resumes."""
    folder, ledger = found.records.folder, found.records.ledger
    if found.records.rebuilt:
        log.warning(
            f"{folder}: the ledger was missing or damaged, and is rebuilt from the folder. None of "
            "the checkpoints that are there will be deleted."
        )
    for name in files.names(folder):
        if files.PARTIAL.fullmatch(name) or keeper.TEMPORARY.fullmatch(name):
            files.remove(files.join(folder, name))
    for step in (*ledger.deleting, *([ledger.saving.step] if ledger.saving else [])):
        keeper.clear_unfinished_save(folder, step)
    for step, why in found.set_aside.items():
        target = move_aside(folder, found.records.listing[step])
        log.warning(f"{run_folder.name(step)} {why}. Set it aside in {target}.")
        ledger.checkpoints.pop(step, None)
    last = -1 if found.step is None else found.step
    ledger.saving, ledger.deleting, ledger.finished_at = None, set(), None
    ledger.scores = {step: metrics for step, metrics in ledger.scores.items() if step <= last}
    seconds = ledger.checkpoints[last].seconds if last >= 0 else 0
    ledger.evaluated_at = min(ledger.evaluated_at, seconds)
