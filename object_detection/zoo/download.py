"""Fetches an archive of the zoo once, into the user's cache."""

from __future__ import annotations

import contextlib
import gzip
import hashlib
import os
import re
import shutil
import urllib.parse
import zlib
from collections.abc import Callable

import platformdirs

from object_detection.common import console
from object_detection.common.console import log
from object_detection.common.errors import InputError, RunError
from object_detection.config.parts import Archive
from object_detection.storage import archives, atomic, files, locks, outputs
from object_detection.zoo import catalog

MIRROR = "OBJECT_DETECTION_ZOO_URL"
TIMEOUT_SECONDS = 30
MAX_BYTES = 2 * 10**9
_WANTED = re.compile(r"(.*/)?(pipeline\.config|checkpoint|[^/]*ckpt[^/]*\.(index|data-\d+-of-\d+))")
_GZIP_MAGIC = b"\x1f\x8b"

Verify = Callable[[str], object]
"""Takes a checkpoint's prefix, and raises InputError if the checkpoint is broken."""


def cache() -> str:
    return platformdirs.user_cache_dir("object-detection", appauthor=False)


def folder_of(archive: Archive) -> str:
    """Returns where the archive is unpacked. The folder is there only once it is whole."""
    return os.path.join(cache(), archive.name)


def _urls(archive: Archive) -> list[str]:
    """Returns the addresses to try. A mirror may leave out the zoo's subfolders."""
    mirror = os.environ.get(MIRROR, "").rstrip("/")
    folders = dict.fromkeys(("", archive.folder) if mirror else (archive.folder,))
    return [f"{mirror or archive.host}/{folder}{archive.file_name}" for folder in folders]


def _save(read: Callable[[int], bytes], path: str, show: Callable[[float], None]) -> None:
    import requests

    with open(path, "wb") as file:
        while chunk := read(2**16):
            file.write(chunk)
            if file.tell() > MAX_BYTES:
                raise requests.ConnectionError(f"it is larger than {console.size(MAX_BYTES)}")
            show(file.tell())


def _transfer(archive: Archive, url: str, path: str) -> None:
    import requests

    headers = {"Accept-Encoding": "identity"}
    with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as reply:
        reply.raise_for_status()
        if url.startswith("https:") and urllib.parse.urlsplit(reply.url).scheme != "https":
            raise requests.ConnectionError(f"it leads to {reply.url}, which is not https")
        length = reply.headers.get("Content-Length", "")
        total = int(length) if length.isdecimal() else archive.bytes
        with console.progress(f"Downloading {archive.name}", total, console.size) as show:
            _save(reply.raw.read, path, show)
    if "gzip" in reply.headers.get("Content-Encoding", "").lower():
        # Some servers say this of any .tar.gz, and others have compressed the file once more.
        with gzip.open(path) as content:
            if archive.is_packed and not content.peek(2).startswith(_GZIP_MAGIC):
                return
            _save(content.read, path + ".decoded", lambda done: None)
        os.replace(path + ".decoded", path)


def _download(archive: Archive, path: str) -> None:
    import requests
    import urllib3

    broken = (urllib3.exceptions.HTTPError, gzip.BadGzipFile, zlib.error, EOFError)
    for url in (urls := _urls(archive)):
        log.info(f"Downloading {url}. This happens only once.")
        try:
            return _transfer(archive, url, path)
        except (requests.RequestException, *broken) as error:
            if isinstance(error, requests.HTTPError) and url != urls[-1]:
                continue
            cached = [n for n, one in catalog.archives().items() if files.is_folder(folder_of(one))]
            others = console.listed([catalog.SCHEME + name for name in cached])
            raise RunError(
                f"Could not download {url} ({type(error).__name__}: {error}). Run the same command "
                "again, or download it yourself and put the file at "
                f"{os.path.join(cache(), archive.file_name)}."
                + (f" These weights need no download: {others}." if cached else "")
            ) from None


def _check(archive: Archive, path: str) -> None:
    kind, _, expected = archive.checksum.partition(":")
    if not expected:
        return
    digest = hashlib.sha256() if kind == "sha256" else hashlib.sha1(b"blob %d\0" % files.size(path))
    with open(path, "rb") as file:
        while chunk := file.read(2**22):
            digest.update(chunk)
    if digest.hexdigest() != expected:
        raise InputError(
            f"{path}: its checksum is {digest.hexdigest()}, and not the known {expected}."
        )


def _model_in(archive: Archive, folder: str, verify: Verify) -> str:
    """Checks the weights that are somewhere below `folder`, and returns their own folder."""
    if not archive.is_packed:
        if not files.exists(path := files.join(folder, archive.file_name)):
            raise InputError(f"{path} is missing.")
        _check(archive, path)
        return folder
    names = (name for name in files.walk(folder) if not files.is_hidden(name))
    if not (indexes := [name for name in names if name.endswith(".index")]):
        raise InputError(f"{folder}: there is no checkpoint in it.")
    index = files.join(folder, min(indexes, key=len))
    verify(index.removesuffix(".index"))
    model = files.parent(index)
    return files.parent(model) if files.base_name(model) == "checkpoint" else model


def _unpack(archive: Archive, path: str, scratch: str, verify: Verify) -> None:
    _check(archive, path)
    unpacked = os.path.join(scratch, "unpacked")
    os.mkdir(unpacked)
    if archive.is_packed:
        archives.untar(path, unpacked, lambda name: bool(_WANTED.fullmatch(name)))
    else:
        shutil.copy(path, unpacked)
    try:
        atomic.rename(_model_in(archive, unpacked, verify), folder_of(archive))
    except InputError as error:
        raise InputError(str(error).replace(unpacked, path)) from None


def _damage(archive: Archive, verify: Verify) -> str:
    """Returns what is wrong with the cached weights, or nothing if they are whole."""
    try:
        _model_in(archive, folder_of(archive), verify)
    except InputError as error:
        return str(error)
    return ""


def fetch(archive: Archive, verify: Verify = bool) -> str:
    """Returns the folder with the archive's checkpoint and pipeline.config, or its one file."""
    folder, placed = folder_of(archive), os.path.join(cache(), archive.file_name)
    result = folder if archive.is_packed else os.path.join(folder, archive.file_name)
    if not _damage(archive, verify):
        return result
    outputs.make_folder(cache())
    scratch = os.path.join(cache(), f".{archive.name}.partial")
    with locks.held(f"{folder}.lock", wait_seconds=-1), contextlib.ExitStack() as stack:
        if not (damage := _damage(archive, verify)):  # Another process was fetching it.
            return result
        if files.exists(folder):
            log.warning(f"{damage} It is now in {atomic.set_aside(cache(), [archive.name])}.")
        files.remove_tree(scratch)
        os.mkdir(scratch)
        stack.callback(files.remove_tree, scratch)
        path = placed if files.exists(placed) else os.path.join(scratch, archive.file_name)
        if path != placed:
            _download(archive, path)
        try:
            _unpack(archive, path, scratch, verify)
        except InputError as error:
            url = _urls(archive)[0]
            if path == placed:
                raise InputError(f"{error} Delete it, or download it again from {url}.") from None
            raise RunError(
                f"{str(error).replace(path, url)} Nothing was kept. Run the same command again, or "
                f"download it yourself and put the file at {placed}."
            ) from None
    return result
