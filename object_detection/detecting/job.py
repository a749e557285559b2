"""Runs an export on pictures, videos and cameras, and writes what it finds, drawn and as JSON."""

from __future__ import annotations

import itertools
import json
import os
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from typing import Any

import numpy as np

from object_detection.common import console
from object_detection.common.console import counted, log
from object_detection.common.errors import Findings
from object_detection.detecting import sources
from object_detection.exporting.detector import DetectionResult, Detector
from object_detection.storage import atomic, files, outputs, photos

RESULTS = "detections.json"
VERSION = 1
_RECORD = ".detect.json"
_MOST_STEM_BYTES = 230
"""The room that the suffix and the extension leave in a file name of 255 bytes."""


def _entries(found: DetectionResult) -> list[dict[str, Any]]:
    sides, entries = (found.image.height, found.image.width) * 2, []
    for row, (xmin, ymin, xmax, ymax) in enumerate(found.boxes.tolist()):
        pixels = {"ymin": ymin, "xmin": xmin, "ymax": ymax, "xmax": xmax}
        entries.append(
            {
                "class": int(found.class_ids[row]),
                "name": found.names[row],
                "score": round(float(found.scores[row]), 6),
                "box": [round(v / side, 6) for v, side in zip(pixels.values(), sides, strict=True)],
                "pixels": {key: round(value, 1) for key, value in pixels.items()},
            }
        )
    return entries


def _stems(paths: Sequence[str], folder: str, videos: dict[str, str]) -> dict[str, str]:
    """Returns the name of each input's results, without the extension.

    `videos` has the checksum of the video that each earlier name is for, and gets the new ones.
    """
    stems, taken = {}, set[str]()
    for path in paths:
        base = os.fsencode(os.path.splitext(files.base_name(path))[0])
        base_text = base[:_MOST_STEM_BYTES].decode(errors="ignore")
        choices = itertools.chain([base_text], (f"{base_text}-{n}" for n in itertools.count(2)))
        source = ""
        if sources.is_camera(
            path
        ):  # A recording cannot be made again, so it never takes a used name.
            choices = itertools.chain(f"camera{path}-{n}" for n in itertools.count(1))
        elif sources.is_video(path):
            with suppress(OSError):  # Reading it will say why.
                source = outputs.checksum(path)
        for stem in (choice + sources.SUFFIX for choice in choices):
            is_another = not source or videos.get(stem.lower(), source) != source
            is_used = (
                sources.is_video(path)
                and is_another
                and any(files.exists(files.join(folder, name)) for name in _results_of(path, stem))
            )
            if stem.lower() not in taken and not is_used:
                break
        stems[path] = stem
        taken.add(stem.lower())
        if sources.is_video(path):
            videos[stem.lower()] = source
    return stems


def _results_of(path: str, stem: str) -> list[str]:
    return [f"{stem}.mp4", f"{stem}.jsonl"] if sources.is_video(path) else [f"{stem}.jpg"]


def _has_our_format(path: str) -> bool:
    """Says whether a detections.json is from a release that kept no record of its files."""
    try:
        return all("drawn" in image for image in json.loads(files.read(path))["images"] or [{}])
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return False


def _detect_picture(detector: Detector, path: str, output: str, min_score: float) -> dict[str, Any]:
    found = detector(path, min_score)
    atomic.write_atomically(output, photos.encoded(found.draw(), "JPEG"))
    missed = found.best_score and not len(found)
    hint = f" The best score is {found.best_score:.2f}; see --min_score." if missed else ""
    log.info(f"{path}: {counted(len(found), 'object')}, drawn in {output}.{hint}")
    size = {"width": found.image.width, "height": found.image.height}
    return {"image": path, **size, "drawn": output, "detections": _entries(found)}


def _detect_video(detector: Detector, source: str, stem: str, min_score: float) -> None:
    """Writes a video with boxes, and a line of JSON a frame. Both are whole after Ctrl-C too."""
    from object_detection.detecting import video

    is_camera, done, started = sources.is_camera(source), 0, time.monotonic()
    label = f"Camera {source}" if is_camera else source
    with video.reading(int(source) if is_camera else source) as opened, ExitStack() as stack:
        if is_camera:
            log.info(f"{label} is recording. Ctrl-C ends that.")
            stack.enter_context(suppress(KeyboardInterrupt))

        def speed() -> str:
            return f"{done / max(time.monotonic() - started, 1e-9):.1f} frames a second"

        stack.callback(
            lambda: log.info(
                f"{label}: {counted(done, 'frame')} at {speed()}, in {stem}.mp4 and {stem}.jsonl."
            )
        )
        lines = stack.enter_context(files.opened(f"{stem}.jsonl", "wb"))
        writer = stack.enter_context(closing(video.Writer(f"{stem}.mp4", opened.rate, opened.size)))
        show = stack.enter_context(console.progress(label, opened.length, remark=speed))
        for frame in opened.frames:
            seconds = time.monotonic() - started if is_camera else done / opened.rate
            found = detector(frame, min_score)
            # A camera goes on while the model works, so frames are repeated to keep the pace.
            writer.write(np.asarray(found.draw()), until=seconds if is_camera else 0)
            line = {"version": VERSION, "frame": done, "seconds": round(seconds, 3)}
            lines.write(json.dumps({**line, "detections": _entries(found)}).encode() + b"\n")
            show(done := done + 1)
    if opened.length and done < 0.9 * opened.length:
        log.warning(f"{source} ends after {done} of its {opened.length} frames: it may be cut off.")


def run(detector: Detector, paths: Sequence[str], folder: str, threshold: float) -> None:
    """Draws and lists the objects. A picture that cannot be read is reported after the others."""
    findings, results = Findings(), []
    videos = outputs.read_record(folder, _RECORD).get("videos", {})
    stems, listing = _stems(paths, folder, videos), files.join(folder, RESULTS)
    drawn = [name for path in paths for name in _results_of(path, stems[path])]
    names = drawn if all(map(sources.is_video, paths)) else [*drawn, RESULTS]
    movable = names if _has_our_format(listing) else drawn
    fix = "Give --output_dir another folder."
    with outputs.writing(folder, _RECORD, names, fix, movable, videos=videos):
        try:
            for path in paths:
                stem = files.join(folder, stems[path])
                with findings.collecting():
                    if sources.is_video(path):
                        _detect_video(detector, path, stem, threshold)
                    else:
                        results.append(_detect_picture(detector, path, f"{stem}.jpg", threshold))
        finally:
            if results:
                content = json.dumps({"version": VERSION, "images": results}, indent=1)
                atomic.write_atomically(listing, content.encode())
                log.info(f"Wrote {listing}.")
    findings.report()
