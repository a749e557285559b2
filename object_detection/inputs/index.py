"""Where each record is, so that any one can be read at any time."""

from __future__ import annotations

import array
import bisect
import contextlib
import hashlib
import itertools
import os
import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from typing import IO

from google.protobuf.message import DecodeError

from object_detection.common import console
from object_detection.common.errors import InputError
from object_detection.config import document
from object_detection.storage import atomic, files, tfrecord
from object_detection.system.runtime import tf

_REMAKE = "Copy or download it again, or make it again and close the writer at the end."
_LOOKALIKES = {
    b"\x1f\x8b": "It is compressed with gzip: unpack it.",
    b"PK": "It is a zip archive: unpack it.",
    b"\xff\xd8": "It is a picture. Make records with `object-detection make-records`.",
    b"\x89PNG": "It is a picture. Make records with `object-detection make-records`.",
}


def _not_a_record_file(path: str) -> InputError:
    start = files.read(path, 100)
    if document.is_lfs_pointer(start):
        return InputError(f"{path}: {document.LFS_POINTER}")
    fixes = [fix for magic, fix in _LOOKALIKES.items() if start.startswith(magic)]
    fixes.append("Name a .record file; `object-detection make-records` makes them.")
    return InputError(f"{path}: this is not a TFRecord file. {fixes[0]}")


def _scan(
    path: str, file: IO[bytes], start: int, end: int, cut_off_is_error: bool
) -> Iterator[tuple[int, int]]:
    """Yields each record's offset, and its length and checksum as one number."""
    position, count = start, 0
    file.seek(start)
    try:
        while position < end:
            length = tfrecord.read_length(file) or 0
            following = position + tfrecord.FRAME_BYTES + length
            if following > end:
                raise tfrecord.CutOff
            file.seek(following - 4)
            yield position, length << 32 | int.from_bytes(file.read(4), "little")
            position, count = following, count + 1
    except (tfrecord.CutOff, tfrecord.Damaged) as error:
        damaged = isinstance(error, tfrecord.Damaged)
        if not count and (damaged or end - start < tfrecord.HEADER_BYTES):
            raise _not_a_record_file(path) from None
        cause = "the file is damaged here" if damaged else "the file is cut off here"
        text = f"{path}, record {count + 1}: {cause}. {_REMAKE}"
        if damaged or cut_off_is_error or not count:
            raise InputError(text) from None
        console.log.warning(f"{text} Evaluating on the {count} records before it.")


class _LocalCache:
    """Copies of remote files in one temporary file, which vanishes with the process.

    An object store would fetch many megabytes for each record that is read from it.
    """

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def add(self, path: str) -> tuple[int, int]:
        """Copies a file, and returns where its content starts and ends."""
        start, size = self._file.seek(0, os.SEEK_END), files.size(path)
        if size > (files.free_bytes(tempfile.gettempdir()) or 0):
            raise InputError(
                f"{path}: remote records are copied to {tempfile.gettempdir()}, which has no room "
                f"for {console.size(size)}. Free some, or set TMPDIR to a folder that has."
            )
        with (
            files.opened(path) as source,
            console.progress(f"Copying {files.base_name(path)}", size, console.size) as show,
        ):
            while chunk := source.read(2**24):
                self._file.write(chunk)
                show(self._file.tell() - start)
        return start, self._file.tell()

    @contextlib.contextmanager
    def opened(self) -> Iterator[IO[bytes]]:
        with self._lock:
            yield self._file


class RecordIndex:
    """The offset of each record in some files. Building it reads 16 bytes of each."""

    def __init__(self, paths: Sequence[str], cut_off_is_error: bool) -> None:
        self._paths = paths
        self._offsets, self._checksums = array.array("q"), array.array("q")
        self._starts: list[int] = []
        self._cache = _LocalCache() if any(map(files.is_remote, paths)) else None
        errors = []
        with console.progress("Indexing record files", len(paths)) as show:
            for done, path in enumerate(paths, 1):
                self._starts.append(len(self._offsets))
                try:
                    self._add(path, cut_off_is_error)
                except OSError as error:
                    errors.append(f"{path}: cannot be read: {files.reason(error)}. Check the path.")
                except InputError as error:
                    errors.append(str(error))
                show(done)
        if errors:
            raise InputError("\n".join(errors))
        spans = itertools.pairwise([*self._starts, len(self)])
        self.empty_paths = [p for p, (start, end) in zip(paths, spans, strict=True) if start == end]
        if not self._offsets:
            others = ", like all the others of its set" if len(paths) > 1 else ""
            raise InputError(f"{paths[0]}: the file is empty{others}. {_REMAKE}")

    def _opened(self, path: str) -> contextlib.AbstractContextManager[IO[bytes]]:
        if self._cache and files.is_remote(path):
            return self._cache.opened()
        return files.opened(path, buffering=tfrecord.FRAME_BYTES)

    def _add(self, path: str, cut_off_is_error: bool) -> None:
        if self._cache and files.is_remote(path):
            start, end = self._cache.add(path)
        else:
            start, end = 0, files.size(path)
        with self._opened(path) as file:
            for offset, checksum in _scan(path, file, start, end, cut_off_is_error):
                self._offsets.append(offset)
                self._checksums.append(checksum)

    def __len__(self) -> int:
        return len(self._offsets)

    def _content_hash(self, number: int) -> bytes:
        """Hashes a record's features, in whatever order a script has written them."""
        try:
            features = tf.train.Example.FromString(self.read(number)).features.feature
        except (InputError, DecodeError):  # Whoever uses the record reports that.
            return str(self._checksums[number]).encode()
        parts = (key.encode() + features[key].SerializeToString() for key in sorted(features))
        return hashlib.sha256(b"".join(parts)).digest()

    def digest(self, numbers: Iterable[int]) -> str:
        """Identifies some records by their content, whatever their files and their order."""
        return hashlib.sha256(b"".join(sorted(map(self._content_hash, numbers)))).hexdigest()[:16]

    def _file(self, number: int) -> int:
        return bisect.bisect_right(self._starts, number) - 1

    def place(self, number: int) -> str:
        file = self._file(number)
        return f"{self._paths[file]}, record {number - self._starts[file] + 1}"

    def _read(self, number: int) -> bytes:
        with self._opened(self._paths[self._file(number)]) as file:
            file.seek(self._offsets[number])
            return next(tfrecord.read_all(file))

    def read(self, number: int) -> bytes:
        try:
            data = atomic.retrying(lambda: self._read(number), atomic.RETRY_PAUSES)
            stored = int.from_bytes(tfrecord.checksum(data), "little")
            if len(data) << 32 | stored != self._checksums[number]:
                raise tfrecord.Damaged
            return data
        except (tfrecord.CutOff, tfrecord.Damaged, StopIteration):
            raise InputError(
                f"{self.place(number)}: the record is damaged, or the file changed while in use. "
                + _REMAKE
            ) from None
        except OSError as error:
            raise InputError(
                f"{self.place(number)}: cannot be read: {files.reason(error)}. Put the file back."
            ) from None
