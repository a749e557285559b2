"""model.tflite, which is a one-stage model with TFLite's standard detection op."""

from __future__ import annotations

import logging
import struct
import threading
import zipfile
from collections.abc import Iterator

import msgspec
import numpy as np
import psutil
from flatbuffers import flexbuffers

from object_detection.common import console
from object_detection.common.arrays import Array
from object_detection.common.errors import Findings, InputError
from object_detection.config import catalog, loader
from object_detection.config.parts import Preprocessing
from object_detection.config.pipeline import Source
from object_detection.evaluation.structures import Detections
from object_detection.evaluation.tiling import Tiling
from object_detection.exporting import export_folder, formats, running
from object_detection.exporting.job import ExportJob
from object_detection.exporting.options import PostProcessing
from object_detection.exporting.tflite import (
    bias_correction,
    blank_classes,
    equalization,
    network,
    ranges,
    standard_metadata,
    tail,
)
from object_detection.exporting.tflite.network import INPUT, OUTPUT
from object_detection.inputs import resizers
from object_detection.runs import layout
from object_detection.storage import files
from object_detection.system import runtime
from object_detection.system.runtime import tf
from object_detection.system.runtime import tflite_schema as schema

CALIBRATION_IMAGES, _IMAGES_FOR_STATISTICS = 200, 40


