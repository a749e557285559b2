"""Writes everything that an export holds."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from object_detection import files
from object_detection.architectures import restore
from object_detection.config.label_map import LabelMap
from object_detection.config.pipeline import Message, to_text, without_new_fields
from object_detection.config.sources import DataSource
from object_detection.console import log
from object_detection.errors import InputError
from object_detection.exporting import export_folder, frozen_graph, tflite
from object_detection.inputs.dataset import RecordDataset
from object_detection.runs import bundle, layout, state_file


@dataclass(frozen=True)
class ExportOptions:
    """These say what to export, where to, and in which forms."""

    prefix: str
    folder: str
    input_type: str
    input_shape: frozen_graph.Shape
    labels: LabelMap | None
    tflite: str | None
    calibration: DataSource | None
    best_threshold: float | None


def export(message: Message, options: ExportOptions) -> None:
    fingerprint = layout.fingerprint(options.prefix)
    stored = restore.read_weights(options.prefix, "--trained_checkpoint_prefix")
    averages, shapes = (
        message.eval_config.use_moving_averages,
        frozen_graph.weight_shapes(message.model),
    )
    values = restore.for_inference(stored, shapes, averages, options.prefix)
    if broken := bundle.not_finite(values):
        raise InputError(
            f"{options.prefix}: {broken[0]} is not finite. Export an earlier checkpoint."
        )
    step = int(stored.get("global_step", 0))
    graph, saved_model = frozen_graph.freeze(
        message.model, values, options.input_type, options.input_shape
    )
    contents = {
        export_folder.FROZEN: graph,
        export_folder.SAVED_MODEL: saved_model,
        layout.CONFIG: to_text(without_new_fields(message)).encode(),
        layout.STATE: state_file.text(["model.ckpt"]),
    }
    if options.labels:
        contents[export_folder.LABEL_MAP] = options.labels.text.encode()
    if options.tflite:
        source = options.calibration
        dataset = RecordDataset(source, for_evaluation=True) if source else None
        contents[export_folder.TFLITE] = tflite.convert(message.model.ssd, values, dataset)
    # The exported checkpoint holds the averages under both names, so that its own config fits it.
    values |= {name + restore.AVERAGE: value for name, value in values.items() if averages}
    facts = {
        "step": step,
        "checkpoint": fingerprint,
        "input_type": options.input_type,
        "best_threshold": options.best_threshold,
    }
    with export_folder.staging(options.folder, **facts) as folder:
        for name, content in contents.items():
            files.write(files.join(folder, name), content)
        prefix = files.join(folder, "model.ckpt")
        bundle.write(values | {"global_step": np.array(step, np.int64)}, prefix, prefix + ".meta")
    log.info(f"Exported step {step} to {options.folder}: {', '.join(contents)} and model.ckpt.")
