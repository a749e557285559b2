"""Runs an export on pictures, videos and cameras."""

from __future__ import annotations

from collections.abc import Sequence

from object_detection.api import prelabelling
from object_detection.common.errors import InputError
from object_detection.detecting import job, sources
from object_detection.exporting import extras
from object_detection.exporting.detector import Detector


def detect(
    export: str,
    patterns: Sequence[str],
    folder: str | None,
    min_score: float | str | None,
    label_map: str | None,
    tile: int | None,
    labels: str | None,
) -> None:
    """Draws and lists the objects in each source, or with `labels` writes them as labels."""
    paths = sources.expand(patterns)
    if labels and (video := next(filter(sources.is_video, paths), None)):
        raise InputError(
            f"{video}: --labels is for photos. Save the frames that you want as photos."
        )
    extras.require(["cv2"] if any(map(sources.is_video, paths)) else [], "A video or a camera")
    detector = Detector(export, label_map, tile=tile)
    threshold = detector.threshold(min_score)
    if labels:
        return prelabelling.write_labels(detector, paths, labels, threshold, folder)
    job.run(detector, paths, folder or "detections", threshold)
