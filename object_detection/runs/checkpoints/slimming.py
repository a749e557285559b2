"""Removes the optimizer's state from a checkpoint, which stays whole at every moment.

An index and a data file cannot be replaced together. So the index is pointed at a spare copy of
what stays, and back again once the data file has been rewritten. After a cut, `slim` starts over.
"""

from __future__ import annotations

import re

from object_detection.protos import bundle_pb2
from object_detection.runs import layout
from object_detection.runs.checkpoints import bundle_index
from object_detection.runs.checkpoints.bundle_index import Damaged, Entry
from object_detection.storage import atomic, files, tfrecord

_OPTIMIZER_STATE = re.compile(
    r".*/(RMSProp|RMSProp_1|Momentum|Adam|Adam_1|Muon)|beta[12]_power|.*/\.OPTIMIZER_SLOT/(?!.*average).*"
)
STARTS_AFRESH = "has no optimizer state (keep_optimizer_state), so the optimizer starts afresh."
_STRING = 7
"""The type of TF2's object graph, whose checksum is not that of its bytes."""


def is_optimizer_state(name: str) -> bool:
    """Whether only further training reads a variable. Moving averages are weights."""
    return _OPTIMIZER_STATE.fullmatch(name) is not None


def removable_bytes(prefix: str) -> int:
    """Returns the size of a checkpoint's optimizer state, or 0 if its index cannot be read."""
    try:
        entries = bundle_index.parse(files.read(prefix + ".index"))
    except (Damaged, bundle_index.Unsupported, FileNotFoundError):
        return 0
    return sum(one.size for name, one in entries.items() if is_optimizer_state(name))


def _content(prefix: str, name: str, entry: Entry) -> bytes:
    with files.opened(prefix + entry.suffix) as file:
        file.seek(entry.offset)
        data = file.read(entry.size)
    if entry.dtype != _STRING and tfrecord.checksum(data) != entry.checksum:
        raise Damaged(f"{name} has a wrong checksum")
    return data


def _write(prefix: str, suffix: str, data: bytes, rows: dict[bytes, bytes]) -> None:
    """Writes a data file, and then points the index at it."""
    header = bundle_pb2.Header.FromString(rows[b""])
    header.num_shards = int(suffix[-5:])
    index = bundle_index.serialized(rows | {b"": header.SerializeToString()})
    for path, content in ((f"{prefix}.{suffix}", data), (f"{prefix}.index", index)):
        with atomic.replacing(path, layout.SLIMMING) as temporary:
            files.write(temporary, content)


def slim(prefix: str) -> int:
    """Rewrites a checkpoint without its optimizer's state, and returns its new size.

    Raises:
        OSError, Damaged, Unsupported: It is not slim yet, and nothing of it is lost.
    """
    from object_detection.runs.checkpoints import meta_graph

    index = files.read(prefix + ".index")
    entries, old = bundle_index.parse(index), bundle_index.rows(index)
    header = bundle_pb2.Header.FromString(old[b""])
    header.slimmed_from = layout.SLIMMED_FROM + layout.fingerprint(prefix)
    rows, data = {b"": header.SerializeToString()}, bytearray()
    for name in (name for name in entries if not is_optimizer_state(name)):
        entry = bundle_pb2.Entry.FromString(old[name.encode()])
        entry.shard_id, entry.offset = 0, len(data)
        rows[name.encode()] = entry.SerializeToString()
        data += _content(prefix, name, entries[name])
    if meta := meta_graph.without(prefix + ".meta", is_optimizer_state):
        with atomic.replacing(prefix + ".meta", layout.SLIMMING) as temporary:
            files.write(temporary, meta)
    _write(prefix, layout.SPARE_DATA, bytes(data), rows)
    _write(prefix, layout.DATA, bytes(data), rows)
    folder, stem = files.parent(prefix), files.base_name(prefix)
    names = [name for name in files.names(folder) if layout.stem(name) == stem != name]
    other_shards = [name for name in names if ".data-" in name and not name.endswith(layout.DATA)]
    for name in sorted(other_shards, key=lambda name: name.endswith(layout.SPARE_DATA)):
        files.remove(files.join(folder, name))  # The spare is last, as it marks unfinished work.
    return layout.size(folder, names)
