"""Unpacks zip and tar archives without letting them write outside their folder or fill the disk."""

from __future__ import annotations

import gzip
import os
import re
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from typing import IO

from object_detection import console, files
from object_detection.errors import InputError

MAX_FILES = 1_000_000
MAX_BYTES = 50 * 10**9
MAX_RATIO = 200
"""An archive of over 100 MB unpacked may be at most this many times its own size."""
MAX_DEPTH = 32


def _target(archive: str, name: str, folder: str) -> str:
    parts = [part for part in re.split(r"[/\\]", name) if part not in ("", ".")]
    if name.startswith(("/", "\\")) or ".." in parts or re.match(r"[A-Za-z]:", name):
        raise InputError(f'{archive}: the path "{name[:200]}" leaves its folder. Pack it again.')
    if len(parts) > MAX_DEPTH:
        raise InputError(f"{archive}: its folders nest more than {MAX_DEPTH} deep. Pack it again.")
    return os.path.join(folder, *parts)


def _check_size(archive: str, count: int, size: int, folder: str) -> None:
    if count > MAX_FILES or size > min(MAX_BYTES, max(MAX_RATIO * files.size(archive), 10**8)):
        raise InputError(
            f"{archive}: it holds {count} files of {console.size(size)}. The limits are {MAX_FILES}"
            f" files, {console.size(MAX_BYTES)}, and {MAX_RATIO} times its own size. If you trust"
            " it, unpack it yourself and name the folder."
        )
    if size > (files.free_bytes(folder) or size):
        raise InputError(
            f"{archive}: unpacking it takes {console.size(size)} in {folder}. Free that."
        )


def _copy(source: IO[bytes], target: str) -> None:
    os.makedirs(os.path.dirname(target), exist_ok=True)
    with source, open(target, "wb") as file:
        shutil.copyfileobj(source, file, 2**20)


def _zip_name(member: zipfile.ZipInfo) -> str:
    """macOS writes UTF-8 names without the flag that says so."""
    try:
        return (
            member.filename
            if member.flag_bits & 0x800
            else member.filename.encode("cp437").decode()
        )
    except UnicodeError:
        return member.filename


def unzip(archive: str, folder: str) -> None:
    """Checks the whole list of files before it writes any."""
    try:
        with files.opened(archive) as file, zipfile.ZipFile(file) as content:
            members = [one for one in content.infolist() if not one.filename.endswith(("/", "\\"))]
            targets = [_target(archive, _zip_name(member), folder) for member in members]
            _check_size(archive, len(members), sum(one.file_size for one in members), folder)
            with console.progress(f"Unpacking {files.base_name(archive)}", len(members)) as show:
                for done, (member, target) in enumerate(zip(members, targets, strict=True), 1):
                    _copy(content.open(member), target)
                    show(done)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(
            f"{archive}: cannot be unpacked ({error}). Download it again, or unpack it yourself and"
            " name the folder."
        ) from None


def untar(archive: str, folder: str, wanted: Callable[[str], bool]) -> None:
    """Unpacks the plain files of a .tar.gz whose names are wanted. Links are never made."""
    count = size = 0
    try:
        with tarfile.open(archive, "r:gz") as content:
            for member in content:
                target = _target(archive, member.name, folder)
                count, size = count + 1, size + member.size
                _check_size(archive, count, size, folder)
                if (
                    member.isfile()
                    and wanted(member.name)
                    and (file := content.extractfile(member))
                ):
                    _copy(file, target)
            while content.fileobj.read(2**20):  # gzip checks its checksum at the very end.
                pass
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise InputError(f"{archive}: it is damaged or cut off ({error}).") from None
