"""Labels photos with a model, saves as it goes, and says which photos most need a person."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence

import numpy as np

from object_detection.common import console
from object_detection.common.arrays import Array
from object_detection.common.console import counted, listed, log
from object_detection.common.errors import Findings
from object_detection.labelled.dataset import clean
from object_detection.labelled.folder import is_mask, path_names
from object_detection.labelled.formats import data_yaml, yolo
from object_detection.labelled.prelabels import marks
from object_detection.labelled.prelabels.destinations import Destination, Planner, inner_path
from object_detection.labelled.writers import WRITERS, Object, Photo, Writer
from object_detection.storage import atomic, files, outputs

_MOST_EMPTY, _MOST_DOUBTFUL = 100, 10
"""How many photos are listed in which nothing was found, and how many others."""
_SAVE_SECONDS = 30
"""How often a file that holds many photos' labels is saved."""


def doubts(scores: Array, threshold: float) -> Array:
    """Returns 1 for a score at the threshold, falling to 0 half way from there to 0 or to 1."""
    room = np.where(scores < threshold, threshold, 1 - threshold).clip(1e-6)
    return np.asarray((1 - 2 * np.abs(scores - threshold) / room).clip(0))


def least_sure(scores: dict[str, Array], threshold: float) -> list[tuple[str, str]]:
    """Returns the photos most worth labelling, each with the reason: first those with no label."""
    empty, doubtful = [], []
    for path, found in scores.items():
        doubt = doubts(found, threshold)
        near = f"{counted(int(np.count_nonzero(doubt)), 'box')} near the threshold"
        if not (found >= threshold).any():
            empty.append((-doubt.sum(), path, "nothing found" + f", {near}" * bool(doubt.any())))
        elif doubt.any():
            doubtful.append((-doubt.sum(), path, near))
    rows = [*sorted(empty)[:_MOST_EMPTY], *sorted(doubtful)[:_MOST_DOUBTFUL]]
    return [(files.relative(path, "."), reason) for _, path, reason in rows]


def _clipped(photo: Photo, classes: Sequence[str]) -> Photo:
    """Returns a photo with only its boxes of known classes that have an area inside it."""
    size, objects = (photo.width, photo.height) * 2, []
    for one in photo.objects:
        name, corners = one.name, list(one[1:5])
        if one.polygons:  # A tool knows the box by its polygons.
            points = np.concatenate(one.polygons).reshape(-1, 2)
            corners = [*points.min(axis=0), *points.max(axis=0)]
        left, top, right, bottom = np.clip(corners, 0, size).astype(float).tolist()
        if min(right - left, bottom - top) >= 0.01 and clean(name) in classes:
            objects.append(Object(clean(name), left, top, right, bottom, one.score, one.polygons))
    return photo._replace(objects=objects)


def _protect_unlabelled(destination: Destination, writer: Writer) -> None:
    """Keeps photos that get no label from being background, as YOLO's layout has it."""
    found = destination.photo_set
    paths = [path for one in found.readings if one.format is yolo for path in one.paths]
    is_apart = any("labels" in path_names(inner_path(p, found.folder.top) or "") for p in paths)
    is_apart |= writer.reader is yolo and destination.labels != destination.photos
    has_yaml = any(path.lower().endswith(data_yaml.EXTENSIONS) for path in found.folder.paths)
    if is_apart or has_yaml:
        others = [path for path in found.unlabelled if inner_path(path, destination.photos)]
        marks.note_unlabelled(destination.labels, sorted({*destination.targets, *others}))


