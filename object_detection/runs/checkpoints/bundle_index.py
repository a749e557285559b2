"""Reads a checkpoint's .index file, which says where each value is and what its checksum is.

TensorFlow's own reader takes the path as a pattern, cannot tell a damaged file from one that could
not be read, and takes seconds to import. The file is a LevelDB table of protobuf messages.
"""

from __future__ import annotations

import io
from collections.abc import Iterator
from dataclasses import dataclass

from google.protobuf.message import DecodeError

from object_detection.protos import bundle_pb2
from object_detection.storage import tfrecord

TABLE_MAGIC = bytes.fromhex("57fb808b247547db")
_FOOTER_BYTES = 48


class Damaged(Exception):
    """The checkpoint was read without error, and its content is wrong."""


class Unsupported(Exception):
    """The checkpoint is compressed or sliced, so only TensorFlow can read it."""


@dataclass(frozen=True)
class Entry:
    """The place of one value in the data files."""

    dtype: int
    """A number of TensorFlow's DataType enum."""
    shape: tuple[int, ...]
    suffix: str
    """The end of the data file's name."""
    offset: int
    size: int
    checksum: bytes


def _varint(stream: io.BytesIO) -> int:
    value = shift = 0
    while (byte := stream.read(1)[0]) & 0x80:
        value |= (byte & 0x7F) << shift
        shift += 7
    return value | byte << shift


def _block(table: bytes, handle: io.BytesIO) -> Iterator[tuple[bytes, bytes]]:
    """Yields the keys and values of the block whose offset and size `handle` holds."""
    offset, size = _varint(handle), _varint(handle)
    block = table[offset : offset + size + 1]
    if tfrecord.checksum(block) != table[offset + size + 1 : offset + size + 5]:
        raise Damaged("its .index has a wrong checksum")
    if block[-1]:
        raise Unsupported
    restart_points = int.from_bytes(block[-5:-1], "little")
    stream, key = io.BytesIO(block), b""
    while stream.tell() < size - 4 * (restart_points + 1):
        shared, unshared, length = _varint(stream), _varint(stream), _varint(stream)
        key = key[:shared] + stream.read(unshared)
        yield key, stream.read(length)


def _entry(message: bytes, shards: int) -> Entry:
    entry = bundle_pb2.Entry.FromString(message)
    if entry.slices:
        raise Unsupported
    return Entry(
        dtype=entry.dtype,
        shape=tuple(one.size for one in entry.shape.dim),
        suffix=f".data-{entry.shard_id:05d}-of-{shards:05d}",
        offset=entry.offset,
        size=entry.size,
        checksum=entry.crc32c.to_bytes(4, "little"),
    )


def parse(table: bytes) -> dict[str, Entry]:
    if len(table) < _FOOTER_BYTES or not table.endswith(TABLE_MAGIC):
        raise Damaged("its .index is cut off")
    try:
        footer = io.BytesIO(table[-_FOOTER_BYTES:])
        list(_block(table, footer))  # The first handle is of a block that is not used.
        rows = dict(
            row for _, handle in _block(table, footer) for row in _block(table, io.BytesIO(handle))
        )
        shards = bundle_pb2.Header.FromString(rows.pop(b"")).num_shards
        return {key.decode(errors="replace"): _entry(value, shards) for key, value in rows.items()}
    except (LookupError, DecodeError):
        raise Damaged("its .index is malformed") from None
