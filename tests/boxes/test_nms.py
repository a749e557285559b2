"""Non-max suppression, against a plain greedy one."""

import numpy as np
import pytest

from object_detection.boxes import geometry, nms, runners_up
from object_detection.protos import post_processing_pb2 as pb
from object_detection.system.runtime import tf


def greedy(boxes, scores, config, window):
    kept = []
    for number, column in enumerate(scores.T):
        rows = []
        for row in np.argsort(-column):
            is_free = (
                not rows or np.max(geometry.iou(boxes[row], boxes[rows])) <= config.iou_threshold
            )
            if column[row] > config.score_threshold and is_free:
                rows.append(row)
        kept += [(column[row], number, row) for row in rows[: config.max_detections_per_class]]
    clipped = boxes.clip(0, window)
    visible = [one for one in kept if (clipped[one[2], 2:] > clipped[one[2], :2]).all()]
    best = sorted(visible, reverse=True)[: config.max_total_detections]
    for place, (score, number, row) in enumerate(best if config.one_class_per_object else []):
        rivals = [other for _, theirs, other in best[:place] if theirs != number]
        if rivals and np.max(geometry.iou(clipped[row], clipped[rivals])) > config.iou_threshold:
            best[place] = (min(score, runners_up.MOST_SCORE), number, row)
    best.sort(key=lambda one: -one[0])
    return [(score, number, row, *clipped[row]) for score, number, row in best]


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("one_class", [False, True])
def test_it_equals_greedy_suppression_for_each_class(seed, one_class):
    rng = np.random.default_rng(seed)
    corners = rng.uniform(-0.3, 0.9, (25, 2))
    boxes = np.hstack([corners, corners + rng.uniform(0.2, 0.6, (25, 2))]).astype(np.float32)
    scores, window = rng.random((25, 3), np.float32), np.float32([1, 0.7, 1, 0.7])
    config = pb.BatchNonMaxSuppression(
        score_threshold=rng.choice([0.1, 0.8]),
        iou_threshold=rng.choice([0.1, 0.4]),
        max_detections_per_class=rng.choice([3, 20]),
        max_total_detections=rng.choice([5, 40]),
        one_class_per_object=one_class,
    )
    found = nms.non_max_suppression(
        config, boxes[None, :, None], tf.constant(scores[None]), window[None]
    )
    table = np.column_stack(
        [found.scores[0], found.classes[0], found.candidates[0], found.boxes[0]]
    )
    is_valid = np.asarray(found.is_valid[0])
    np.testing.assert_allclose(table[is_valid], greedy(boxes, scores, config, window), atol=1e-6)
    assert len(table) == config.max_total_detections and not table[~is_valid].any()
    if one_class:
        kept = table[is_valid]
        is_runner_up = runners_up.find(kept[:, 3:], kept[:, 1], config.iou_threshold)
        assert (kept[is_runner_up, 0] < 0.1).all()
        assert is_runner_up[kept[:, 0] < 0.1].all(), "no candidate had so low a score"


def test_candidates_whose_scores_tie_are_told_apart():
    boxes = np.float32([[0, 0.5, 0.25, 0.75], [0.25, 0.25, 0.5, 0.5], [0.5, 0, 0.75, 0.25]])
    config = pb.BatchNonMaxSuppression(max_total_detections=3)
    found = nms.non_max_suppression(
        config, boxes[None, :, None], tf.ones((1, 3, 1)), tf.ones((1, 4))
    )
    np.testing.assert_array_equal(boxes[found.candidates[0]], found.boxes[0])


@pytest.mark.parametrize(
    ("converter", "scores"),
    [("IDENTITY", [0, np.log(3)]), ("SIGMOID", [0.5, 0.75]), ("SOFTMAX", [0.25, 0.75])],
)
def test_score_converters_divide_by_the_logit_scale(converter, scores):
    config = pb.PostProcessing(score_converter=converter, logit_scale=2)
    assert np.asarray(
        nms.scores_of(tf.constant([0, np.log(9)], tf.float32), config)
    ) == pytest.approx(scores)
