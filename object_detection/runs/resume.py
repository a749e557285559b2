"""Decides where a run goes on from, and puts its folder in order.

`find` only reads, so that a run that is refused afterwards has touched nothing.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from object_detection.common.console import listed, log
from object_detection.common.errors import InputError, RunError
from object_detection.config import label_map, locations
from object_detection.config.label_map import LabelMap
from object_detection.policy.scores import Measurement
from object_detection.runs import layout, ledger
from object_detection.runs.checkpoints import (
    bundle,
    checkpoint_manager,
    state_file,
    tf2_checkpoints,
)
from object_detection.runs.event_files import manifest
from object_detection.runs.run_folder import RunFolder
from object_detection.storage import atomic, files

REWRITTEN_FILES = (
    ledger.NAME,
    layout.STATE,
    layout.CONFIG,
    layout.SLIMMING,
    manifest.TRAINER,
    locations.NAME,
    "trained_photos.json",
    "graph.pbtxt",
)
"""Files that the trainer replaces whole, so a cut can leave a temporary file of each."""
_Read = TypeVar("_Read")


@dataclass
class ResumePoint:
    """The checkpoint that a run goes on from. Its step is None for a new run."""

    run: RunFolder
    step: int | None = None
    values: bundle.Values = field(default_factory=dict)
    set_aside: dict[int, str] = field(default_factory=dict)
    """Each later step, with why the run does not go on from it."""


def find(folder: str) -> ResumePoint:
    """Returns the newest whole checkpoint, or the one that the user asked for."""
    return patiently(_find, folder)


def patiently(read: Callable[[str], _Read], folder: str) -> _Read:
    """Returns what `read` makes of a run's folder, and tries again if the disk fails."""
    try:
        return atomic.retrying(lambda: read(folder), atomic.RETRY_PAUSES)
    except OSError as error:
        raise RunError(
            f"{error.filename or folder}: cannot be read: {files.reason(error)}. Nothing was "
            "changed. Reconnect the disk or close what holds the file, and run the same command "
            "again."
        ) from None


def _find(folder: str) -> ResumePoint:
    run = RunFolder.read(folder)
    point, book = ResumePoint(run), run.ledger
    unfinished = book.deleting | ({book.saving.step} if book.saving else set())
    candidates = {
        step: names
        for step, names in run.listing.items()
        if step not in unfinished and not all(name.endswith(".meta") for name in names)
    }
    requested = run.requested_step()
    run.scores()  # A failure to read them must come before anything is changed.
    for step in reversed(candidates):
        if requested is not None and step > requested:
            why = f"comes after step {requested}, which the `checkpoint` file names"
            point.set_aside[step] = why
            continue
        try:
            if not layout.is_complete(candidates[step]):
                raise bundle.Damaged("its .index or .data file is missing")
            point.step, point.values = step, bundle.read_verified(run.prefix(step))
            return point
        except bundle.Damaged as error:
            if step == requested:
                raise InputError(
                    f"{run.file(layout.STATE)} names step {step}, which is damaged ({error}). "
                    "Nothing was changed. Name another step there."
                ) from None
            point.set_aside[step] = f"is damaged ({error})"
    if candidates:
        causes = [f"{run.name(step)} {why}" for step, why in point.set_aside.items()]
        raise InputError(
            f"{folder}: there are checkpoints but none is whole: {'; '.join(causes[:3])}. Nothing "
            "was changed. Restore a checkpoint's files from a backup, or train in a new folder."
        )
    if stepless := _without_step(folder):
        raise InputError(
            f"{folder}: {listed(stepless)} has no step to go on from: it is a download, an export "
            "or damaged. Nothing was changed. Name it as fine_tune_checkpoint, and train in "
            "another folder."
        )
    return point


def _without_step(folder: str) -> list[str]:
    """Returns the names of those of TF2's checkpoints in the folder whose step cannot be read."""
    prefixes = {name: files.join(folder, name) for name in layout.tf2_names(files.names(folder))}
    return [
        name
        for name, prefix in prefixes.items()
        if tf2_checkpoints.step(prefix) is None and not tf2_checkpoints.is_blank(prefix)
    ]


def check_classes(point: ResumePoint, labels: LabelMap, digests: list[str]) -> None:
    """Refuses a label map that gives a trained class another id, or another set's name.

    `digests` identify the labels of the first training images, as the ledger's do.
    """
    trained = point.run.labels if point.step is not None else None
    if trained and (moved := label_map.moved_classes(trained, labels)):
        raise InputError(
            f"{labels.path} moves {listed(moved)}, but {trained.path} has learnt the old ids. "
            "Nothing was changed. Restore the old ids, or train in a new folder."
        )
    renamed = label_map.renamed_classes(trained, labels) if trained and labels.path else []
    known = point.run.ledger.label_digests
    if renamed and 2 * len(set(known) & set(digests)) <= len(set(known)):
        unknown = "has other labelled images now" if known else "has no record yet of its images"
        raise InputError(
            f"{labels.path} renames {listed(renamed)}, and the run in {point.run.path} {unknown}, "
            "so its weights could get another set's names. Nothing was changed. For another set, "
            "train in a new folder. To rename classes, start the run once with the old names first."
        )


def take_up_classes(point: ResumePoint, labels: LabelMap, measurement: Measurement | None) -> None:
    """Stores the label map with the run. Classes that are only renamed keep their scores."""
    run = point.run
    if not labels.path:
        return
    trained = run.labels if point.step is not None else None
    run.ledger.label_map = labels.text
    if not trained:
        return
    if renamed := label_map.renamed_classes(trained, labels):
        log.warning(
            f"{labels.path} renames {listed(renamed)}. The ids keep what they have learnt, and "
            "exports will have the new names."
        )
    old = run.trainer_measurement
    if old and measurement and trained.names.keys() == labels.names.keys() and renamed:
        run.ledger.aliases.add(old, dataclasses.replace(old, classes=measurement.classes))


def _set_aside(run: RunFolder, step: int, why: str) -> None:
    """Moves all of a step's files to set_aside/, also those that TF2's trainer saved."""
    while names := layout.listing(run.path).get(step):
        target = atomic.set_aside(run.path, layout.index_first(names))
        log.warning(f"{layout.stem(names[0])} {why}. Set it aside in {target}.")
    run.listing.pop(step, None)
    run.ledger.checkpoints.pop(step, None)


def put_in_order(point: ResumePoint) -> None:
    """Clears what we left unfinished, and forgets what came after the step that resumes."""
    run, book = point.run, point.run.ledger
    if run.was_rebuilt:
        log.warning(
            f"{run.path}: the ledger was missing or damaged, and is rebuilt from the folder. None "
            "of the checkpoints that are there will be deleted."
        )
    for name in files.names(run.path):
        if atomic.partial_file_of(name) in REWRITTEN_FILES or layout.TEMPORARY.fullmatch(name):
            files.remove(run.file(name))
    for step in (*book.deleting, *([book.saving.step] if book.saving else [])):
        checkpoint_manager.clear_unfinished_save(run.path, step)
    for step, why in point.set_aside.items():
        _set_aside(run, step, why)
    if stepless := _without_step(run.path):
        log.warning(f"{run.path}: passing over {listed(stepless)}, whose step cannot be read.")
    state = state_file.read(run.path)
    book.listed = state.current if state else None  # Whatever it asked for has now been done.
    book.saving, book.deleting, book.finished_at = None, set(), None
    run.void_scores_after(point.step)
    seconds = 0 if point.step is None else book.checkpoints[point.step].seconds
    book.evaluated_at = min(book.evaluated_at, seconds)
