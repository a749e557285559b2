"""history.jsonl, which says what happened in a run, one JSON object a line."""

from __future__ import annotations

import functools
import json
import math
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import msgspec

from object_detection.common.console import log
from object_detection.policy.scores import Score
from object_detection.storage import files

NAME = "history.jsonl"
SCORES_NAME = "scores.jsonl"
"""A file of the same format, with the scores that `eval` gave a run's checkpoints."""
VERSION = 4
Event = dict[str, Any]


def finite(metrics: Mapping[str, float]) -> dict[str, float | None]:
    """Replaces each value that is not finite by None, because JSON has no NaN."""
    return {tag: float(value) if math.isfinite(value) else None for tag, value in metrics.items()}


class History:
    """Writer of events. What cannot be written now is written with the next one."""

    def __init__(self, folder: str, name: str = NAME) -> None:
        self.path = files.join(folder, name)
        self._lock = threading.Lock()
        self._schedule = files.AppendSchedule(folder)
        self._waiting: list[bytes] = []
        self._ends_in_newline = False
        self._failing = False

    def add(self, event: str, step: int, **fields: object) -> Event:
        entry = {"event": event, "step": step, "time": time.time(), **fields}
        line = json.dumps(entry, default=vars).encode() + b"\n"
        with self._lock:
            self._waiting.append(line)
        self.flush_if_due()
        return json.loads(line)  # type: ignore[no-any-return]

    @property
    def unwritten(self) -> list[Event]:
        with self._lock:
            return [json.loads(line) for line in self._waiting]

    def flush_if_due(self) -> None:
        if self._waiting and self._schedule.is_due():
            self.flush()

    def flush(self) -> None:
        with self._lock:
            try:
                self._write()
                self._failing = False
            except OSError as error:
                if not self._failing:
                    log.warning(
                        f"{self.path}: cannot write: {files.reason(error)}. Will try again."
                    )
                self._ends_in_newline, self._failing = False, True

    def _write(self) -> None:
        if self._waiting and not self._ends_in_newline:
            self._cut_torn_line()
            self._ends_in_newline = True
        while self._waiting:
            # An upload succeeds or fails whole. On a disk, a failure must spoil one line at most.
            count = len(self._waiting) if files.is_remote(self.path) else 1
            files.append(self.path, b"".join(self._waiting[:count]))
            del self._waiting[:count]

    def _cut_torn_line(self) -> None:
        if not files.exists(self.path):
            return
        end = whole = files.size(self.path)
        with files.opened(self.path) as file:
            while whole:
                start = max(whole - 65536, 0)
                file.seek(start)
                newline = file.read(whole - start).rfind(b"\n")
                whole = start + newline + 1
                if newline >= 0:
                    break
        if whole < end:
            files.truncate(self.path, whole)


def append(folder: str, name: str, event: str, step: int, /, **fields: object) -> Event:
    """Writes one event at once, for a program that does not keep the file."""
    return History(folder, name).add(event, step, **fields)


class _Row(msgspec.Struct):
    """The fields that any reader of an event relies on."""

    event: str
    step: int
    time: float
    metrics: dict[str, float | None] = {}
    factor: float = 1


def _parse(line: bytes) -> Event | None:
    try:
        event: Event = json.loads(line)
        row = msgspec.convert(event, _Row)
        if "measurement" in event:
            msgspec.convert(event, Score)
    except ValueError:
        return None
    return event if row.event and math.isfinite(row.time) else None


@functools.cache
def _warn_once(path: str, first_line: int) -> None:
    log.warning(
        f"{path}, line {first_line}: this is no event as the trainer writes them, so it is left "
        "out, as are any others like it. Undo the edit, or delete the line."
    )


def read(folder: str, name: str = NAME) -> Iterator[Event]:
    """Yields the events. A last line that was cut off is left out in silence."""
    path = files.join(folder, name)
    if not files.exists(path):
        return
    first_bad = 0
    with files.opened(path) as file:
        for number, line in enumerate(file, 1):
            if event := _parse(line):
                yield event
            elif line.strip() and line.endswith((b"\n", b"\r")):
                first_bad = first_bad or number
    if first_bad:
        _warn_once(path, first_bad)


def standing(events: Iterable[Event]) -> list[Event]:
    """Returns the events of training that no resume from an earlier step has voided."""
    kept: list[Event] = []
    for event in events:
        if event["event"] == "start":
            limit = -1 if event.get("resumed_from") is None else event["resumed_from"]
            kept = [earlier for earlier in kept if earlier["step"] <= limit]
        elif event["event"] in ("train", "eval", "save", "reduce"):
            kept.append(event)
    return kept
