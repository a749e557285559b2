import numpy as np
import pytest

from object_detection.policy.rules import Goal
from object_detection.reports import diagnosis

FALLING, RISING = {0: 9, 1: 5, 2: 3, 3: 2, 4: 1}, {0: 9, 1: 5, 2: 6, 3: 8, 4: 9}


@pytest.mark.parametrize(
    ("maps", "losses", "training", "words"),
    [
        ([0.1, 0.2], [3, 2], FALLING, "cannot be told yet"),
        ([0, 0, 0], [3, 2, 1], FALLING, "has not learnt yet"),
        ([0.1, 0.2, 0.3, 0.3], [4, 3, 2, 2], FALLING, "no sign of overfitting"),
        ([0.1, 0.5, 0.2, 0.5], [4, 3, 2, 2], FALLING, "no sign of overfitting"),
        ([0.1, 0.5, 0.4, 0.3], [4, 3, 2, 2], FALLING, "overfits from step 1"),
        ([0.1, 0.2, 0.3, 0.4, 0.5], [4, 3, 2, 3, 4], FALLING, "loss has risen since step 2"),
        ([0.1, 0.5, 0.4, 0.3], [4, 3, 4, 5], RISING, "not by overfitting"),
    ],
)
def test_overfitting(maps, losses, training, words):
    scores = {
        step: {"mAP": a, "loss": b} for step, (a, b) in enumerate(zip(maps, losses, strict=True))
    }
    assert words in diagnosis.overfitting(Goal(), scores, training)


def test_time_between_runs_is_not_counted():
    rows = [("start", 0, {}), ("eval", 30, {"seconds": 10}), ("save", 40, {"paused_seconds": 1})]
    rows += [("start", 500, {}), ("stop", 560, {}), ("delete", 900, {})]
    spent = diagnosis.time_spent({"event": kind, "time": when, **rest} for kind, when, rest in rows)
    assert spent == {"training": 89, "evaluating": 10, "waiting for saves": 1}


@pytest.mark.parametrize("count", [8, 15, 40])
@pytest.mark.parametrize("fall", [0, 0.25])
def test_noise_is_not_taken_for_overfitting_and_does_not_hide_it(count, fall):
    rng, progress = np.random.default_rng(0), np.linspace(0, 1, count)
    trend = 0.8 * (1 - np.exp(-0.5 - 8 * progress)) - fall * (2 * progress - 1).clip(0)
    verdicts = [
        diagnosis.overfitting(
            Goal(), {n: {"mAP": v} for n, v in enumerate(trend + rng.normal(0, 0.03, count))}, {}
        )
        for _ in range(100)
    ]
    called = sum("overfits from" in verdict for verdict in verdicts)
    assert called >= 60 if fall else called <= 5
