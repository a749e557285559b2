"""What the files in a run folder are, besides its checkpoints, and which may be deleted.

A file is called safe to delete only if a record of ours, or its own content, shows what it is.
"""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from object_detection.common import console
from object_detection.common.errors import InputError
from object_detection.exporting import export_folder
from object_detection.runs import history, layout, resume
from object_detection.runs.checkpoints import tf2_checkpoints
from object_detection.runs.event_files.manifest import OUR_NAME
from object_detection.runs.run_folder import RunFolder
from object_detection.storage import atomic, files

_OURS = OUR_NAME.pattern
_IN_USE = "but not while a trainer runs"


def starts_with(path: str, pattern: bytes) -> bool:
    return re.match(pattern, files.read(path, 2000), re.DOTALL) is not None


def is_our_report(path: str) -> bool:
    return starts_with(path, rb"<!DOCTYPE html>.*<title>Training report: ")


def _has_no_request(run: RunFolder, path: str) -> bool:
    try:
        return bool(run.checkpoints) and run.requested_step() is None
    except InputError:
        return False


def _is_unfinished(run: RunFolder, path: str) -> bool:
    step, book = layout.step_of(path), run.ledger
    return step in book.deleting or (book.saving is not None and book.saving.step == step)


def _has_history(run: RunFolder, path: str) -> bool:
    """The curves of a subfolder come from its own history, or from the run's."""
    folders = {files.parent(run.file(path)), run.path}
    return any(files.exists(files.join(folder, history.NAME)) for folder in folders)


class _Kind(NamedTuple):
    """A kind of file. The pattern's first group, if any, names all that match it together."""

    pattern: str
    what: str
    safe: bool
    note: str
    proof: Callable[[RunFolder, str], bool] = lambda run, path: True


_KINDS = (
    _Kind(r"pipeline\.config", "the run's config", False, "export needs it"),
    _Kind(
        "checkpoint",
        "the list of checkpoints",
        True,
        "the next save writes it again",
        _has_no_request,
    ),
    _Kind("checkpoint", "the list of checkpoints", False, "it may name the step to go on from"),
    _Kind(
        r"ledger\.jsonl",
        "which checkpoints the trainer may delete",
        False,
        "all would become inherited",
    ),
    _Kind(
        r"(?:.*/)?history\.jsonl",
        "every loss, score, save and deletion",
        False,
        "curves and report come from it",
    ),
    _Kind(r"data_paths\.json", "where the run's data is", False, "report and export find it so"),
    _Kind(r"trained_photos\.json", "the photos that were trained on", False, "`score` needs it"),
    _Kind(r"scores\.jsonl", "the scores from legacy/eval.py", False, "they choose the best"),
    _Kind(
        r"(?:.*/)?(?:eval_)?event_files\.json",
        "the list of our event files",
        True,
        "old pictures would escape the budget",
        lambda run, path: starts_with(run.file(path), rb'\{"version": \d+, "scalars"'),
    ),
    _Kind(
        r"(?:.*/)?(?:analysis|export_scores)\.json|((?:.*/)?worst-images-\d+/).*",
        "results of eval --analyze or --export",
        False,
        "training does not need them, but they would be lost",
    ),
    _Kind(r"trainer\.lock", "keeps a second trainer out", True, "but not while one runs"),
    _Kind(
        r"(?:report|comparison)\.html",
        "the report",
        True,
        "`report` writes it again",
        lambda run, path: is_our_report(run.file(path)),
    ),
    _Kind(
        rf"((?:.*/)?media/){_OURS}",
        "pictures and histograms for TensorBoard",
        True,
        "only they are lost",
    ),
    _Kind(rf"((?:.*/)?graph/){_OURS}", "the graph for TensorBoard", True, "only that view is lost"),
    _Kind(
        r"((?:.*/)?events\.out\.tfevents\.)\d+\.object-detection",
        "curves for TensorBoard",
        True,
        "the next write refills them",
        _has_history,
    ),
    _Kind(
        r"(?:.*/)?events\.out\.tfevents\..*\.v2",
        "TF2's curves and pictures",
        False,
        "training does not need it, but its curves would be lost",
    ),
    _Kind(
        r"(ckpt-\d+\.)(?:index|data-\d{5}-of-\d{5})",
        "TF2's first save",
        True,
        "it holds no weights",
        lambda run, path: tf2_checkpoints.is_blank(layout.stem(run.file(path))),
    ),
    _Kind(
        r"ckpt-\d+\..*",
        "TF2's checkpoint of a step that was saved again",
        False,
        "it may hold other weights than the later one",
        lambda run, path: layout.step_at(run.file(path)) is not None,
    ),
    _Kind(
        r"(?:.*/)?events\.out\.tfevents\..*",
        "TF1's curves, pictures and graphs",
        False,
        "training does not need it, but its curves would be lost; {shrink} keeps them",
    ),
    _Kind(
        r"graph\.pbtxt|(?:.*/)?eval\.pbtxt",
        "the graph as text",
        True,
        "nothing reads it",
        lambda run, path: starts_with(run.file(path), rb"node \{"),
    ),
    _Kind(
        r"(set_aside/).*",
        "files that a restart moved out of the way",
        False,
        "they may be the only copy",
    ),
    _Kind(
        r"(\.saving-).*|\.[^/]*",
        "a write that is under way or was cut off",
        True,
        _IN_USE,
        lambda run, path: (
            bool(layout.TEMPORARY.fullmatch(path))
            or atomic.partial_file_of(path) in resume.REWRITTEN_FILES
        ),
    ),
    _Kind(
        r"model\.ckpt-\d+\..*",
        "part of a save or deletion that was cut off",
        True,
        _IN_USE,
        _is_unfinished,
    ),
    _Kind(
        r"(?:model\.)?ckpt-\d+\.(?:index|meta|data-\d{5}-of-\d{5})",
        "part of a checkpoint that is not whole",
        False,
        "its other files may still be on their way",
    ),
    _Kind(
        r"(model\.ckpt\.).*",
        "a downloaded or exported checkpoint",
        False,
        "it may be the only copy",
    ),
    _Kind(r"([^/]*/).*|.*", "not written by the trainer", False, "unknown"),
)


