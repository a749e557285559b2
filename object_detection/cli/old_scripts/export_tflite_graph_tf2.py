"""Writes an SSD as a saved_model/ that tf.lite.TFLiteConverter.from_saved_model converts."""

from __future__ import annotations

from collections.abc import Sequence

from object_detection.api import exporting
from object_detection.cli.flags import Parser
from object_detection.common import console
from object_detection.exporting.options import PostProcessing


def main(words: Sequence[str]) -> None:
    parser = Parser("export_tflite_graph_tf2.py", __doc__, lenient=True)
    parser.flag("trained_checkpoint_dir", "a run's folder for its best, or a checkpoint", "PATH")
    parser.flag("output_directory", "where the model goes", "FOLDER")
    parser.flag("pipeline_config_path", "default: the one beside the checkpoint", "FILE")
    parser.flag("config_override", "config text to merge in", "TEXT", default="")
    parser.number("max_detections", "for each image (default 10)", 1, 10)
    parser.switch("ssd_use_regular_nms", "suppress within each class, as evaluation does")
    flags = parser.read(words)
    parser.require(flags, "trained_checkpoint_dir", "output_directory")
    exporting.export_for_tflite_converter(
        flags.trained_checkpoint_dir,
        flags.output_directory,
        flags.pipeline_config_path,
        flags.config_override,
        PostProcessing(flags.max_detections, 100, use_regular_nms=flags.ssd_use_regular_nms),
        saved_model=True,
    )
    console.log.info("`object-detection export --tflite` makes the .tflite itself, in one step.")
