"""Locks between processes."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator

from object_detection.storage import files

_remote_locks: dict[str, threading.Lock] = {}


@contextlib.contextmanager
def held(path: str, wait_seconds: float) -> Iterator[None]:
    """Holds a lock that the OS drops when its process dies. Raises TimeoutError if it is taken.

    Remote file systems have no locks, so there it keeps out only this process.
    """
    if files.is_remote(path):
        lock = _remote_locks.setdefault(path, threading.Lock())
        if not lock.acquire(timeout=wait_seconds):
            raise TimeoutError(path)
        try:
            yield
        finally:
            lock.release()
        return
    import filelock

    # The file stays, on Windows too, because it marks a folder that a trainer has used.
    with filelock.FileLock(path, wait_seconds, thread_local=False, preserve_lock_file=True):
        yield
