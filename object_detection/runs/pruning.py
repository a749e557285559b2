"""Applies retention rules to all of a run's checkpoints, inherited ones too."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Mapping

from object_detection.common.console import log
from object_detection.policy import retention
from object_detection.policy.retention import Keep, KeepReason, Plan
from object_detection.policy.rules import NEVER_HOURS, Metrics, Retention
from object_detection.runs import history, layout
from object_detection.runs.checkpoints import slimming, state_file
from object_detection.runs.checkpoints.bundle_index import Damaged
from object_detection.runs.run_folder import RunFolder
from object_detection.storage import files


def _is_whole(run: RunFolder, step: int) -> bool:
    from object_detection.runs.checkpoints import bundle  # NumPy is a tenth of this command's time.

    try:
        bundle.read_verified(run.prefix(step))
    except (bundle.Damaged, FileNotFoundError):  # A running trainer may have deleted it.
        return False
    return True


def _verified_plan(
    run: RunFolder, rules: Retention, scores: Mapping[int, Metrics], sizes: Mapping[int, int]
) -> Plan:
    """Plans without the damaged checkpoints, so that the newest and the best are known whole."""
    whole: dict[int, bool] = {}
    while True:
        steps = [step for step in run.checkpoints if whole.get(step, True)]
        # A milestone is the first checkpoint at or past a multiple, whoever saved it.
        checkpoints = [
            dataclasses.replace(
                run.checkpoints[step],
                inherited=False,
                after=before,
                bytes=sizes.get(step, run.checkpoints[step].bytes),
            )
            for before, step in itertools.pairwise([0, *steps])
        ]
        pinned = [s for s in steps for pin in rules.steps if run.checkpoints[s].after < pin <= s]
        plan = retention.plan(checkpoints, scores, dataclasses.replace(rules, steps=tuple(pinned)))
        vital = [s for s in plan.kept if plan.keeps(s, KeepReason.NEWEST, KeepReason.BEST)]
        if not plan.dropped or whole.keys() >= set(vital):
            break
        whole |= {step: _is_whole(run, step) for step in vital if step not in whole}
    plan.kept |= {step: [Keep(KeepReason.UNVERIFIED)] for step in whole if not whole[step]}
    return plan


def _exceptions(
    run: RunFolder, rules: Retention, scores: Mapping[int, Metrics], fine_tune_checkpoint: str
) -> Iterator[tuple[int | None, KeepReason]]:
    # By name alone: the config's path may be from before the folder was moved.
    start = run.file(files.foreign_base_name(fine_tune_checkpoint))
    yield layout.step_at(start), KeepReason.FINE_TUNE_CHECKPOINT
    if not run.has_trainer():
        yield run.requested_step(), KeepReason.REQUESTED
    wanted = [goal for goal, count in rules.best if count and rules.asks_for_scores]
    for step, checkpoint in run.checkpoints.items():
        if any(goal.metric not in scores.get(step, {}) for goal in wanted):
            yield step, KeepReason.UNSCORED
        if 0 < rules.every_hours < NEVER_HOURS and not checkpoint.time:
            yield step, KeepReason.UNKNOWN_AGE


def slimmed_sizes(run: RunFolder, rules: Retention, fine_tune_checkpoint: str) -> dict[int, int]:
    """Returns about how large each checkpoint will be that loses its optimizer's state."""
    spared = {step for step, _ in _exceptions(run, Retention(), {}, fine_tune_checkpoint)}
    steps = [step for step in run.checkpoints if rules.optimizer_states]
    # A damaged checkpoint does not count as one that training could go on from.
    whole = (step for step in reversed(steps) if _is_whole(run, step))
    oldest = min(itertools.islice(whole, rules.optimizer_states), default=0)
    sizes = {}
    for step in (step for step in steps if step < oldest and step not in spared):
        checkpoint, prefix = run.checkpoints[step], run.prefix(step)
        removable = 0 if checkpoint.is_slim else slimming.removable_bytes(prefix)
        if removable or (not checkpoint.is_slim and layout.is_slim(prefix)):
            sizes[step] = checkpoint.bytes - removable
    return sizes


def slim(run: RunFolder, steps: Iterable[int]) -> dict[int, int]:
    """Removes the optimizer's state from these checkpoints, and returns their new sizes."""
    sizes = {}
    for step in steps:
        try:
            sizes[step] = slimming.slim(run.prefix(step))
        except Damaged as error:
            log.warning(f"{run.prefix(step)} is damaged ({error}), and is left as it is.")
    return sizes


def plan(
    run: RunFolder,
    rules: Retention,
    scores: Mapping[int, Metrics],
    fine_tune_checkpoint: str = "",
    slimmed: Mapping[int, int] | None = None,
) -> Plan:
    """Returns what the rules keep. `slimmed` has the sizes that some checkpoints will shrink to."""
    result = _verified_plan(run, rules, scores, slimmed or {})
    for step, reason in _exceptions(run, rules, scores, fine_tune_checkpoint):
        if step is not None and step in result.dropped:
            del result.dropped[step]
            result.kept[step] = [Keep(reason)]
    return result


def apply(run: RunFolder, dropped: Mapping[int, str]) -> None:
    """Deletes the dropped checkpoints. The trainer takes them out of the ledger later."""
    if not run.has_trainer() and run.requested_step() is None:
        with contextlib.suppress(OSError):  # A full disk is the usual reason to prune.
            steps = sorted(run.checkpoints.keys() - dropped.keys())
            state_file.write(run.path, [run.name(step) for step in steps])
    for step in dropped:
        layout.delete(run.path, run.listing[step])
    if files.exists(run.file(history.NAME)):
        events = history.History(run.path)
        for step, why in dropped.items():
            events.add("delete", step, reason=f"prune: {why}")
        events.flush()
