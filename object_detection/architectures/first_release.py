"""Keeps a model that our first release trained computing what it did.

That release differed from TF1 in three rare settings: the activation in a weight-shared head's
towers, the colour of an SSD's padding, and the conditional resizer's sampling. A model with such a
setting has one more weight, which says whose ways it follows, so that the choice travels with its
checkpoints.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from object_detection import files
from object_detection.architectures.hyperparams import constant
from object_detection.architectures.weights import Weights
from object_detection.runs.bundle import Values
from object_detection.runtime import tf

FLAG = "trained_by_first_release"
_META_BYTES = 2**21
"""A .meta file of ours names its saver's inputs within this many bytes."""


def flag(weights: Weights) -> tf.Tensor:
    return weights.get(FLAG, (), constant(0), trainable=False)


def choose(
    weights: Weights, then: Callable[[], tf.Tensor], now: Callable[[], tf.Tensor]
) -> tf.Tensor:
    """Returns what `then` builds for a model of the first release, and else what `now` builds."""
    if (known := tf.get_static_value(flag(weights))) is not None:
        return then() if known else now()
    return tf.where_v2(flag(weights) > 0, then(), now())


def with_flag(values: Values, prefix: str) -> Values:
    """Adds the flag to a checkpoint without one, which is TF1's unless its .meta file is ours."""
    if FLAG in values:
        return values
    meta = prefix + ".meta"
    is_ours = files.exists(meta) and b"save/slices" in files.read(meta, _META_BYTES)
    return values | {FLAG: np.array(is_ours, np.float32)}
