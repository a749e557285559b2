"""Reads and writes a checkpoint's .index file, which has each value's place and checksum.

TensorFlow's own reader takes the path as a pattern, cannot tell a damaged file from one that could
not be read, and takes seconds to import. The file is a LevelDB table of protobuf messages.
"""

from __future__ import annotations

import io
import itertools
import operator
import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from google.protobuf.message import DecodeError

from object_detection.protos import bundle_pb2
from object_detection.storage import tfrecord

TABLE_MAGIC = bytes.fromhex("57fb808b247547db")
_FOOTER_BYTES = 48
_RESTART_INTERVAL = 16
"""Every so many keys of a block are written whole, and the rest after their shared prefix."""


class Damaged(Exception):
    """A checkpoint that was read without error, and whose content is wrong."""


class Unsupported(Exception):
    """A compressed or sliced checkpoint, which only TensorFlow can read."""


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


def rows(table: bytes) -> dict[bytes, bytes]:
    """Returns each value's serialized Entry by its name, and the Header under an empty name."""
    if len(table) < _FOOTER_BYTES or not table.endswith(TABLE_MAGIC):
        raise Damaged("its .index is cut off")
    footer = io.BytesIO(table[-_FOOTER_BYTES:])
    list(_block(table, footer))  # The first handle is of a block that is not used.
    return dict(
        row for _, handle in _block(table, footer) for row in _block(table, io.BytesIO(handle))
    )


def parse(table: bytes) -> dict[str, Entry]:
    try:
        found = rows(table)
        shards = bundle_pb2.Header.FromString(found.pop(b"")).num_shards
        return {key.decode(errors="replace"): _entry(value, shards) for key, value in found.items()}
    except (LookupError, DecodeError):
        raise Damaged("its .index is malformed") from None


def _varints(*values: int) -> bytes:
    encoded = bytearray()
    for value in values:
        while value >= 0x80:
            encoded.append(value & 0x7F | 0x80)
            value >>= 7
        encoded.append(value)
    return bytes(encoded)


def serialized(content: Mapping[bytes, bytes]) -> bytes:
    """Returns the .index file that `rows` reads as `content`."""
    table = bytearray()

    def add_block(block_rows: Mapping[bytes, bytes]) -> bytes:
        block, restarts, previous = bytearray(), [], b""
        for number, (key, value) in enumerate(sorted(block_rows.items())):
            if number % _RESTART_INTERVAL == 0:
                restarts.append(len(block))
                previous = b""
            shared = sum(itertools.takewhile(bool, map(operator.eq, previous, key)))
            block += _varints(shared, len(key) - shared, len(value)) + key[shared:] + value
            previous = key
        restarts = restarts or [0]
        block += struct.pack(f"<{len(restarts) + 1}I", *restarts, len(restarts))
        handle, uncompressed = _varints(len(table), len(block)), bytes(block) + b"\0"
        table.extend(uncompressed + tfrecord.checksum(uncompressed))
        return handle

    data = add_block(content)
    handles = add_block({}) + add_block({max(content): data})
    return bytes(table) + handles.ljust(_FOOTER_BYTES - len(TABLE_MAGIC), b"\0") + TABLE_MAGIC