def _calibration(
    job: ExportJob, normalization: Preprocessing, title: str, most: int = CALIBRATION_IMAGES
) -> Iterator[list[Array]]:
    """Yields the calibration images as the model's input, one to a batch."""
    dataset, resizer = job.dataset, job.message.model.ssd.image_resizer
    assert dataset is not None
    numbers = range(0, len(dataset), -(-len(dataset) // most))
    with console.progress(title, len(numbers)) as show:
        for done, number in enumerate(numbers, 1):
            pixels = dataset.example(number).image
            if tiling := Tiling.of(resizer):
                windows = tiling.windows(*pixels.shape[:2])
                top, left, bottom, right = windows[done % len(windows)]
                pixels = pixels[top:bottom, left:right]
            with runtime.eager():
                image = np.array(resizers.resize(tf.constant(pixels[None]), resizer)[0][0])
            if job.options.tflite == "uint8":
                # Apps feed pixels as they are, so the input must span 0 to 255 for dim images too.
                image = image.clip(0, 255)
                image[0, 0], image[-1, -1] = 0, 255
            yield [((image[None] - normalization.mean) / normalization.std).astype(np.float32)]
            show(done)


def convert(
    job: ExportJob, graph: tf.GraphDef, normalization: Preprocessing, settings: PostProcessing
) -> bytes:
    """Converts a graph that ends in the detection op, to the type that the job asks for."""
    config, kind = job.message.model.ssd, job.options.tflite
    outputs = [OUTPUT, *(f"{OUTPUT}:{number}" for number in (1, 2, 3))]
    outputs += network.FOR_MASKS if job.metadata.has_masks else ()
    converter = tf.lite.TFLiteConverter(
        graph, None, None, [(INPUT, network.input_shape(config))], outputs
    )
    converter.allow_custom_ops = True
    if kind != "float" and job.has_learnt_ranges:
        converter.inference_type, converter.inference_input_type = tf.uint8, tf.float32
        converter.quantized_input_stats = {INPUT: (normalization.mean[0], normalization.std[0])}
    elif kind != "float":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: _calibration(job, normalization, "Calibrating")
    if kind == "uint8":
        converter.inference_input_type = tf.uint8
    logging.getLogger("absl").setLevel(logging.ERROR)
    with runtime.quiet():
        content = bytes(converter.convert())
    if kind != "float" and not job.has_learnt_ranges:
        batches = _calibration(job, normalization, "Narrowing ranges", _IMAGES_FOR_STATISTICS)
        content = ranges.narrowed(content, batches)
    if settings.use_regular_nms:  # The fast kind gives each object one class by itself.
        content = tail.appended(content, settings, config, graph)
    own = msgspec.structs.replace(job.metadata, max_total_detections=settings.max_detections)
    return standard_metadata.attach(content, normalization, own)


def contents(job: ExportJob) -> dict[str, bytes]:
    config = job.message.model.ssd
    rule = config.post_processing.batch_non_max_suppression
    blanks = config.num_classes > blank_classes.MOST_SAFE_CLASSES
    settings = PostProcessing(
        job.options.max_detections or rule.max_total_detections,
        rule.max_detections_per_class,
        blank_classes=blank_classes.COUNT if blanks else 0,
    )
    # Every model takes pixel / 127.5 - 1, since MediaPipe refuses a mean for each channel.
    normalization = Preprocessing()
    graph = network.build(job, normalization, job.options.tflite != "float", blanks)
    if job.options.tflite != "float" and not job.has_learnt_ranges:
        batches = _calibration(job, normalization, "Measuring channels")
        graph = equalization.equalized(graph, batches)
        batches = _calibration(job, normalization, "Correcting biases", _IMAGES_FOR_STATISTICS)
        graph = bias_correction.corrected(graph, batches)
    graph = network.with_detection_op(graph, config, settings)
    return {
        formats.TFLITE.file: convert(job, graph, normalization, settings),
        export_folder.LABELS: standard_metadata.labels(job.metadata),
    }


def _outputs_and_threads(content: bytes) -> tuple[list[int], int]:
    """Returns the tensors of boxes, classes, scores, count and any masks, and the safe threads."""
    model = schema.Model.GetRootAs(content, 0)
    graph, threads = model.Subgraphs(0), psutil.cpu_count(logical=False) or 1
    for operator in map(graph.Operators, range(graph.OperatorsLength())):
        if model.OperatorCodes(operator.OpcodeIndex()).CustomCode() == OUTPUT.encode():
            outputs = operator.OutputsAsNumpy().tolist()
            if graph.Tensors(outputs[1]).Name() == blank_classes.TENSOR:
                return graph.OutputsAsNumpy().tolist(), min(threads, blank_classes.COUNT - 1)
            options = flexbuffers.Loads(bytes(operator.CustomOptionsAsNumpy()))
            can_lose = options.get("use_regular_nms") and options["num_classes"] > threads
            return outputs, 1 if can_lose else threads
    raise ValueError(f"it has no {OUTPUT} op")


def _normalization_beside(path: str) -> Preprocessing:
    """Returns the normalization for a file without metadata, from the config beside it."""
    config = files.join(files.parent(path), layout.CONFIG)
    if not files.exists(config):
        return Preprocessing()
    findings = Findings()
    model = loader.examine(Source(config), findings, loader.Use.MODEL).message.model
    if findings.errors or not catalog.family(model).one_stage:
        return Preprocessing()
    return network.input_normalization(model.ssd)


class Runner:
    """Runs a .tflite that ends in the detection op, ours or another converter's."""

    def __init__(self, path: str, content: bytes) -> None:
        try:
            with runtime.quiet():
                tf.lite.Interpreter(model_content=content)  # This verifies what is read next.
                self._outputs, threads = _outputs_and_threads(content)
                self._interpreter = tf.lite.Interpreter(model_content=content, num_threads=threads)
                self._interpreter.allocate_tensors()
            normalization, self.metadata = standard_metadata.read(content, path)
        except (ValueError, RuntimeError, struct.error, zipfile.BadZipFile) as error:
            raise InputError(
                f"{path}: damaged, or not a detector that TFLite runs here ({str(error).strip()}). "
                "Export it again with --tflite."
            ) from None
        self._input = self._interpreter.get_input_details()[0]
        self._normalization = normalization or _normalization_beside(path)
        self._lock = threading.Lock()

    def _feed(self, pixels: Array) -> Array:
        dtype = self._input["dtype"]
        if dtype != np.uint8:
            pixels = (pixels - self._normalization.mean) / self._normalization.std
        if dtype == np.int8:
            scale, zero_point = self._input["quantization"]
            pixels = pixels / scale + zero_point
        if dtype != np.float32:
            pixels = pixels.round().clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
        return pixels.astype(dtype)

    def run(self, image: Array) -> Detections:
        pixels, factors = running.resized(image, self._input["shape"][1:].tolist(), self.metadata)
        feed = self._feed(pixels)
        with self._lock:
            self._interpreter.set_tensor(self._input["index"], feed)
            self._interpreter.invoke()
            boxes, classes, scores, count, *masks = (
                self._interpreter.get_tensor(index)[0] for index in self._outputs
            )
        found = slice(int(count))
        own = masks[0][found] if masks else None
        return running.clipped(boxes[found] * factors, scores[found], classes[found] + 1, own)
