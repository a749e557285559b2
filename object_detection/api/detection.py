"""Runs an export on files, and writes each with its boxes and all detections as JSON."""

from __future__ import annotations

import itertools
import json
import os
from collections.abc import Sequence
from typing import Any

from object_detection import files, photos
from object_detection.config import sources
from object_detection.console import counted, log
from object_detection.errors import Findings, InputError
from object_detection.exporting.detector import DetectionResult, Detector

RESULTS = "detections.json"
VERSION = 1
_SUFFIX = "_detections"


def _paths(patterns: Sequence[str]) -> list[str]:
    """Expands folders and patterns, which Windows shells leave to the program."""
    paths = []
    for pattern in patterns:
        if files.is_folder(pattern):
            names = [
                n for n in sorted(files.names(pattern)) if n.lower().endswith(photos.EXTENSIONS)
            ]
            names = [
                n for n in names if not files.is_hidden(n) and not n.endswith(f"{_SUFFIX}.jpg")
            ]
            if not names:
                raise InputError(f"{pattern}: no pictures in this folder.")
            paths += [files.join(pattern, name) for name in names]
        elif found := files.glob(pattern):
            paths += found
        else:
            raise InputError(sources.not_found(pattern))
    return list(dict.fromkeys(paths))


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


def _free_stem(path: str, taken: set[str]) -> str:
    stem = os.path.splitext(files.base_name(path))[0]
    stems = itertools.chain([stem], (f"{stem}-{count}" for count in itertools.count(2)))
    stem = next(one for one in stems if one.lower() not in taken)
    taken.add(stem.lower())
    return stem


def _detect_picture(detector: Detector, path: str, output: str, min_score: float) -> dict[str, Any]:
    found = detector(path, min_score)
    files.write_atomically(output, photos.encoded(found.draw(), "JPEG"))
    missed = found.best_score and not len(found)
    hint = f" The best score is {found.best_score:.2f}; see --min_score." if missed else ""
    log.info(f"{path}: {counted(len(found), 'object')}, drawn in {output}.{hint}")
    size = {"width": found.image.width, "height": found.image.height}
    return {"image": path, **size, "drawn": output, "detections": _entries(found)}


def detect(
    export: str, patterns: Sequence[str], folder: str, min_score: float | str, label_map: str | None
) -> None:
    """A picture that cannot be read is reported after all the others are done."""
    paths, findings = _paths(patterns), Findings()
    detector, results, taken = Detector(export, label_map), [], set[str]()
    if min_score == "best":
        log.info(f"The best threshold is {detector.threshold(min_score):.2f}.")
    min_score = detector.threshold(min_score)
    files.make_output_folder(folder)
    for path in paths:
        with findings.collecting():
            output = files.join(folder, f"{_free_stem(path, taken)}{_SUFFIX}.jpg")
            results.append(_detect_picture(detector, path, output, min_score))
    if results:
        content = json.dumps({"version": VERSION, "images": results}, indent=1)
        files.write_atomically(files.join(folder, RESULTS), content.encode())
        log.info(f"Wrote {files.join(folder, RESULTS)}.")
    findings.report()
