"""Carries a model's outputs for each class over to a model with other classes, by name."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from object_detection.architectures.variables import ClassAxis
from object_detection.architectures.weights import restore, tf2_names
from object_detection.common.arrays import Array

_FRESH_LOGIT = math.log(0.01 / 0.99)
"""A new class starts at a score of about 0.01, so that it hides none of the old ones."""


def old_ids(old: Mapping[int, str], new: Mapping[int, str]) -> dict[int, int]:
    """Returns the old id of each new id whose name the old classes have, in any letter case."""
    found = {}
    for number, name in new.items():
        same = [n for n, one in old.items() if name and one.casefold() == name.casefold()]
        if same:  # The same spelling comes first, and then the same id.
            found[number] = min(same, key=lambda n: (old[n] != name, n != number))
    return found


def carried(
    key: str,
    value: Array,
    shape: tuple[int, ...],
    axis: ClassAxis,
    counts: tuple[int, int],
    ids: Mapping[int, int],
) -> Array | None:
    """Returns a weight for the new classes, or None if it differs in more than its classes.

    `counts` are the old and the new number of classes, and `ids` the result of `old_ids`.
    """
    old, new = (axis.background + count for count in counts)
    groups = shape[-1] // (new * axis.width)
    if value.shape != (*shape[:-1], groups * old * axis.width):
        return None
    value = value.reshape(-1, old, axis.width)
    result = np.repeat(value[:, axis.background :].mean(axis=1, keepdims=True), new, axis=1)
    leaf = key.removesuffix(tf2_names.SUFFIX).rpartition("/")[2]
    if axis.is_score and restore.is_kernel(key):
        result[:] = 0
    elif axis.is_score and leaf in ("biases", "bias", "beta", "moving_mean"):
        result[:] = 0 if leaf == "moving_mean" else _FRESH_LOGIT
    result[:, : axis.background] = value[:, : axis.background]
    for number, before in ids.items():
        result[:, axis.background + number - 1] = value[:, axis.background + before - 1]
    return result.reshape(shape)
