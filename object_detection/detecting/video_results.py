"""Detects in the frames of a video or a camera, and writes the drawn video and its tables."""

from __future__ import annotations

import collections
import contextlib
import itertools
import json
import time
from collections.abc import Iterator

import numpy as np

from object_detection.common import console
from object_detection.common.console import counted, log
from object_detection.common.parallel import prefetch
from object_detection.detecting import crops, interrupts, names, sources, tables, tracking, video
from object_detection.detecting.task import Task
from object_detection.detecting.video import Frame, Video
from object_detection.exporting.detector import THREADS, DetectionResult
from object_detection.storage import files

_KEYS = ("frame", "seconds")


class _Results:
    """The open files of one video, and its totals."""

    def __init__(self, task: Task, label: str, stem: str) -> None:
        self._task, self._label, self._stem = task, label, stem
        self._started, self.count = time.monotonic(), 0
        self._most = collections.Counter(dict.fromkeys(task.classes, 0))
        self._tracks: dict[int, tracking.Track] = {}
        self._paths: list[str] = []

    def _path(self, end: str) -> str:
        self._paths.append(files.join(self._task.folder, self._stem + end))
        return self._paths[-1]

    def open(self, source: Video, stack: contextlib.ExitStack) -> None:
        options, enter = self._task.options, stack.enter_context
        stack.callback(self._log_totals)
        if options.draw:
            self._writer = video.Writer(self._path(names.DRAWN_VIDEO), source, options.stride)
            stack.callback(self._writer.close)
        self._add_objects = enter(tables.objects(self._path(names.OBJECTS), _KEYS, options.track))
        self._add_counts = enter(tables.counts(self._path(names.COUNTS), _KEYS, self._task.classes))
        self._lines = enter(files.opened(self._path(names.FRAMES), "wb"))
        if options.track:
            write = enter(tables.csv_file(self._path(names.TRACKS)))
            stack.callback(lambda: write(self._track_rows()))

    def add(self, frame: Frame, found: DetectionResult) -> None:
        options, place = self._task.options, (frame.number, round(frame.seconds, 3))
        if options.draw:
            self._writer.write(np.asarray(found.draw()), frame.seconds)
        if options.crops:
            self._task.crops.write(self._stem, crops.cut(found), frame.number)
        self._add_objects(place, found)
        self._add_counts(place, found)
        line = {"version": tables.VERSION, "frame": place[0], "seconds": place[1]}
        self._lines.write(
            json.dumps({**line, "detections": tables.json_entries(found)}).encode() + b"\n"
        )
        for name, count in collections.Counter(found.names).items():
            self._most[name] = max(self._most[name], count)
        tracking.note(self._tracks, found, place[1])
        self.count += 1

    def speed(self) -> str:
        return f"{self.count / max(time.monotonic() - self._started, 1e-9):.1f} frames a second"

    def _track_rows(self) -> Iterator[tables.Row]:
        yield "track", "name", "first_second", "last_second", "frames"
        for number, one in sorted(self._tracks.items()):
            yield number, one.name, one.first_second, one.last_second, one.frames

    def _log_totals(self) -> None:
        columns = {"most in a frame": self._most}
        if self._task.options.track:
            columns["distinct objects"] = collections.Counter(t.name for t in self._tracks.values())
        rows = [(name, *(one[name] for one in columns.values())) for name in self._most]
        if self.count:
            log.info(
                f"{self._label}: {counted(self.count, 'frame')} at {self.speed()}, in "
                f"{console.listed(self._paths)}.\n{console.table(('class', *columns), rows)}"
            )


def _detected(
    task: Task, source: Video, stack: contextlib.ExitStack
) -> Iterator[tuple[Frame, DetectionResult]]:
    """Returns every frame that the stride takes, in order, with its objects."""
    options, threshold = task.options, task.threshold
    least = tracking.weak_threshold(threshold) if options.track else threshold

    def detect(frame: Frame) -> tuple[Frame, DetectionResult]:
        return frame, task.detector.detect(frame.pixels(), least)

    frames = itertools.islice(source.frames, 0, None, options.stride)
    found: Iterator[tuple[Frame, DetectionResult]] = map(detect, frames)
    if source.file:  # Ctrl-C would lose the frames that were read ahead, and a camera's for good.
        found = stack.enter_context(contextlib.closing(prefetch(detect, frames, THREADS)))
    if not options.track:
        return found
    return tracking.Tracker(threshold, float(source.rate / options.stride)).follow(found)


def write(task: Task, path: str, stem: str) -> None:
    """Writes a video's or a camera's results, which are whole after Ctrl-C too."""
    is_camera = sources.is_camera(path)
    label = f"Camera {path}" if is_camera else path
    with (
        contextlib.suppress(*[KeyboardInterrupt] * is_camera),
        video.recording(int(path)) if is_camera else video.reading(path) as source,
        interrupts.closing_stack() as stack,
    ):
        detected, results = _detected(task, source, stack), _Results(task, label, stem)
        results.open(source, stack)
        total = source.length and -(-source.length // task.options.stride)
        show = stack.enter_context(console.progress(label, total, remark=results.speed))
        if is_camera:
            log.info(f"{label} is recording. Ctrl-C ends that.")
        for frame, found in detected:
            with interrupts.deferred():
                results.add(frame, found)
            show(results.count)
        if total and results.count < 0.9 * total:
            log.warning(
                f"{path} ends after {results.count} of its {total} frames: it may be cut off."
            )
