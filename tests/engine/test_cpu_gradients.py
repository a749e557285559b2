"""Our gradients of a convolution are TensorFlow's own, also on an SSD's tiniest maps."""

import itertools

import numpy as np
import pytest

from object_detection.engine import cpu_gradients, devices
from object_detection.system.runtime import tf

SIDES = (1, 2, 3, 6)


def gradients(values, stride, overrides, dtype=tf.float32):
    with tf.get_default_graph().gradient_override_map(overrides):
        inputs = [tf.placeholder_with_default(one, one.shape) for one in values]
        result = tf.nn.conv2d(*(tf.cast(one, dtype) for one in inputs), stride, "SAME")
    weights = np.random.default_rng(1).normal(size=result.shape).astype(np.float32)
    return tf.gradients(tf.cast(result, tf.float32), inputs, weights)


@pytest.mark.parametrize("bfloat16", [False, True], ids=["float32", "bfloat16"])
@pytest.mark.parametrize(("size", "stride"), list(itertools.product((1, 3, 5), (1, 2))))
def test_both_gradients(size, stride, bfloat16):
    if devices.choose(1, True, None, bfloat16).bfloat16 != bfloat16:
        pytest.skip("This CPU has no bfloat16.")
    dtype, tolerance = (tf.bfloat16, 2**-6) if bfloat16 else (tf.float32, 1e-5)
    random, overrides = np.random.default_rng(0), cpu_gradients.overrides(bfloat16)
    cases = [
        [random.normal(size=s).astype(np.float32) for s in ((8, *sides, 16), (size, size, 16, 32))]
        for sides in itertools.product(SIDES, SIDES)
    ]
    with tf.Graph().as_default(), tf.Session() as session:
        expected = session.run([gradients(case, stride, {}) for case in cases])
        ours = [gradients(case, stride, overrides, dtype) for case in cases]
        for _ in range(10):  # A kernel that reads unwritten memory is right while that is fresh.
            pairs = zip(
                itertools.chain(*session.run(ours)), itertools.chain(*expected), strict=True
            )
            for found, wanted in pairs:
                np.testing.assert_allclose(found, wanted, atol=tolerance * np.abs(wanted).max())


@pytest.mark.parametrize(
    ("kernel", "stride", "padding"),
    [(1, 1, "SAME"), (1, 2, "SAME"), (3, 1, "SAME"), (3, 1, "VALID"), (3, 2, "SAME")],
)
def test_deep_maps_of_unknown_size(kernel, stride, padding):
    rng, results = np.random.default_rng(0), []
    image, weights = rng.normal(size=(2, 5, 7, 64)), rng.normal(size=(kernel, kernel, 64, 80))
    for overrides in ({}, cpu_gradients.overrides(bfloat16=False)):
        with (
            tf.Graph().as_default() as graph,
            graph.gradient_override_map(overrides),
            tf.Session() as session,
        ):
            x, w = tf.placeholder(tf.float32, (2, None, None, 64)), tf.constant(weights, tf.float32)
            y = tf.nn.conv2d(x, w, stride, padding)
            results.append(session.run(tf.gradients(tf.nn.l2_loss(y), [x, w]), {x: image}))
    for theirs, ours in zip(*results, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5 * abs(theirs).max())


@pytest.mark.parametrize("size", [(1, 1), (3, 5)])
def test_the_gradient_of_crops_equals_tensorflows(size):
    rng, results = np.random.default_rng(0), []
    features, boxes = rng.random((2, 6, 7, 40), np.float32), rng.uniform(-0.2, 1.2, (9, 4))
    weights = rng.random((9, *size, 40), np.float32)
    for overrides in ({}, cpu_gradients.overrides(bfloat16=False)):
        with tf.Graph().as_default() as graph, graph.gradient_override_map(overrides):
            x = tf.constant(features)
            crops = tf.image.crop_and_resize(x, np.float32(boxes), np.arange(9) % 2, size)
            with tf.Session() as session:
                results.append(session.run(tf.gradients(crops * weights, x)[0]))
    assert results[0].any()
    np.testing.assert_allclose(results[1], results[0], atol=1e-5)


@pytest.mark.parametrize("padding", ["SAME", "VALID"])
@pytest.mark.parametrize(("size", "stride"), list(itertools.product((2, 3, 5), (1, 2))))
def test_depthwise_gradients(size, stride, padding):
    rng, sides = np.random.default_rng(0), (5, 6) if padding == "VALID" else SIDES
    with tf.Graph().as_default() as graph, tf.Session() as session:
        for height, width in itertools.combinations_with_replacement(sides, 2):
            shapes = (2, height, width, 8), (size, size, 8, 1)
            inputs = [tf.constant(rng.normal(size=one), tf.float32) for one in shapes]
            results = []
            for overrides in ({}, cpu_gradients.overrides(False)):
                with graph.gradient_override_map(overrides):
                    y = tf.nn.depthwise_conv2d_native(*inputs, [1, stride, stride, 1], padding)
                results.append(tf.gradients(tf.sin(y), inputs))
            for wanted, found in zip(*session.run(results), strict=True):
                np.testing.assert_allclose(found, wanted, atol=1e-4)
