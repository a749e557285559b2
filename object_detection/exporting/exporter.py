"""Writes everything that an export holds."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from object_detection import files
from object_detection.checkpointing import bundle, restoring
from object_detection.checkpointing import folder as run_folder
from object_detection.config.label_map import LabelMap
from object_detection.config.pipeline import Pipeline, to_text, without_new_fields
from object_detection.config.sources import DataSet
from object_detection.console import log
from object_detection.errors import InputError
from object_detection.exporting import destination, frozen, lite
from object_detection.inputs.reader import Reader


@dataclass(frozen=True)
class Order:
    prefix: str
    folder: str
    input_type: str
    input_shape: frozen.Shape
    labels: LabelMap | None
    tflite: str
    """Empty, "float" or "int8"."""
    calibration: DataSet | None


def export(pipeline: Pipeline, order: Order) -> None:
    message = pipeline.message
    stored = restoring.read_weights(order.prefix, "--trained_checkpoint_prefix")
    averages = message.eval_config.use_moving_averages
    values = restoring.for_inference(
        stored, frozen.weight_shapes(message.model), averages, order.prefix
    )
    if broken := bundle.not_finite(values):
        raise InputError(
            f"{order.prefix}: {broken[0]} is not finite. Export an earlier checkpoint."
        )
    step = int(stored.get("global_step", 0))
    graph, saved_model = frozen.freeze(message.model, values, order.input_type, order.input_shape)
    contents = {
        destination.FROZEN: graph,
        destination.SAVED_MODEL: saved_model,
        run_folder.CONFIG: to_text(without_new_fields(message)).encode(),
        run_folder.STATE: run_folder.state_text(["model.ckpt"]),
    }
    if order.labels:
        contents[destination.LABEL_MAP] = order.labels.text.encode()
    if order.tflite:
        reader = Reader(order.calibration, for_evaluation=True) if order.calibration else None
        contents[destination.TFLITE] = lite.convert(message.model.ssd, values, reader)
    # The exported checkpoint holds the averages under both names, so that its own config fits it.
    values |= {name + restoring.AVERAGE: value for name, value in values.items() if averages}
    with destination.staging(order.folder, step=step, input_type=order.input_type) as folder:
        for name, content in contents.items():
            files.write(files.join(folder, name), content)
        prefix = files.join(folder, "model.ckpt")
        bundle.write(values | {"global_step": np.array(step, np.int64)}, prefix, prefix + ".meta")
    log.info(f"Exported step {step} to {order.folder}: {', '.join(contents)} and model.ckpt.")
