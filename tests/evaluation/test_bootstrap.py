"""Matching, accumulating and the paired bootstrap, on made-up detections."""

import dataclasses

import numpy as np
import pytest

from object_detection.config.metric_names import COCO, SETS
from object_detection.evaluation import bootstrap, coco, matching
from tests.support import evaluated_image

CLASSES = [1, 2, 3]


def random_image(rng):
    """Boxes and scores lie on a coarse grid, so that overlaps and scores tie."""
    corners = rng.integers(0, 4, (rng.integers(0, 7), 2)) / 10
    true = np.hstack([corners, corners + rng.integers(3, 6, corners.shape) / 10])
    found = np.vstack([true, true, [[0, 0, 0.3, 0.3]]])
    found = found + rng.integers(0, 2, found.shape) / 20
    classes = rng.integers(1, 4, len(true)).tolist()
    crowd = (rng.random(len(true)) < 0.2).tolist()
    image = evaluated_image(true, found, classes, [*classes, *classes[::-1], 1], crowd=crowd)
    image.detections.scores[:] = rng.integers(1, 10, len(found)) / 10
    return image


@pytest.mark.parametrize(("seed", "limit"), [(0, 100), (1, 100), (2, 2)])
def test_the_figures_are_those_of_pycocotools(seed, limit):
    rng = np.random.default_rng(seed)
    images = [random_image(rng) for _ in range(20)] + [evaluated_image([], [])]
    kind = dataclasses.replace(SETS[COCO], max_detections=limit)
    theirs = list(coco.metrics(kind, images, dict.fromkeys(CLASSES, ""), False).values())
    matches = [matching.match(image, limit) for image in images]
    (ours,) = matching.accumulate(matches, CLASSES, np.ones((1, len(images)), int))
    assert [ours.mean(), ours[:, 0].mean(), ours[:, 5].mean()] == pytest.approx(theirs[:3])
    assert 0.05 < ours.mean() < 0.9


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


def test_a_model_does_not_differ_from_itself_and_five_images_prove_nothing():
    first, second = simulated(np.random.default_rng(0), 20)
    assert bootstrap.differences([first, first], CLASSES) == [{"mAP": 0, "low": 0, "high": 0}]
    (few,) = bootstrap.differences([first[:5], second[:5]], CLASSES)
    assert (few["low"], few["high"]) == (-1, 1)
