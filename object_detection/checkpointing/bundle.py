"""Reads and writes the values in TensorFlow's name-based checkpoint format."""

from __future__ import annotations

import errno
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from object_detection import files
from object_detection.checkpointing import meta_graph
from object_detection.runtime import tf, tf2

Values = dict[str, NDArray[Any]]


class Unreadable(Exception):
    """The checkpoint is damaged, partial or gone."""


def read(prefix: str, wanted: Callable[[str], bool] = lambda name: True) -> Values:
    """Reads into memory at once, which also verifies each value's checksum."""
    try:
        reader = tf.train.NewCheckpointReader(prefix)
        names = list(reader.get_variable_to_shape_map())
        return {name: np.asarray(reader.get_tensor(name)) for name in names if wanted(name)}
    except (tf.errors.PermissionDeniedError, tf.errors.UnavailableError) as error:
        raise OSError(errno.EACCES, error.message, prefix) from None
    except (tf.errors.OpError, RuntimeError, ValueError, IndexError) as error:
        raise Unreadable(str(error).strip().split("\n")[0][:200]) from None


def not_finite(values: Values) -> list[str]:
    return [
        name for name, one in values.items() if one.dtype.kind == "f" and not np.isfinite(one).all()
    ]


def write(values: Values, prefix: str, meta_path: str) -> None:
    """Writes the index and data files under `prefix`, and the .meta file's content."""
    with files.tensorflow_io(), tf2.device("/cpu:0"):
        tf.raw_ops.SaveV2(
            prefix=prefix,
            tensor_names=list(values),
            shape_and_slices=[""] * len(values),
            tensors=[tf2.constant(value) for value in values.values()],
        )
    variables = tuple((name, value.dtype.name, value.shape) for name, value in values.items())
    files.write(meta_path, meta_graph.serialized(variables))
