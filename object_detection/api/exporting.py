"""Writes a checkpoint as a model that other programs can run."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence

from object_detection.api import provenance
from object_detection.common import console
from object_detection.common.errors import Findings, InputError, suggestion
from object_detection.config import catalog, loader, locations, sources
from object_detection.config.pipeline import Pipeline, Source, copy_of
from object_detection.exporting import export_folder, exported_config, extras, formats
from object_detection.exporting.options import ExportOptions, PostProcessing
from object_detection.runs import layout
from object_detection.runs.checkpoints import checkpoint_paths, choice
from object_detection.storage import files

INPUT_TYPES = ("image_tensor", "encoded_image_string_tensor", "tf_example", "float_image_tensor")
MOST_DETECTIONS = 100_000
_TF2_FLAG = "--trained_checkpoint_dir"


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
    folder, shape = files.resolved(output_directory), _shape(input_shape)
    given_labels = files.resolved(label_map) if label_map else None
    _check_choice("input_type", input_type, INPUT_TYPES)
    variants = _variants(more_formats)
    if max_detections is not None:
        _check_count("max_detections", max_detections)
        if formats.TFLITE.name not in variants:
            raise InputError(
                "--max_detections is for model.tflite, so add --tflite. For the other files, set "
                "max_total_detections in the config or with --config_override."
            )
    prefix, pipeline = _checkpoint_and_config(checkpoint, config, config_override, scores)
    chosen = [formats.FORMATS[name] for name in variants]
    for one in chosen:
        if one.fixed_size_one_stage_only:
            _check_fixed_size_one_stage(pipeline, f"--{one.name}")
    extras.require(
        [module for one in chosen for module in (*one.to_write, *one.to_run)], "This export"
    )
    learnt = pipeline.message.graph_rewriter.HasField("quantization")
    calibrates = not learnt and any(variants[one.name] in one.eight_bit for one in chosen)
    options = ExportOptions(
        prefix,
        folder,
        variants,
        input_type,
        shape,
        images=_images(pipeline, needed=calibrates),
        labels=provenance.labels(prefix, pipeline, given_labels),
        max_detections=max_detections,
        facts=provenance.facts(prefix, scores),
        project=provenance.project(prefix, pipeline),
        same_run=provenance.fingerprints(prefix),
        self_check=self_check,
    )
    _write(pipeline, options)
    return folder


def _variants(asked: Mapping[str, str | bool | None]) -> dict[str, str]:
    """Returns the variant of each format to write, by the format's name."""
    known = [one.name for one in formats.optional()]
    for name in asked.keys() - known:
        raise InputError(f'export has no option "{name}".{suggestion(name, known)}')
    variants = {}
    for name, one in formats.FORMATS.items():
        if value := asked.get(name, not one.help):
            variants[name] = next(iter(one.variants), "")
            if one.variants and value is not True:
                _check_choice(name, value, one.variants)
                variants[name] = value
    return variants


def _write(pipeline: Pipeline, options: ExportOptions) -> None:
    state = f"{layout.STATE}/{layout.STATE}" if options.tf2_layout else layout.STATE
    with export_folder.claimed(options.folder):
        names = (formats.FORMATS[name].file for name in options.formats)
        export_folder.check(options.folder, (*names, layout.CONFIG, state))
        from object_detection.exporting import exporter

        def moved(path: str) -> str:
            return locations.locate(pipeline, path) if os.path.isabs(path) else path

        exported_config.change_paths(message := copy_of(pipeline.message), moved)
        exporter.export(message, options)


def export_as_tf2(
    checkpoint: str, folder: str, config: str | None, config_override: str, input_type: str
) -> None:
    """Writes what exporter_main_v2.py is asked for."""
    prefix, pipeline = _checkpoint_and_config(checkpoint, config, config_override, flag=_TF2_FLAG)
    options = ExportOptions(
        prefix,
        folder,
        {formats.SAVED_MODEL.name: ""},
        input_type,
        images=_images(pipeline, needed=False),
        labels=provenance.labels(prefix, pipeline),
        facts=provenance.facts(prefix),
        project=provenance.project(prefix, pipeline),
        same_run=provenance.fingerprints(prefix),
        tf2_layout=True,
    )
    _write(pipeline, options)


