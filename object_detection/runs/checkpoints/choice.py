"""Finds the checkpoint that a user means by a path, and the classes that it was trained with."""

from __future__ import annotations

from object_detection.common.console import log
from object_detection.common.errors import InputError
from object_detection.config.label_map import LabelMap
from object_detection.runs import layout
from object_detection.runs.best import Best
from object_detection.runs.checkpoints import checkpoint_paths
from object_detection.runs.run_folder import RunFolder
from object_detection.storage import files


def choose(path: str, flag: str, action: str, scores: str | None = None) -> str:
    """Returns the prefix of a run folder's best checkpoint, or of the one that `path` names.

    `action` begins the sentence that says which, as in "Exporting".
    """
    prefix = checkpoint_paths.resolve(path, flag)
    step = layout.step_at(prefix)
    if step is None:
        if scores:
            raise InputError(f"--scores chooses among a run's checkpoints, and {path} is no run.")
        return prefix
    run = RunFolder.read(files.parent(prefix))
    best, is_run = Best.of(run, scores), files.is_folder(path)
    if is_run and best.choice_of_scores():
        log.info(best.choice_of_scores())
    if is_run and best.step is None:
        is_newest = step == max(run.checkpoints)
        which = "the newest checkpoint" if is_newest else "the one that `checkpoint` names"
        log.info(f"{action} {which}, step {step}, because none has a score.")
    elif is_run and best.step is not None:
        log.info(f"{action} the best checkpoint, {best}.")
        prefix = run.prefix(best.step)
    elif best.step is not None and best.step != step:
        command = run.export_command(best.step)
        log.info(f"Step {step} is not the best: {best} is. To export that:\n  {command}")
    for caveat in best.caveats():
        log.warning(caveat)
    return prefix


def trained_labels(path: str) -> LabelMap | None:
    """Returns the label map that is stored with a run, given its folder or a checkpoint in it."""
    if files.is_folder(path):
        return RunFolder.read(path).labels
    return None if layout.step_at(path) is None else RunFolder.read(files.parent(path)).labels


def best_threshold(prefix: str, scores: str | None) -> float | None:
    """Returns the score threshold that an evaluation of this checkpoint found best, if any did."""
    step = layout.step_at(prefix)
    if step is None:
        return None
    run = RunFolder.read(files.parent(prefix))
    return run.best_threshold(step, run.score_sets(scores)[0])
