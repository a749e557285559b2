"""Each loss, worked out by hand."""

from math import exp, log

import numpy as np
import pytest
from google.protobuf import text_format

from object_detection.architectures import model
from object_detection.architectures.interface import Loss
from object_detection.architectures.losses import anchor_losses
from object_detection.boxes.matcher import Match
from object_detection.protos import losses_pb2 as pb
from object_detection.system.runtime import tf, tf2


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("weighted_l2 {}", (0.25 + 9) / 2),
        ("weighted_smooth_l1 {}", 0.125 + 2.5),
        ("weighted_smooth_l1 { delta: 2 }", 0.125 + 2 + 2),
        ("l1_localization_loss {}", 3.5),
    ],
)
def test_localization(text, value):
    config = text_format.Parse(text, pb.LocalizationLoss())
    assert float(anchor_losses.localization(config, tf.constant([0.5, -3, 0, 0]))) == pytest.approx(
        value
    )


# The logits give the probabilities 0.75 for the true class and 0.2 for the other.
@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("weighted_sigmoid {}", -log(0.75) - log(0.8)),
        ("weighted_softmax {}", -log(3 / 3.25)),
        ("weighted_softmax { logit_scale: 2 }", -log(3**0.5 / (3**0.5 + 0.5))),
        ("weighted_sigmoid_focal { gamma: 2 }", -(0.25**2) * log(0.75) - 0.2**2 * log(0.8)),
        (
            "weighted_sigmoid_focal { gamma: 1 alpha: 0.25 }",
            -0.25 * 0.25 * log(0.75) - 0.75 * 0.2 * log(0.8),
        ),
        ("bootstrapped_sigmoid { alpha: 0.5 hard_bootstrap: true }", -log(0.75) - log(0.8)),
        (
            "bootstrapped_sigmoid { alpha: 0.6 }",
            -0.9 * log(0.75) - 0.1 * log(0.25) - 0.08 * log(0.2) - 0.92 * log(0.8),
        ),
    ],
)
def test_classification(text, value):
    config = text_format.Parse(text, pb.ClassificationLoss())
    found = anchor_losses.classification(
        config, tf.constant([log(3), log(0.25)]), tf.constant([1.0, 0])
    )
    assert float(found) == pytest.approx(value, rel=1e-5)


def test_focal_loss_has_a_finite_gradient_when_the_model_is_sure():
    config = text_format.Parse("weighted_sigmoid_focal { gamma: 0.5 }", pb.ClassificationLoss())
    logits = tf.constant([200.0, 200.0])
    with tf2.GradientTape() as tape:
        tape.watch(logits)
        loss = anchor_losses.classification(config, logits, tf.constant([1.0, 0]))
    assert np.asarray(tape.gradient(loss, logits)) == pytest.approx([0, 1 - exp(-200)])


MATCH = Match(
    tf.constant([[1, 0, 0]]),
    tf.constant([[True, False, False]]),
    tf.constant([[False, True, False]]),
)


def test_targets_and_weights_of_a_positive_a_negative_and_an_anchor_that_is_left_out():
    classes = tf.constant([[[1.0, 0], [0, 1]]])
    assert anchor_losses.class_targets(MATCH, classes)[0].numpy().tolist() == [
        [0, 0, 1],
        [1, 0, 0],
        [1, 0, 0],
    ]
    assert anchor_losses.class_targets(MATCH, classes, background=False)[0, 1].numpy().tolist() == [
        0,
        0,
        0,
    ]
    for_boxes, for_classes = anchor_losses.anchor_weights(
        MATCH, tf.constant([[7.0, 2]]), negative=0.5
    )
    assert (for_boxes.numpy().tolist(), for_classes.numpy().tolist()) == (
        [[2, 0, 0]],
        [[2, 0.5, 0]],
    )


def test_every_image_counts_the_same_and_clones_add_up_before_they_divide():
    is_valid = tf.constant([[True, True], [True, False], [False, False]])
    loss = anchor_losses.mean_over_images(tf.constant([[1.0, 3], [8, 0], [0, 0]]), is_valid, 3)
    assert float(model.combine([{"a": loss}])["a"]) == 3 * (2 + 8 + 0) / 3
    assert float(model.combine([{"a": Loss(6.0, 1.0)}, {"a": Loss(2.0, 3.0)}])["a"]) == 2
    assert float(model.combine([{"a": Loss(6.0, 0.0)}])["a"]) == 6


def test_softmax_pushes_down_the_logits_of_a_row_without_a_target():
    logits = tf.constant([[log(3), 0.0], [log(3), 0.0]])
    with tf2.GradientTape() as tape:
        tape.watch(logits)
        loss = anchor_losses.softmax(logits, tf.constant([[0.0, 0.0], [1.0, 0.0]]))
    np.testing.assert_allclose(loss, [0, -log(0.75)], atol=1e-6)
    np.testing.assert_allclose(tape.gradient(loss, logits), [[0.75, 0.25], [-0.25, 0.25]], 1e-6)