class _Job:
    """Runs the model on each destination's photos, and keeps what it has found."""

    def __init__(
        self, writer: Writer, detect: Callable[[str], Photo], threshold: float, classes: list[str]
    ) -> None:
        self._writer, self._detect, self._threshold = writer, detect, threshold
        self._classes = classes
        self.findings = Findings()
        self.scores: dict[str, Array] = {}
        self.labelled: dict[str, str] = {}
        """Each photo that got a label, with its file."""

    def _save(self, photos: Sequence[Photo], destination: Destination) -> None:
        if photos:
            target = destination.targets[photos[0].path]
            atomic.write_atomically(target, self._writer.contents(photos, destination))
            self.labelled |= {one.path: target for one in photos if one.objects}

    def label(self, destination: Destination, tick: Callable[[], None]) -> None:
        """Labels one destination's photos. What is done is saved also after Ctrl-C."""
        batch, saved_at = [], time.monotonic()
        try:
            for path in destination.targets:
                with self.findings.collecting():
                    photo = _clipped(self._detect(path), self._classes)
                    self.scores[path] = np.array([one.score for one in photo.objects])
                    sure = [one for one in photo.objects if one.score >= self._threshold]
                    if sure or self._writer.lists_unlabelled:
                        batch.append(photo._replace(objects=sure))
                if self._writer.extension or time.monotonic() - saved_at > _SAVE_SECONDS:
                    self._save(batch, destination)
                    batch, saved_at = [] if self._writer.extension else batch, time.monotonic()
                tick()
        finally:
            self._save(batch, destination)

    def report(self, destinations: Sequence[Destination]) -> None:
        written = [files.relative(path, ".") for path in dict.fromkeys(self.labelled.values())]
        if written:
            log.info(f"Labelled {counted(len(self.labelled), 'photo')}, in {listed(written, 2)}.")
        if empty := sum(not (one >= self._threshold).any() for one in self.scores.values()):
            log.info(
                f"Found nothing in {counted(empty, 'photo')}, and wrote no label there. Until you"
                " save one, with boxes or without, such a photo is left out of the records."
            )
        if unsure := least_sure(self.scores, self._threshold):
            log.info(f"These photos need you most:\n{console.table(('photo', 'why'), unsure)}")
        if reached := [one for one in destinations if self.scores.keys() & one.targets]:
            log.info(self._writer.next_step(reached))


def run(
    kind: str,
    paths: Sequence[str],
    named: Sequence[str],
    output_dir: str | None,
    detect: Callable[[str], Photo],
    classes: Sequence[str],
    threshold: float,
) -> None:
    """Writes labels for the photos that have none, and replaces no label.

    Args:
        kind: A key of `WRITERS`.
        paths: The photos.
        named: The folders among the user's arguments.
        output_dir: Where the labels go. None is where each photo's set keeps them.
        detect: Gives a photo's detections, also those somewhat below the threshold.
        classes: The model's class names, in order.
        threshold: The lowest score that becomes a label.

    Raises:
        InputError: New labels could change the meaning of old ones, and nothing is written. Or
            some photos cannot be read, and the others have been labelled.
    """
    writer, classes = WRITERS[kind], list(dict.fromkeys(map(clean, classes)))
    named = list(map(files.absolute, named))
    photos = list(dict.fromkeys(map(files.absolute, paths)))
    photos = [p for p in photos if not any(is_mask(inner_path(p, one) or "") for one in named)]
    planner = Planner(writer.reader, writer.extension, writer.file_name, output_dir)
    destinations = planner.destinations(photos, named)
    for one in destinations:
        one.classes = classes
    tool_files = writer.tool_files(destinations, classes)
    count = sum(len(one.targets) for one in destinations)
    if errors := planner.findings.errors:
        log.warning(f"make-records will stop at labels that are there already: {errors[0]}")
    if count < len(photos):
        log.info(f"Left {counted(len(photos) - count, 'photo')} alone, whose labels are there.")
    if planner.twins:
        log.warning(
            f"{listed([files.relative(path, '.') for path in planner.twins], 4)}: another photo has"
            " the same name but for its extension, so the label's name has that too. Labelling"
            " tools cannot tell such photos apart: rename one, with its label."
        )
    for one in destinations:
        outputs.make_folder(one.labels)
        _protect_unlabelled(one, writer)
    for path, content in tool_files.items():
        atomic.write_atomically(path, content)
    job = _Job(writer, detect, threshold, classes)
    try:
        with console.progress("Labelling", count) as show:
            for one in destinations:
                job.label(one, lambda: show(len(job.scores)))
    except KeyboardInterrupt:
        log.info("What is done is saved. The same command goes on with the other photos.")
        raise
    finally:
        job.report(destinations)
    job.findings.report()
