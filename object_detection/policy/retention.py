"""Which checkpoints stay, and why: pure functions of the run's records."""

from __future__ import annotations

import enum
import heapq
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from object_detection.policy.rules import Metrics, Retention, crosses


class KeepReason(enum.Enum):
    """A reason to keep a checkpoint. The values are the words that users see."""

    NEWEST = "newest"
    MAX_TO_KEEP = "max_to_keep"
    EVERY_N_STEPS = "keep_checkpoint_every_n_steps"
    EVERY_N_HOURS = "keep_checkpoint_every_n_hours"
    BEST = "keep_best"
    SPREAD = "keep_spread"
    PINNED = "keep_steps"
    INHERITED = "inherited"
    # The rest are the exceptions that `prune` makes.
    FINE_TUNE_CHECKPOINT = "fine_tune_checkpoint"
    REQUESTED = "the `checkpoint` file names it"
    UNSCORED = "it has no score yet"
    UNKNOWN_AGE = "its training time is unknown (keep_checkpoint_every_n_hours)"
    UNVERIFIED = "it is damaged, so it does not count as one that is kept"


@dataclass(frozen=True)
class Keep:
    """One reason to keep a checkpoint, with the metric if it is a best."""

    reason: KeepReason
    metric: str = ""

    def __str__(self) -> str:
        return f"{self.reason.value} {self.metric}".strip()


@dataclass(frozen=True)
class Checkpoint:
    """The ledger's record of one checkpoint."""

    step: int
    bytes: int
    after: int
    """The step before. A milestone or a pinned step in (after, step] is this checkpoint."""
    seconds: float = 0
    """Training time up to this step."""
    time: float = 0
    """Unix time of the save, or 0 if unknown."""
    inherited: bool = False
    """Whether the trainer neither counts nor deletes it."""
    fingerprint: str = ""
    """Digest of its content, or empty where none has been taken."""
    is_slim: bool = False
    """Whether the optimizer's state has been removed from it."""


@dataclass
class Plan:
    """For each step, the reasons why it is kept or a sentence on why it goes."""

    kept: dict[int, list[Keep]]
    dropped: dict[int, str] = field(default_factory=dict)
    over_budget: bool = False

    def keeps(self, step: int, *reasons: KeepReason) -> bool:
        """Says whether the step is kept for any of these reasons."""
        return any(keep.reason in reasons for keep in self.kept.get(step, ()))


def _thinning_order(
    steps: list[int], loose: set[int], goes_last: Callable[[int], bool] = lambda step: False
) -> Iterator[int]:
    """Yields the loose steps in the order to drop them: each leaves the smallest gap possible."""
    before = dict(zip(steps, [-1, *steps], strict=False))
    after = dict(itertools.pairwise(steps))
    loose = set(loose)

    def cost(step: int) -> tuple[bool, int, int]:
        return goes_last(step), after[step] - max(before[step], 0) if step else 0, step

    queue = sorted(map(cost, loose))
    while queue:
        entry = heapq.heappop(queue)
        step = entry[-1]
        if step not in loose or entry != cost(step):  # Its neighbour has gone since.
            continue
        yield step
        loose.remove(step)
        after[before[step]], before[after[step]] = after[step], before[step]
        for neighbour in loose.intersection((before[step], after[step])):
            heapq.heappush(queue, cost(neighbour))


def _wanted(
    ordered: list[Checkpoint], scores: Mapping[int, Metrics], rules: Retention
) -> dict[int, list[Keep]]:
    reasons: dict[int, list[Keep]] = {checkpoint.step: [] for checkpoint in ordered}
    for checkpoint in ordered[-rules.newest :]:
        reasons[checkpoint.step].append(Keep(KeepReason.MAX_TO_KEEP))
    seconds_before = 0.0
    for checkpoint in ordered:
        if crosses(rules.every_steps, checkpoint.after, checkpoint.step):
            reasons[checkpoint.step].append(Keep(KeepReason.EVERY_N_STEPS))
        if crosses(rules.every_hours * 3600, seconds_before, checkpoint.seconds):
            reasons[checkpoint.step].append(Keep(KeepReason.EVERY_N_HOURS))
        if any(checkpoint.after < step <= checkpoint.step for step in rules.steps):
            reasons[checkpoint.step].append(Keep(KeepReason.PINNED))
        seconds_before = max(seconds_before, checkpoint.seconds)
    on_disk = {step: scores[step] for step in reasons if step in scores}
    for goal, count in rules.best:
        for step in goal.ranking(on_disk)[:count]:
            reasons[step].append(Keep(KeepReason.BEST, goal.metric))
    if rules.spread:
        order = list(_thinning_order(list(reasons), {s for s, why in reasons.items() if not why}))
        for step in order[-rules.spread :]:
            reasons[step].append(Keep(KeepReason.SPREAD))
    return {step: why for step, why in reasons.items() if why}


def _thin(plan: Plan, sizes: Mapping[int, int], budget: float) -> None:
    """Drops checkpoints until the rest fit, the milestones last."""
    steps = sorted(plan.kept)
    total = sum(sizes[step] for step in steps)
    loose = {s for s in steps[:-2] if not plan.keeps(s, KeepReason.BEST, KeepReason.PINNED)}
    milestone = (KeepReason.EVERY_N_STEPS, KeepReason.EVERY_N_HOURS)
    for step in _thinning_order(steps, loose, lambda step: plan.keeps(step, *milestone)):
        if total <= budget:
            break
        del plan.kept[step]
        plan.dropped[step] = f"over max_checkpoint_disk_mb ({budget / 1e6:g})"
        total -= sizes[step]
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
    result.kept |= {one.step: [Keep(KeepReason.INHERITED)] for one in checkpoints if one.inherited}
    if own and own[-1].step == max(result.kept):  # max_to_keep has kept it in any case.
        result.kept[own[-1].step].insert(0, Keep(KeepReason.NEWEST))
    return result


def to_slim(checkpoints: Iterable[Checkpoint], rules: Retention) -> list[int]:
    """Returns the steps whose optimizer state keep_optimizer_state no longer wants."""
    return [one.step for one in _own(checkpoints)[: -rules.optimizer_states] if not one.is_slim]


def tightens(
    old: Retention, new: Retention, checkpoints: Iterable[Checkpoint], scores: Mapping[int, Metrics]
) -> bool:
    """Says whether the new rules could delete something that the old ones would have kept."""
    own, counts = _own(checkpoints), dict(new.best)
    in_force = bool(scores) or not old.best_is_default
    unpinned = set(old.steps) - set(new.steps)
    if (new.optimizer_states or math.inf) < (old.optimizer_states or math.inf):
        return True
    if not (new.newest or new.budget_bytes):
        return False
    return (
        (new.newest or math.inf) < (old.newest or math.inf)
        or (new.budget_bytes or math.inf) < (old.budget_bytes or math.inf)
        or (new.every_hours or math.inf) > (old.every_hours or math.inf)
        or bool(old.every_steps and (not new.every_steps or old.every_steps % new.every_steps))
        or bool(new.newest and new.spread < old.spread)
        or any(one.after < step <= one.step for one in own for step in unpinned)
        or any(counts.get(goal, 0) < count for goal, count in old.best if in_force)
        or not plan(own, scores, new).dropped.keys() <= plan(own, scores, old).dropped.keys()
    )
