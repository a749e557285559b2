"""Carries out saves and deletions so that a cut at any point loses nothing.

A save goes: record the intent, write under a temporary name, sync, rename with the index last,
record, and only then delete. resuming.py adopts or clears what an intent left behind.
"""

from __future__ import annotations

import contextlib
import dataclasses
import errno
import re
import threading
import time
from collections.abc import Callable, Iterator

from object_detection import console, files
from object_detection.checkpointing import folder as run_folder
from object_detection.console import log
from object_detection.policy import retention
from object_detection.policy.history import History
from object_detection.policy.ledger import Ledger, LedgerFile
from object_detection.policy.retention import Checkpoint
from object_detection.policy.rules import Metrics, Retention, Stopping

Write = Callable[[str, str], None]
"""Writes a checkpoint's index and data under a prefix, and its .meta content to a path."""

TEMPORARY = re.compile(r"\.saving-\d+\.(index|graph|data-).*")
RENAME_PAUSES = (0.05, 0.2, 0.5, 1.0)
"""Virus scanners and sync clients hold a new file for a moment."""


def temporary_prefix(step: int) -> str:
    # Not model.ckpt-*, and nothing that ends in .meta: notebooks look for those.
    return f".saving-{step}"


def _our_files(step: int) -> list[str]:
    return [f"{run_folder.name(step)}.{suffix}" for suffix in ("index", run_folder.DATA, "meta")]


def _rename(source: str, target: str) -> None:
    for pause in RENAME_PAUSES:
        try:
            return files.replace(source, target)
        except PermissionError:
            time.sleep(pause)
    files.replace(source, target)


def clear_unfinished_save(folder: str, step: int) -> None:
    """Removes what a save of ours left behind without completing."""
    stem = temporary_prefix(step) + "."
    temporary = [file for file in files.names(folder) if file.startswith(stem)]
    run_folder.delete(folder, [*_our_files(step), *temporary])


