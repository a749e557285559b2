"""Writes a checkpoint as a model that other programs can run."""

from __future__ import annotations

import re

from object_detection import console, files
from object_detection.api import checkpoints
from object_detection.config import label_map as label_maps
from object_detection.config import loader, sources
from object_detection.config.pipeline import Pipeline, Source
from object_detection.console import listed, log
from object_detection.errors import Findings, InputError
from object_detection.exporting import export_folder
from object_detection.runs import layout

INPUT_TYPES = ("image_tensor", "encoded_image_string_tensor", "tf_example")
TFLITE_TYPES = ("float", "int8")


@console.logged
def export(
    checkpoint: files.Path,
    output_directory: files.Path,
    *,
    config: files.Path | None = None,
    input_type: str = "image_tensor",
    input_shape: str = "-1,-1,-1,3",
    config_override: str = "",
    label_map: files.Path | None = None,
    tflite: str | None = None,
    scores: str | None = None,
) -> str:
    """Exports a checkpoint, or a run's best, and returns the output directory.

    The options are the flags of `object-detection export`.
    """
    folder, shape = files.as_text(output_directory), _shape(input_shape)
    _check_choice("input_type", input_type, INPUT_TYPES)
    _check_choice("tflite", tflite or "float", TFLITE_TYPES)
    prefix = checkpoints.choose(
        files.as_text(checkpoint), "--trained_checkpoint_prefix", "Exporting", scores
    )
    path = files.as_text(config or files.join(files.parent(prefix), layout.CONFIG))
    pipeline = loader.load(Source(path), uses=loader.Use.MODEL, override=config_override)
    calibration = _calibration(pipeline, tflite)
    labels = _labels(pipeline, files.as_text(label_map) if label_map else None, prefix)
    with export_folder.claimed(folder):
        export_folder.check(
            folder, (export_folder.FROZEN, export_folder.SAVED_MODEL, layout.CONFIG, layout.STATE)
        )
        from object_detection.exporting import exporter

        options = exporter.ExportOptions(
            prefix,
            folder,
            input_type,
            shape,
            labels,
            tflite,
            calibration,
            checkpoints.best_threshold(prefix, scores),
        )
        exporter.export(pipeline.message, options)
    return folder


def _check_choice(name: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f'{name} cannot be "{value}". Write one of {", ".join(choices)}.')


def _shape(text: str) -> list[int | None]:
    parts = re.sub(r"[\s\[\]()]", "", text).split(",")
    if parts[3:] != ["3"] or not all(re.fullmatch(r"-1|None|[1-9]\d{0,4}", p) for p in parts):
        raise InputError(
            f'--input_shape cannot be "{text}". Write batch,height,width,3 with -1 for any, as in '
            "1,-1,-1,3."
        )
    return [int(part) if part.isdecimal() else None for part in parts]


def _labels(pipeline: Pipeline, given: str | None, prefix: str) -> label_maps.LabelMap | None:
    """Returns the label map that was asked for, else the run's own, else the nearest."""
    trained = checkpoints.trained_labels(prefix)
    if given:
        labels = label_maps.load(given)
        if trained and (moved := label_maps.moved_classes(trained, labels)):
            log.warning(f"{given} moves {listed(moved)}, so the export will misname those classes.")
        return labels
    if trained:
        return trained
    readers = (*pipeline.message.eval_input_reader, pipeline.message.train_input_reader)
    beside = files.join(files.parent(prefix), export_folder.LABEL_MAP)
    paths = [reader.label_map_path for reader in readers]
    is_export = bool(export_folder.read_manifest(files.parent(prefix)))
    for path in [beside, *paths] if is_export else [*paths, beside]:
        if path and not sources.placeholder(path) and files.exists(path):
            return label_maps.load(path)
    log.warning(
        "The config's label map was not found, so the export has no class names. Name it with "
        "--label_map."
    )
    return None


def _calibration(pipeline: Pipeline, tflite: str | None) -> sources.DataSource | None:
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
