"""Saves checkpoints off the training thread, one at a time."""

from __future__ import annotations

import dataclasses
import functools
import time
from concurrent.futures import Future, ThreadPoolExecutor

from object_detection.common.console import log
from object_detection.common.errors import RunError
from object_detection.policy.retention import Checkpoint
from object_detection.runs.checkpoints import bundle
from object_detection.runs.checkpoints.checkpoint_manager import CheckpointManager
from object_detection.storage import files

Snapshot = Future[bundle.Values]
"""Every variable at one step. The copy may still be under way."""

LAST_SAVE_PAUSES = (1.0, 2.0, 4.0, 8.0, 15.0)


class WeightsNotFinite(Exception):
    """A snapshot was not saved, because a variable in it is NaN or infinite."""

    def __init__(self, step: int, variable: str) -> None:
        super().__init__(step, variable)
        self.step, self.variable = step, variable


class AsyncSaver:
    """Hands saves and sweeps to a thread, and reports their outcome to the training thread."""

    def __init__(self, manager: CheckpointManager) -> None:
        self._manager = manager
        self._thread = ThreadPoolExecutor(1, "saver")
        self._pending: list[Future[None]] = []
        self._newest_started: int | None = None
        self._unsaved_since: int | None = None
        self._saved: list[int] = []
        self._failed = False

    def covers(self, step: int) -> bool:
        """Says whether this step is saved or being saved."""
        return step == self._newest_started or step in self._manager.run.checkpoints

    def save(self, checkpoint: Checkpoint, snapshot: Snapshot, paused_seconds: float) -> None:
        self._newest_started = checkpoint.step
        self._pending.append(self._thread.submit(self._save, checkpoint, snapshot, paused_seconds))

    def _save(self, checkpoint: Checkpoint, snapshot: Snapshot, paused_seconds: float) -> None:
        values = snapshot.result()
        if broken := bundle.not_finite(values):
            raise WeightsNotFinite(checkpoint.step, broken[0])
        if self._unsaved_since is not None:  # It stands in for a milestone that failed.
            checkpoint = dataclasses.replace(checkpoint, after=self._unsaved_since)
        try:
            self._manager.save(checkpoint, functools.partial(bundle.write, values), paused_seconds)
            self._unsaved_since = None
            self._saved.append(checkpoint.step)
        except OSError as error:
            self._unsaved_since, self._newest_started, self._failed = checkpoint.after, None, True
            log.warning(
                f"Could not save step {checkpoint.step} in {self._manager.folder}: "
                f"{files.reason(error)}. Earlier checkpoints are safe, and the save will be tried "
                "again. Free some disk space, or close what holds the folder's files."
            )

    def sweep(self) -> None:
        self._pending.append(self._thread.submit(self._manager.sweep))

    def poll(self) -> tuple[list[int], bool]:
        """Returns the steps saved since the last call, and whether a save has failed.

        It raises what must end the run.
        """
        while self._pending and self._pending[0].done():
            self._pending.pop(0).result()
        saved = [self._saved.pop(0) for _ in range(len(self._saved))]
        failed, self._failed = self._failed, False
        return saved, failed

    def wait(self) -> None:
        while self._pending:
            self._pending.pop(0).result()

    def insist(self, checkpoint: Checkpoint, snapshot: Snapshot) -> None:
        """Tries again until the run's last step is saved, since no later save makes up for it."""
        self.wait()
        for pause in (0, *LAST_SAVE_PAUSES):
            if not self.covers(checkpoint.step):
                time.sleep(pause)
                self.save(checkpoint, snapshot, 0)
                self.wait()
        if not self.covers(checkpoint.step):
            newest = max(self._manager.run.checkpoints, default=None)
            raise RunError(
                f"Gave up saving the last step, {checkpoint.step}, in {self._manager.folder}. Fix "
                "the cause above and run the same command again"
                + ("." if newest is None else f": it resumes from step {newest}.")
            )

    def close(self) -> None:
        self._thread.shutdown()
