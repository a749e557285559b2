"""Winograd's method gives what TensorFlow's own convolution gives."""

import numpy as np
import pytest

from object_detection.architectures import winograd
from object_detection.system.runtime import tf


@pytest.mark.parametrize("known", [True, False], ids=["static", "dynamic"])
@pytest.mark.parametrize("size", [(5, 4, 4), (3, 7, 7), (1, 13, 18), (2, 8, 5), (1, 1, 2)], ids=str)
def test_the_result_and_both_gradients(size, known):
    random = np.random.default_rng(0)
    shapes = ((*size, 6), (3, 3, 6, 5), (*size, 5))
    values = [random.normal(size=shape).astype(np.float32) for shape in shapes]
    with tf.Graph().as_default(), tf.Session() as session:
        x, gradient = (
            tf.placeholder(tf.float32, shape if known else [None, None, None, shape[3]])
            for shape in shapes[::2]
        )
        kernel = tf.constant(values[1])
        direct = tf.nn.conv2d(x, kernel, 1, "SAME")
        expected, found = session.run(
            [
                [direct, *tf.gradients(direct, [x, kernel], gradient)],
                [winograd.convolve(x, kernel), *winograd.gradients(x, kernel, gradient)],
            ],
            {x: values[0], gradient: values[2]},
        )
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5 * np.abs(theirs).max())
