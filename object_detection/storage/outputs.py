"""The rule for writing into a folder that may also hold the user's files.

A command lists what it wrote, with checksums, in a JSON record in that folder. The next time, a
file in the way is replaced if the record lists it as it is, set aside if it has changed since, and
refused if no record lists it.
"""

from __future__ import annotations

import contextlib
import errno
import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import google_crc32c

from object_detection.common.console import listed, log
from object_detection.common.errors import InputError
from object_detection.storage import atomic, files, google_drive, versioned_json

VERSION = 2
Checksums = Mapping[str, str | None]
"""Each recorded file's checksum by its relative path, or None where its content is not known."""


def make_folder(folder: str) -> None:
    """Makes a folder that the user named, and refuses one that cannot be written to."""
    google_drive.refuse_unmounted(folder)
    try:
        files.make_folder(folder)
        if not files.is_remote(folder) and not os.access(folder, os.W_OK):
            raise PermissionError(errno.EACCES, "it is read-only")
    except OSError as error:
        raise InputError(
            f"{folder}: cannot be used as a folder to write to: {files.reason(error)}. "
            "Name another."
        ) from None


def checksum(path: str) -> str:
    crc = google_crc32c.Checksum()
    with files.opened(path) as file:
        while chunk := file.read(2**22):
            crc.update(chunk)
    return f"{files.size(path)}-{crc.hexdigest().decode()}"


def _is_inside(name: str) -> bool:
    return not {"", ".", ".."} & set(name.split("/")) and not {"\\", ":"} & set(name)


def _version_1_checksums(folder: str, record: str, names: Iterable[str]) -> Checksums:
    """Returns the checksums that version 1 lacks, of the files no newer than its record."""
    limit = files.modified(files.join(folder, record)) + 2  # FAT keeps times in steps of 2 s.
    paths = {name: files.join(folder, name) for name in names}
    return {
        n: checksum(p) for n, p in paths.items() if files.exists(p) and files.modified(p) <= limit
    }


def read_record(folder: str, record: str) -> dict[str, Any]:
    """Returns a record with its `files` and `checksums`, or an empty dict if there is none."""

    def parse(found: dict[str, Any]) -> dict[str, Any]:
        names = list(filter(_is_inside, found["files"]))
        is_old = found["version"] == 1
        known = _version_1_checksums(folder, record, names) if is_old else found["checksums"]
        return dict(found, files=names, checksums={name: known.get(name) for name in names})

    path = files.join(folder, record)
    return {} if files.is_folder(path) else versioned_json.read(path, VERSION, parse) or {}


def write_record(folder: str, record: str, checksums: Checksums, **facts: object) -> None:
    content = {"files": list(checksums), "checksums": checksums, **facts}
    versioned_json.write(files.join(folder, record), VERSION, content, indent=1)


def edited(folder: str, checksums: Checksums) -> list[str]:
    """Returns the recorded files that are there, but not as they were written."""
    paths = {name: files.join(folder, name) for name in checksums}
    return [
        name
        for name, path in paths.items()
        if files.is_link(path)
        or (files.exists(path) and (files.is_folder(path) or checksum(path) != checksums[name]))
    ]


def refusal(path: str, fix: str) -> InputError:
    return InputError(f"{path} is there already, and this command did not write it. {fix}")


def refuse_foreign(folder: str, names: Iterable[str], recorded: Checksums, fix: str) -> None:
    """Raises InputError if a file that is not recorded stands where one of `names` is to go."""
    for name in names:
        path, top = files.join(folder, name), name.partition("/")[0]
        if files.is_folder(path):
            in_the_way = [f"{name}/{inner}" for inner in files.walk(path)]
        else:
            in_the_way = [name if files.is_folder(files.join(folder, top)) else top]
        for one in in_the_way:
            if one not in recorded and files.exists(files.join(folder, one)):
                raise refusal(files.join(folder, one), fix)


def set_aside_edited(folder: str, checksums: Checksums) -> None:
    if names := edited(folder, checksums):
        target = atomic.set_aside(folder, names)
        log.warning(f"Moved {listed(names, 5)}, which you may have made or edited, to {target}.")


@contextlib.contextmanager
def writing(
    folder: str,
    record: str,
    names: Sequence[str],
    fix: str,
    movable: Iterable[str] = (),
    **facts: object,
) -> Iterator[None]:
    """Makes room for files, and records them once the body has written them.

    The names are recorded before the body runs, so a killed command's leftovers are set aside the
    next time, and never refused.

    Args:
        folder: The output folder, which is made if need be.
        record: The name of this command's record in that folder.
        names: The files that the body may write, as relative paths with forward slashes.
        fix: The sentence that ends a refusal, such as "Give --output_dir a new folder."
        movable: Names that are set aside instead of refused, such as an earlier release's output.
        facts: More entries for the record.

    Raises:
        InputError: A file that is not ours is in the way. Nothing has been changed.
    """
    last = read_record(folder, record)
    checksums = last.get("checksums", {})
    recorded = dict.fromkeys(movable) | checksums
    needed = names if last else [*names, record]
    refuse_foreign(folder, needed, recorded, fix)
    make_folder(folder)
    set_aside_edited(folder, {name: recorded.get(name) for name in needed})
    write_record(folder, record, checksums | dict.fromkeys(names), **facts)
    try:
        yield
    finally:
        paths = {name: files.join(folder, name) for name in checksums | dict.fromkeys(names)}
        present = {name: path for name, path in paths.items() if files.exists(path)}
        written = {name: checksum(present[name]) for name in names if name in present}
        kept = {name: checksums.get(name) for name in present}
        write_record(folder, record, kept | written, **facts)


def write_json(path: str, content: Mapping[str, object], fix: str) -> None:
    """Writes a result that is its own record: it replaces only a JSON object with the same keys."""
    if files.exists(path) and not _has_keys(path, content):
        raise refusal(path, fix)
    atomic.write_atomically(path, json.dumps(content, indent=1).encode())


def _has_keys(path: str, keys: Iterable[str]) -> bool:
    try:
        return bool(json.loads(files.read(path)).keys() == set(keys))
    except (OSError, ValueError, AttributeError, RecursionError):
        return False
