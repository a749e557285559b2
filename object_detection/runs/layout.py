"""The names of the files in a run folder, and the checkpoints that those names show."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable

from object_detection.runs.checkpoints import tf2_checkpoints
from object_detection.storage import files

STATE = "checkpoint"
CONFIG = "pipeline.config"
LABEL_MAP = "label_map.pbtxt"
REPORT, COMPARISON = "report.html", "comparison.html"
DATA = "data-00000-of-00001"
SPARE_DATA = "data-00000-of-99999"
"""The data file that a checkpoint's index points to for a moment, while it is made slim."""
SLIMMED_FROM = "slimmed from "
SLIMMING = "slimming"
"""The label of the temporary files of that work."""
SUFFIX = r"\.(index|meta|data-\d{5}-of-(\d{5}))"
_NAME = r"model\.ckpt-(0|[1-9]\d*)"
_FILE = re.compile(_NAME + SUFFIX)
_TF2_FILE = re.compile(tf2_checkpoints.NAME + SUFFIX)
TEMPORARY = re.compile(r"\.saving-\d+\.(index|graph|data-).*")
"""A save writes under these names. Notebooks look for model.ckpt-* and for *.meta."""
_HEADER_BYTES = 100


def name(step: int) -> str:
    return f"model.ckpt-{step}"


def prefix(folder: str, step: int) -> str:
    return files.join(folder, name(step))


def temporary_name(step: int) -> str:
    return f".saving-{step}"


def our_files(step: int) -> list[str]:
    return [f"{name(step)}.{suffix}" for suffix in ("index", DATA, "meta")]


def stem(path: str) -> str:
    """Returns the prefix, given the path of one of a checkpoint's files."""
    return re.sub(SUFFIX + "$", "", path)


def step_of(path: str) -> int | None:
    match = re.fullmatch(_NAME, files.foreign_base_name(stem(path)))
    return int(match[1]) if match else None


def step_at(path: str) -> int | None:
    """Returns a checkpoint's step from its name, or for one of TF2's from its content."""
    is_tf2s = re.fullmatch(tf2_checkpoints.NAME, files.base_name(stem(path)))
    return tf2_checkpoints.step(stem(path)) if is_tf2s else step_of(path)


def tf2_names(names: Iterable[str]) -> dict[str, list[str]]:
    """Returns the files of each of TF2's checkpoints among these, in the order of their saves."""
    found: dict[str, list[str]] = {}
    matches = filter(None, map(_TF2_FILE.fullmatch, names))
    for match in sorted(matches, key=lambda match: int(match[1])):
        found.setdefault(stem(match[0]), []).append(match[0])
    return found


def listing(folder: str) -> dict[int, list[str]]:
    """Returns the file names of each step, in order of step.

    Where a step was saved twice, a model.ckpt counts before TF2's, and TF2's last before its first.
    """
    found: dict[int, list[str]] = {}
    names = files.names(folder)
    for file in names:
        if match := _FILE.fullmatch(file):
            found.setdefault(int(match[1]), []).append(file)
    for one, its_files in reversed(tf2_names(names).items()):
        if (step := tf2_checkpoints.step(files.join(folder, one))) is not None:
            found.setdefault(step, its_files)
    return dict(sorted(found.items()))


def prefixes(folder: str) -> dict[int, str]:
    """Returns the prefix of each step that has all its files."""
    return {step: files.join(folder, stem(names[0])) for step, names in complete(folder).items()}


def is_complete(names: list[str]) -> bool:
    """Says whether one checkpoint's files include the index and every data shard."""
    shards = [file for file in names if ".data-" in file[-20:]]
    has_index = any(file.endswith(".index") for file in names)
    return has_index and bool(shards) and len(shards) >= min(int(file[-5:]) for file in shards)


def complete(folder: str) -> dict[int, list[str]]:
    return {step: names for step, names in listing(folder).items() if is_complete(names)}


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def fingerprint(path: str) -> str:
    """Identifies a checkpoint by its index, which has every value's checksum.

    Removing the optimizer's state does not change it. It is empty if the checkpoint is gone.
    """
    for file in (path + ".index", path):
        try:
            content = files.read(file)
        except FileNotFoundError:
            continue
        return _slimmed_from(content) or digest(files.base_name(path).encode() + content)
    return ""


def _slimmed_from(index: bytes) -> str:
    """Returns the fingerprint that a slim checkpoint's index keeps at its start."""
    match = re.search(SLIMMED_FROM.encode() + b"([0-9a-f]{16})", index[:_HEADER_BYTES])
    return match[1].decode() if match else ""


def is_slim(prefix: str) -> bool:
    """Whether the optimizer's state has been removed from a checkpoint."""
    try:
        return bool(_slimmed_from(files.read(prefix + ".index", _HEADER_BYTES)))
    except FileNotFoundError:
        return False


def size(folder: str, names: Iterable[str]) -> int:
    total = 0
    for file in names:
        try:
            total += files.size(files.join(folder, file))
        except FileNotFoundError:  # A running trainer has just deleted it.
            continue
    return total


def index_first(names: Iterable[str]) -> list[str]:
    """Orders files for removal, so that no reader takes what is left for a checkpoint."""
    return sorted(names, key=lambda file: not file.endswith(".index"))


def delete(folder: str, names: Iterable[str]) -> None:
    for file in index_first(names):
        files.remove(files.join(folder, file))
