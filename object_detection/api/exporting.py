"""Writes a checkpoint as a model that other programs can run."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

from object_detection.common import console
from object_detection.common.errors import Findings
from object_detection.config import loader, locations, sources
from object_detection.config.pipeline import Pipeline, Source, copy_of
from object_detection.exporting import checks, export_folder, exported_config, formats, provenance
from object_detection.exporting.options import ExportOptions, PostProcessing
from object_detection.runs import layout, trained_settings
from object_detection.runs.checkpoints import checkpoint_paths, choice
from object_detection.storage import files

INPUT_TYPES = ("image_tensor", "encoded_image_string_tensor", "tf_example", "float_image_tensor")
_TF1_FLAG, _TF2_FLAG = "--trained_checkpoint_prefix", "--trained_checkpoint_dir"


@console.logged
def export(
    checkpoint: files.Path,
    output_directory: files.Path = "export",
    *,
    config: files.Path | None = None,
    input_type: str = "image_tensor",
    input_shape: str | Sequence[int | None] = "-1,-1,-1,3",
    config_override: str = "",
    label_map: files.Path | None = None,
    scores: str | None = None,
    max_detections: int | None = None,
    self_check: bool = True,
    allow_loss: bool = False,
    **more_formats: str | bool | None,
) -> str:
    """Exports a checkpoint, or a run's best.

    Args:
        checkpoint: A run's folder, a checkpoint, or an earlier export.
        output_directory: The folder to write to.
        more_formats: The formats besides the frozen graph and the SavedModel, as in `onnx=True` or
            `tflite="int8"`. These and the other keywords are the flags of the `export` command.

    Returns:
        The output directory.

    Raises:
        InputError: An option, the checkpoint or the config is wrong, or a file is in the way.
    """
    folder, shape = files.resolved(output_directory), checks.input_shape(input_shape)
    checks.choice("input_type", input_type, INPUT_TYPES)
    variants = checks.variants(more_formats, max_detections)
    prefix, pipeline = _checkpoint_and_config(checkpoint, config, config_override, scores)
    options: dict[str, Any] = {
        "input_type": input_type,
        "input_shape": shape,
        "max_detections": max_detections,
    }
    options |= {"self_check": self_check, "allow_loss": allow_loss}
    _write(prefix, pipeline, folder, variants, label_map, scores, **options)
    return folder


def export_as_tf2(
    checkpoint: str, folder: str, config: str | None, config_override: str, input_type: str
) -> None:
    """Exports a SavedModel and a checkpoint in TF2's layout, for exporter_main_v2.py."""
    prefix, pipeline = _checkpoint_and_config(checkpoint, config, config_override, flag=_TF2_FLAG)
    variants = {formats.SAVED_MODEL.name: ""}
    _write(prefix, pipeline, folder, variants, input_type=input_type, tf2_layout=True)


def export_for_tflite_converter(
    checkpoint: str,
    folder: str,
    config: str | None,
    config_override: str,
    settings: PostProcessing,
    saved_model: bool = False,
    add_detection_op: bool = True,
) -> None:
    """Exports the frozen graph or the SavedModel that users give to TFLite's converter."""
    checks.count("max_detections", settings.max_detections)
    checks.count("detections_per_class", settings.detections_per_class)
    checks.count("max_classes_per_detection", settings.max_classes_per_detection, 100)
    flag = _TF2_FLAG if saved_model else _TF1_FLAG
    prefix, pipeline = _checkpoint_and_config(checkpoint, config, config_override, flag=flag)
    script = "export_tflite_graph_tf2.py" if saved_model else "export_tflite_ssd_graph.py"
    checks.fixed_size_one_stage(pipeline, script)
    checks.suppression(pipeline, settings)
    options = ExportOptions(prefix, folder, images=_images(pipeline, needed=False))
    with export_folder.claimed(folder):
        from object_detection.exporting.tflite import graph_exporter

        if saved_model:
            graph_exporter.export_saved_model(pipeline.message, options, settings)
        else:
            graph_exporter.export(pipeline.message, options, settings, add_detection_op)


def _write(
    prefix: str,
    pipeline: Pipeline,
    folder: str,
    variants: Mapping[str, str],
    label_map: files.Path | None = None,
    scores: str | None = None,
    **more_options: Any,
) -> None:
    """Gathers what the checkpoint's run knows of it, and writes the export."""
    checks.can_write(pipeline, variants)
    learnt = pipeline.message.graph_rewriter.HasField("quantization")
    eight_bit = any(kind in formats.FORMATS[name].eight_bit for name, kind in variants.items())
    options = ExportOptions(
        prefix,
        folder,
        variants,
        images=_images(pipeline, needed=eight_bit and not learnt),
        labels=provenance.labels(
            prefix, pipeline, files.resolved(label_map) if label_map else None
        ),
        facts=provenance.facts(prefix, scores),
        project=provenance.project(prefix, pipeline),
        same_run=provenance.fingerprints(prefix),
        **more_options,
    )
    state = f"{layout.STATE}/{layout.STATE}" if options.tf2_layout else layout.STATE
    with export_folder.claimed(folder):
        names = (formats.FORMATS[name].file for name in variants)
        export_folder.check(folder, (*names, layout.CONFIG, state))
        from object_detection.exporting import exporter

        def moved(path: str) -> str:
            return locations.locate(pipeline, path) if os.path.isabs(path) else path

        exported_config.change_paths(message := copy_of(pipeline.message), moved)
        exporter.export(message, options)


def _checkpoint_and_config(
    checkpoint: files.Path,
    config: files.Path | None,
    override: str,
    scores: str | None = None,
    flag: str = _TF1_FLAG,
) -> tuple[str, Pipeline]:
    prefix = choice.choose(files.resolved(checkpoint), flag, "Exporting", scores)
    path = files.resolved(config or files.join(checkpoint_paths.home(prefix), layout.CONFIG))
    pipeline = loader.load(
        Source(path, working_folder=os.getcwd()), uses=loader.Use.MODEL, override=override
    )
    pipeline = trained_settings.applied(pipeline, prefix, bool(config), override)
    return prefix, provenance.in_project(pipeline)


def _images(pipeline: Pipeline, needed: bool) -> sources.DataSource | None:
    """Returns the first evaluation set. Only calibration cannot do without it."""
    findings = Findings()
    found = sources.evaluation_sets(pipeline, findings, same_data=True)
    if needed:
        if findings.errors:
            findings.errors[-1] += " An 8-bit .tflite is calibrated on the evaluation images."
        findings.report()
    return found[0] if found else None
