import random

import pytest
from google.protobuf import text_format

from object_detection.policy.cadence import Cadence, Moment
from object_detection.policy.rules import Rules
from object_detection.protos import train_pb2


def rules(text):
    return Rules.of(text_format.Parse(text, train_pb2.TrainConfig()), eval_seconds=300)


def simulate(text, steps, step_seconds=1.0, evaluation_seconds=0.0):
    cadence, saves, evaluations = Cadence(rules(text), Moment(0, 0)), [], []
    for step in range(1, steps + 1):
        cadence.advance(step, step_seconds)
        if cadence.save_due():
            saves.append(step)
            cadence.saved()
        if cadence.evaluation_due():
            evaluations.append(step)
            cadence.evaluated(evaluation_seconds)
    return saves, evaluations


@pytest.mark.parametrize(
    ("text", "saves"),
    [
        ("", [600, 1200]),
        ("save_interval_steps: 700", [700, 1400]),
        ("save_interval_steps: 700 save_interval_secs: 500", [500, 700, 1200, 1400]),
        ("save_interval_secs: 0", []),
        ("save_interval_steps: 0", [600, 1200]),
        ("save_interval_secs: 0 keep_checkpoint_every_n_steps: 1000", [1000]),
        ("save_interval_secs: 0 keep_checkpoint_every_n_hours: 0.25", [900]),
    ],
)
def test_saves(text, saves):
    assert simulate(text, 1500)[0] == saves


@pytest.mark.parametrize(
    ("text", "cost", "evaluations"),
    [
        ("", 0, []),
        ("keep_best {}", 0, [300, 600, 900]),
        ("eval_interval_steps: 400", 5000, [400, 800]),
        ("eval_interval_steps: 100 eval_max_time_fraction: 0.5", 250, [100, 400, 700, 1000]),
        ("eval_interval_secs: 0.01", 100, [1, 401, 801]),
        ("eval_interval_steps: 200 eval_start_delay_secs: 500", 0, [600, 800, 1000]),
        ("eval_interval_secs: 300 eval_start_delay_secs: 500", 0, [500, 800]),
    ],
)
def test_evaluations(text, cost, evaluations):
    assert simulate(text, 1000, evaluation_seconds=cost)[1] == evaluations


def test_a_slow_evaluation_makes_no_save_due():
    assert simulate("eval_interval_steps: 10", 700, evaluation_seconds=10**6)[0] == [600]


@pytest.mark.parametrize("seed", range(20))
def test_evaluation_stays_within_its_share_with_the_last_one_counted(seed):
    rng = random.Random(seed)
    fraction, cost, pace, steps = (
        rng.uniform(0.05, 0.6),
        rng.uniform(1, 20),
        rng.uniform(0.5, 2),
        3000,
    )
    text = f"num_steps: {steps} eval_interval_secs: 0.01 eval_max_time_fraction: {fraction}"
    spent = len({*simulate(text, steps, pace, cost)[1], steps}) * cost
    assert fraction * 0.7 < spent / (spent + steps * pace) <= fraction + 1e-9


@pytest.mark.parametrize("seed", range(20))
def test_every_multiple_fires_once_across_leaps_restarts_and_edits(seed):
    rng = random.Random(seed)
    every = 10
    cadence = Cadence(rules(f"save_interval_steps: {every}"), Moment(0, 0))
    for _ in range(500):
        if rng.random() < 0.05:
            every = rng.randint(1, 30)
            cadence.rules = rules(f"save_interval_steps: {every}")
        if rng.random() < 0.05:
            cadence = Cadence(cadence.rules, cadence.now)
        passed = range(cadence.now.step + 1, cadence.now.step + rng.randint(2, 5))
        cadence.advance(passed[-1], rng.random())
        assert cadence.save_due() == any(step % every == 0 for step in passed)
