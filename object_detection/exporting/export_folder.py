"""Replaces an export all at once or not at all, and never discards a file that is not ours."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterable, Iterator
from typing import Any

import google_crc32c

from object_detection import files
from object_detection.console import listed, log
from object_detection.errors import InputError

MANIFEST = "export.json"
VERSION = 2
FROZEN = "frozen_inference_graph.pb"
SAVED_MODEL = "saved_model/saved_model.pb"
LABEL_MAP = "label_map.pbtxt"
LABELS = "labels.txt"
_NEW, _OLD, _LOCK = ".new-export", ".previous-export", ".export.lock"
_TEXT_FILES = (LABEL_MAP, "pipeline.config", "checkpoint")


def _is_inside(name: str) -> bool:
    return not {"", ".", ".."} & set(name.split("/")) and not {"\\", ":"} & set(name)


def read_manifest(folder: str, name: str = MANIFEST) -> dict[str, Any]:
    """Returns an empty dict if the folder holds no export of ours."""
    path = files.join(folder, name)
    if not files.exists(path) or files.is_folder(path):
        return {}
    try:
        manifest = json.loads(files.read(path))
        is_newer = manifest["version"] > VERSION
        names = list(filter(_is_inside, manifest["files"]))
    except (ValueError, LookupError, TypeError, AttributeError):
        return {}
    if is_newer:
        raise InputError(f"{path}: written by a newer release. Upgrade to use this export.")
    return dict(manifest, files=names)


def _checksum(path: str) -> str:
    checksum = google_crc32c.Checksum()
    with files.opened(path) as file:
        while chunk := file.read(2**22):
            checksum.update(chunk)
    return f"{files.size(path)}-{checksum.hexdigest().decode()}"


def edited_files(folder: str, manifest: dict[str, Any]) -> list[str]:
    """Returns the files that have changed since the export. Version 1 has only their times."""

    def is_edited(name: str) -> bool:
        path = files.join(folder, name)
        if files.is_link(path) or not files.exists(path):
            return files.is_link(path)
        if "checksums" in manifest:
            return bool(_checksum(path) != manifest["checksums"].get(name))
        written = files.modified(files.join(folder, MANIFEST))
        return files.modified(path) > written + 2  # FAT keeps times in steps of two seconds.

    return list(filter(is_edited, manifest["files"]))


def _names(folder: str) -> list[str]:
    """Returns the names of an export's files, with the manifest first."""
    manifest = read_manifest(folder)
    return [MANIFEST, *manifest["files"]] if manifest else []


def _move(names: Iterable[str], source: str, target: str) -> None:
    for name in names:
        if files.exists(files.join(source, name)):
            files.make_folder(files.parent(files.join(target, name)))
            files.rename(files.join(source, name), files.join(target, name))


def locate(folder: str, name: str) -> str:
    """Returns where a file of the last whole export is, also during a swap. It changes nothing."""
    moved_out = files.join(folder, _OLD, name)
    is_swapping = files.exists(files.join(folder, _NEW, MANIFEST))
    return moved_out if is_swapping and files.exists(moved_out) else files.join(folder, name)


def recover(folder: str) -> None:
    """Settles a swap that was cut short, so that the previous export comes back whole."""
    new, old = files.join(folder, _NEW), files.join(folder, _OLD)
    if incoming := _names(new):
        # The swap moves nothing in until all the old files are out.
        _move([name for name in incoming if not files.exists(files.join(new, name))], folder, new)
        _move(reversed(_names(old)), old, folder)
        files.remove(files.join(new, MANIFEST))
    files.remove_tree(new)
    files.remove_tree(old)


def check(folder: str, names: Iterable[str]) -> None:
    """Refuses a folder in which any of these names is taken by a file that is not ours."""
    ours = _names(folder)
    for name in (*names, MANIFEST):
        # TF1's layout has a file named `checkpoint`, and TF2's a folder.
        top = name.partition("/")[0]
        name = name if files.is_folder(files.join(folder, top)) else top
        if name not in ours and files.exists(files.join(folder, name)):
            raise InputError(
                f"{files.join(folder, name)} is there already, and no export of ours wrote it. "
                "Give --output_directory a new folder."
            )


