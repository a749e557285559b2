"""An export's folder: its manifest, and the swap that replaces all its files or none."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Container, Iterable, Iterator
from typing import Any

from object_detection.common.console import log
from object_detection.common.errors import InputError
from object_detection.storage import atomic, files, locks, outputs

MANIFEST = "export.json"
FROZEN = "frozen_inference_graph.pb"
SAVED_MODEL = "saved_model/saved_model.pb"
LABELS = "labels.txt"
TFLITE_SAVED_MODEL_RECORD = "tflite_saved_model.json"
_NEW, _OLD, _LOCK = ".new-export", ".previous-export", ".export.lock"
_DESTINATION = ".set-aside-as"
"""A file among the previous export's that says where they go once the swap is done."""
_FIX = "Give --output_directory a new folder."


def read_manifest(folder: str) -> dict[str, Any]:
    """Returns export.json, or an empty dict if the folder holds no export of ours."""
    return outputs.read_record(folder, MANIFEST)


def edited_files(folder: str, manifest: dict[str, Any]) -> list[str]:
    return outputs.edited(folder, manifest["checksums"])


def _names(folder: str) -> list[str]:
    """Returns the names of an export's files, with the manifest first."""
    manifest = read_manifest(folder)
    return [MANIFEST, *manifest["files"]] if manifest else []


def _move(names: Iterable[str], source: str, target: str) -> None:
    for name in names:
        if files.exists(files.join(source, name)):
            path = files.join(target, name)
            # TF1's layout has a file named `checkpoint` where TF2's has a folder.
            if files.is_folder(path) and not any(files.walk(path)):
                files.remove_tree(path)
            files.make_folder(files.parent(path))
            atomic.rename(files.join(source, name), path)


def locate(folder: str, name: str) -> str:
    """Returns the path of a file of the last whole export, also while a swap has moved it."""
    moved_out = files.join(folder, _OLD, name)
    is_swapping = files.exists(files.join(folder, _NEW, MANIFEST))
    return moved_out if is_swapping and files.exists(moved_out) else files.join(folder, name)


def recover(folder: str) -> None:
    """Cleans up after a swap, and restores the previous export if the swap was interrupted."""
    new, old = files.join(folder, _NEW), files.join(folder, _OLD)
    destination = files.join(old, _DESTINATION)
    if incoming := _names(new):
        # The swap moves nothing in until all the old files are out.
        _move([name for name in incoming if not files.exists(files.join(new, name))], folder, new)
        files.remove(destination)
        _move(reversed(_names(old)), old, folder)
        files.remove(files.join(new, MANIFEST))
    elif files.exists(destination):
        target = files.join(folder, atomic.SET_ASIDE, str(int(files.read(destination))))
        _move(reversed(_names(old)), old, target)
        log.warning(f"The export that was there may be its model's only copy. It is now {target}.")
    files.remove_tree(new)
    files.remove_tree(old)


def _movable(folder: str) -> dict[str, None]:
    """Returns the files beside an export that a new one sets aside instead of refusing."""
    names = outputs.read_record(folder, TFLITE_SAVED_MODEL_RECORD).get("files", [])
    # Release 1 wrote no labels.txt, so users put their own beside its model.tflite.
    return dict.fromkeys([*names, LABELS] if _names(folder) else names)


def check(folder: str, names: Iterable[str]) -> None:
    """Refuses a folder in which any of these names is taken by a file that is not ours."""
    ours = dict.fromkeys(_names(folder)) | _movable(folder)
    outputs.refuse_foreign(folder, (*names, MANIFEST), ours, _FIX)


@contextlib.contextmanager
def claimed(folder: str) -> Iterator[None]:
    """Locks the folder against other exports, and recovers from an interrupted one."""
    outputs.make_folder(folder)
    path = files.join(folder, _LOCK)
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(locks.held(path, wait_seconds=1))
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


def _spare_previous(folder: str, names: list[str], same_run: Container[str]) -> None:
    """Sets aside the previous export's edited files, or all of it if it is another run's."""
    previous = read_manifest(folder)
    ours = previous.get("checksums", {})
    in_the_way = {name: None for name in _movable(folder) if name in names and name not in ours}
    is_replaceable = not previous or previous.get("checkpoint") in same_run
    outputs.set_aside_edited(folder, in_the_way | ours if is_replaceable else in_the_way)
    if not is_replaceable:
        taken = files.names(files.join(folder, atomic.SET_ASIDE))
        number = next(str(n) for n in itertools.count(1) if str(n) not in taken)
        files.make_folder(files.join(folder, _OLD))
        atomic.write_atomically(files.join(folder, _OLD, _DESTINATION), number.encode())


@contextlib.contextmanager
def staging(folder: str, same_run: Container[str], **facts: object) -> Iterator[str]:
    """Yields the folder to write the export to, and swaps it in if no error is raised.

    Args:
        folder: The output directory.
        same_run: The fingerprints of the run's checkpoints. An export of any other is set aside.
        facts: More entries for the manifest.
    """
    new, old = files.join(folder, _NEW), files.join(folder, _OLD)
    try:
        files.make_folder(files.join(new, "saved_model"))
        yield new
        names = sorted(files.walk(new))
        check(folder, names)
        for name in names:
            atomic.sync(files.join(new, name))
        checksums = {name: outputs.checksum(files.join(new, name)) for name in names}
        outputs.write_record(new, MANIFEST, checksums, **facts)
        _spare_previous(folder, names, same_run)
        _move(_names(folder), folder, old)
        _move([*names, MANIFEST], new, folder)
        files.make_folder(files.join(folder, "saved_model", "variables"))
        atomic.sync(folder)
    finally:
        recover(folder)


def write_beside(folder: str, contents: dict[str, bytes], record: str) -> None:
    """Writes files that are no part of the folder's export, and sets aside any in their way.

    The old scripts' own output may be there, so nothing is refused.
    """
    with outputs.writing(folder, record, list(contents), _FIX, [*contents, record]):
        for name, content in contents.items():
            files.make_folder(files.parent(files.join(folder, name)))
            atomic.write_atomically(files.join(folder, name), content)
