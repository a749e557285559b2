"""Which trainers on this machine read a folder's records, so that nothing replaces those."""

from __future__ import annotations

import contextlib
import hashlib
import os
import tempfile
from collections.abc import Iterable, Iterator

from object_detection.common.errors import InputError
from object_detection.runs import lock
from object_detection.storage import files


def _key(folder: str) -> str:
    real = folder if files.is_remote(folder) else os.path.normcase(os.path.realpath(folder))
    return hashlib.sha256(os.fsencode(real)).hexdigest()[:16]


def _marker(folder: str, ending: str) -> str:
    """Returns a marker's path in the temporary folder, as the records' may be read-only."""
    return os.path.join(tempfile.gettempdir(), f"object-detection-{_key(folder)}-{ending}.reader")


@contextlib.contextmanager
def registered(run: str, record_paths: Iterable[str]) -> Iterator[None]:
    """Marks the records as read by the trainer in a run folder."""
    markers = {_marker(files.parent(path), _key(run)) for path in record_paths}
    for marker in markers:
        with contextlib.suppress(OSError), open(marker, "xb") as file:
            file.write(os.fsencode(files.absolute(run)))
    try:
        yield
    finally:
        for marker in markers:
            with contextlib.suppress(OSError):
                os.remove(marker)


def refuse_if_read(folder: str) -> None:
    """Raises InputError if a running trainer reads the records in a folder."""
    for marker in files.glob(_marker(folder, "*")):
        with contextlib.suppress(OSError):  # A killed trainer leaves its marker.
            if lock.has_trainer(run := os.fsdecode(files.read(marker, 10_000))):
                raise InputError(
                    f"{folder}: the trainer that is running in {run} reads these records. Stop it"
                    " first with Ctrl-C, which saves, or name another --output_dir."
                )
