"""Sharded record files for scripts that write records."""

from __future__ import annotations

import contextlib
import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import tensorflow as tf


def open_sharded_output_tfrecords(
    exit_stack: contextlib.ExitStack, base_path: str | os.PathLike[str], num_shards: int
) -> list[tf.io.TFRecordWriter]:
    """Returns a writer for each file BASE-00000-of-0000N. They close with `exit_stack`."""
    import tensorflow as tf  # Only when it is needed, and as the calling script has set it up.

    paths = (f"{os.fspath(base_path)}-{n:05d}-of-{num_shards:05d}" for n in range(num_shards))
    return [exit_stack.enter_context(tf.io.TFRecordWriter(path)) for path in paths]
