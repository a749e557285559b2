"""Watches the config file, and keeps the run folder's copy of it."""

from __future__ import annotations

import contextlib
import queue
import threading
from collections.abc import Iterator

from object_detection.common.console import log
from object_detection.common.errors import Findings, InputError
from object_detection.config import document, edits, loader
from object_detection.config.pipeline import Pipeline
from object_detection.policy.rules import Retention
from object_detection.runs import layout
from object_detection.runs.checkpoints.checkpoint_manager import UnappliedEdit
from object_detection.runs.ledger import Ledger
from object_detection.storage import atomic, files

POLL_SECONDS = 1.0


class _WatchedFile:
    """A file that is watched by its content, so it does not matter how an editor saves."""

    def __init__(self, path: str, settled: bytes | None) -> None:
        self.path = path
        self.settled = self._seen = settled

    def read(self) -> bytes | None:
        try:
            return files.read(self.path, document.MAX_BYTES + 1)
        except OSError:  # Between an editor's delete and its rename.
            return None

    def changed(self) -> bytes | None:
        """Returns new content, once it has read the same twice."""
        before, self._seen = self._seen, self.read()
        if self._seen is None or self._seen != before or self._seen == self.settled:
            return None
        self.settled = self._seen
        return self._seen


class ConfigWatcher:
    """Reads the config once a second on a thread, and queues the edits that may be applied."""

    def __init__(
        self,
        pipeline: Pipeline,
        folder: str,
        ledger: Ledger,
        uses: loader.Uses = loader.Use.EVERYTHING,
    ) -> None:
        self._uses = uses
        self.current = self._started_with = pipeline
        self.in_force = pipeline
        """The config whose rules every hook has taken up, which `current` is a moment earlier."""
        self._folder, self._ledger = folder, ledger
        self._source = _WatchedFile(pipeline.source.watched, pipeline.watched_bytes)
        copy = files.join(folder, layout.CONFIG)
        self._copy = None if files.same(copy, self._source.path) else _WatchedFile(copy, None)
        self._accepted: queue.SimpleQueue[Pipeline] = queue.SimpleQueue()
        self._lock = threading.Lock()

    def write_copy(self) -> None:
        """Copies the current config to the run folder."""
        try:
            if self._copy:
                with self._lock:
                    self._replace_copy(self._copy)
        except OSError as error:
            log.warning(
                f"{self._folder}: cannot write the copy of the config: {files.reason(error)}."
            )

    def _replace_copy(self, copy: _WatchedFile) -> None:
        """Writes the copy, after setting aside a file there that we did not write."""
        pipeline = self.current
        content = pipeline.text.encode() if pipeline.source.blocks else pipeline.watched_bytes
        there = files.read(copy.path) if files.exists(copy.path) else None
        if there != content:
            is_ours = layout.digest(there or b"") == self._ledger.config
            if there is not None and (not is_ours or files.is_link(copy.path)):
                target = atomic.set_aside(self._folder, [layout.CONFIG])
                log.warning(
                    f"{copy.path} differs from {self._source.path}, which is the one that "
                    f"counts. It is now in {target}."
                )
            atomic.write_atomically(copy.path, content)
        copy.settled, self._ledger.config = content, layout.digest(content)

    def unapplied_edit(self) -> UnappliedEdit | None:
        """Reads the config now, and describes it unless it is the one in force."""
        content, in_force = self._source.read(), self.in_force
        if content == in_force.watched_bytes:
            return None
        try:
            edited = loader.parse(in_force.source, findings := Findings(), watched=content or b"")
            findings.raise_errors()
        except InputError:
            return UnappliedEdit(content, False)
        old, new = (Retention.of(one.message.train_config) for one in (in_force, edited))
        return UnappliedEdit(content, old == new and edited.message.HasField("train_config"))

    def reject(self, error: InputError) -> None:
        cause = " ".join(str(error).split("\n")[:2])
        log.warning(
            f"The edit to {self._source.path} is rejected, and training goes on as before. {cause} "
            "Until the file is mended, no checkpoint that is there now is deleted."
        )

    def poll(self) -> None:
        with self._lock:
            if self._copy and self._copy.changed() is not None:
                log.warning(
                    f"{self._copy.path} is only a copy, and editing it changes nothing. Edit "
                    f"{self._source.path} instead."
                )
        if (content := self._source.changed()) is not None:
            try:
                self._accepted.put(self._examine(content))
            except InputError as error:
                self.reject(error)

    def _examine(self, content: bytes) -> Pipeline:
        findings = Findings()
        edited = loader.examine(self._started_with.source, findings, self._uses, watched=content)
        findings.raise_errors()
        if fixed := edits.fixed_fields_changed(self._started_with.message, edited.message):
            raise InputError(
                f"It changes or lacks {', '.join(fixed[:5])}, which only a restart can take up. "
                "Undo that, or stop the run and start it again."
            )
        known = Findings()
        loader.examine(edited.source, known, self._uses, watched=self._started_with.watched_bytes)
        old = {text.partition(": ")[2] for text in known.warnings}
        for warning in findings.warnings:
            if warning.partition(": ")[2] not in old:
                log.warning(warning)
        return edited

    def take(self) -> Pipeline | None:
        """Returns the newest edit that passed the checks, once."""
        edited = None
        while not self._accepted.empty():
            edited = self._accepted.get()
        return edited

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        ended = threading.Event()

        def watch() -> None:
            while not ended.wait(POLL_SECONDS):
                self.poll()

        thread = threading.Thread(target=watch, name="watcher", daemon=True)
        thread.start()
        try:
            yield
        finally:
            ended.set()
            thread.join()
