"""Detects in photos, several at once, and writes the drawn copies, the crops and the tables."""

from __future__ import annotations

import collections
import contextlib
from collections.abc import Mapping
from dataclasses import dataclass

from object_detection.common import console
from object_detection.common.console import counted, log
from object_detection.common.errors import Findings, InputError
from object_detection.common.parallel import prefetch
from object_detection.detecting import crops, interrupts, names, tables
from object_detection.detecting.sources import Source
from object_detection.detecting.task import Task
from object_detection.exporting.detector import THREADS, DetectionResult
from object_detection.storage import files, photos

TABLES = OBJECTS, COUNTS, LISTING = "detections.csv", "counts.csv", "detections.json"
_MOST_LINES = 20
"""Up to this many photos, each gets a line in the log. More get a progress bar."""


@dataclass(frozen=True)
class _Photo:
    """One photo's results, ready to be written."""

    path: str
    stem: str
    found: DetectionResult
    drawn: bytes | None
    crops: list[crops.Crop]


def _detected(task: Task, path: str, stem: str) -> _Photo | InputError:
    try:
        found = task.detector.detect(path, task.threshold)
    except InputError as error:
        return InputError(str(error))  # Its traceback would hold the file's bytes.
    drawn = photos.encoded(found.draw(), "JPEG") if task.options.draw else None
    return _Photo(path, stem, found, drawn, crops.cut(found) if task.options.crops else [])


class _Results:
    """The open tables of a run's photos, and their totals."""

    def __init__(self, task: Task, stack: contextlib.ExitStack) -> None:
        self._task, self._count = task, 0
        self._objects = collections.Counter(dict.fromkeys(task.classes, 0))
        self._photos = collections.Counter[str]()
        objects, counts, listing = (files.join(task.folder, name) for name in TABLES)
        stack.callback(self._log_totals)
        self._add_counts = stack.enter_context(tables.counts(counts, ["image"], task.classes))
        self._add_objects = stack.enter_context(tables.objects(objects, ["image"]))
        self._add_entry = stack.enter_context(tables.json_listing(listing))

    def add(self, photo: _Photo, says: bool) -> None:
        found, output = photo.found, None
        if photo.drawn:
            output = files.join(self._task.folder, photo.stem + names.DRAWN_PHOTO)
            files.make_folder(files.parent(output))
            files.write(output, photo.drawn)
        self._task.crops.write(photo.stem, photo.crops)
        self._add_objects([photo.path], found)
        self._add_counts([photo.path], found)
        entry = {"image": photo.path, "width": found.size[0], "height": found.size[1]}
        self._add_entry(entry | {"drawn": output, "detections": tables.json_entries(found)})
        self._count += 1
        self._objects.update(found.names)
        self._photos.update(set(found.names))
        if says:
            missed = 0 < found.best_score < self._task.threshold
            hint = f" The best score is {found.best_score:.2f}; see --min_score." if missed else ""
            where = f", drawn in {output}" if output else ""
            log.info(f"{photo.path}: {counted(len(found), 'object')}{where}.{hint}")

    def _log_totals(self) -> None:
        if self._count:
            rows = [(name, count, self._photos[name]) for name, count in self._objects.items()]
            log.info(
                f"Wrote {console.listed(TABLES)} to {self._task.folder}. Found "
                f"{counted(self._objects.total(), 'object')} in {counted(self._count, 'photo')}:\n"
                + console.table(("class", "objects", "photos"), rows)
            )


def write(task: Task, stems: Mapping[Source, str], findings: Findings) -> None:
    """Writes the photos' results, which are whole after Ctrl-C too. Errors go to `findings`."""
    outcomes = prefetch(lambda one: _detected(task, one.path, stems[one]), stems, THREADS)
    results = None  # The last run's tables stay until a photo has been read.
    with (
        interrupts.closing_stack() as stack,
        contextlib.closing(outcomes),
        console.progress("Detecting", len(stems)) as show,
    ):
        for done, outcome in enumerate(outcomes, 1):
            if isinstance(outcome, InputError):
                findings.errors.append(str(outcome))
            else:
                with interrupts.deferred():
                    results = results or _Results(task, stack)
                    results.add(outcome, says=len(stems) <= _MOST_LINES)
            show(done)
