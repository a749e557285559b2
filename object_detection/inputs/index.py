"""Where each record is, so that any one can be read at any time."""

from __future__ import annotations

import array
import bisect
from collections.abc import Sequence

from object_detection import console, files, tfrecord
from object_detection.config import document
from object_detection.errors import InputError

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


def _offsets(path: str, cut_off_is_error: bool) -> array.array[int]:
    """Reads only the 12-byte headers."""
    offsets, position, end = array.array("q"), 0, files.size(path)
    if not end:
        raise InputError(f"{path}: the file is empty. {_REMAKE}")
    with files.opened(path, buffering=0) as file:
        try:
            while position < end:
                file.seek(position)
                following = position + tfrecord.FRAME_BYTES + (tfrecord.read_length(file) or 0)
                if following > end:
                    raise tfrecord.CutOff
                offsets.append(position)
                position = following
        except (tfrecord.CutOff, tfrecord.Damaged) as error:
            damaged = isinstance(error, tfrecord.Damaged)
            if not offsets and (damaged or end < tfrecord.HEADER_BYTES):
                raise _not_a_record_file(path) from None
            cause = "the file is damaged here" if damaged else "the file is cut off here"
            text = f"{path}, record {len(offsets) + 1}: {cause}. {_REMAKE}"
            if damaged or cut_off_is_error or not offsets:
                raise InputError(text) from None
            console.log.warning(f"{text} Evaluating on the {len(offsets)} records before it.")
    return offsets


class RecordIndex:
    def __init__(self, paths: Sequence[str], cut_off_is_error: bool) -> None:
        self._paths = paths
        self._offsets = array.array("q")
        self._starts: list[int] = []
        errors = []
        with console.progress("Indexing record files", len(paths)) as show:
            for done, path in enumerate(paths, 1):
                self._starts.append(len(self._offsets))
                try:
                    self._offsets += _offsets(path, cut_off_is_error)
                except OSError as error:
                    errors.append(f"{path}: cannot be read: {files.reason(error)}. Check the path.")
                except InputError as error:
                    errors.append(str(error))
                show(done)
        if errors:
            raise InputError("\n".join(errors))

    def __len__(self) -> int:
        return len(self._offsets)

    def _file(self, number: int) -> int:
        return bisect.bisect_right(self._starts, number) - 1

    def place(self, number: int) -> str:
        file = self._file(number)
        return f"{self._paths[file]}, record {number - self._starts[file] + 1}"

    def read(self, number: int) -> bytes:
        try:
            with files.opened(self._paths[self._file(number)]) as file:
                file.seek(self._offsets[number])
                return next(tfrecord.read_all(file))
        except (tfrecord.CutOff, tfrecord.Damaged, StopIteration):
            raise InputError(
                f"{self.place(number)}: the record is damaged, or the file changed while in use. "
                + _REMAKE
            ) from None
        except OSError as error:
            raise InputError(
                f"{self.place(number)}: cannot be read: {files.reason(error)}. Put the file back."
            ) from None