@dataclass
class Entry:
    """One file, or a group of files of one kind."""

    path: str
    what: str
    safe_to_delete: bool
    note: str
    bytes: int = 0
    files: int = 0


def _export(run: RunFolder, folder: str, paths: list[str]) -> Entry | None:
    """Describes a subfolder if it holds an export of ours."""
    try:
        manifest = export_folder.read_manifest(run.file(folder))
    except InputError:
        return None
    if not manifest:
        return None
    inside = {path.removeprefix(folder) for path in paths if path.startswith(folder)}
    added = inside - {export_folder.MANIFEST, *manifest["files"]}
    step = manifest.get("step")
    if step not in run.checkpoints or manifest.get("checkpoint") not in (
        None,
        run.fingerprint(step),
    ):
        return Entry(
            folder, "an export", False, "its checkpoint is not here, so it is the only copy"
        )
    if changed := [*sorted(added), *export_folder.edited_files(run.file(folder), manifest)]:
        return Entry(folder, "an export", False, f"{console.listed(changed, 3)} changed after it")
    return Entry(folder, "an export", True, "if its checkpoint is still there to export again")


def _entry(run: RunFolder, path: str) -> Entry:
    for kind in _KINDS:
        match = re.fullmatch(kind.pattern, path, re.DOTALL)
        with contextlib.suppress(OSError):
            if match and kind.proof(run, path):
                break
    assert match is not None, "the last kind matches everything"
    group = path if not match.lastindex else match[1] if match[1].endswith("/") else f"{match[1]}*"
    shrink = f"`{console.command('shrink-events', run.path)}`" if "{shrink}" in kind.note else ""
    return Entry(group, kind.what, kind.safe, kind.note.replace("{shrink}", shrink))


def other_files(run: RunFolder) -> list[Entry]:
    whole = {name for step in run.checkpoints for name in run.listing[step]}
    paths = sorted(path for path in files.walk(run.path) if path not in whole)
    folders = (p.removesuffix(export_folder.MANIFEST) for p in paths if p.endswith("/export.json"))
    exports = [entry for folder in folders if (entry := _export(run, folder, paths))]
    entries: dict[str, Entry] = {}
    for path in paths:
        entry = next((one for one in exports if path.startswith(one.path)), None) or _entry(
            run, path
        )
        entry = entries.setdefault(entry.path, entry)
        with contextlib.suppress(OSError):
            entry.bytes += layout.size(run.path, [path])
        entry.files += 1
    unsafe = [entry.path for entry in entries.values() if not entry.safe_to_delete]
    for entry in entries.values():
        # A folder is not safe if another entry's file is inside it.
        if entry.safe_to_delete and entry.path.endswith("/"):
            inside = (p for p in paths if p.startswith(entry.path))
            if sum(1 for _ in inside) > entry.files and unsafe:
                entry.safe_to_delete, entry.note = False, "it also holds files that are not ours"
    return list(entries.values())
