"""Unpacks zip and tar archives without letting them write outside their folder or fill the disk."""

from __future__ import annotations

import gzip
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator

from object_detection.common import console
from object_detection.common.errors import InputError
from object_detection.storage import files

MAX_FILES = 1_000_000
MAX_BYTES = 50 * 10**9
MAX_RATIO = 200
"""An archive of over 100 MB unpacked may be at most this many times its own size."""
MAX_DEPTH = 32


def _check_name(archive: str, name: str) -> None:
    parts = [part for part in re.split(r"[/\\]", name) if part not in ("", ".")]
    if name.startswith(("/", "\\")) or ".." in parts or re.match(r"[A-Za-z]:", name):
        raise InputError(f'{archive}: the path "{name[:200]}" leaves its folder. Pack it again.')
    if len(parts) > MAX_DEPTH:
        raise InputError(f"{archive}: its folders nest more than {MAX_DEPTH} deep. Pack it again.")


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


def unzip(archive: str, folder: str) -> bool:
    """Checks the whole list of files before it writes any.

    Returns whether the zip has accented names without saying how they are encoded.
    """
    try:
        with files.opened(archive) as file, zipfile.ZipFile(file) as content:
            members = content.infolist()
            for member in members:
                _check_name(archive, member.filename)
                member.filename = member.filename.replace("\\", "/")  # As PowerShell writes them.
            _check_size(archive, len(members), sum(one.file_size for one in members), folder)
            with console.progress(f"Unpacking {files.base_name(archive)}", len(members)) as show:
                for done, member in enumerate(members, 1):
                    content.extract(member, folder)
                    show(done)
            return any(not (one.flag_bits & 0x800 or one.filename.isascii()) for one in members)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(
            f"{archive}: cannot be unpacked ({error}). Download it again, or unpack it yourself and"
            " name the folder."
        ) from None


def untar(archive: str, folder: str, wanted: Callable[[str], bool]) -> None:
    """Unpacks the plain files of a .tar.gz whose names are wanted. Links are never made."""

    def checked(content: tarfile.TarFile) -> Iterator[tarfile.TarInfo]:
        size = 0
        for count, member in enumerate(content, 1):
            size += member.size
            _check_name(archive, member.name)
            _check_size(archive, count, size, folder)
            if member.isfile() and wanted(member.name):
                yield member

    try:
        with tarfile.open(archive, "r:gz") as content:
            content.extraction_filter = getattr(tarfile, "data_filter", None)  # Since 3.10.12.
            content.extractall(folder, checked(content))
            while content.fileobj.read(2**20):  # gzip checks its checksum at the very end.
                pass
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise InputError(f"{archive}: it is damaged or cut off ({error}).") from None
