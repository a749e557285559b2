"""One run of `detect`: makes room in the output folder, and goes through the sources."""

from __future__ import annotations

import json
from collections.abc import Sequence

from object_detection.common.console import counted, log
from object_detection.common.errors import Findings
from object_detection.detecting import crops, interrupts, names, photo_results
from object_detection.detecting.options import DetectOptions
from object_detection.detecting.sources import Source
from object_detection.detecting.task import Task
from object_detection.exporting.detector import Detector
from object_detection.storage import files, outputs

_RECORD = ".detect.json"


def _has_our_format(path: str) -> bool:
    """Whether a detections.json is from a release that kept no record of its files."""
    try:
        return all("drawn" in image for image in json.loads(files.read(path))["images"] or [{}])
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return False


def run(detector: Detector, given: Sequence[Source], options: DetectOptions) -> None:
    """Writes the results of all sources. One that cannot be read is reported after the others."""
    folder, findings = options.output_dir or "detections", Findings()
    threshold = detector.threshold(options.min_score)
    videos = outputs.read_record(folder, _RECORD).get("videos", {})
    stems = dict(zip(given, names.stems(given, folder, videos), strict=True))
    photos = {source: stem for source, stem in stems.items() if not source.is_video}
    own = [name for source, stem in stems.items() for name in names.results(source, stem, options)]
    written = [*own, *photo_results.TABLES] if photos else own
    is_ours = _has_our_format(files.join(folder, photo_results.LISTING)) if photos else False
    movable, fix = own + [photo_results.LISTING] * is_ours, "Give --output_dir another folder."
    with (
        outputs.writing(folder, _RECORD, written, fix, movable, videos=videos),
        interrupts.closing_stack() as stack,
    ):
        cropped = crops.CropFolder(files.join(folder, crops.FOLDER), detector.names)
        if options.crops:
            cropped.open(set(stems.values()))
            stack.callback(
                lambda: log.info(f"{cropped.path} has {counted(cropped.written, 'new crop')}.")
            )
            stack.callback(cropped.save_record)
        task = Task(detector, threshold, options, folder, cropped)
        if photos:
            photo_results.write(task, photos, findings)
        for source, stem in stems.items():
            if source.is_video:
                from object_detection.detecting import video_results

                with findings.collecting():
                    video_results.write(task, source.path, stem)
    findings.report()
