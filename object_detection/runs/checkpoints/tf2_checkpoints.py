"""TF2's checkpoints, whose names count saves and whose step is inside. No TensorFlow."""

from __future__ import annotations

import functools

from object_detection.runs.checkpoints import bundle_index
from object_detection.storage import files, tfrecord

NAME = r"ckpt-(\d+)"
_STEP_KEY = "step/.ATTRIBUTES/VARIABLE_VALUE"


@functools.lru_cache(maxsize=64)
def _parsed(index: bytes) -> tuple[bundle_index.Entry | None, bool]:
    """Returns where the step is, and whether there are weights."""
    try:
        entries = bundle_index.parse(index)
    except (bundle_index.Damaged, bundle_index.Unsupported):
        return None, False
    return entries.get(_STEP_KEY), any(key.startswith("model/") for key in entries)


def _index(prefix: str) -> tuple[bundle_index.Entry | None, bool]:
    try:
        return _parsed(files.read(prefix + ".index"))
    except FileNotFoundError:
        return None, False


def is_blank(prefix: str) -> bool:
    """Whether a checkpoint has no weights, like the first that TF2 saves from scratch."""
    entry, has_weights = _index(prefix)
    return entry is not None and not has_weights


def step(prefix: str) -> int | None:
    """Returns None for one that is blank, damaged or gone, and for a download or an export."""
    entry, has_weights = _index(prefix)
    if entry is None or not has_weights:
        return None
    try:
        with files.opened(prefix + entry.suffix) as file:
            file.seek(entry.offset)
            data = file.read(entry.size)
    except FileNotFoundError:
        return None
    return int.from_bytes(data, "little") if tfrecord.checksum(data) == entry.checksum else None