@contextlib.contextmanager
def claimed(folder: str) -> Iterator[None]:
    """Keeps other exports out of the folder, and settles what a cut one left."""
    files.make_output_folder(folder)
    path = files.join(folder, _LOCK)
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(files.lock(path, wait_seconds=1))
        except TimeoutError:
            raise InputError(
                f"{folder}: another export is being written here. Wait for it."
            ) from None
        except (OSError, NotImplementedError):
            pass  # This file system has no locks.
        try:
            recover(folder)
            yield
        finally:
            stack.close()
            with contextlib.suppress(OSError):
                files.remove(path)


def _make_room_for_labels(folder: str, names: list[str]) -> None:
    """Release 1 wrote no labels.txt, so users put their own beside its model.tflite."""
    ours = _names(folder)
    if ours and LABELS in names and LABELS not in ours and files.exists(files.join(folder, LABELS)):
        target = files.set_aside(folder, [LABELS])
        log.warning(f"The export writes its own {LABELS}. The one that was there is in {target}.")


def _keep_edits(folder: str, new: str) -> None:
    manifest = read_manifest(folder)
    edited = edited_files(folder, manifest) if manifest else []
    for name in _TEXT_FILES if manifest and "checksums" not in manifest else ():
        before, after = files.join(folder, name), files.join(new, name)
        is_unchecked = name in manifest["files"] and name not in edited and files.exists(before)
        if is_unchecked and (not files.exists(after) or files.read(before) != files.read(after)):
            edited.append(name)
    if edited:
        target = files.set_aside(folder, edited)
        log.warning(
            f"{listed(edited)} may have been edited since the last export: now in {target}."
        )


@contextlib.contextmanager
def staging(folder: str, **facts: object) -> Iterator[str]:
    """Yields the folder to write the export to, and swaps it in if no error is raised."""
    new, old = files.join(folder, _NEW), files.join(folder, _OLD)
    try:
        files.make_folder(files.join(new, "saved_model"))
        yield new
        names = sorted(files.walk(new))
        _make_room_for_labels(folder, names)
        check(folder, names)
        for name in names:
            files.sync(files.join(new, name))
        checksums = {name: _checksum(files.join(new, name)) for name in names}
        manifest = {"version": VERSION, "files": names, "checksums": checksums, **facts}
        _keep_edits(folder, new)
        files.write_atomically(files.join(new, MANIFEST), json.dumps(manifest, indent=1).encode())
        _move(_names(folder), folder, old)
        _move([*names, MANIFEST], new, folder)
        files.make_folder(files.join(folder, "saved_model", "variables"))
        files.sync(folder)
    finally:
        recover(folder)


def write_beside(folder: str, contents: dict[str, bytes], record: str) -> None:
    """Writes files that are no part of the folder's export, and lists them in `record`.

    A file in the way is replaced if the last such record lists it as it is. Any other is set aside.
    """
    last = read_manifest(folder, record)
    ours = {record, *last["files"]} - set(edited_files(folder, last)) if last else set()
    in_the_way = [name for name in (*contents, record) if files.exists(files.join(folder, name))]
    if foreign := [name for name in in_the_way if name not in ours]:
        target = files.set_aside(folder, foreign)
        log.warning(f"Moved {listed(foreign)}, which no export of ours wrote so, to {target}.")
    for name, content in contents.items():
        files.make_folder(files.parent(files.join(folder, name)))
        files.write_atomically(files.join(folder, name), content)
    checksums = {name: _checksum(files.join(folder, name)) for name in contents}
    manifest = {"version": VERSION, "files": list(contents), "checksums": checksums}
    files.write_atomically(files.join(folder, record), json.dumps(manifest, indent=1).encode())
