"""Runs an export on pictures. Writes each with its boxes, and all detections as JSON."""

from __future__ import annotations

import itertools
import json
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from object_detection import console, files
from object_detection.checkpointing import folder as run_folder
from object_detection.cli.flags import Parser, fraction
from object_detection.config import label_map, sources
from object_detection.console import counted, log
from object_detection.errors import Findings, InputError
from object_detection.exporting import destination
from object_detection.inputs import photos
from object_detection.protos import eval_pb2

if TYPE_CHECKING:
    from object_detection.evaluation.scene import Found

RESULTS = "detections.json"
VERSION = 1
_SUFFIX = "_detections"


def _pictures(patterns: Sequence[str]) -> list[str]:
    """Windows shells leave patterns to the program."""
    paths = []
    for pattern in patterns:
        if files.is_folder(pattern):
            names = (
                n for n in sorted(files.names(pattern)) if n.lower().endswith(photos.EXTENSIONS)
            )
            found = [
                files.join(pattern, n)
                for n in names
                if not files.is_hidden(n) and not n.endswith(f"{_SUFFIX}.jpg")
            ]
        else:
            found = files.glob(pattern)
        if not found:
            raise InputError(
                f"{pattern}: no pictures in this folder."
                if files.is_folder(pattern)
                else sources.not_found(pattern)
            )
        paths += found
    return list(dict.fromkeys(paths))


def _graph(export: str) -> str:
    if not files.is_folder(export) and files.exists(export):
        return export
    destination.recover(export)
    path = files.join(export, destination.FROZEN)
    if not files.exists(path):
        command = console.command(
            "export", f"--trained_checkpoint_prefix={export}", "--output_directory=export"
        )
        raise InputError(
            f"{export}: there is no {destination.FROZEN} here. If this is a run's folder, export it"
            f" first: {command}"
        )
    return path


def _entries(
    found: Found, names: Mapping[int, str], size: tuple[int, int], least: float
) -> list[dict[str, Any]]:
    scales = (size[1], size[0]) * 2
    return [
        {
            "class": number,
            "name": names.get(number, str(number)),
            "score": round(score, 6),
            "box": [round(value, 6) for value in box],
            "pixels": {
                key: round(v * scale, 1)
                for key, v, scale in zip(("ymin", "xmin", "ymax", "xmax"), box, scales, strict=True)
            },
        }
        for box, score, number in zip(
            found.boxes.tolist(), found.scores.tolist(), found.classes.tolist(), strict=True
        )
        if score >= least
    ]


def main(words: Sequence[str]) -> None:
    parser = Parser("object-detection detect", __doc__)
    parser.add_argument("export", metavar="EXPORT", help="the folder that export wrote")
    parser.add_argument("images", metavar="IMAGES", nargs="+", help="files, folders or patterns")
    parser.flag("output_dir", "default: detections", default="detections", metavar="FOLDER")
    parser.flag(
        "min_score",
        "leave out weaker detections (default 0.5)",
        type=fraction,
        default=0.5,
        metavar="SCORE",
    )
    parser.flag("label_map", "default: the export's", metavar="FILE")
    flags = parser.read(words)
    graph, paths, findings = _graph(flags.export), _pictures(flags.images), Findings()
    map_path = flags.label_map or files.join(files.parent(graph), destination.LABEL_MAP)
    names = label_map.load(map_path).names if flags.label_map or files.exists(map_path) else {}
    if not names:
        log.warning(
            "This export has no label map, so classes are shown by id. Name one with --label_map."
        )
    run_folder.create(flags.output_dir)
    from object_detection.evaluation import drawing, pictures
    from object_detection.exporting.detecting import Detector

    detector, results, taken = Detector(graph), [], set[str]()
    style = eval_pb2.EvalConfig(min_score_threshold=flags.min_score, max_num_boxes_to_visualize=0)
    for path in paths:
        try:
            image = photos.upright(photos.open_image(files.read(path), path), path)
        except InputError as error:
            findings.errors.append(str(error))
            continue
        found, stem = detector.find(image), os.path.splitext(files.base_name(path))[0]
        stems = itertools.chain([stem], (f"{stem}-{count}" for count in itertools.count(2)))
        stem = next(one for one in stems if one.lower() not in taken)
        taken.add(stem.lower())
        output = files.join(flags.output_dir, f"{stem}{_SUFFIX}.jpg")
        drawing.draw(image, pictures.found_marks(found, names, image.size, style))
        files.write_atomically(output, pictures.encoded(image, "JPEG"))
        entries = _entries(found, names, image.size, flags.min_score)
        results.append(
            {
                "image": path,
                "width": image.width,
                "height": image.height,
                "drawn": output,
                "detections": entries,
            }
        )
        hint = (
            f" The best score is {found.scores[0]:.2f}; see --min_score."
            if len(found.scores) and not entries
            else ""
        )
        log.info(f"{path}: {counted(len(entries), 'object')}, drawn in {output}.{hint}")
    if results:
        content = json.dumps({"version": VERSION, "images": results}, indent=1)
        files.write_atomically(files.join(flags.output_dir, RESULTS), content.encode())
        log.info(f"Wrote {files.join(flags.output_dir, RESULTS)}.")
    findings.report()
