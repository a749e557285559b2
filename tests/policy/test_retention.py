import dataclasses
import itertools
import random

import pytest
from google.protobuf import text_format

from object_detection.policy import forecast, retention
from object_detection.policy.retention import Checkpoint
from object_detection.policy.rules import Goal, Retention, Rules, Stopping
from object_detection.protos import train_pb2

MB = 10**6


def config(text):
    return text_format.Parse(text, train_pb2.TrainConfig())


def rules(text):
    return Retention.of(config(text))


def checkpoint(step, **fields):
    """Of 1 MB, after a minute for each step."""
    return Checkpoint(step, MB, step - 1, seconds=60.0 * step, **fields)


def survivors(text, steps, scores=None):
    kept = []
    for step in steps:
        kept.append(checkpoint(step))
        plan = retention.plan(
            kept, {s: {"mAP": v, "loss": v} for s, v in (scores or {}).items()}, rules(text)
        )
        kept = [one for one in kept if one.step in plan.kept]
    return [one.step for one in kept]


@pytest.mark.parametrize(
    ("text", "scores", "kept"),
    [
        ("", None, list(range(10, 101, 10))),
        ("keep_best { count: 0 } keep_spread: 0", {20: 0.9}, [60, 70, 80, 90, 100]),
        ("max_to_keep: 1", {20: 0.5, 40: 0.7, 60: 0.1}, [40, 100]),
        ("max_to_keep: 1 keep_spread: 2", None, [40, 70, 100]),
        ("max_to_keep: 1 keep_steps: [0, 30]", None, [0, 30, 100]),
        ("max_checkpoint_disk_mb: 0.5 keep_steps: 30", None, [30, 90, 100]),
        ("max_to_keep: 0", None, list(range(0, 101, 10))),
        ("max_to_keep: 1", None, [100]),
        ("max_to_keep: 1 keep_checkpoint_every_n_steps: 40", None, [40, 80, 100]),
        ("max_to_keep: 1 keep_checkpoint_every_n_hours: 0.75", None, [50, 90, 100]),
        ("max_to_keep: 1 keep_best {}", {20: 0.5, 40: 0.7, 60: 0.7}, [40, 100]),
        (
            "max_to_keep: 1 keep_best { count: 2 }",
            {20: 0.5, 40: None, 60: 0.4, 70: 0.1},
            [20, 60, 100],
        ),
        (
            "max_to_keep: 1 keep_best { metric: 'loss' }",
            {20: 0.5, 40: 0.7, 60: float("nan")},
            [20, 100],
        ),
        (
            "max_to_keep: 1 keep_best { mode: MIN } keep_best {}",
            {20: 0.5, 40: 0.7, 50: 0.6},
            [20, 40, 100],
        ),
        ("max_to_keep: 1 early_stopping {}", {30: 0.9, 40: 0.1}, [30, 100]),
        ("max_checkpoint_disk_mb: 10", None, list(range(10, 101, 10))),
        ("max_checkpoint_disk_mb: 9", None, list(range(20, 101, 10))),
        ("max_checkpoint_disk_mb: 4", None, [40, 70, 90, 100]),
        ("max_checkpoint_disk_mb: 0.5 keep_best {}", {10: 0.9}, [10, 90, 100]),
        ("max_checkpoint_disk_mb: 4 keep_checkpoint_every_n_steps: 30", None, [30, 60, 90, 100]),
        ("max_checkpoint_disk_mb: 100 max_to_keep: 2", None, [90, 100]),
    ],
)
def test_what_survives_a_run(text, scores, kept):
    assert survivors(text, range(0, 101, 10), scores) == kept


def test_a_leap_over_a_multiple_is_the_milestone():
    leaps = [Checkpoint(9, MB, 7), Checkpoint(12, MB, 9), Checkpoint(15, MB, 12)]
    assert list(
        retention.plan(leaps, {}, rules("max_to_keep: 1 keep_checkpoint_every_n_steps: 10")).kept
    ) == [12, 15]


@pytest.mark.parametrize(
    ("old", "new", "tighter"),
    [
        ("max_to_keep: 50", "max_to_keep: 5", True),
        ("max_to_keep: 0", "", True),
        ("", "max_to_keep: 0", False),
        ("keep_best { count: 2 }", "keep_best {}", True),
        ("keep_best {}", "keep_best { metric: 'loss' }", True),
        ("keep_best {}", "keep_best { count: 3 }", False),
        ("keep_checkpoint_every_n_steps: 10", "keep_checkpoint_every_n_steps: 20", True),
        ("keep_checkpoint_every_n_steps: 10", "keep_checkpoint_every_n_steps: 3", True),
        ("keep_checkpoint_every_n_steps: 10", "keep_checkpoint_every_n_steps: 5", False),
        ("keep_checkpoint_every_n_hours: 1", "", True),
        ("max_to_keep: 0", "max_checkpoint_disk_mb: 900", True),
        ("max_checkpoint_disk_mb: 9", "max_checkpoint_disk_mb: 90", False),
        ("", "save_interval_steps: 3", False),
        ("", "max_to_keep: 9", True),
        ("keep_spread: 3", "keep_spread: 2", True),
        ("keep_spread: 3", "", False),
    ],
)
def test_what_counts_as_tightening(old, new, tighter):
    assert retention.tightens(rules(old), rules(new), [], {}) == tighter


def random_rules(rng):
    best = tuple(
        (Goal(name, name == "mAP"), rng.randint(1, 3))
        for name in ("mAP", "loss")
        if rng.random() < 0.5
    )
    budget = rng.choice([0, 0, 3, 8, 20]) * MB
    newest, every = rng.choice([0, 1, 2, 5]), rng.choice([0, 7, 50])
    pinned = tuple(rng.sample(range(600), rng.choice([0, 30])))
    return Retention(newest, every, rng.choice([0, 2]), best, budget, rng.choice([0, 3]), pinned)


