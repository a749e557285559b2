import numpy as np
import pytest

from object_detection.boxes import matcher
from object_detection.protos import argmax_matcher_pb2, losses_pb2
from object_detection.system.runtime import tf


def random_boxes(rng, count):
    corners = rng.uniform(0, 0.7, (count, 2))
    return np.concatenate([corners, corners + rng.uniform(0.01, 0.5, (count, 2))], axis=1).astype(
        np.float32
    )


def match_of(positive):
    return matcher.Match(
        tf.zeros(positive.shape, tf.int32), tf.constant(positive), tf.constant(~positive)
    )


@pytest.mark.parametrize("threshold", [0.0, 0.5, 0.9, 0.99, 1.0])
@pytest.mark.parametrize("seed", range(4))
def test_mining_picks_what_plain_suppression_picks(threshold, seed):
    rng = np.random.default_rng(seed)
    boxes = random_boxes(rng, 300)
    copies = boxes[
        rng.integers(0, 4 * 4**seed, 200)
    ]  # Some in crowds wider than the shortcut's view.
    boxes = np.concatenate([boxes, copies + rng.normal(0, 0.0005, copies.shape).astype(np.float32)])
    hardness = rng.random(500).astype(np.float32)
    config = losses_pb2.HardExampleMiner(num_hard_examples=400, iou_threshold=threshold)
    indices, real = matcher.hard_examples(
        config,
        tf.constant(hardness[None]),
        tf.constant(boxes[None]),
        match_of(np.zeros((1, 500), bool)),
    )
    assert (
        indices[real].numpy().tolist()
        == tf.image.non_max_suppression(boxes, hardness, 400, threshold).numpy().tolist()
    )


@pytest.mark.parametrize(("positives", "drawn"), [(0, 0), (3, 3), (40, 5)])
def test_the_sample_takes_positives_up_to_their_share(positives, drawn):
    positive, noise = (
        np.arange(100)[None] < positives,
        np.random.default_rng(0).random((1, 100), np.float32),
    )
    indices, real = matcher.balanced_sample(match_of(positive), tf.constant(noise), 20, 0.25)
    chosen = indices[real].numpy()
    assert len(set(chosen)) == 20 and (chosen < positives).sum() == drawn


def test_the_static_sampler_fills_a_short_sample_with_what_it_would_leave_out():
    positive, negative = [[True, True, False, False]], [[False, False, True, False]]
    match = matcher.Match(tf.zeros((1, 4), tf.int32), tf.constant(positive), tf.constant(negative))
    for fill, expected in ((False, [1, 2]), (True, [1, 2, 3])):
        noise = tf.constant([[0.1, 0.9, 0.5, 0.7]])
        indices, is_valid = matcher.balanced_sample(match, noise, 4, 0.25, fill)
        assert indices[is_valid].numpy().tolist() == expected


def test_matching_by_thresholds_and_by_force():
    config = argmax_matcher_pb2.ArgMaxMatcher(
        matched_threshold=0.7, unmatched_threshold=0.3, force_match_for_each_row=True
    )
    objects = tf.constant([[[0, 0, 1, 1], [5, 5, 6, 6], [0, 0, 0, 0]]], tf.float32)
    anchors = tf.constant([[[0, 0, 1, 0.1], [0, 0, 1, 0.5], [0, 0, 1, 0.9], [5, 5, 6, 5.1]]])
    match = matcher.match(
        config, objects, tf.constant([[True, True, False]]), tf.ones((1, 3)), anchors
    )
    assert match.negative.numpy().tolist() == [[True, False, False, False]]
    assert match.objects[match.positive].numpy().tolist() == [0, 1]


