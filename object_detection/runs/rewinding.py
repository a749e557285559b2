"""Asks a stopped run to go on from an earlier step, as an edit to its `checkpoint` file does."""

from __future__ import annotations

from object_detection.common.console import listed
from object_detection.common.errors import InputError
from object_detection.runs import layout
from object_detection.runs.checkpoints import bundle, state_file
from object_detection.runs.run_folder import RunFolder
from object_detection.storage import atomic


def request(run: RunFolder, step: int) -> list[int]:
    """Names the step in the `checkpoint` file, and returns those that the next start sets aside."""
    if step not in run.checkpoints:
        nearest = sorted(sorted(run.checkpoints, key=lambda one: abs(one - step))[:20])
        raise InputError(
            f"{run.path} has no checkpoint of step {step}. Nothing was changed. Name one of the "
            f"steps {listed(list(map(str, nearest)))}."
        )
    try:
        bundle.read_verified(run.prefix(step))
    except bundle.Damaged as error:
        raise InputError(
            f"{run.prefix(step)} is damaged ({error}). Nothing was changed. Name another step."
        ) from None
    names = [run.name(one) for one in run.checkpoints]
    atomic.write_atomically(run.file(layout.STATE), state_file.text(names, run.name(step)))
    return [one for one in run.checkpoints if one > step]
