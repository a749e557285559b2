"""Reads and writes the values in TensorFlow's checkpoint format.

Reading raises Damaged only on proof of damage, and OSError for a file that could not be read.
"""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator

import numpy as np

from object_detection.common.arrays import Array
from object_detection.runs import layout
from object_detection.runs.checkpoints import bundle_index
from object_detection.runs.checkpoints.bundle_index import Damaged, Entry
from object_detection.storage import files, tfrecord

__all__ = ["Damaged", "Values", "not_finite", "read", "read_verified", "write"]

Values = dict[str, Array]
"""Variables' values by name."""

_DTYPES = {1: "<f4", 2: "<f8", 3: "<i4", 4: "u1", 9: "<i8", 10: "?", 19: "<f2"}
"""The numeric types of TensorFlow's DataType enum that checkpoints hold."""


def _everything(name: str) -> bool:
    return True


def _from_data_files(prefix: str, entries: dict[str, Entry]) -> Iterator[tuple[str, Array]]:
    for suffix in sorted({entry.suffix for entry in entries.values()}):
        if not files.exists(prefix + suffix):
            raise Damaged(f"its {suffix} is missing")
        inside = (item for item in entries.items() if item[1].suffix == suffix)
        with files.opened(prefix + suffix) as file:
            for name, entry in sorted(inside, key=lambda item: item[1].offset):
                file.seek(entry.offset)
                data = file.read(entry.size)
                if len(data) < entry.size:
                    raise Damaged("its .data file is cut off")
                if tfrecord.checksum(data) != entry.checksum:
                    raise Damaged(f"{name} has a wrong checksum")
                yield name, np.frombuffer(data, _DTYPES[entry.dtype]).reshape(entry.shape)


def _by_tensorflow(prefix: str, wanted: Callable[[str], bool]) -> Iterator[tuple[str, Array]]:
    """Reads a copy under a plain name, since TensorFlow would take the path as a pattern."""
    from object_detection.system.runtime import tf

    stem = files.base_name(prefix)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        copy = os.path.join(folder, "copy")
        for name in files.names(files.parent(prefix)):
            if re.fullmatch(f"{re.escape(stem)}({layout.SUFFIX})?", name):
                suffix = name.removeprefix(stem)
                with files.opened(prefix + suffix) as source, open(copy + suffix, "wb") as target:
                    shutil.copyfileobj(source, target, 2**20)
        try:
            reader = tf.train.NewCheckpointReader(copy)
            for name, dtype in reader.get_variable_to_dtype_map().items():
                if dtype != tf.string and wanted(name):
                    yield name, np.asarray(reader.get_tensor(name))
        except (tf.errors.OpError, RuntimeError, ValueError, IndexError) as error:
            raise Damaged(str(error).strip().split("\n")[0][:200]) from None


def _values(prefix: str, wanted: Callable[[str], bool]) -> Iterator[tuple[str, Array]]:
    if files.exists(prefix + ".index") or not files.exists(prefix):  # Or it is one old-style file.
        with contextlib.suppress(bundle_index.Unsupported):
            entries = bundle_index.parse(files.read(prefix + ".index"))
            chosen = {n: one for n, one in entries.items() if one.dtype in _DTYPES and wanted(n)}
            return _from_data_files(prefix, chosen)
    return _by_tensorflow(prefix, wanted)


def _index(prefix: str) -> bytes | None:
    return files.read(prefix + ".index") if files.exists(prefix + ".index") else None


def read(prefix: str, wanted: Callable[[str], bool] = _everything) -> Values:
    """Reads the numeric values into memory, and verifies the checksum of each."""
    while True:
        index = _index(prefix)
        try:
            return dict(_values(prefix, wanted))
        except (Damaged, FileNotFoundError):
            if _index(prefix) in (index, None):  # Otherwise it was made slim meanwhile.
                raise


def not_finite(values: Values) -> list[str]:
    return [
        name for name, one in values.items() if one.dtype.kind == "f" and not np.isfinite(one).all()
    ]


def read_verified(prefix: str) -> Values:
    """Reads a checkpoint that training could go on from, or raises Damaged."""
    values = read(prefix)
    if not values:
        raise Damaged("it is empty")
    if broken := not_finite(values):
        raise Damaged(f"{broken[0]} is not finite")
    return values


def write(values: Values, prefix: str, meta_path: str = "") -> None:
    """Writes the index and data files under `prefix`, and a .meta file's content if asked to."""
    from object_detection.runs.checkpoints import meta_graph
    from object_detection.system import runtime

    with files.tensorflow_io(), runtime.eager():
        runtime.tf.raw_ops.SaveV2(
            prefix=prefix,
            tensor_names=list(values),
            shape_and_slices=[""] * len(values),
            tensors=[runtime.tf2.constant(value) for value in values.values()],
        )
    if meta_path:
        variables = tuple((name, value.dtype.name, value.shape) for name, value in values.items())
        files.write(meta_path, meta_graph.serialized(variables))
