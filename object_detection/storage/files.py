"""File operations, by the OS for local paths and by tf.io.gfile for the rest.

Every failure is an OSError. No path is ever taken as a pattern, except by `glob`.
"""

from __future__ import annotations

import contextlib
import errno
import fnmatch
import os
import pathlib
import re
import shutil
import stat
import sys
import time
from collections.abc import Iterator
from typing import IO, Any

from object_detection.common.errors import InputError
from object_detection.storage import google_drive

Path = str | os.PathLike[str]

REMOTE_BATCH_SECONDS = 60.0
REMOTE_REWRITE_SECONDS = 1.0
"""Google Cloud Storage takes one write a second to an object."""
_next_write: dict[str, float] = {}

_NO_SUCH_PATH = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.EINVAL, errno.ENAMETOOLONG)
_WINDOWS_DISK_FULL = (39, 112, 1295)  # HANDLE_DISK_FULL, DISK_FULL and DISK_QUOTA_EXCEEDED.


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


@contextlib.contextmanager
def tensorflow_io() -> Iterator[Any]:
    """Yields tf.io.gfile, and turns TensorFlow's errors into the OS's."""
    from object_detection.system.runtime import tf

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


def is_device(path: str) -> bool:
    return not is_remote(path) and stat.S_IFMT(_mode(path)) in (stat.S_IFCHR, stat.S_IFIFO)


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


def replace(source: str, target: str) -> None:
    if not is_remote(source):
        return os.replace(source, target)
    time.sleep(max(_next_write.get(target, 0) - time.monotonic(), 0))
    with tensorflow_io() as gfile:
        gfile.rename(source, target, True)
    if not target.startswith("ram://"):
        _next_write[target] = time.monotonic() + REMOTE_REWRITE_SECONDS


def remove(path: str) -> None:
    """Removes a file if it is there."""
    with contextlib.suppress(FileNotFoundError):
        if is_remote(path):
            with tensorflow_io() as gfile:
                return gfile.remove(path)  # type: ignore[no-any-return]
        facts = os.lstat(path)
        # Drive moves it to the trash, where it would still use quota. A link shares its content.
        if stat.S_ISREG(facts.st_mode) and facts.st_nlink <= 1 and google_drive.holds(path):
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
