"""Fetches an archive of the zoo once, into the user's cache."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import urllib.parse

import platformdirs

from object_detection import archives, console, files
from object_detection.console import log
from object_detection.errors import InputError, RunError
from object_detection.zoo.catalog import HOST, Archive

MIRROR = "OBJECT_DETECTION_ZOO_URL"
TIMEOUT_SECONDS = 30
MAX_BYTES = 2 * 10**9
_WANTED = re.compile(r"(.*/)?(pipeline\.config|checkpoint|[^/]*ckpt[^/]*\.(index|data-\d+-of-\d+))")


def cache() -> str:
    return platformdirs.user_cache_dir("object-detection", appauthor=False)


def folder_of(archive: Archive) -> str:
    """Returns where the archive is unpacked. The folder is there only once it is whole."""
    return os.path.join(cache(), archive.name)


def _urls(archive: Archive) -> list[str]:
    """A mirror may have all archives side by side, or keep the zoo's subfolders."""
    if mirror := os.environ.get(MIRROR, "").rstrip("/"):
        return list(
            dict.fromkeys(f"{mirror}/{p}" for p in (archive.file_name, archive.path_on_host))
        )
    return [f"{HOST}/{archive.path_on_host}"]


def _transfer(archive: Archive, url: str, path: str) -> None:
    import requests

    with requests.get(url, stream=True, timeout=TIMEOUT_SECONDS) as reply, open(path, "wb") as file:
        reply.raise_for_status()
        if url.startswith("https:") and urllib.parse.urlsplit(reply.url).scheme != "https":
            raise requests.ConnectionError(f"it leads to {reply.url}, which is not https")
        length = reply.headers.get("Content-Length", "")
        total = int(length) if length.isdecimal() else archive.bytes or 0
        with console.progress(f"Downloading {archive.name}", total, console.size) as show:
            for chunk in reply.iter_content(2**16):
                file.write(chunk)
                if file.tell() > MAX_BYTES:
                    raise requests.ConnectionError(f"it is larger than {console.size(MAX_BYTES)}")
                show(file.tell())


def _download(archive: Archive, path: str) -> None:
    import requests

    for url in (urls := _urls(archive)):
        log.info(f"Downloading {url}. This happens only once.")
        try:
            return _transfer(archive, url, path)
        except requests.RequestException as error:
            if isinstance(error, requests.HTTPError) and url != urls[-1]:
                continue
            raise RunError(
                f"Could not download {url} ({type(error).__name__}: {str(error)[:150]}). Run the"
                " same command again, or download it yourself and put the file at"
                f" {os.path.join(cache(), archive.file_name)}."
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


def _unpack(archive: Archive, path: str, scratch: str) -> None:
    _check(archive, path)
    unpacked = os.path.join(scratch, "unpacked")
    os.mkdir(unpacked)
    archives.untar(path, unpacked, lambda name: bool(_WANTED.fullmatch(name)))
    indexes = [
        name
        for name in files.walk(unpacked)
        if name.endswith(".index") and not files.is_hidden(name)
    ]
    if not indexes:
        raise InputError(f"{path}: there is no checkpoint in it.")
    model = files.parent(files.join(unpacked, min(indexes, key=len)))
    files.rename(
        files.parent(model) if files.base_name(model) == "checkpoint" else model, folder_of(archive)
    )


def fetch(archive: Archive) -> str:
    """Returns the folder with the archive's checkpoint and pipeline.config."""
    folder, placed = folder_of(archive), os.path.join(cache(), archive.file_name)
    if files.is_folder(folder):
        return folder
    files.make_output_folder(cache())
    scratch = os.path.join(cache(), f".{archive.name}.partial")
    with files.lock(f"{folder}.lock", wait_seconds=-1), contextlib.ExitStack() as stack:
        if files.is_folder(folder):  # Another process was fetching it.
            return folder
        files.remove_tree(scratch)
        os.mkdir(scratch)
        stack.callback(files.remove_tree, scratch)
        path = placed if files.exists(placed) else os.path.join(scratch, archive.file_name)
        if path != placed:
            _download(archive, path)
        try:
            _unpack(archive, path, scratch)
        except InputError as error:
            url = _urls(archive)[0]
            if path == placed:
                raise InputError(f"{error} Delete it, or download it again from {url}.") from None
            raise RunError(
                f"{str(error).replace(path, url)} Nothing was kept. Run the same command again, or "
                f"download it yourself and put the file at {placed}."
            ) from None
    return folder
