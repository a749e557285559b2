"""TFRecord framing, which input records and event files share.

TensorFlow's own reader cannot seek and its writer cannot append, and we need both.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import IO

import google_crc32c

HEADER_BYTES = 12
FRAME_BYTES = 16
MAX_RECORD_BYTES = 2**30


class Damaged(Exception):
    """A record with a wrong checksum."""


class CutOff(Exception):
    """A file that ends inside a record."""


def checksum(data: bytes) -> bytes:
    """Returns the masked CRC-32C that TensorFlow stores in records and in checkpoints."""
    crc = google_crc32c.value(data)
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def frame(data: bytes) -> bytes:
    length = struct.pack("<Q", len(data))
    return length + checksum(length) + data + checksum(data)


def read_length(file: IO[bytes]) -> int | None:
    """Reads a record's header, and returns None at the end of the file."""
    header = file.read(HEADER_BYTES)
    if not header:
        return None
    if len(header) < HEADER_BYTES:
        raise CutOff
    length = int.from_bytes(header[:8], "little")
    if checksum(header[:8]) != header[8:] or length > MAX_RECORD_BYTES:
        raise Damaged
    return length


def read_all(file: IO[bytes]) -> Iterator[bytes]:
    """Yields the records from the file's position on."""
    while (length := read_length(file)) is not None:
        data, stored = file.read(length), file.read(4)
        if len(stored) < 4:
            raise CutOff
        if checksum(data) != stored:
            raise Damaged
        yield data
