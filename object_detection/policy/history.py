"""history.jsonl: what happened in a run, one JSON object a line."""

from __future__ import annotations

import itertools
import json
import math
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from object_detection import files
from object_detection.console import log

NAME = "history.jsonl"
SCORES_NAME = "scores.jsonl"
"""The scores that legacy/eval.py gave a run's checkpoints, as eval events."""
VERSION = 1
Event = dict[str, Any]


def finite(metrics: Mapping[str, float]) -> dict[str, float | None]:
    """JSON has no NaN."""
    return {tag: float(value) if math.isfinite(value) else None for tag, value in metrics.items()}


class History:
    """Appends events. What cannot be written now is written with the next one."""

    def __init__(self, folder: str, name: str = NAME) -> None:
        self.path = files.join(folder, name)
        self._lock = threading.Lock()
        self._waiting: list[bytes] = []
        self._checked = False

    def add(self, event: str, step: int, **fields: object) -> Event:
        entry = {"event": event, "step": step, "time": time.time(), **fields}
        line = json.dumps(entry)
        with self._lock:
            self._waiting.append(line.encode() + b"\n")
            try:
                self._write()
            except OSError as error:
                self._checked = False
                if len(self._waiting) == 1:
                    log.warning(
                        f"{self.path}: cannot write: {files.reason(error)}. Will try again."
                    )
        return entry

    @property
    def unwritten(self) -> list[Event]:
        with self._lock:
            return [json.loads(line) for line in self._waiting]

    def _write(self) -> None:
        if not self._checked:
            self._cut_torn_line()
            self._checked = True
        while self._waiting:
            files.append(self.path, self._waiting[0])
            del self._waiting[0]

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


def read(folder: str, name: str = NAME) -> Iterator[Event]:
    path = files.join(folder, name)
    if not files.exists(path):
        return
    with files.opened(path) as file:
        for line in file:
            try:
                event = json.loads(line)
            except ValueError:
                continue
            if isinstance(event, dict) and {"event", "step", "time"} <= event.keys():
                yield event


def standing(folder: str, unwritten: Sequence[Event] = ()) -> list[Event]:
    """The train and eval events, without those that a resume from an earlier step voided."""
    events: list[Event] = []
    for event in itertools.chain(read(folder), unwritten):
        if event["event"] == "start":
            limit = -1 if event.get("resumed_from") is None else event["resumed_from"]
            events = [earlier for earlier in events if earlier["step"] <= limit]
        elif event["event"] in ("train", "eval"):
            events.append(event)
    return events
