"""File operations, by the OS for local paths and by tf.io.gfile for the rest.

Every failure is an OSError. No path is ever taken as a pattern, except by `glob`.
"""

from __future__ import annotations

import contextlib
import errno
import fnmatch
import itertools
import os
import pathlib
import re
import shutil
import stat
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import IO, Any, TypeVar

from object_detection.errors import InputError

Path = str | os.PathLike[str]
Result = TypeVar("Result")

SET_ASIDE = "set_aside"
RETRY_PAUSES = (0.2, 0.5, 1.0, 3.0)
"""The seconds between attempts at a read that fails, as on a mount that drops for a moment."""
RENAME_PAUSES = (0.05, 0.2, 0.5, 1.0)
"""Virus scanners and sync clients hold a new file for a moment, and Windows then refuses."""
REMOTE_BATCH_SECONDS = 60.0
REMOTE_REWRITE_SECONDS = 1.0
"""Google Cloud Storage takes one write a second to an object."""
_next_write: dict[str, float] = {}

_NO_SUCH_PATH = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.EINVAL, errno.ENAMETOOLONG)
_WINDOWS_DISK_FULL = (39, 112, 1295)  # HANDLE_DISK_FULL, DISK_FULL and DISK_QUOTA_EXCEEDED.
_DRIVE_FOLDERS = {"MyDrive", "My Drive", "Shareddrives", "Shared drives"}


def as_text(path: Path) -> str:
    """Returns a user's path as a string, with ~ as home. Refuses a name that is not UTF-8."""
    text = os.path.expanduser(os.fspath(path))
    try:
        text.encode()
    except UnicodeEncodeError:
        shown = text.encode(errors="backslashreplace").decode()
        raise InputError(f"{shown}: this name is not UTF-8. Rename the file or folder.") from None
    return text


def resolved(path: Path) -> str:
    """Returns a user's path in a form that a later change of the working folder cannot move."""
    return absolute(as_text(path))


def is_remote(path: str) -> bool:
    return re.match(r"[A-Za-z][A-Za-z0-9]+://", path) is not None


def join(folder: str, *names: str) -> str:
    if is_remote(folder):
        return "/".join((folder.rstrip("/"), *names))
    return os.path.join(folder, *(part for name in names for part in name.split("/")))


def base_name(path: str) -> str:
    return path.rstrip("/").rpartition("/")[2] if is_remote(path) else pathlib.Path(path).name


def foreign_base_name(path: str) -> str:
    """Returns the last part of a path that may have been written on another system."""
    return re.split(r"[/\\]", path.rstrip("/\\"))[-1]


def is_hidden(relative_path: str) -> bool:
    """Says whether a path is hidden, as the extra files that macOS puts in a zip are."""
    return any(part.startswith((".", "__MACOSX")) for part in relative_path.split("/"))


def parent(path: str) -> str:
    return path.rsplit("/", 1)[0] if is_remote(path) else os.path.dirname(path) or "."


def absolute(path: str) -> str:
    return path.rstrip("/") if is_remote(path) else os.path.abspath(path)


def same(first: str, second: str) -> bool:
    if is_remote(first) or is_remote(second):
        return first.rstrip("/") == second.rstrip("/")
    return os.path.normcase(os.path.realpath(first)) == os.path.normcase(os.path.realpath(second))


def relative(path: str, folder: str) -> str:
    """Returns a path to store in `folder`: relative if it is inside, so that the two can move."""
    if is_remote(path) or is_remote(folder):
        return path.removeprefix(folder.rstrip("/") + "/")
    whole, base = pathlib.Path(path).resolve(), pathlib.Path(folder).resolve()
    return (whole.relative_to(base) if whole.is_relative_to(base) else whole).as_posix()


def reason(error: BaseException) -> str:
    return getattr(error, "strerror", None) or str(error)


def is_disk_full(error: OSError) -> bool:
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return True
    if sys.platform == "win32":
        import ctypes

        # TensorFlow passes on only the text of Windows' error, in the user's language.
        texts = (ctypes.FormatError(code).strip(". \r\n") for code in _WINDOWS_DISK_FULL)
        return error.winerror in _WINDOWS_DISK_FULL or any(text in str(error) for text in texts)
    return False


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
        text = re.sub(r"\{\{.*?\}\} ?| ?\[Op:.*", "", re.split("[\r\n]", error.message.strip())[0])
        if scheme := re.search(r"scheme '(\w+)' not implemented", text):
            raise InputError(
                f"TensorFlow alone cannot open {scheme[1]}:// paths. Copy the files to a local "
                "folder, mount the store as one, or use gs://."
            ) from None
        code = codes.get(type(error), errno.EIO)
        plain = os.strerror(code)
        raise OSError(code, plain if text.endswith(plain) else text) from None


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