@pytest.mark.parametrize(
    ("settings", "verdicts"),
    [
        ({}, "n.ppn"),
        ({"negatives_lower_than_unmatched": False}, ".npp."),
        ({"ignore_thresholds": True}, "ppppp"),
        ({"force_match_for_each_row": True}, "n.ppp"),
    ],
)
def test_each_anchor_is_positive_negative_or_left_out(settings, verdicts):
    config = argmax_matcher_pb2.ArgMaxMatcher(
        matched_threshold=0.5, unmatched_threshold=0.25, **settings
    )
    objects = tf.constant([[[0, 0, 1, 1], [5, 5, 6, 6]]], tf.float32)
    # The overlaps are 0.125, 0.25, 0.5 and 1 with the first object, and 0.125 with the second.
    anchors = tf.constant([[*([0, 0, 1, w] for w in (0.125, 0.25, 0.5, 1)), [5, 5, 6, 5.125]]])
    match = matcher.match(config, objects, tf.ones((1, 2), bool), tf.ones((1, 2)), anchors)
    pairs = zip(match.positive[0], match.negative[0], strict=True)
    assert "".join("p" if p else "n" if n else "." for p, n in pairs) == verdicts
    assert match.objects[0, 2:].numpy().tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    ("positives", "least", "negatives"), [(2, 0, 6), (0, 0, 0), (0, 4, 4), (1, 5, 5)]
)
def test_mining_takes_the_hardest_negatives_in_proportion_to_the_positives(
    positives, least, negatives
):
    boxes = np.float32([[n, 0, n + 1, 1] for n in range(20)])
    config = losses_pb2.HardExampleMiner(
        max_negatives_per_positive=3, min_negatives_per_image=least
    )
    hardness, match = tf.range(20.0)[None], match_of(np.arange(20)[None] < positives)
    indices, is_valid = matcher.hard_examples(config, hardness, tf.constant(boxes[None]), match)
    assert sorted(indices[is_valid].numpy()) == [*range(positives), *range(20 - negatives, 20)]


def matched(objects, anchors, is_valid=None, weights=None, usable=None):
    """Returns for each anchor its object's row, "n" for a negative, or "." if it is left out.

    Each box is given by its left and right edge, and matches are forced.
    """
    config = argmax_matcher_pb2.ArgMaxMatcher(force_match_for_each_row=True)
    match = matcher.match(
        config,
        tf.constant([[[0, left, 1, right] for left, right in objects]], tf.float32),
        tf.constant([is_valid or [True] * len(objects)]),
        tf.constant([weights or [1] * len(objects)], tf.float32),
        tf.constant([[[0, left, 1, right] for left, right in anchors]], tf.float32),
        usable and tf.constant([usable]),
    )
    rows = zip(match.objects[0].numpy(), match.positive[0], match.negative[0], strict=True)
    return "".join(str(row) if p else "n" if n else "." for row, p, n in rows)


def test_a_forced_match_takes_its_anchor_from_an_object_that_overlaps_it_more():
    assert matched([(0, 10), (8, 9)], [(0, 10), (0, 9)]) == "01"


def test_an_object_of_weight_0_forces_no_match():
    assert matched([(0, 1), (20, 21)], [(0, 10), (20, 30)], weights=[1, 0]) == "0n"


def test_padding_matches_nothing():
    assert matched([(0, 10), (20, 30)], [(0, 10), (20, 30)], is_valid=[True, False]) == "0n"


def test_an_unusable_anchor_is_left_out_and_the_next_best_is_forced():
    anchors, usable = [(0, 10), (0, 2), (20, 30), (20, 30)], [False, True, False, True]
    assert matched([(0, 10)], anchors, usable=usable) == ".0.n"


def test_the_sample_is_not_filled_up_with_anchors_that_are_left_out():
    positive, negative = tf.constant([[True, False, False]]), tf.constant([[False, False, True]])
    match = matcher.Match(tf.zeros((1, 3), tf.int32), positive, negative)
    indices, is_valid = matcher.balanced_sample(match, tf.constant([[0.1, 0.9, 0.5]]), 3, 0.5)
    assert indices[is_valid].numpy().tolist() == [0, 2]
