"""Labels photos with an export, for a person to correct."""

from __future__ import annotations

from collections.abc import Sequence

from object_detection.common.errors import InputError
from object_detection.exporting.detector import Detector
from object_detection.labelled.prelabels import job
from object_detection.labelled.writers import Object, Photo
from object_detection.storage import files


def write_labels(
    detector: Detector,
    paths: Sequence[str],
    kind: str,
    threshold: float,
    folder: str | None,
    named: Sequence[str] = (),
) -> None:
    """Labels the photos that have no labels. `named` are the arguments that gave the `paths`."""
    if not detector.names:
        raise InputError("Labels need class names, and this export has none. Give --label_map.")

    def detect(path: str) -> Photo:
        found = detector(path, threshold / 2)  # Near misses show which photos need a person.
        rows = zip(found.names, *found.boxes.T.tolist(), found.scores.tolist(), strict=True)
        return Photo(path, *found.image.size, [Object(*row) for row in rows])

    folders = list(filter(files.is_folder, named))
    job.run(kind, paths, folders, folder, detect, list(detector.names.values()), threshold)
