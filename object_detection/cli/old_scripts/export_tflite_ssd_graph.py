"""Writes an SSD as tflite_graph.pb, which TFLite's converter takes."""

from __future__ import annotations

from collections.abc import Sequence

from object_detection.api import exporting
from object_detection.cli.flags import Parser
from object_detection.cli.old_scripts import shared
from object_detection.common import console
from object_detection.exporting.options import PostProcessing


def main(words: Sequence[str]) -> None:
    parser = Parser("export_tflite_ssd_graph.py", __doc__, lenient=True)
    parser.number("max_detections", "for each image (default 10)", 1, 10)
    parser.number("max_classes_per_detection", "for each box, in fast NMS (default 1)", 1, 1)
    parser.number("detections_per_class", "in regular NMS (default 100)", 1, 100)
    parser.switch("add_postprocessing_op", "end in TFLite's detection op (default)", True)
    parser.switch("use_regular_nms", "suppress within each class, as evaluation does")
    flags, usual = shared.read_export_flags(parser, "trained_checkpoint_prefix", words)
    limits = flags.max_detections, flags.detections_per_class, flags.max_classes_per_detection
    settings, with_op = PostProcessing(*limits, flags.use_regular_nms), flags.add_postprocessing_op
    exporting.export_for_tflite_converter(*usual, settings, add_detection_op=with_op)
    console.log.info("`object-detection export --tflite` makes the .tflite itself, in one step.")
