"""The checkpoints in a run folder, known by their file names. No TensorFlow."""

from __future__ import annotations

import contextlib
import errno
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass

from object_detection import files
from object_detection.console import log
from object_detection.errors import InputError

STATE = "checkpoint"
CONFIG = "pipeline.config"
LOCK = "trainer.lock"
SET_ASIDE = "set_aside"
DATA = "data-00000-of-00001"
SUFFIX = r"\.(index|meta|data-\d{5}-of-(\d{5}))"
FILE = re.compile(r"model\.ckpt-(0|[1-9]\d*)" + SUFFIX)


def name(step: int) -> str:
    return f"model.ckpt-{step}"


def prefix(folder: str, step: int) -> str:
    return files.join(folder, name(step))


def step_of(path: str) -> int | None:
    match = re.fullmatch(r"model\.ckpt-(0|[1-9]\d*)", files.base_name(path))
    return int(match[1]) if match else None


def stem(path: str) -> str:
    """The prefix, from the path of one of a checkpoint's files."""
    return re.sub(SUFFIX + "$", "", path)


def listing(folder: str) -> dict[int, list[str]]:
    """The file names of each step, in order of step."""
    found: dict[int, list[str]] = {}
    for file in files.names(folder):
        if match := FILE.fullmatch(file):
            found.setdefault(int(match[1]), []).append(file)
    return dict(sorted(found.items()))


def is_complete(names: list[str]) -> bool:
    """Whether one checkpoint's files include the index and every data shard."""
    shards = [file for file in names if ".data-" in file[-20:]]
    has_index = any(file.endswith(".index") for file in names)
    return has_index and bool(shards) and len(shards) >= min(int(file[-5:]) for file in shards)


def complete(folder: str) -> dict[int, list[str]]:
    return {step: names for step, names in listing(folder).items() if is_complete(names)}


def size(folder: str, names: Iterable[str]) -> int:
    total = 0
    for file in names:
        try:
            total += files.size(files.join(folder, file))
        except FileNotFoundError:  # A running trainer has just deleted it.
            continue
    return total


def delete(folder: str, names: Iterable[str]) -> None:
    """The index goes first, so that no reader takes the rest for a checkpoint."""
    for file in sorted(names, key=lambda file: not file.endswith(".index")):
        files.remove(files.join(folder, file))


@dataclass(frozen=True)
class State:
    """The `checkpoint` file, by base names: its paths are often from another machine."""

    current: str
    listed: list[str]

    @property
    def hand_picked(self) -> bool:
        """A trainer always lists the current checkpoint last, so anything else is a user's edit."""
        return self.listed[-1:] != [self.current]


def parse_state(text: str) -> State | None:
    def names(field: str) -> list[str]:
        paths = re.findall(rf"""^\W*{field}\s*:\s*["'](.+)["']""", text, re.MULTILINE)
        return [files.base_name(path) for path in paths]

    text = re.sub(r"(?m)^\s*#.*", "", text)
    current = names("model_checkpoint_path")
    return State(current[-1], names("all_model_checkpoint_paths")) if current else None


def read_state(folder: str) -> State | None:
    try:
        return parse_state(files.read(files.join(folder, STATE)).decode("utf-8", "replace"))
    except OSError:
        return None


def state_text(names: list[str]) -> bytes:
    lines = [f'model_checkpoint_path: "{names[-1]}"\n']
    return "".join(lines + [f'all_model_checkpoint_paths: "{one}"\n' for one in names]).encode()


def write_state(folder: str, steps: Iterable[int]) -> None:
    if names := [name(step) for step in sorted(steps)]:
        files.write_atomically(files.join(folder, STATE), state_text(names))


def picked_step(folder: str, steps: Iterable[int]) -> int | None:
    """The step that the user chose by editing the `checkpoint` file, if it is among `steps`."""
    state = read_state(folder)
    step = step_of(state.current) if state and state.hand_picked else None
    return step if step in set(steps) else None


class Claim(contextlib.ExitStack):
    """Keeps other trainers out, from `take` until it is closed."""

    def __init__(self, folder: str) -> None:
        super().__init__()
        self._folder, self._taken = folder, False

    def take_if_used(self) -> None:
        """Writes nothing, so a run can do this before it is checked."""
        if files.exists(files.join(self._folder, LOCK)):
            self.take()

    def take(self) -> None:
        if self._taken:
            return
        create(self._folder)
        self._taken = True
        try:
            self.enter_context(files.lock(files.join(self._folder, LOCK), wait_seconds=1))
        except TimeoutError:
            raise InputError(
                f"{self._folder}: another trainer is running in this folder. Stop it first, or "
                "give this run a folder of its own."
            ) from None
        except (OSError, NotImplementedError) as error:
            log.warning(
                f"{self._folder}: cannot lock this folder ({files.reason(error)}). Take care not "
                "to start a second trainer in it."
            )


def has_trainer(folder: str) -> bool:
    path = files.join(folder, LOCK)
    try:
        if files.exists(path):
            with files.lock(path, wait_seconds=0):
                pass
    except TimeoutError:
        return True
    except (OSError, NotImplementedError):
        pass
    return False


def step_named(folder: str, path: str) -> int | None:
    """The step of the folder's own checkpoint that a path such as fine_tune_checkpoint names."""
    return step_of(stem(path)) if files.same(files.parent(path), folder) else None


def create(folder: str) -> None:
    try:
        files.make_folder(folder)
        if not files.is_remote(folder) and not os.access(folder, os.W_OK):
            raise PermissionError(errno.EACCES, "it is read-only")
    except OSError as error:
        raise InputError(
            f"{folder}: cannot be used as a folder to write to: {files.reason(error)}. Name"
            " another."
        ) from None
