"""Which checkpoints stay, and why: pure functions of the run's records."""

from __future__ import annotations

import heapq
import itertools
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from object_detection.policy.rules import Metrics, Retention, crosses

NEWEST = "newest"
INHERITED = "inherited"
BEST = "keep_best"
_MILESTONE = "keep_checkpoint_every_n_"


@dataclass(frozen=True)
class Checkpoint:
    step: int
    bytes: int
    after: int
    """It stands for the steps in (after, step], so a milestone among them is this checkpoint."""
    seconds: float = 0
    """Training time up to it."""
    time: float = 0
    """When it was saved, in Unix seconds; 0 if unknown."""
    inherited: bool = False


@dataclass
class Plan:
    kept: dict[int, list[str]]
    dropped: dict[int, str] = field(default_factory=dict)
    over_budget: bool = False


def _wanted(
    ordered: list[Checkpoint], scores: Mapping[int, Metrics], rules: Retention
) -> dict[int, list[str]]:
    reasons: dict[int, list[str]] = {checkpoint.step: [] for checkpoint in ordered}
    for checkpoint in ordered[-1:]:
        reasons[checkpoint.step].append(NEWEST)
    for checkpoint in ordered[-rules.newest :]:
        reasons[checkpoint.step].append("max_to_keep")
    seconds_before = 0.0
    for checkpoint in ordered:
        if crosses(rules.every_steps, checkpoint.after, checkpoint.step):
            reasons[checkpoint.step].append(_MILESTONE + "steps")
        if crosses(rules.every_hours * 3600, seconds_before, checkpoint.seconds):
            reasons[checkpoint.step].append(_MILESTONE + "hours")
        seconds_before = max(seconds_before, checkpoint.seconds)
    on_disk = {step: scores[step] for step in reasons if step in scores}
    for goal, count in rules.best:
        for step in goal.ranking(on_disk)[:count]:
            reasons[step].append(f"{BEST} {goal.metric}")
    return {step: why for step, why in reasons.items() if why}


def is_best(reasons: Iterable[str]) -> bool:
    return any(reason.startswith(BEST) for reason in reasons)


def _thin(plan: Plan, sizes: Mapping[int, int], budget: float) -> None:
    """Drops checkpoints until the rest fit, always the one that leaves the smallest gap."""
    steps = sorted(plan.kept)
    total = sum(sizes[step] for step in steps)
    if total <= budget:
        return
    before = dict(zip(steps, [-1, *steps], strict=False))
    after = dict(itertools.pairwise(steps))
    loose = {step for step in steps[:-2] if not is_best(plan.kept[step])}

    def cost(step: int) -> tuple[bool, int, int]:
        milestone = any(reason.startswith(_MILESTONE) for reason in plan.kept[step])
        return milestone, after[step] - max(before[step], 0) if step else 0, step

    queue = sorted(map(cost, loose))
    while total > budget and queue:
        entry = heapq.heappop(queue)
        step = entry[-1]
        if step not in loose or entry != cost(step):  # Its neighbour has gone since.
            continue
        loose.remove(step)
        del plan.kept[step]
        plan.dropped[step] = f"over max_checkpoint_disk_mb ({budget / 1e6:g})"
        total -= sizes[step]
        after[before[step]], before[after[step]] = after[step], before[step]
        for neighbour in loose.intersection((before[step], after[step])):
            heapq.heappush(queue, cost(neighbour))
    plan.over_budget = total > budget


def _own(checkpoints: Iterable[Checkpoint]) -> list[Checkpoint]:
    return sorted((one for one in checkpoints if not one.inherited), key=lambda one: one.step)


def plan(
    checkpoints: Iterable[Checkpoint], scores: Mapping[int, Metrics], rules: Retention
) -> Plan:
    checkpoints = list(checkpoints)
    own = _own(checkpoints)
    result = Plan(_wanted(own, scores, rules))
    unwanted = f"not among the newest {rules.newest} (max_to_keep), and no other rule keeps it"
    result.dropped = {one.step: unwanted for one in own if one.step not in result.kept}
    if rules.budget_bytes:
        _thin(result, {one.step: one.bytes for one in own}, rules.budget_bytes)
    result.kept |= {one.step: [INHERITED] for one in checkpoints if one.inherited}
    return result


def tightens(
    old: Retention, new: Retention, checkpoints: Iterable[Checkpoint], scores: Mapping[int, Metrics]
) -> bool:
    """Whether the new rules could delete something that the old ones would have kept."""
    own, counts = _own(checkpoints), dict(new.best)
    return (
        (new.newest or math.inf) < (old.newest or math.inf)
        or (new.budget_bytes or math.inf) < (old.budget_bytes or math.inf)
        or (new.every_hours or math.inf) > (old.every_hours or math.inf)
        or bool(old.every_steps and (not new.every_steps or old.every_steps % new.every_steps))
        or any(counts.get(goal, 0) < count for goal, count in old.best)
        or not _wanted(own, scores, old).keys() <= _wanted(own, scores, new).keys()
    )
