"""Labels photos with an export, for a person to correct, and says which are most worth it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from object_detection.common import console
from object_detection.common.arrays import Array
from object_detection.common.console import counted, log
from object_detection.common.errors import Findings, InputError
from object_detection.exporting.detector import Detector
from object_detection.labelled import writers
from object_detection.storage import files

LEAST_SURE_PHOTOS = 10


def doubts(scores: Array, threshold: float) -> Array:
    """Returns 1 for a score at the threshold, falling to 0 half way from there to 0 or to 1."""
    room = np.where(scores < threshold, threshold, 1 - threshold).clip(1e-6)
    return np.asarray((1 - 2 * np.abs(scores - threshold) / room).clip(0))


def least_sure(scores: dict[str, Array], threshold: float) -> list[tuple[str, str]]:
    """Returns the photos with the most doubt, each with the reason.

    A photo in which nothing reaches the threshold counts for one doubtful box more.
    """
    rows = []
    for path, found in scores.items():
        doubt, is_empty = doubts(found, threshold), not (found >= threshold).any()
        near = f"{counted(int(np.count_nonzero(doubt)), 'box')} near the threshold"
        reason = ", ".join(filter(None, ("nothing found" * is_empty, near * bool(doubt.any()))))
        rows += [(-doubt.sum() - is_empty, path, reason)] if reason else []
    return [(path, reason) for _, path, reason in sorted(rows)[:LEAST_SURE_PHOTOS]]


def write_labels(
    detector: Detector, paths: Sequence[str], kind: str, threshold: float, folder: str | None
) -> None:
    """Writes labels with the photos, or in `folder`. Unreadable photos are reported at the end."""
    if not detector.names:
        raise InputError("Labels need class names, and this export has none. Give --label_map.")
    photos, scores, findings = [], {}, Findings()
    with console.progress("Labelling", len(paths)) as show:
        for done, path in enumerate(paths, 1):
            with findings.collecting():
                found = detector(path, threshold / 2)
                rows = zip(found.names, found.boxes.tolist(), found.scores.tolist(), strict=True)
                objects = [
                    writers.Object(name, left, top, right, bottom, score)
                    for name, (left, top, right, bottom), score in rows
                    if score >= threshold
                ]
                photos.append(writers.Photo(path, *found.image.size, objects))
                scores[path] = found.scores
            show(done)
    classes = dict.fromkeys(
        [*detector.names.values(), *(o.name for p in photos for o in p.objects)]
    )
    written = writers.write(kind, photos, list(classes), folder)
    if written.skipped:
        log.info(f"Left {counted(len(written.skipped), 'photo')} alone, whose labels are there.")
    if written.labelled:
        log.info(
            f"Labelled {counted(len(written.labelled), 'photo')}, in "
            f"{console.listed(written.files, 2)}. Correct them in your labelling tool before you "
            "train on them."
        )
    labelled = set(written.labelled)
    new = {path: one for path, one in scores.items() if files.absolute(path) in labelled}
    if unsure := least_sure(new, threshold):
        log.info(
            "The model is least sure of these photos, so they are the most worth labelling:\n"
            + console.table(("photo", "why"), unsure)
        )
    findings.report()
