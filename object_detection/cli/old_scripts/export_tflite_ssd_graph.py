"""Writes an SSD as tflite_graph.pb, which TFLite's converter takes."""

from __future__ import annotations

from collections.abc import Sequence

from object_detection.api import exporting
from object_detection.cli.flags import Parser
from object_detection.common import console
from object_detection.exporting.options import PostProcessing


def main(words: Sequence[str]) -> None:
    parser = Parser("export_tflite_ssd_graph.py", __doc__, lenient=True)
    parser.flag("trained_checkpoint_prefix", "a checkpoint, or a run's folder for its best", "PATH")
    parser.flag("output_directory", "where the graph goes", "FOLDER")
    parser.flag("pipeline_config_path", "default: the one beside the checkpoint", "FILE")
    parser.flag("config_override", "config text to merge in", "TEXT", default="")
    parser.number("max_detections", "for each image (default 10)", 1, 10)
    parser.number("max_classes_per_detection", "for each box, in fast NMS (default 1)", 1, 1)
    parser.number("detections_per_class", "in regular NMS (default 100)", 1, 100)
    parser.switch("add_postprocessing_op", "end in TFLite's detection op (default)", True)
    parser.switch("use_regular_nms", "suppress within each class, as evaluation does")
    flags = parser.read(words)
    parser.require(flags, "trained_checkpoint_prefix", "output_directory")
    exporting.export_for_tflite_converter(
        flags.trained_checkpoint_prefix,
        flags.output_directory,
        flags.pipeline_config_path,
        flags.config_override,
        PostProcessing(
            flags.max_detections,
            flags.detections_per_class,
            flags.max_classes_per_detection,
            flags.use_regular_nms,
        ),
        add_detection_op=flags.add_postprocessing_op,
    )
    console.log.info("`object-detection export --tflite` makes the .tflite itself, in one step.")
