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
from object_detection.exporting import export_folder, extras, formats
from object_detection.exporting.options import ExportOptions, PostProcessing
from object_detection.runs import checkpoint_paths, layout

INPUT_TYPES = ("image_tensor", "encoded_image_string_tensor", "tf_example", "float_image_tensor")
TFLITE_TYPES = ("float", "int8", "uint8")
MOST_DETECTIONS = 100_000
_TF2_FLAG = "--trained_checkpoint_dir"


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
    onnx: bool = False,
    opencv: bool = False,
    max_detections: int | None = None,
    self_check: bool = True,
) -> str:
    """Exports a checkpoint, or a run's best, and returns the output directory.

    The options are the flags of `object-detection export`.
    """
    folder, shape = files.as_text(output_directory), _shape(input_shape)
    _check_choice("input_type", input_type, INPUT_TYPES)
    _check_choice("tflite", tflite or "float", TFLITE_TYPES)
    if max_detections is not None:
        _check_count("max_detections", max_detections)
        if not tflite:
            raise InputError(
                "--max_detections is for model.tflite, so add --tflite. For the other files, set "
                "max_total_detections in the config or with --config_override."
            )
    asked = {formats.TFLITE: bool(tflite), formats.ONNX: onnx, formats.OPENCV: opencv}
    chosen = [one for one in formats.FORMATS if asked.get(one, not one.flag)]
    prefix, pipeline = _checkpoint_and_config(checkpoint, config, config_override, scores)
    for one in chosen:
        if one.fixed_size_ssd_only:
            _check_fixed_size_ssd(pipeline, one.flag)
    extras.require(
        [module for one in chosen for module in (*one.to_write, *one.to_run)], "This export"
    )
    learnt = pipeline.message.graph_rewriter.HasField("quantization")
    options = ExportOptions(
        prefix,
        folder,
        chosen,
        input_type,
        shape,
        images=_images(pipeline, needed=tflite in ("int8", "uint8") and not learnt),
        labels=_labels(pipeline, files.as_text(label_map) if label_map else None, prefix),
        tflite=tflite or "float",
        max_detections=max_detections,
        best_threshold=checkpoints.best_threshold(prefix, scores),
        self_check=self_check,
    )
    _write(pipeline, options)
    return folder


def _write(pipeline: Pipeline, options: ExportOptions) -> None:
    state = f"{layout.STATE}/{layout.STATE}" if options.tf2_layout else layout.STATE
    with export_folder.claimed(options.folder):
        names = (*(one.file for one in options.formats), layout.CONFIG, state)
        export_folder.check(options.folder, names)
        from object_detection.exporting import exporter

        exporter.export(pipeline.message, options)


def export_as_tf2(
    checkpoint: str, folder: str, config: str | None, config_override: str, input_type: str
) -> None:
    """Writes what exporter_main_v2.py is asked for."""
    prefix, pipeline = _checkpoint_and_config(checkpoint, config, config_override, flag=_TF2_FLAG)
    options = ExportOptions(
        prefix,
        folder,
        [formats.SAVED_MODEL],
        input_type,
        images=_images(pipeline, needed=False),
        labels=_labels(pipeline, None, prefix),
        best_threshold=checkpoints.best_threshold(prefix, None),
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
    _check_fixed_size_ssd(pipeline, "export_tflite_graph_tf2.py")
    options = ExportOptions(prefix, folder, images=_images(pipeline, needed=False))
    settings = PostProcessing(max_detections, 100, use_regular_nms=use_regular_nms)
    with export_folder.claimed(folder):
        from object_detection.exporting import tflite_graph_exporter

        tflite_graph_exporter.export_saved_model(pipeline.message, options, settings)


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
    _check_fixed_size_ssd(pipeline, "export_tflite_ssd_graph.py")
    options = ExportOptions(prefix, folder, images=_images(pipeline, needed=False))
    with export_folder.claimed(folder):
        from object_detection.exporting import tflite_graph_exporter

        tflite_graph_exporter.export(pipeline.message, options, settings, add_detection_op)


def _checkpoint_and_config(
    checkpoint: files.Path,
    config: files.Path | None,
    override: str,
    scores: str | None = None,
    flag: str = "--trained_checkpoint_prefix",
) -> tuple[str, Pipeline]:
    prefix = checkpoints.choose(files.as_text(checkpoint), flag, "Exporting", scores)
    path = files.as_text(config or files.join(checkpoint_paths.home(prefix), layout.CONFIG))
    return prefix, loader.load(Source(path), uses=loader.Use.MODEL, override=override)


def _check_count(name: str, value: int, most: int = MOST_DETECTIONS) -> None:
    if not isinstance(value, int) or not 1 <= value <= most:
        raise InputError(f"--{name} cannot be {value!r}. Give a whole number from 1 to {most}.")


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
    beside = files.join(checkpoint_paths.home(prefix), export_folder.LABEL_MAP)
    paths = [reader.label_map_path for reader in readers]
    is_export = bool(export_folder.read_manifest(checkpoint_paths.home(prefix)))
    for path in [beside, *paths] if is_export else [*paths, beside]:
        if path and not sources.placeholder(path) and files.exists(path):
            return label_maps.load(path)
    log.warning(
        "The config's label map was not found, so the export has no class names. Name it with "
        "--label_map."
    )
    return None


def _check_fixed_size_ssd(pipeline: Pipeline, what: str) -> None:
    model = pipeline.message.model
    if not model.HasField("ssd"):
        raise InputError(
            f"{what} is for SSD models, and this is {pipeline.summary}. Use `object-detection "
            "export` without it. Its frozen graph, and --onnx, are for every model."
        )
    if not model.ssd.image_resizer.HasField("fixed_shape_resizer"):
        raise InputError(
            f"{pipeline.place('model.ssd.image_resizer')}: {what} needs a fixed_shape_resizer. "
            "Export with a copy of the config that has one."
        )


def _images(pipeline: Pipeline, needed: bool) -> sources.DataSource | None:
    """Returns the first evaluation set. Only calibration cannot do without it."""
    findings = Findings()
    found = sources.evaluation_sets(pipeline, findings)
    if needed:
        if findings.errors:
            findings.errors[-1] += " An 8-bit .tflite is calibrated on the evaluation images."
        findings.report()
    return found[0] if found else None
