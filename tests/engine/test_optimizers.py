"""Two steps of each optimizer and both kinds of clipping, worked out by hand."""

import numpy as np
import pytest
from google.protobuf import text_format

from object_detection.architectures.variables import Loader, Variable
from object_detection.engine import muon
from object_detection.engine.optimizers import Optimizer
from object_detection.engine.step_graph import clip_gradients
from object_detection.protos import optimizer_pb2
from object_detection.system import runtime
from object_detection.system.runtime import tf
from tests import support, toy_detector

FIRST_RMS = 0.1 * 2 / (0.75 + 0.25 * 4 + 2) ** 0.5
SECOND_RMS = 0.1 * 2 / (0.75 * 1.75 + 0.25 * 4 + 2) ** 0.5


@pytest.mark.parametrize(
    ("text", "move"),
    [
        ("momentum_optimizer { momentum_optimizer_value: 0.5 }", 0.2 + 0.3),
        ("adam_optimizer {}", 0.1 + 0.1),
        (
            "rms_prop_optimizer { decay: 0.75 epsilon: 2 momentum_optimizer_value: 0.5 }",
            1.5 * FIRST_RMS + SECOND_RMS,
        ),
    ],
)
def test_two_steps_with_a_gradient_of_2(text, move):
    with tf.Graph().as_default(), tf.Session() as session:
        weight, values = Variable("w", ()), {"w": np.float32(1)}
        optimizer = Optimizer(text_format.Parse(text, optimizer_pb2.Optimizer()), [weight])
        values |= {name: optimizer.initial_value(name, values) for name in optimizer.slots}
        Loader([weight, *optimizer.slots.values()]).load(session, values)
        update = optimizer.apply({"w": tf.constant(2.0)}, tf.constant(0.1), Variable("step", ()))
        session.run(update), session.run(update)
        assert session.run(weight.read()) == pytest.approx(1 - move, rel=1e-4)


@pytest.mark.parametrize(("jointly", "expected"), [(False, [3, 4, 6.5]), (True, [1.5, 2, 6])])
def test_clipping(jointly, expected):
    clipped = clip_gradients([tf.constant([3.0, 4]), tf.constant([12.0])], 6.5, jointly)
    assert np.concatenate(clipped) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("as_keras", "warmup", "step", "decay"),
    [
        (False, 0, 1, 0.3),
        (True, 0, 1, 0.25),
        (True, 0, 2, 0.3),
        (False, 4, 1, 0.3 * (1 - np.exp(-0.5))),
    ],
)
def test_the_moving_average_may_decay_less_at_first(as_keras, warmup, step, decay):
    text = (
        f"momentum_optimizer {{}} moving_average_decay: 0.3 moving_average_warmup_steps: {warmup}"
    )
    with tf.Graph().as_default(), tf.Session() as session:
        weight, counter = Variable("w", ()), Variable("step", (), dtype=tf.int64)
        optimizer = Optimizer(
            text_format.Parse(text, optimizer_pb2.Optimizer()), [weight], as_keras
        )
        values = dict.fromkeys(["w", *optimizer.slots], 0) | {"step": step}
        Loader([weight, counter, *optimizer.slots.values()]).load(session, values)
        session.run(optimizer.apply({"w": tf.constant(1.0)}, tf.constant(1.0), counter))
        average = optimizer.slots["w/ExponentialMovingAverage"]
        assert session.run(average.read()) == pytest.approx(decay - 1)


@pytest.mark.parametrize("shape", [(48, 16), (16, 48)])
def test_muon_moves_a_kernel_equally_far_in_each_direction_of_its_gradient(shape):
    gradient = np.random.default_rng(0).normal(size=shape) * np.geomspace(1, 20, shape[1])
    left, _, right = np.linalg.svd(gradient, full_matrices=False)
    with runtime.eager():
        (move,) = np.asarray(muon.orthogonalized(tf.constant(np.float32([gradient]))))
    lengths = left.T @ move @ right.T / max(shape[1] / shape[0], 1) ** 0.5
    np.testing.assert_allclose(lengths, np.diag(np.diag(lengths)), atol=1e-3)
    assert np.diag(lengths).min() > 0.65 and np.diag(lengths).max() < 1.25


def test_muon_leaves_small_and_output_layers_to_adam_and_resumes_exactly(project, toy):
    rate = "learning_rate { constant_learning_rate { learning_rate: 0.01 } }"
    optimizer = f"muon_optimizer {{ {rate} adam_rate_factor: 0.1 }} class_layer_rate_factor: 5"
    for steps, run in ((1, "run"), (3, "run"), (3, "unbroken")):
        text = f"num_steps: {steps} seed: 1 max_to_keep: 0"
        project.configure(text, model=toy_detector.MODEL, optimizer=optimizer)
        project.train(run=project.folder / run)
    first, second, third = (support.weights(project.run, step) for step in (0, 1, 3))
    support.assert_same_weights(third, support.weights(project.folder / "unbroken", 3))
    assert [name for name in first if "Muon" in name] == ["FeatureExtractor/neck/weights/Muon"]
    moves = {name: second[name] - first[name] for name in first}
    assert abs(moves["boxes/biases"]).max() == pytest.approx(0.001, rel=0.01)
    assert abs(moves["classes/biases"]).max() == pytest.approx(0.005, rel=0.01)
    filters = moves["FeatureExtractor/neck/weights"].reshape(-1, 16)
    assert np.linalg.norm(filters, axis=0).mean() == pytest.approx(0.01, rel=0.3)