def _mode(path: str) -> int:
    """Returns 0 if there is no such path. Unlike os.path.exists, it lets a read error through."""
    try:
        return os.stat(path).st_mode
    except ValueError:
        return 0
    except OSError as error:
        if error.errno in _NO_SUCH_PATH:
            return 0
        raise


def exists(path: str) -> bool:
    if not is_remote(path):
        return bool(_mode(path))
    with tensorflow_io() as gfile:
        return bool(gfile.exists(path))


def is_folder(path: str) -> bool:
    if not is_remote(path):
        return stat.S_ISDIR(_mode(path))
    with tensorflow_io() as gfile:
        # isdir takes an outage for a no, and the other two raise it.
        return bool(gfile.isdir(path) or (gfile.exists(path) and gfile.stat(path).is_directory))


def is_link(path: str) -> bool:
    return not is_remote(path) and os.path.islink(path)


def is_writable(folder: str) -> bool:
    """Says no also for a folder that is marked read-only but that root could write to."""
    return is_remote(folder) or (os.access(folder, os.W_OK) and _mode(folder) & 0o222 > 0)


def size(path: str) -> int:
    if not is_remote(path):
        return os.path.getsize(path)
    with tensorflow_io() as gfile:
        return int(gfile.stat(path).length)


def modified(path: str) -> float:
    """Returns when a file was last written, or 0 where the file system cannot be asked."""
    return 0 if is_remote(path) else os.path.getmtime(path)


def names(folder: str) -> list[str]:
    """Returns the names in a folder, or none if there is no such folder."""
    try:
        if not is_remote(folder):
            return os.listdir(folder)
        with tensorflow_io() as gfile:
            return [name.rstrip("/") for name in gfile.listdir(folder)]
    except (FileNotFoundError, NotADirectoryError):
        if is_remote(folder) and is_folder(folder):  # listdir calls any failure "not found".
            raise OSError(errno.EIO, "the store did not answer", folder) from None
        return []


def walk(folder: str, follow_links: bool = False) -> Iterator[str]:
    """Yields every file below a folder, as a relative path with forward slashes."""
    if is_remote(folder):  # gfile.walk passes over a folder that an outage hides.
        for name in names(folder):
            path = join(folder, name)
            yield from (f"{name}/{one}" for one in walk(path)) if is_folder(path) else [name]
        return
    seen = set()
    for inner, folders, found in os.walk(folder, followlinks=follow_links):
        if follow_links:
            seen.add(os.path.realpath(inner))  # A link may lead back up.
            paths = {name: os.path.realpath(os.path.join(inner, name)) for name in folders}
            folders[:] = sorted(name for name in folders if paths[name] not in seen)
        prefix = inner[len(folder) :].replace(os.sep, "/").strip("/")
        yield from (f"{prefix}/{name}" if prefix else name for name in found)


def glob(pattern: str) -> list[str]:
    """Returns the paths that match. A real name wins over a pattern, so `run [v2]/*` works."""
    if exists(pattern):
        return [pattern]
    if not re.search(r"[*?[]", pattern):
        return []
    folder, name = pattern.rsplit("/", 1) if is_remote(pattern) else os.path.split(pattern)
    found = []
    for inner in glob(folder) if folder else [""]:
        visible = [one for one in names(inner or ".") if one[:1] != "." or name[:1] == "."]
        literal_brackets = fnmatch.filter(visible, name.replace("[", "[[]"))
        found += [join(inner, one) for one in literal_brackets or fnmatch.filter(visible, name)]
    return sorted(found)


def free_bytes(folder: str) -> int | None:
    return None if is_remote(folder) else shutil.disk_usage(folder).free


def read(path: str, limit: int = -1) -> bytes:
    with opened(path) as file:
        return file.read(limit)


def make_folder(path: str) -> None:
    if not is_remote(path):
        return os.makedirs(path, exist_ok=True)
    with tensorflow_io() as gfile:
        gfile.makedirs(path)


def make_output_folder(folder: str) -> None:
    """Makes a folder that the user named, and refuses one that cannot be written to."""
    refuse_unmounted_drive(folder)
    try:
        make_folder(folder)
        if not is_remote(folder) and not os.access(folder, os.W_OK):
            raise PermissionError(errno.EACCES, "it is read-only")
    except OSError as error:
        raise InputError(
            f"{folder}: cannot be used as a folder to write to: {reason(error)}. Name another."
        ) from None


def write(path: str, data: bytes) -> None:
    with opened(path, "wb") as file:
        file.write(data)


def append(path: str, data: bytes) -> None:
    """Holds no handle afterwards, so that the file can be deleted at any time, on Windows too."""
    with opened(path, "ab") as file:
        file.write(data)


