"""Writes and moves that leave a file whole, whenever the program or the power ends."""

from __future__ import annotations

import contextlib
import errno
import itertools
import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from object_detection.storage import files

Result = TypeVar("Result")

SET_ASIDE = "set_aside"
RETRY_PAUSES = (0.2, 0.5, 1.0, 3.0)
"""The seconds between attempts at a read that fails, as on a mount that drops for a moment."""
RENAME_PAUSES = (0.05, 0.2, 0.5, 1.0)
"""Virus scanners and sync clients hold a new file for a moment, and Windows then refuses."""


def retrying(
    action: Callable[[], Result], pauses: Sequence[float], kind: type[OSError] = OSError
) -> Result:
    """Calls `action` again after each pause for as long as it raises `kind`."""
    for pause in pauses:
        try:
            return action()
        except kind:
            time.sleep(pause)
    return action()


def sync(path: str) -> None:
    """Waits until a file's content, or a folder's list of names, would survive a power cut."""
    folder = not files.is_remote(path) and os.path.isdir(path)
    if files.is_remote(path) or (folder and os.name == "nt"):
        return
    descriptor = os.open(path, os.O_RDONLY if folder else os.O_RDWR)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.ENOSYS):  # Some mounts cannot.
            raise
    finally:
        os.close(descriptor)


def rename(source: str, target: str) -> None:
    """Replaces `target`, and waits a moment for a program that holds either file."""
    retrying(lambda: files.replace(source, target), RENAME_PAUSES, PermissionError)


def set_aside(folder: str, moved: Sequence[str]) -> str:
    """Moves files to a numbered subfolder where they overwrite nothing, and returns it."""
    for attempt in itertools.count(1):
        target = files.join(folder, SET_ASIDE, str(attempt))
        if not any(files.exists(files.join(target, name)) for name in moved):
            break
    for name in moved:
        files.make_folder(files.parent(files.join(target, name)))
        rename(files.join(folder, name), files.join(target, name))
    return target


def partial_file_of(name: str) -> str | None:
    """Returns the label of a temporary name that `replacing` made, or None for any other name."""
    match = re.fullmatch(r"\.(.+)\.\d+\.partial", name)
    return match[1] if match else None


@contextlib.contextmanager
def replacing(path: str, label: str | None = None) -> Iterator[str]:
    """Yields a temporary path. What is written there replaces `path` only once it is whole.

    A symbolic link stays, and the file that it points to is replaced.
    """
    if files.is_link(path):
        path = os.path.realpath(path)
    short = os.fsencode(label or files.base_name(path))[:100].decode(errors="ignore")
    temporary = files.join(files.parent(path), f".{short}.{os.getpid()}.partial")
    try:
        yield temporary
        sync(temporary)
        rename(temporary, path)
    except (Exception, KeyboardInterrupt):
        with contextlib.suppress(OSError):
            files.remove(temporary)
        raise
    sync(files.parent(path))


def write_atomically(path: str, data: bytes) -> None:
    if files.is_device(path):
        return files.write(path, data)  # Such as /dev/stdout, which must not be replaced.
    with replacing(path) as temporary:
        files.write(temporary, data)
