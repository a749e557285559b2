"""Writes a checkpoint as a frozen graph and a SavedModel, and on request as a .tflite file."""

from __future__ import annotations

import re
from collections.abc import Sequence

from object_detection import console, files
from object_detection.checkpointing import choosing, locating, records
from object_detection.checkpointing import folder as run_folder
from object_detection.cli.flags import Parser
from object_detection.config import label_map, loading, sources
from object_detection.config.pipeline import Pipeline, Source
from object_detection.console import log
from object_detection.errors import Findings, InputError
from object_detection.exporting import destination

_INPUT_TYPES = ("image_tensor", "encoded_image_string_tensor", "tf_example")
_FLAG = "--trained_checkpoint_prefix"


def _shape(text: str) -> list[int | None]:
    parts = re.sub(r"[\s\[\]()]", "", text).split(",")
    if (
        len(parts) != 4
        or parts[3] != "3"
        or not all(re.fullmatch(r"-1|None|[1-9]\d{0,4}", p) for p in parts)
    ):
        raise InputError(
            f'--input_shape cannot be "{text}". Write batch,height,width,3 with -1 for any, as in'
            " 1,-1,-1,3."
        )
    return [int(part) if part.isdecimal() else None for part in parts]


def _choose(path: str) -> str:
    prefix = locating.resolve(path, _FLAG)
    folder, step = files.parent(prefix), run_folder.step_of(prefix)
    if step is None:
        return prefix
    run = records.read(folder)
    best, goal = choosing.best(run), choosing.goal(run)
    merit = (
        ""
        if best is None
        else f"{goal.metric} {console.score(run.all_scores()[best][goal.metric])}"
    )
    if files.is_folder(path) and best is not None:
        log.info(f"Exporting the best checkpoint, step {best} ({merit}).")
        return run_folder.prefix(folder, best)
    if files.is_folder(path):
        which = (
            "the newest checkpoint"
            if step == max(run.ledger.checkpoints)
            else "the one that the `checkpoint` file names"
        )
        log.info(f"Exporting {which}, step {step}, because none has a score.")
    elif best not in (None, step):
        assert best is not None
        log.info(
            f"Step {step} is not the best: step {best} is ({merit}). To export that:\n "
            f" {choosing.export_command(folder, best)}"
        )
    return prefix


def _labels(
    pipeline: Pipeline, given: str | None, checkpoint_folder: str
) -> label_map.LabelMap | None:
    if given:
        return label_map.load(given)
    readers = (*pipeline.message.eval_input_reader, pipeline.message.train_input_reader)
    for path in (
        *(one.label_map_path for one in readers),
        files.join(checkpoint_folder, destination.LABEL_MAP),
    ):
        if path and not sources.placeholder(path) and files.exists(path):
            return label_map.load(path)
    log.warning(
        "The config's label map was not found, so the export has no class names. Name it with"
        " --label_map."
    )
    return None


def _calibration(pipeline: Pipeline, tflite: str) -> sources.DataSet | None:
    model = pipeline.message.model
    if tflite and not model.HasField("ssd"):
        raise InputError(
            f"--tflite is for SSD models, and this is {pipeline.summary}. Leave it out."
        )
    if tflite and not model.ssd.image_resizer.HasField("fixed_shape_resizer"):
        raise InputError(
            f"{pipeline.place('model.ssd.image_resizer')}: --tflite needs a fixed_shape_resizer. "
            "Export with a copy of the config that has one."
        )
    if tflite != "int8":
        return None
    findings = Findings()
    found = sources.evaluation_sets(pipeline, findings)
    findings.report()
    return found[0]


def main(words: Sequence[str]) -> None:
    parser = Parser("object-detection export", __doc__, lenient=True)
    parser.flag(
        "trained_checkpoint_prefix", "a checkpoint, or a run's folder for its best", metavar="PATH"
    )
    parser.flag("output_directory", "where the export goes", metavar="FOLDER")
    parser.flag("pipeline_config_path", "default: the one beside the checkpoint", metavar="FILE")
    parser.flag("input_type", "what the model takes", choices=_INPUT_TYPES, default=_INPUT_TYPES[0])
    parser.flag(
        "input_shape", "as in 1,300,300,3; -1 is any", default="-1,-1,-1,3", metavar="B,H,W,3"
    )
    parser.flag("config_override", "config text to merge in", default="", metavar="TEXT")
    parser.flag("label_map", "default: the config's", metavar="FILE")
    parser.flag(
        "tflite",
        "also write model.tflite (SSD only)",
        nargs="?",
        choices=("float", "int8"),
        const="float",
    )
    flags = parser.read(words)
    parser.require(flags, "trained_checkpoint_prefix", "output_directory")
    shape, folder = _shape(flags.input_shape), flags.output_directory
    prefix = _choose(flags.trained_checkpoint_prefix)
    path = flags.pipeline_config_path or files.join(files.parent(prefix), run_folder.CONFIG)
    pipeline = loading.load(Source(path), training=False, override=flags.config_override)
    calibration = _calibration(pipeline, flags.tflite)
    labels = _labels(pipeline, flags.label_map, files.parent(prefix))
    destination.recover(folder)
    destination.check(
        folder, (destination.FROZEN, destination.SAVED_MODEL, run_folder.CONFIG, run_folder.STATE)
    )
    run_folder.create(folder)
    from object_detection.exporting import exporter

    exporter.export(
        pipeline,
        exporter.Order(prefix, folder, flags.input_type, shape, labels, flags.tflite, calibration),
    )
    log.info(f"To try it: {console.command('detect', folder, 'PICTURE.jpg')}")