class AppendSchedule:
    """Says when to append: at once on a disk, and once a minute on an object store.

    An object store has no append, so TensorFlow uploads the whole file again for each one.
    """

    def __init__(self, path: str) -> None:
        self._seconds = REMOTE_BATCH_SECONDS if is_remote(path) else 0.0
        self._next = 0.0

    def is_due(self) -> bool:
        """Starts the next wait when it says yes."""
        if time.monotonic() < self._next:
            return False
        self._next = time.monotonic() + self._seconds
        return True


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
    if not is_remote(source):
        return os.replace(source, target)
    time.sleep(max(_next_write.get(target, 0) - time.monotonic(), 0))
    with tensorflow_io() as gfile:
        gfile.rename(source, target, True)
    if not target.startswith("ram://"):
        _next_write[target] = time.monotonic() + REMOTE_REWRITE_SECONDS


def rename(source: str, target: str) -> None:
    """Replaces `target`, and waits a moment for a program that holds either file."""
    retrying(lambda: replace(source, target), RENAME_PAUSES, PermissionError)


def set_aside(folder: str, moved: Sequence[str]) -> str:
    """Moves files to a numbered subfolder where they overwrite nothing, and returns it."""
    for attempt in itertools.count(1):
        target = join(folder, SET_ASIDE, str(attempt))
        if not any(exists(join(target, name)) for name in moved):
            break
    for name in moved:
        make_folder(parent(join(target, name)))
        rename(join(folder, name), join(target, name))
    return target


def is_named_like_google_drive(path: str) -> bool:
    parts = () if is_remote(path) else pathlib.Path(os.path.realpath(path)).parts
    return not _DRIVE_FOLDERS.isdisjoint(parts)


def on_google_drive(path: str) -> bool:
    """On Linux, as on Colab, Drive is a FUSE mount. Elsewhere only the folder's name tells."""
    if not is_named_like_google_drive(path):
        return False
    if sys.platform != "linux":
        return True
    import psutil

    real = pathlib.Path(os.path.realpath(path))
    mounts = psutil.disk_partitions(all=True)
    return any(
        one.fstype.startswith("fuse") and real.is_relative_to(one.mountpoint) for one in mounts
    )


def refuse_unmounted_drive(folder: str) -> None:
    """Refuses a folder that is meant to be on Colab's Drive but would vanish with the machine."""
    if sys.platform != "linux" or not is_named_like_google_drive(folder) or on_google_drive(folder):
        return
    is_colabs = re.search("^/content/|/g?drive/(My|Shared)", os.path.realpath(folder))
    if is_colabs or "COLAB_RELEASE_TAG" in os.environ:
        raise InputError(
            f"{folder} is named like Google Drive, but no Drive is mounted there, so on Colab it "
            "would vanish with the machine. Nothing was created. Mount Drive first, with "
            'google.colab.drive.mount("/content/drive"), or name another folder.'
        )


def remove(path: str) -> None:
    """Removes a file if it is there."""
    with contextlib.suppress(FileNotFoundError):
        if is_remote(path):
            with tensorflow_io() as gfile:
                return gfile.remove(path)  # type: ignore[no-any-return]
        facts = os.lstat(path)
        # Drive moves it to the trash, where it would still use quota. A link shares its content.
        if stat.S_ISREG(facts.st_mode) and facts.st_nlink <= 1 and on_google_drive(path):
            truncate(path, 0)
        os.remove(path)


def remove_tree(folder: str) -> None:
    """Removes a folder of our own, if it is there."""
    if not exists(folder):
        return
    if not is_remote(folder):
        return shutil.rmtree(folder)
    with tensorflow_io() as gfile:
        gfile.rmtree(folder)


def partial_file_of(name: str) -> str | None:
    """Returns the label of a temporary name that `replacing` made, or None for any other name."""
    match = re.fullmatch(r"\.(.+)\.\d+\.partial", name)
    return match[1] if match else None


@contextlib.contextmanager
def replacing(path: str, label: str | None = None) -> Iterator[str]:
    """Yields a temporary path. What is written there replaces `path` only once it is whole.

    A symbolic link stays, and the file that it points to is replaced.
    """
    if is_link(path):
        path = os.path.realpath(path)
    short = os.fsencode(label or base_name(path))[:100].decode(errors="ignore")
    temporary = join(parent(path), f".{short}.{os.getpid()}.partial")
    try:
        yield temporary
        sync(temporary)
        rename(temporary, path)
    except (Exception, KeyboardInterrupt):
        with contextlib.suppress(OSError):
            remove(temporary)
        raise
    sync(parent(path))


def write_atomically(path: str, data: bytes) -> None:
    if not is_remote(path) and stat.S_IFMT(_mode(path)) in (stat.S_IFCHR, stat.S_IFIFO):
        return write(path, data)  # Such as /dev/stdout, which must not be replaced.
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

    # The file stays, on Windows too, because it marks a folder that a trainer has used.
    with filelock.FileLock(path, wait_seconds, thread_local=False, preserve_lock_file=True):
        yield
