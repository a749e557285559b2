"""Writes an SSD as a saved_model/ that tf.lite.TFLiteConverter.from_saved_model converts."""

from __future__ import annotations

from collections.abc import Sequence

from object_detection.api import exporting
from object_detection.cli.flags import Parser
from object_detection.cli.old_scripts import shared
from object_detection.common import console
from object_detection.exporting.options import PostProcessing


def main(words: Sequence[str]) -> None:
    parser = Parser("export_tflite_graph_tf2.py", __doc__, lenient=True)
    parser.number("max_detections", "for each image (default 10)", 1, 10)
    parser.switch("ssd_use_regular_nms", "suppress within each class, as evaluation does")
    flags, usual = shared.read_export_flags(parser, "trained_checkpoint_dir", words)
    settings = PostProcessing(flags.max_detections, 100, use_regular_nms=flags.ssd_use_regular_nms)
    exporting.export_for_tflite_converter(*usual, settings, saved_model=True)
    console.log.info("`object-detection export --tflite` makes the .tflite itself, in one step.")