@pytest.mark.parametrize("seed", range(20))
def test_long_runs_with_restarts_and_rule_changes_keep_their_promises(seed):
    rng = random.Random(seed)
    keep, disk, scores, step = random_rules(rng), {}, {}, 0
    for _ in range(400):
        if rng.random() < 0.03:
            old, keep = keep, random_rules(rng)
            if retention.tightens(old, keep, disk.values(), scores):
                disk = {s: dataclasses.replace(one, inherited=True) for s, one in disk.items()}
            assert not retention.plan(disk.values(), scores, keep).dropped, (
                "an edit alone deletes nothing"
            )
        if disk and rng.random() < 0.02:  # Back to an earlier checkpoint.
            step = rng.choice(list(disk))
            disk, scores = ({s: v for s, v in one.items() if s <= step} for one in (disk, scores))
        step += rng.randint(1, 5)
        disk[step] = checkpoint(step)
        if rng.random() < 0.4:
            scores[step] = {"mAP": rng.choice([None, round(rng.random(), 1)]), "loss": rng.random()}
        own = sorted(s for s, one in disk.items() if not one.inherited)
        best = set()
        for goal, count in keep.best:
            values = {
                s: scores[s][goal.metric]
                for s in own
                if scores.get(s, {}).get(goal.metric) is not None
            }
            best |= set(sorted(values, key=values.get, reverse=goal.maximize)[:count])
        best |= set(own) & set(keep.steps)
        plan = retention.plan(disk.values(), scores, keep)
        assert plan.kept.keys() | plan.dropped.keys() == disk.keys()
        assert plan.dropped.keys().isdisjoint({step, *best, *(disk.keys() - own)})
        left = set(own) - plan.dropped.keys()
        if keep.budget_bytes and len(left) * MB > keep.budget_bytes:
            assert plan.over_budget and left <= best | set(sorted(left)[-2:])
        if not keep.budget_bytes:
            assert left >= set(own[-keep.newest :])
        disk = {s: one for s, one in disk.items() if s in plan.kept}


@pytest.mark.parametrize("seed", range(20))
def test_the_spreads_largest_gap_is_at_most_twice_an_even_one(seed):
    rng = random.Random(seed)
    count = rng.randint(1, 8)
    keep = rules(f"max_to_keep: {rng.randint(1, 5)} keep_spread: {count} keep_steps: [40, 300]")
    disk, scores, step, longest = {0: checkpoint(0)}, {}, 0, 0
    for _ in range(300):
        if rng.random() < 0.01:  # Going back cannot restore what a longer run has deleted.
            step = rng.choice(list(disk))
            disk, scores = ({s: v for s, v in one.items() if s <= step} for one in (disk, scores))
        step += rng.randint(1, 5)
        disk[step], longest = checkpoint(step), max(longest, step)
        if rng.random() < 0.3:
            scores[step] = {"mAP": rng.random()}
        plan = retention.plan(disk.values(), scores, keep)
        disk = {s: one for s, one in disk.items() if s in plan.kept}
        gaps = [later - earlier for earlier, later in itertools.pairwise([0, *disk])]
        assert max(gaps) <= max(2 * longest / (count + 1), 5)
        assert len(disk) <= keep.newest + count + 3


@pytest.mark.parametrize(
    ("text", "spread", "evaluates"),
    [
        ("", 5, False),
        ("keep_checkpoint_every_n_hours: 10000 max_checkpoint_disk_mb: 0", 5, False),
        ("early_stopping {}", 5, True),
        ("reduce_on_plateau {}", 5, True),
        ("eval_interval_epochs: 2", 5, True),
        ("max_to_keep: 5", 0, False),
        ("keep_best { count: 0 }", 0, False),
        ("keep_best {} keep_spread: 2", 2, True),
    ],
)
def test_defaults(text, spread, evaluates):
    found = Rules.of(config(text), default_newest=7)
    assert (found.retention.spread, found.evaluates) == (spread, evaluates)


@pytest.mark.parametrize(
    ("values", "min_delta", "misses"),
    [
        ([0.1, 0.2, 0.2, 0.1], 0, 2),
        ([0, 0, 0, 0], 0, 0),
        ([0, 0, 0.1, 0, 0], 0, 2),
        ([0.5, None, 0.6], 0, 0),
        ([0.5, None], 0, 1),
        ([0.5, 0.54, 0.58], 0.1, 2),
        ([0.5, 0.56, 0.62], 0.1, 0),
    ],
)
def test_patience(values, min_delta, misses):
    scores = {step: {"mAP": value} for step, value in enumerate(values)}
    assert Stopping(Goal(), 5, min_delta).misses(scores) == misses


@pytest.mark.parametrize(
    ("text", "need"),
    [
        ("num_steps: 1000", "about 11.0 MB"),
        ("num_steps: 1000 max_to_keep: 5", "about 6.0 MB"),
        ("num_steps: 1000 max_to_keep: 0 save_interval_steps: 10", "about 102.0 MB"),
        ("num_steps: 1000 max_to_keep: 0", "about 146.0 MB for each day of training"),
        ("num_steps: 1000 max_checkpoint_disk_mb: 20", "about 21.0 MB"),
        ("num_steps: 1", "about 2.0 MB"),
    ],
)
def test_disk_forecast(text, need):
    assert str(forecast.disk(Rules.of(config(text)), 0, MB)) == need
