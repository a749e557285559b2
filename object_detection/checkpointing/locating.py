"""From what a user writes for a checkpoint to its prefix. No TensorFlow."""

from __future__ import annotations

import contextlib
import hashlib
import re

from object_detection import files
from object_detection.checkpointing import folder as run_folder
from object_detection.config import document, sources
from object_detection.errors import InputError

TF2_CHECKPOINT = "this is a TF2 object checkpoint, whose variables have no TF1 names."
_V1_TABLE_MAGIC = bytes.fromhex("57fb808b247547db")


def in_folder(folder: str) -> str | None:
    """The prefix of the folder's current checkpoint."""
    steps = run_folder.complete(folder)
    picked = run_folder.picked_step(folder, steps)
    if steps:
        return run_folder.prefix(folder, max(steps) if picked is None else picked)
    names, state = files.names(folder), run_folder.read_state(folder)
    stems = {
        match[1] for name in names if (match := re.fullmatch(r"([^.].*)" + run_folder.SUFFIX, name))
    }
    stems |= {name for name in names if name.endswith(".ckpt")}
    if state and state.current in stems:
        return files.join(folder, state.current)
    if len(stems) > 1:
        raise InputError(
            f"{folder}: holds several checkpoints ({', '.join(sorted(stems))}). Name one."
        )
    return files.join(folder, stems.pop()) if stems else None


def _is_single_file(path: str) -> bool:
    """slim's classification checkpoints are in the format from before .index files."""
    if not files.exists(path) or files.size(path) < 8:
        return False
    with files.opened(path) as file:
        file.seek(files.size(path) - 8)
        return file.read(8) == _V1_TABLE_MAGIC


def resolve(path: str, place: str) -> str:
    """Takes a prefix, one of its files, or its folder. `place` is where the user wrote it."""
    prefix = run_folder.stem(path)
    if sources.placeholder(path):
        raise InputError(f"{place}: {sources.not_found(path)}")
    if (
        files.base_name(path) == run_folder.STATE
        and files.exists(path)
        and not files.is_folder(path)
    ):
        path = files.parent(path)
    if files.is_folder(path) and not files.exists(path + ".index"):
        nested = files.join(path, run_folder.STATE)  # TF2's zoo has a folder of this name.
        prefix = in_folder(path) or (files.is_folder(nested) and in_folder(nested)) or ""
        if not prefix:
            raise InputError(
                f"{place}: no checkpoint in {path}. Name a folder with model.ckpt files."
            )
    folder, stem = files.parent(prefix), re.escape(files.base_name(prefix))
    names = [name for name in files.names(folder) if re.fullmatch(stem + run_folder.SUFFIX, name)]
    for name in names:
        if document.is_lfs_pointer(files.read(files.join(folder, name), 100)):
            raise InputError(f"{place}: {files.join(folder, name)}: {document.LFS_POINTER}")
    if run_folder.is_complete(names) or _is_single_file(prefix):
        return prefix
    if names:
        lost = run_folder.DATA if any(name.endswith(".index") for name in names) else "index"
        raise InputError(
            f"{place}: {prefix}.{lost} is missing. A checkpoint needs its .index and .data files "
            "together: copy or download it again."
        )
    if files.exists(path):
        raise InputError(
            f"{place}: {path} is not a checkpoint. Unpack it if it is an archive, and name the "
            "model.ckpt in it."
        )
    others = sorted(name[:-6] for name in files.names(folder) if name.endswith(".index"))
    hint = f" That folder has: {', '.join(others[-10:])}." if others else ""
    raise InputError(f"{place}: {sources.not_found(path)}{hint}")


def fingerprint(prefix: str) -> str:
    """The index has every value's checksum. Empty if the checkpoint is gone."""
    for path in (prefix + ".index", prefix):
        with contextlib.suppress(FileNotFoundError):
            return hashlib.sha256(files.base_name(prefix).encode() + files.read(path)).hexdigest()[
                :16
            ]
    return ""
