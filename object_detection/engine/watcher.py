"""Watches the config file, and keeps the run folder's copy of it."""

from __future__ import annotations

import contextlib
import hashlib
import queue
import threading
from collections.abc import Iterator

from object_detection import files
from object_detection.checkpointing import folder as run_folder
from object_detection.checkpointing import resuming
from object_detection.config import document, edits, loading
from object_detection.config.pipeline import Pipeline
from object_detection.console import log
from object_detection.errors import Findings, InputError
from object_detection.policy.ledger import Ledger

POLL_SECONDS = 1.0


def _fingerprint(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


class _Watched:
    """Goes by content, so it does not matter how an editor saves."""

    def __init__(self, path: str, settled: bytes | None) -> None:
        self.path = path
        self.settled = self._seen = settled

    def read(self) -> bytes | None:
        try:
            return files.read(self.path, document.MAX_BYTES + 1)
        except OSError:  # Between an editor's delete and its rename.
            return None

    def changed(self) -> bytes | None:
        """New content, once it has read the same twice."""
        before, self._seen = self._seen, self.read()
        if self._seen is None or self._seen != before or self._seen == self.settled:
            return None
        self.settled = self._seen
        return self._seen


def reject(path: str, cause: str) -> None:
    log.warning(f"The edit to {path} is rejected, and training goes on as before. {cause}")


class Watcher:
    def __init__(self, pipeline: Pipeline, folder: str) -> None:
        self._started_with, self._folder = pipeline, folder
        self._source = _Watched(pipeline.source.watched, pipeline.watched_bytes)
        copy = files.join(folder, run_folder.CONFIG)
        self._copy = None if files.same(copy, self._source.path) else _Watched(copy, None)
        self._accepted: queue.SimpleQueue[Pipeline] = queue.SimpleQueue()
        self._lock = threading.Lock()

    def write_copy(self, pipeline: Pipeline, ledger: Ledger) -> None:
        """A file there that we did not write may be the user's only one, and is set aside."""
        if self._copy is None:
            return
        content = pipeline.text.encode() if pipeline.source.blocks else pipeline.watched_bytes
        with self._lock:
            there = self._copy.read()
            if there not in (None, content) and _fingerprint(there or b"") != ledger.config:
                target = resuming.move_aside(self._folder, [run_folder.CONFIG])
                log.warning(
                    f"{self._copy.path} differs from {self._source.path}, which is the one that "
                    f"counts. It is now in {target}."
                )
            if there != content:
                files.write_atomically(self._copy.path, content)
            self._copy.settled, ledger.config = content, _fingerprint(content)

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
                reject(self._source.path, " ".join(str(error).split("\n")[:2]))

    def _examine(self, content: bytes) -> Pipeline:
        findings = Findings()
        edited = loading.examine(
            self._started_with.source, findings, training=True, watched=content
        )
        findings.raise_errors()
        if fixed := edits.fixed_fields_changed(self._started_with.message, edited.message):
            raise InputError(
                f"It changes or lacks {', '.join(fixed[:5])}, which only a restart can take up. "
                "Undo that, or stop the run and start it again."
            )
        known = Findings()
        loading.examine(
            edited.source, known, training=True, watched=self._started_with.watched_bytes
        )
        old = {text.partition(": ")[2] for text in known.warnings}
        for warning in findings.warnings:
            if warning.partition(": ")[2] not in old:
                log.warning(warning)
        return edited

    def take(self) -> Pipeline | None:
        """The newest edit that passed the checks, once."""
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
