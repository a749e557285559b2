"""Accumulating with weights and the paired bootstrap, on made-up detections."""

import numpy as np
import pytest

from object_detection.evaluation import bootstrap, matching

CLASSES = [1, 2, 3]


def simulated(rng, count):
    """Returns two models' matches. Images differ in how hard they are, for both models alike."""
    models = [], []
    for _ in range(count):
        objects, ease = rng.integers(1, 4, rng.integers(1, 6)), rng.normal(0, 0.15)
        for matches, skill in zip(models, (0.7, 0.74), strict=True):
            overlaps = skill + ease + rng.normal(0, 0.05) + rng.normal(0, 0.1, len(objects))
            overlaps = np.append(overlaps, [0, 0])
            verdicts = (overlaps[:, None] >= matching.IOUS).astype(np.int8)
            scores = overlaps + rng.normal(0, 0.3, len(overlaps))
            classes = np.append(objects, rng.integers(1, 4, 2))
            matches.append(matching.Matches(scores, classes, verdicts, objects))
    return models


def test_a_weight_counts_an_image_that_often():
    matches, weights = simulated(np.random.default_rng(0), 6)[0], np.array([[0, 3, 1, 0, 2, 1]])
    repeated = [one for one, count in zip(matches, weights[0], strict=True) for _ in range(count)]
    np.testing.assert_allclose(
        matching.accumulate(matches, CLASSES, weights),
        matching.accumulate(repeated, CLASSES, np.ones((1, 7), int)),
    )


@pytest.mark.parametrize(
    ("count", "trials"),
    [(10, 150), *(pytest.param(n, 600, marks=pytest.mark.exhaustive) for n in (30, 100))],
)
def test_the_interval_covers_the_truth_about_95_times_in_100(monkeypatch, count, trials):
    monkeypatch.setattr(bootstrap, "_MOST_RESAMPLES", 100)
    rng, weights = np.random.default_rng(1), np.ones((1, 8000), int)
    first, second = (matching.accumulate(m, CLASSES, weights).mean() for m in simulated(rng, 8000))
    found = [bootstrap.differences(simulated(rng, count), CLASSES)[0] for _ in range(trials)]
    covered = np.mean([one["low"] <= second - first <= one["high"] for one in found])
    # Thousands of trials give 0.94. A few hundred scatter around that.
    assert abs(covered - 0.94) <= 3 * (0.94 * 0.06 / trials) ** 0.5


def equal_models(rng, objects_of_rare_class):
    """Returns two equally good models' matches on 20 images, with a class 3 in a few of them."""
    models = [], []
    for number in range(20):
        objects = np.append(rng.integers(1, 3, 3), [3] * (number < objects_of_rare_class))
        for matches in models:
            overlaps = rng.normal(0.75, 0.1, len(objects)) - (objects == 3) * (rng.random() < 0.4)
            verdicts = (overlaps[:, None] >= matching.IOUS).astype(np.int8)
            matches.append(matching.Matches(rng.random(len(objects)), objects, verdicts, objects))
    return models


@pytest.mark.parametrize("objects", [1, 2, 3])
def test_a_rare_class_does_not_make_equal_models_differ(monkeypatch, objects):
    monkeypatch.setattr(bootstrap, "_MOST_RESAMPLES", 100)
    rng = np.random.default_rng(objects)
    found = [bootstrap.differences(equal_models(rng, objects), CLASSES)[0] for _ in range(120)]
    assert np.mean([not one["low"] <= 0 <= one["high"] for one in found]) <= 0.05


def test_a_model_does_not_differ_from_itself_and_five_images_prove_nothing():
    first, second = simulated(np.random.default_rng(0), 20)
    assert bootstrap.differences([first, first], CLASSES) == [{"mAP": 0, "low": 0, "high": 0}]
    (few,) = bootstrap.differences([first[:5], second[:5]], CLASSES)
    assert (few["low"], few["high"]) == (-1, 1)
