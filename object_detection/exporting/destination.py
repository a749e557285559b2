"""Replaces an export all at once or not at all, and never a file that is not ours."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterable, Iterator
from typing import Any

from object_detection import files
from object_detection.errors import InputError

MANIFEST = "export.json"
VERSION = 1
FROZEN = "frozen_inference_graph.pb"
SAVED_MODEL = "saved_model/saved_model.pb"
LABEL_MAP = "label_map.pbtxt"
TFLITE = "model.tflite"
_NEW, _OLD = ".new-export", ".previous-export"


def read_manifest(folder: str) -> dict[str, Any]:
    path = files.join(folder, MANIFEST)
    try:
        manifest = json.loads(files.read(path))
        newer = manifest["version"] > VERSION
        names = [
            name
            for name in manifest["files"]
            if ("/" not in name and "\\" not in name) or name == SAVED_MODEL
        ]
    except (OSError, ValueError, LookupError, TypeError):
        return {}
    if newer:
        raise InputError(f"{path}: written by a newer release. Upgrade to use this export.")
    return dict(manifest, files=names)


def _names(folder: str) -> list[str]:
    """The manifest first."""
    manifest = read_manifest(folder)
    return [MANIFEST, *manifest["files"]] if manifest else []


def _move(names: Iterable[str], source: str, target: str) -> None:
    for name in names:
        if files.exists(files.join(source, name)):
            files.make_folder(files.parent(files.join(target, name)))
            files.replace(files.join(source, name), files.join(target, name))


def recover(folder: str) -> None:
    """Settles a swap that was cut short: the previous export comes back whole."""
    new, old = files.join(folder, _NEW), files.join(folder, _OLD)
    if incoming := _names(new):
        previous = _names(old)
        # The swap moves nothing in until all the old files are out.
        if any(not files.exists(files.join(new, name)) for name in incoming):
            _move(
                [name for name in incoming if not files.exists(files.join(new, name))], folder, new
            )
        _move(reversed(previous), old, folder)
        files.remove(files.join(new, MANIFEST))
    files.remove_tree(new)
    files.remove_tree(old)


def check(folder: str, names: Iterable[str]) -> None:
    ours = _names(folder)
    for name in (*names, MANIFEST):
        if name not in ours and files.exists(files.join(folder, name)):
            raise InputError(
                f"{files.join(folder, name)} is there already, and no export of ours wrote it. "
                "Give --output_directory a new folder."
            )


@contextlib.contextmanager
def staging(folder: str, **facts: object) -> Iterator[str]:
    """Yields the folder to write the export to."""
    new, old = files.join(folder, _NEW), files.join(folder, _OLD)
    try:
        files.make_folder(files.join(new, "saved_model"))
        yield new
        names = sorted(files.walk(new))
        check(folder, names)
        for name in names:
            files.sync(files.join(new, name))
        manifest = {"version": VERSION, "files": names, **facts}
        files.write_atomically(files.join(new, MANIFEST), json.dumps(manifest, indent=1).encode())
        _move(_names(folder), folder, old)
        _move([*names, MANIFEST], new, folder)
        files.make_folder(files.join(folder, "saved_model", "variables"))
    finally:
        recover(folder)
