"""Says what fills event files, and rewrites them with every scalar and the last images."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from object_detection.common.errors import Findings, InputError
from object_detection.config import sources
from object_detection.runs import lock
from object_detection.storage import files

if TYPE_CHECKING:
    from object_detection.runs.event_files.shrink import Survey


@dataclass(frozen=True)
class Shrinking:
    """What happened to one event file."""

    path: str
    survey: Survey | None
    new_size: int | None = None
    left_alone: str = ""
    """Why it was not rewritten."""


def _paths(path: str) -> list[str]:
    if not files.exists(path):
        raise InputError(sources.not_found(path))
    if not files.is_folder(path):
        return [path]
    names = [name for name in sorted(files.walk(path)) if "tfevents" in files.base_name(name)]
    if not names:
        raise InputError(
            f"{path}: no events.out.tfevents files in it. Name a run's folder, or such a file."
        )
    return [files.join(path, name) for name in names]


def _belongs_to_running_trainer(path: str) -> bool:
    """Whether an event file lies in a running trainer's folder, at most two levels down."""
    folder = files.absolute(path)
    above = [folder := files.parent(folder) for _ in range(3)]
    return path.endswith(".object-detection") and any(map(lock.has_trainer, above))


def _shrink(path: str, apply: bool) -> Shrinking:
    from object_detection.runs.event_files import shrink

    if _belongs_to_running_trainer(path):
        cause = "a running trainer is still writing it, within max_event_disk_mb"
        return Shrinking(path, None, left_alone=cause)
    survey = shrink.survey(path)
    try:
        return Shrinking(
            path, survey, shrink.rewrite(survey) if apply and survey.droppable else None
        )
    except shrink.StillWritten:
        return Shrinking(path, survey, left_alone="it is still being written")
    except PermissionError:
        return Shrinking(path, survey, left_alone="it is read-only, or another program has it open")


def shrink_events(path: str, apply: bool, findings: Findings) -> Iterator[Shrinking]:
    """Surveys or shrinks an event file, or each in a folder. Mistakes go to `findings`."""
    for one in _paths(path):
        with findings.collecting():
            yield _shrink(one, apply)