class Keeper:
    """Owns the run's ledger. The saving thread and the training thread may both call it."""

    def __init__(
        self, folder: str, ledger: Ledger, history: History, drop_media: Callable[[], bool]
    ) -> None:
        self.folder = folder
        self.ledger = ledger
        self._file = LedgerFile(folder, ledger)
        self._history = history
        self._drop_media = drop_media
        self._lock = threading.RLock()
        self._warned_of_budget = False

    @property
    def _rules(self) -> Retention:
        assert self.ledger.retention is not None, "set_rules comes first"
        return self.ledger.retention

    @contextlib.contextmanager
    def _or_warn(self, action: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            log.warning(
                f"{self.folder}: could not {action}: {files.reason(error)}. Will try again."
            )

    def _record(self, **change: object) -> None:
        with self._lock, self._or_warn("update the ledger"):
            self._file.record(**change)

    def _list(self) -> None:
        with self._or_warn("update the `checkpoint` file"):
            run_folder.write_state(
                self.folder, self.ledger.checkpoints.keys() - self.ledger.deleting
            )

    def set_rules(self, rules: Retention, announce: bool = True) -> None:
        """Takes up rules. Tighter ones apply only to checkpoints that are saved from now on."""
        with self._lock:
            ledger, old = self.ledger, self.ledger.retention
            tighter = old and retention.tightens(
                old, rules, ledger.checkpoints.values(), ledger.scores
            )
            if tighter:
                ledger.inherit_all()
            ledger.retention = rules
            with self._or_warn("update the ledger"):
                self._file.rewrite()
            self._list()
            inherited = [one.bytes for one in ledger.checkpoints.values() if one.inherited]
        if inherited and (announce or tighter):
            log.info(
                "The rules now keep less than before. "
                * bool(tighter)
                + f"{console.counted(len(inherited), 'inherited checkpoint')} "
                f"({console.size(sum(inherited))}) will be neither counted nor deleted. To apply "
                f"the rules to them too: {console.command('prune', self.folder, '--apply')}"
            )

    def save(self, checkpoint: Checkpoint, write: Write, paused_seconds: float) -> None:
        """Raises OSError if it fails, with the earlier checkpoints as they were."""
        try:
            self._write(checkpoint, write)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, getattr(errno, "EDQUOT", errno.ENOSPC)):
                raise
            self._write_after_making_room(checkpoint, write, error)
        size = self.ledger.checkpoints[checkpoint.step].bytes
        self._history.add("save", checkpoint.step, bytes=size, paused_seconds=paused_seconds)
        log.info(f"Saved {run_folder.prefix(self.folder, checkpoint.step)} ({console.size(size)}).")
        self.sweep()

    def _write_after_making_room(
        self, checkpoint: Checkpoint, write: Write, error: OSError
    ) -> None:
        if self._drop_media():
            log.warning("The disk is full. Dropped the run's images and histograms to make room.")
            with contextlib.suppress(OSError):
                return self._write(checkpoint, write)
        if not self._evict_early(checkpoint):
            raise error
        self._write(checkpoint, write)

    def _write(self, checkpoint: Checkpoint, write: Write) -> None:
        step = checkpoint.step
        temporary = files.join(self.folder, temporary_prefix(step))
        final = run_folder.prefix(self.folder, step)
        moves = {
            f"{temporary}.{run_folder.DATA}": f"{final}.{run_folder.DATA}",
            f"{temporary}.graph": f"{final}.meta",
            f"{temporary}.index": f"{final}.index",
        }
        try:
            files.make_folder(self.folder)
            with self._lock:
                self._file.record(saving=checkpoint)
            write(temporary, f"{temporary}.graph")
            size = sum(map(files.size, moves))
            for path in moves:
                files.sync(path)
            for source, target in moves.items():
                _rename(source, target)
            files.sync(self.folder)
        except OSError:
            with contextlib.suppress(OSError):
                clear_unfinished_save(self.folder, step)
                with self._lock:
                    self._file.record(saving=None)
            raise
        with self._lock:
            self._record(saved=dataclasses.replace(checkpoint, bytes=size))
            self._list()

    def _plan(self, *extra: Checkpoint) -> retention.Plan:
        checkpoints = self.ledger.checkpoints | {one.step: one for one in extra}
        standing = [one for step, one in checkpoints.items() if step not in self.ledger.deleting]
        return retention.plan(standing, self.ledger.scores, self._rules)

    def _evict_early(self, coming: Checkpoint) -> bool:
        """Deletes what the coming save would evict, but never the newest or a best."""
        with self._lock:
            self._forget_missing()
            if not self.ledger.checkpoints:
                return False
            newest, now = self.ledger.checkpoints[max(self.ledger.checkpoints)], self._plan()
            later = self._plan(dataclasses.replace(coming, bytes=newest.bytes))
            doomed = {
                step: f"the disk is full, and it would soon be {why}"
                for step, why in later.dropped.items()
                if step < newest.step and not retention.is_best(now.kept.get(step, ()))
            }
            self._delete(doomed)
        return bool(doomed)

    def _forget_missing(self) -> None:
        """Users and `prune` may delete checkpoints at any time."""
        on_disk = run_folder.complete(self.folder)
        if missing := sorted(
            self.ledger.checkpoints.keys() - on_disk.keys() - self.ledger.deleting
        ):
            self._record(gone=missing)
            self._list()

    def sweep(self) -> None:
        """Deletes the checkpoints of ours that no rule wants."""
        with self._lock, self._or_warn("delete old checkpoints"):
            self._forget_missing()
            plan = self._plan()
            if plan.over_budget and not self._warned_of_budget:
                log.warning(
                    "The two newest checkpoints and the best alone exceed max_checkpoint_disk_mb "
                    f"({self._rules.budget_bytes / 1e6:g}). They are kept all the same."
                )
            self._warned_of_budget = plan.over_budget
            self._delete(plan.dropped)

    def _delete(self, reasons: dict[int, str]) -> None:
        if reasons:
            self._record(deleting=list(reasons))
            self._list()
        for step, why in reasons.items():
            self._history.add("delete", step, reason=why)
            log.info(f"Deleting {run_folder.name(step)}: {why}.")
        gone = []
        for step in sorted(self.ledger.deleting):
            # Windows refuses while another program reads it.
            with self._or_warn(f"delete {run_folder.name(step)}"):
                run_folder.delete(self.folder, _our_files(step))
                gone.append(step)
        if gone:
            self._record(gone=gone)

    def score(self, step: int, metrics: Metrics, seconds: float, stopping: Stopping | None) -> bool:
        """Records an evaluation, and says whether its step ranks among the best."""
        with self._lock:
            self._record(score=step, metrics=metrics, seconds=seconds, stopping=stopping)
            with contextlib.suppress(OSError):
                self._forget_missing()
            return retention.is_best(self._plan(Checkpoint(step, 0, step)).kept.get(step, ()))

    def finish(self, step: int) -> None:
        self._record(finished_at=step)
