"""File operations: the OS for local paths, tf.io.gfile for the rest. Failures are OSError."""

from __future__ import annotations

import contextlib
import errno
import glob as local_glob
import os
import pathlib
import re
import shutil
import threading
from collections.abc import Iterator
from typing import IO, Any

PARTIAL = re.compile(r"\..+\.\d+\.partial")
"""The names that write_atomically uses until a file is whole."""


def is_remote(path: str) -> bool:
    return re.match(r"[A-Za-z][A-Za-z0-9]+://", path) is not None


def join(folder: str, *names: str) -> str:
    if is_remote(folder):
        return "/".join((folder.rstrip("/"), *names))
    return os.path.join(folder, *(part for name in names for part in name.split("/")))


def base_name(path: str) -> str:
    """The last part of a path from any system."""
    return re.split(r"[/\\]", path.rstrip("/\\"))[-1]


def is_hidden(relative_path: str) -> bool:
    """Such as the twins that macOS puts in a zip, and Jupyter's checkpoints."""
    return any(part.startswith((".", "__MACOSX")) for part in relative_path.split("/"))


def parent(path: str) -> str:
    return path.rsplit("/", 1)[0] if is_remote(path) else os.path.dirname(path) or "."


def same(first: str, second: str) -> bool:
    if is_remote(first) or is_remote(second):
        return first.rstrip("/") == second.rstrip("/")
    return os.path.normcase(os.path.realpath(first)) == os.path.normcase(os.path.realpath(second))


def relative(path: str, folder: str) -> str:
    """A path to store in `folder`: relative if it is inside, so that the folder can be moved."""
    if is_remote(path) or is_remote(folder):
        return path.removeprefix(folder.rstrip("/") + "/")
    whole, base = pathlib.Path(path).resolve(), pathlib.Path(folder).resolve()
    return (whole.relative_to(base) if whole.is_relative_to(base) else whole).as_posix()


def reason(error: BaseException) -> str:
    return getattr(error, "strerror", None) or str(error)


@contextlib.contextmanager
def tensorflow_io() -> Iterator[Any]:
    """Yields tf.io.gfile, and turns TensorFlow's errors into the OS's."""
    from object_detection.runtime import tf

    try:
        yield tf.io.gfile
    except tf.errors.OpError as error:
        codes = {
            tf.errors.NotFoundError: errno.ENOENT,
            tf.errors.ResourceExhaustedError: errno.ENOSPC,
            tf.errors.PermissionDeniedError: errno.EACCES,
        }
        text = re.sub(r"\{\{.*?\}\} ?| ?\[Op:.*", "", error.message.strip().split("\n")[0])
        code = codes.get(type(error), errno.EIO)
        raise OSError(
            code, os.strerror(code) if text.endswith(os.strerror(code)) else text
        ) from None


def _gfile(function: str, *arguments: object) -> Any:
    with tensorflow_io() as gfile:
        return getattr(gfile, function)(*arguments)


@contextlib.contextmanager
def opened(path: str, mode: str = "rb", buffering: int = -1) -> Iterator[IO[bytes]]:
    if path.startswith("ram://") and "w" in mode:
        remove(path)  # TensorFlow 2.16 would add to what is there.
    if is_remote(path):
        with tensorflow_io() as gfile, gfile.GFile(path, mode) as file:
            yield file
    else:
        with open(path, mode, buffering) as file:
            yield file


def exists(path: str) -> bool:
    return bool(_gfile("exists", path)) if is_remote(path) else os.path.exists(path)


def is_folder(path: str) -> bool:
    return bool(_gfile("isdir", path)) if is_remote(path) else os.path.isdir(path)


def is_writable(folder: str) -> bool:
    """False also for a folder that is marked read-only but that root could write to."""
    return is_remote(folder) or (os.access(folder, os.W_OK) and os.stat(folder).st_mode & 0o222 > 0)


def size(path: str) -> int:
    return int(_gfile("stat", path).length) if is_remote(path) else os.path.getsize(path)


def names(folder: str) -> list[str]:
    """What is in a folder; nothing if there is no such folder."""
    try:
        if is_remote(folder):
            return [name.rstrip("/") for name in _gfile("listdir", folder)]
        return os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []


def walk(folder: str) -> Iterator[str]:
    """Every file below a folder, as a relative path with forward slashes."""
    steps = _gfile("walk", folder) if is_remote(folder) else os.walk(folder)
    for inner, _, found in steps:
        prefix = inner[len(folder) :].replace(os.sep, "/").strip("/")
        yield from (f"{prefix}/{name}" if prefix else name for name in found)


def glob(pattern: str) -> list[str]:
    if exists(pattern):  # Also a real name with brackets in it.
        return [pattern]
    return sorted(_gfile("glob", pattern) if is_remote(pattern) else local_glob.glob(pattern))


def free_bytes(folder: str) -> int | None:
    return None if is_remote(folder) else shutil.disk_usage(folder).free


def read(path: str, limit: int = -1) -> bytes:
    with opened(path) as file:
        return file.read(limit)


def make_folder(path: str) -> None:
    if is_remote(path):
        _gfile("makedirs", path)
    else:
        os.makedirs(path, exist_ok=True)


def write(path: str, data: bytes) -> None:
    with opened(path, "wb") as file:
        file.write(data)


def append(path: str, data: bytes) -> None:
    """Holds no handle afterwards, so that the file can be deleted at any time, on Windows too."""
    with opened(path, "ab") as file:
        file.write(data)


def truncate(path: str, length: int) -> None:
    if is_remote(path):
        write(path, read(path)[:length])
    else:
        os.truncate(path, length)


def sync(path: str) -> None:
    """Waits until a file's content, or a folder's list of names, would survive a power cut."""
    folder = not is_remote(path) and os.path.isdir(path)
    if is_remote(path) or (folder and os.name == "nt"):
        return
    descriptor = os.open(path, os.O_RDONLY if folder else os.O_RDWR)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.ENOSYS):  # Some mounts cannot.
            raise
    finally:
        os.close(descriptor)


def replace(source: str, target: str) -> None:
    if is_remote(source):
        _gfile("rename", source, target, True)
    else:
        os.replace(source, target)


def on_google_drive(path: str) -> bool:
    parts = [] if is_remote(path) else re.split(r"[/\\]", os.path.realpath(path))
    return not {"MyDrive", "My Drive", "Shareddrives", "Shared drives"}.isdisjoint(parts)


def remove(path: str) -> None:
    """Removes a file if it is there."""
    with contextlib.suppress(FileNotFoundError):
        if is_remote(path):
            _gfile("remove", path)
            return
        if on_google_drive(path):
            truncate(path, 0)  # Drive moves it to the trash, where it would still use quota.
        os.remove(path)


def remove_tree(folder: str) -> None:
    """Removes a folder of our own, if it is there."""
    if exists(folder):
        _gfile("rmtree", folder) if is_remote(folder) else shutil.rmtree(folder)


@contextlib.contextmanager
def replacing(path: str, label: str | None = None) -> Iterator[str]:
    """Yields a temporary path. What is written there replaces `path` only once it is whole."""
    temporary = join(parent(path), f".{label or base_name(path)}.{os.getpid()}.partial")
    try:
        yield temporary
        sync(temporary)
        replace(temporary, path)
    except (Exception, KeyboardInterrupt):
        with contextlib.suppress(OSError):
            remove(temporary)
        raise


def write_atomically(path: str, data: bytes) -> None:
    with replacing(path) as temporary:
        write(temporary, data)


_remote_locks: dict[str, threading.Lock] = {}


@contextlib.contextmanager
def lock(path: str, wait_seconds: float) -> Iterator[None]:
    """Holds a lock that the OS drops when its process dies. Raises TimeoutError if it is taken.

    Remote file systems have no locks, so there it keeps out only this process.
    """
    if is_remote(path):
        held = _remote_locks.setdefault(path, threading.Lock())
        if not held.acquire(timeout=wait_seconds):
            raise TimeoutError(path)
        try:
            yield
        finally:
            held.release()
        return
    import filelock

    with filelock.FileLock(path, timeout=wait_seconds, thread_local=False, fallback_to_soft=False):
        yield