def export_tflite_saved_model(
    checkpoint: str,
    folder: str,
    config: str | None,
    config_override: str,
    max_detections: int,
    use_regular_nms: bool,
) -> None:
    """Writes what export_tflite_graph_tf2.py is asked for."""
    _check_count("max_detections", max_detections)
    prefix, pipeline = _checkpoint_and_config(checkpoint, config, config_override, flag=_TF2_FLAG)
    _check_fixed_size_one_stage(pipeline, "export_tflite_graph_tf2.py")
    options = ExportOptions(prefix, folder, images=_images(pipeline, needed=False))
    settings = PostProcessing(max_detections, 100, use_regular_nms=use_regular_nms)
    with export_folder.claimed(folder):
        from object_detection.exporting.tflite import graph_exporter

        graph_exporter.export_saved_model(pipeline.message, options, settings)


def export_tflite_graph(
    checkpoint: str,
    folder: str,
    config: str | None,
    config_override: str,
    settings: PostProcessing,
    add_detection_op: bool,
) -> None:
    """Writes the graph that export_tflite_ssd_graph.py is asked for."""
    _check_count("max_detections", settings.max_detections)
    _check_count("detections_per_class", settings.detections_per_class)
    _check_count("max_classes_per_detection", settings.max_classes_per_detection, 100)
    prefix, pipeline = _checkpoint_and_config(checkpoint, config, config_override)
    _check_fixed_size_one_stage(pipeline, "export_tflite_ssd_graph.py")
    options = ExportOptions(prefix, folder, images=_images(pipeline, needed=False))
    with export_folder.claimed(folder):
        from object_detection.exporting.tflite import graph_exporter

        graph_exporter.export(pipeline.message, options, settings, add_detection_op)


def _checkpoint_and_config(
    checkpoint: files.Path,
    config: files.Path | None,
    override: str,
    scores: str | None = None,
    flag: str = "--trained_checkpoint_prefix",
) -> tuple[str, Pipeline]:
    prefix = choice.choose(files.resolved(checkpoint), flag, "Exporting", scores)
    path = files.resolved(config or files.join(checkpoint_paths.home(prefix), layout.CONFIG))
    pipeline = loader.load(
        Source(path, working_folder=os.getcwd()), uses=loader.Use.MODEL, override=override
    )
    return prefix, provenance.in_project(pipeline)


def _check_count(name: str, value: int, most: int = MOST_DETECTIONS) -> None:
    if not isinstance(value, int) or not 1 <= value <= most:
        raise InputError(f"--{name} cannot be {value!r}. Give a whole number from 1 to {most}.")


def _check_choice(name: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f'{name} cannot be "{value}". Write one of {", ".join(choices)}.')


def _shape(shape: object) -> list[int | None]:
    text = (
        str(shape)
        if isinstance(shape, str) or not isinstance(shape, Iterable)
        else ",".join(map(str, shape))
    )
    parts = re.sub(r"[\s\[\]()]", "", text).split(",")
    if parts[3:] != ["3"] or not all(re.fullmatch(r"-1|None|[1-9]\d{0,4}", p) for p in parts):
        raise InputError(
            f'--input_shape cannot be "{text}". Write batch,height,width,3 with -1 for any, as in '
            "1,-1,-1,3."
        )
    return [int(part) if part.isdecimal() else None for part in parts]


def _check_fixed_size_one_stage(pipeline: Pipeline, what: str) -> None:
    model = pipeline.message.model
    if not catalog.family(model).one_stage:
        raise InputError(
            f"{what} is for SSD and other one-stage models, and this is {pipeline.summary}. Use "
            "`object-detection export` without it. Its frozen graph, and --onnx, are for every "
            "model."
        )
    if not pipeline.detector.image_resizer.HasField("fixed_shape_resizer"):
        place = pipeline.place(f"model.{model.WhichOneof('model')}.image_resizer")
        raise InputError(
            f"{place}: {what} needs a fixed_shape_resizer. Export with a copy of the config that "
            "has one."
        )


def _images(pipeline: Pipeline, needed: bool) -> sources.DataSource | None:
    """Returns the first evaluation set. Only calibration cannot do without it."""
    findings = Findings()
    found = sources.evaluation_sets(pipeline, findings, same_data=True)
    if needed:
        if findings.errors:
            findings.errors[-1] += " An 8-bit .tflite is calibrated on the evaluation images."
        findings.report()
    return found[0] if found else None
