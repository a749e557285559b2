"""Says what fills event files, and rewrites them with every scalar and the last images."""

from __future__ import annotations

import os
from collections.abc import Sequence

from object_detection import console, files
from object_detection.checkpointing import folder as run_folder
from object_detection.cli.flags import Parser
from object_detection.config import sources
from object_detection.errors import Findings, InputError


def _paths(path: str) -> list[str]:
    if not files.exists(path):
        raise InputError(sources.not_found(path))
    if not files.is_folder(path):
        return [path]
    found = [
        files.join(path, name)
        for name in sorted(files.walk(path))
        if "tfevents" in files.base_name(name)
    ]
    if not found:
        raise InputError(
            f"{path}: no events.out.tfevents files in it. Name a run's folder, or such a file."
        )
    return found


def _belongs_to_running_trainer(path: str) -> bool:
    """Our trainer holds no handle to tell by. Its files are at most two folders down."""
    folder = path if files.is_remote(path) else os.path.abspath(path)
    above = [folder := files.parent(folder) for _ in range(3)]
    return path.endswith(".object-detection") and any(map(run_folder.has_trainer, above))


def _shrink(path: str, apply: bool) -> int:
    """Gives the bytes that were, or would be, freed."""
    from object_detection.summaries import shrinking

    found = shrinking.survey(path)
    kinds = (f"{console.size(size)} of {kind}" for kind, size in found.bytes_by_kind.most_common())
    print(
        f"{path}: {console.size(found.size)}: {', '.join(kinds) or 'empty'}."
        + " Its last record is torn." * found.torn
    )
    if not (apply and found.droppable):
        return found.droppable
    try:
        size = shrinking.rewrite(found)
    except (shrinking.StillWritten, PermissionError) as error:
        cause = (
            "it is still being written"
            if isinstance(error, shrinking.StillWritten)
            else "it is read-only, or another program has it open"
        )
        print(f"  Left alone: {cause}.")
        return 0
    print(f"  Now {console.size(size)}.")
    return found.size - size


def main(words: Sequence[str]) -> None:
    parser = Parser("object-detection shrink-events", __doc__)
    parser.add_argument("path", metavar="PATH", help="an event file, or a folder of them")
    parser.switch("apply", "rewrite; without it, only list")
    flags = parser.read(words)
    freed, findings = 0, Findings()
    for path in _paths(flags.path):
        try:
            if _belongs_to_running_trainer(path):
                print(
                    f"{path}: left alone: a running trainer is still writing it, within"
                    " max_event_disk_mb."
                )
            else:
                freed += _shrink(path, flags.apply)
        except InputError as error:
            findings.errors.append(str(error))
    if flags.apply:
        print(f"Freed {console.size(freed)}. Every scalar is still there.")
    else:
        print(
            f"Nothing was changed. --apply would free about {console.size(freed)}: it keeps every"
            " scalar and each tag's last image and histogram, and drops the graphs."
        )
    findings.report()
