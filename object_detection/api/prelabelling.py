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
        shapes = [[one.round(2).ravel().tolist() for one in some] for some in found.outlines()]
        if found.masks is not None:  # One object with no polygon would cost the set its masks.
            boxes = found.boxes[:, [0, 1, 2, 1, 2, 3, 0, 3]].round(2).tolist()
            shapes = [some or [box] for some, box in zip(shapes, boxes, strict=True)]
        rows = zip(found.names, *found.boxes.T.tolist(), found.scores.tolist(), shapes, strict=True)
        return Photo(path, *found.image.size, [Object(*row) for row in rows])

    folders = list(filter(files.is_folder, named))
    job.run(kind, paths, folders, folder, detect, list(detector.names.values()), threshold)
