"""Runs an export on pictures, videos and cameras."""

from __future__ import annotations

from collections.abc import Sequence

from object_detection.api import prelabelling
from object_detection.common.console import log
from object_detection.detecting import job, sources
from object_detection.detecting.options import DetectOptions
from object_detection.exporting.detector import Detector


def detect(export: str, patterns: Sequence[str], options: DetectOptions) -> None:
    """Draws, lists and counts the objects in each source, or writes them as labels."""
    given = sources.expand(patterns)
    options.check(given)
    detector = Detector(export, options.label_map, tile=options.tile, classes=options.classes)
    log.info(f"Running {detector.file}.")
    if options.labels:
        paths, threshold = [one.path for one in given], detector.threshold(options.min_score)
        kind, folder = options.labels, options.output_dir
        prelabelling.write_labels(detector, paths, kind, threshold, folder, patterns)
    else:
        job.run(detector, given, options)
