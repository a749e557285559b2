"""Writes tflite_graph.pb and tflite_graph.pbtxt, for users who run a converter themselves."""

from __future__ import annotations

from object_detection.config.pipeline import Message, to_text
from object_detection.console import listed, log
from object_detection.exporting import export_folder, self_check, tflite, tflite_graph
from object_detection.exporting.job import ExportJob
from object_detection.exporting.options import ExportOptions, PostProcessing

GRAPH, TEXT, RECORD = "tflite_graph.pb", "tflite_graph.pbtxt", "tflite_graph.json"


def export(
    message: Message, options: ExportOptions, settings: PostProcessing, add_detection_op: bool
) -> None:
    job, config = ExportJob.read(message, options), message.model.ssd
    normalization = tflite_graph.input_normalization(config)
    graph = tflite_graph.network(job, normalization)
    if add_detection_op:
        graph = tflite_graph.with_detection_op(graph, config, settings)
    contents = {GRAPH: graph.SerializeToString(), TEXT: to_text(graph).encode()}
    # TensorFlow cannot run the detection op, so the graph is checked as a float .tflite. Fast
    # suppression lets classes suppress each other, and only its best detection is sure to stay.
    check = self_check.SelfCheck(job)
    unrounded = tflite_graph.network(job, normalization, rounds=False)
    checked = tflite_graph.with_detection_op(unrounded, config, settings)
    runner = tflite.Runner(GRAPH, tflite.convert(job, checked, normalization))
    most = min(settings.max_detections, settings.detections_per_class, self_check.STRONGEST)
    tolerance = self_check.EIGHT_BITS if job.has_learnt_ranges else self_check.FLOAT
    size = len(contents[GRAPH])
    check.add(GRAPH, size, runner, tolerance, most if settings.use_regular_nms else 1)
    export_folder.write_beside(options.folder, contents, RECORD)
    log.info(f"Exported step {job.step} to {options.folder}: {listed(list(contents))}.")
    check.report()
