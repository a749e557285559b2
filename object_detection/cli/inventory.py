"""What the files in a run folder are, besides its checkpoints, and which may be deleted."""

from __future__ import annotations

import contextlib
import re
from dataclasses import dataclass

from object_detection import console, files
from object_detection.checkpointing import folder as run_folder
from object_detection.checkpointing.records import Records

# A pattern for the path, what the file is, whether it is safe to delete, and what that costs.
# The first group, if any, is the name under which matches are listed together.
_KINDS = (
    (r"pipeline\.config", "the run's config", False, "export needs it"),
    (r"checkpoint", "the list of checkpoints", True, "the next save writes it again"),
    (
        r"ledger\.jsonl",
        "which checkpoints the trainer may delete",
        False,
        "all would become inherited",
    ),
    (
        r"(?:.*/)?history\.jsonl",
        "every loss, score, save and deletion",
        False,
        "curves and report come from it",
    ),
    (r"scores\.jsonl", "the scores from legacy/eval.py", False, "they choose the best"),
    (
        r"(?:.*/)?(?:eval_)?event_files\.json",
        "the list of our event files",
        True,
        "old pictures would escape the budget",
    ),
    (r"trainer\.lock", "keeps a second trainer out", True, "but not while one runs"),
    (r"report\.html", "the report", True, "`report` writes it again"),
    (
        r"((?:.*/)?media/)events\.out\.tfevents\..*",
        "pictures and histograms for TensorBoard",
        True,
        "only they are lost",
    ),
    (
        r"((?:.*/)?graph/)events\.out\.tfevents\..*",
        "the graph for TensorBoard",
        True,
        "only that view is lost",
    ),
    (
        r"((?:.*/)?events\.out\.tfevents\.)\d+\.object-detection",
        "curves for TensorBoard",
        True,
        "the next write refills them",
    ),
    (
        r"(?:.*/)?events\.out\.tfevents\..*",
        "TF1's curves, pictures and graphs",
        False,
        "training does not need it, but its curves would be lost; {shrink} keeps them",
    ),
    (r"(?:.*/)?(?:graph|eval)\.pbtxt", "the graph as text", True, "nothing reads it"),
    (
        r"(set_aside/).*",
        "files that a restart moved out of the way",
        True,
        "once you are sure that you do not want them",
    ),
    (
        r"(\.saving-).*|(?:.*/)?\..*\.partial",
        "a write that is under way or was cut off",
        True,
        "but not while a trainer runs",
    ),
    (
        r"(model\.ckpt-\d+\.).*",
        "part of a checkpoint that is not whole",
        True,
        "but not while a trainer runs",
    ),
    (r"(model\.ckpt\.).*", "a downloaded or exported checkpoint", False, "it may be the only copy"),
    (r"([^/]*/).*|.*", "not written by the trainer", False, "unknown"),
)
_EXPORT = ("an export", True, "if its checkpoint is still there to export again")


@dataclass
class Entry:
    path: str
    what: str
    safe_to_delete: bool
    note: str
    bytes: int = 0
    files: int = 0


def other_files(run: Records) -> list[Entry]:
    whole = {name for step in run.ledger.checkpoints for name in run.listing[step]}
    paths = sorted(path for path in files.walk(run.folder) if path not in whole)
    exports = tuple(
        path.removesuffix("export.json") for path in paths if path.endswith("/export.json")
    )
    shrink = f"`{console.command('shrink-events', run.folder)}`"
    entries: dict[str, Entry] = {}
    for path in paths:
        if path.startswith(exports):
            group, kind = next(one for one in exports if path.startswith(one)), _EXPORT
        else:
            match, kind = next(
                (m, row[1:]) for row in _KINDS if (m := re.fullmatch(row[0], path, re.DOTALL))
            )
            group = match[1] + "*" * (not match[1].endswith("/")) if match.lastindex else path
        entry = entries.setdefault(
            group, Entry(group, kind[0], kind[1], kind[2].replace("{shrink}", shrink))
        )
        with contextlib.suppress(OSError):
            entry.bytes += run_folder.size(run.folder, [path])
        entry.files += 1
    return list(entries.values())
