"""The file named `checkpoint`, which lists the checkpoints and which users edit to go back."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from object_detection.common.console import listed
from object_detection.common.errors import InputError
from object_detection.runs import layout
from object_detection.storage import atomic, files


@dataclass(frozen=True)
class State:
    """The file's content, as base names, because its paths are often from another machine."""

    current: str
    names: list[str]

    @property
    def is_as_trainers_write_it(self) -> bool:
        """Whether the current checkpoint is listed last, as every trainer lists it."""
        return self.names[-1:] == [self.current]


def parse(text: str) -> State | None:
    def names(field: str) -> list[str]:
        paths = re.findall(rf"^\W*{field}\s*:[^\w./\\]*(.*\w)", text, re.MULTILINE)
        return [files.foreign_base_name(layout.stem(path)) for path in paths]

    text = re.sub(r"""(?m)^\s*#.*|#[^"'\n]*$""", "", "\n".join(text.splitlines()))
    current = names("model_checkpoint_path")
    return State(current[-1], names("all_model_checkpoint_paths")) if current else None


def read(folder: str) -> State | None:
    """Returns None if the file is missing or names nothing. A read error is raised."""
    path = files.join(folder, layout.STATE)
    if not files.exists(path) or files.is_folder(path):
        return None
    data = files.read(path)
    if data[:2] in (b"\xff\xfe", b"\xfe\xff"):
        raise InputError(f"{path}: saved as UTF-16. Save it as UTF-8, or delete it.")
    return parse(data.decode("utf-8", "replace"))


def text(names: Sequence[str], current: str = "") -> bytes:
    lines = [f'model_checkpoint_path: "{current or names[-1]}"\n']
    return "".join(lines + [f'all_model_checkpoint_paths: "{one}"\n' for one in names]).encode()


def write(folder: str, names: Sequence[str]) -> None:
    if names:
        atomic.write_atomically(files.join(folder, layout.STATE), text(names))


def requested_step(
    folder: str, state: State | None, steps: Collection[int], last_written: str | None
) -> int | None:
    """Returns the earlier step that the user asks to go back to, if there is one.

    `last_written` is the name that our trainer last put in the file, which is no request even if
    newer checkpoints are there. It is None for a folder that only another trainer has written.
    """
    if state is None or not steps:
        return None
    step = layout.step_at(files.join(folder, state.current))
    if step == max(steps) or (state.current == last_written and state.is_as_trainers_write_it):
        return None
    if step in steps:
        return step
    # The newest checkpoints were deleted or not copied, or the file came with a download.
    if state.is_as_trainers_write_it and (step is None or step > max(steps)) and not last_written:
        return None
    raise InputError(
        f'{files.join(folder, layout.STATE)}: model_checkpoint_path names "{state.current}", which'
        " is not in this folder. Nothing was changed. Name one of the steps"
        f" {listed([str(one) for one in sorted(steps)[-20:]])}, or delete this file to take the"
        " newest."
    )
