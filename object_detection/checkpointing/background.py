"""Saves off the training thread, one at a time."""

from __future__ import annotations

import dataclasses
import functools
import time
from concurrent.futures import Future, ThreadPoolExecutor

from object_detection import files
from object_detection.checkpointing import bundle
from object_detection.checkpointing.keeper import Keeper
from object_detection.console import log
from object_detection.errors import RunError
from object_detection.policy.retention import Checkpoint

Snapshot = Future[bundle.Values]
"""Every variable at one step. The copy may still be under way."""

LAST_SAVE_PAUSES = (1.0, 2.0, 4.0, 8.0, 15.0)


class WeightsNotFinite(Exception):
    def __init__(self, step: int, variable: str) -> None:
        super().__init__(step, variable)
        self.step, self.variable = step, variable


class Saver:
    def __init__(self, keeper: Keeper) -> None:
        self._keeper = keeper
        self._thread = ThreadPoolExecutor(1, "saver")
        self._pending: list[Future[None]] = []
        self._newest_started: int | None = None
        self._unsaved_since: int | None = None
        self._failed = False

    def covers(self, step: int) -> bool:
        """Whether this step is saved or being saved."""
        return step == self._newest_started or step in self._keeper.ledger.checkpoints

    def save(self, checkpoint: Checkpoint, snapshot: Snapshot, due_at: float) -> None:
        """Waits only for an earlier save. `due_at` is the monotonic time when training paused."""
        self.wait()
        self._newest_started = checkpoint.step
        paused = time.monotonic() - due_at
        self._pending.append(self._thread.submit(self._save, checkpoint, snapshot, paused))

    def _save(self, checkpoint: Checkpoint, snapshot: Snapshot, paused: float) -> None:
        values = snapshot.result()
        if broken := bundle.not_finite(values):
            raise WeightsNotFinite(checkpoint.step, broken[0])
        if self._unsaved_since is not None:  # It stands in for a milestone that failed.
            checkpoint = dataclasses.replace(checkpoint, after=self._unsaved_since)
        try:
            self._keeper.save(checkpoint, functools.partial(bundle.write, values), paused)
            self._unsaved_since = None
        except OSError as error:
            self._unsaved_since, self._newest_started, self._failed = checkpoint.after, None, True
            log.warning(
                f"Could not save step {checkpoint.step} in {self._keeper.folder}: "
                f"{files.reason(error)}. Earlier checkpoints are safe, and the save will be tried "
                "again. Free some disk space, or close what holds the folder's files."
            )

    def sweep(self) -> None:
        self._pending.append(self._thread.submit(self._keeper.sweep))

    def take_failure(self) -> bool:
        """Whether a save failed since the last call. Raises what must end the run."""
        while self._pending and self._pending[0].done():
            self._pending.pop(0).result()
        failed, self._failed = self._failed, False
        return failed

    def wait(self) -> None:
        while self._pending:
            self._pending.pop(0).result()

    def save_last(self, checkpoint: Checkpoint, snapshot: Snapshot) -> None:
        """No later save can make up for this one, so it insists."""
        self.wait()
        for pause in (0, *LAST_SAVE_PAUSES):
            if not self.covers(checkpoint.step):
                time.sleep(pause)
                self.save(checkpoint, snapshot, time.monotonic())
                self.wait()
        if not self.covers(checkpoint.step):
            newest = max(self._keeper.ledger.checkpoints, default=None)
            raise RunError(
                f"Gave up saving the last step, {checkpoint.step}, in {self._keeper.folder}. Fix "
                "the cause above and run the same command again"
                + ("." if newest is None else f": it resumes from step {newest}.")
            )

    def close(self) -> None:
        self._thread.shutdown()
