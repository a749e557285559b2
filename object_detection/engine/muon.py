"""Muon's update (Jordan et al., 2024): a kernel's momentum, made orthogonal."""

from __future__ import annotations

import collections
import math
from collections.abc import Mapping

from object_detection.architectures.variables import Variable
from object_detection.system.runtime import tf

SLOT = "/Muon"
_ITERATIONS, _POLYNOMIAL = 5, (3.4445, -4.775, 2.0315)
"""The authors' Newton-Schulz iteration, which takes all singular values to about 0.7 to 1.2."""
_LEAST_SIDE = 16


def suits(variable: Variable) -> bool:
    """Whether a weight is a kernel that mixes many channels into many."""
    return len(variable.shape) > 1 and min(variable.shape[-2:]) >= _LEAST_SIDE


def orthogonalized(matrices: tf.Tensor) -> tf.Tensor:
    """Returns [N, inputs, filters] with the same singular vectors, and filters of length near 1."""
    _, inputs, filters = matrices.shape.as_list()
    a, b, c = _POLYNOMIAL
    x = tf.nn.l2_normalize(matrices, [1, 2], epsilon=1e-24)
    is_wide, diagonal = inputs < filters, a * tf.eye(min(inputs, filters))
    for _ in range(_ITERATIONS):
        gram = tf.matmul(x, x, transpose_a=not is_wide, transpose_b=is_wide)
        factor = tf.matmul(gram, c * gram) + b * gram + diagonal
        x = tf.matmul(factor, x) if is_wide else tf.matmul(x, factor)
    return x * math.sqrt(filters / inputs) if is_wide else x


def updates(
    kernels: Mapping[Variable, Variable],
    gradients: Mapping[str, tf.Tensor],
    rate: tf.Tensor,
    momentum: float,
) -> dict[Variable, tf.Operation]:
    """Returns the op that moves each kernel. `kernels` has each one's slot for its momentum."""
    by_shape, result = collections.defaultdict(list), {}
    for kernel in kernels:
        by_shape[kernel.shape].append(kernel)
    for shape, alike in by_shape.items():  # Kernels of one shape share their ops.
        gradient = tf.stack([gradients[one.name] for one in alike])
        total = gradient + momentum * tf.stack([kernels[one].read() for one in alike])
        ahead = tf.reshape(gradient + momentum * total, [len(alike), -1, shape[-1]])
        moves = tf.reshape(orthogonalized(ahead), [len(alike), *shape])
        for one, new, move in zip(alike, tf.unstack(total), tf.unstack(moves), strict=True):
            with one.on_device(), tf.control_dependencies([kernels[one].assign(new)]):
                result[one] = tf.raw_ops.ResourceApplyGradientDescent(
                    var=one.handle, alpha=rate, delta=move
                )
    return result
