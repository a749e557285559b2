"""Writes a checkpoint as TF2's exporter does: saved_model/, checkpoint/ and pipeline.config."""

from __future__ import annotations

from collections.abc import Sequence

from object_detection.api import exporting
from object_detection.cli.flags import Parser
from object_detection.common import console


def main(words: Sequence[str]) -> None:
    parser = Parser("exporter_main_v2.py", __doc__, lenient=True)
    parser.flag("trained_checkpoint_dir", "a run's folder for its best, or a checkpoint", "PATH")
    parser.flag("output_directory", "where the export goes", "FOLDER")
    parser.flag("pipeline_config_path", "default: the one beside the checkpoint", "FILE")
    parser.flag(
        "input_type", "what the model takes", choices=exporting.INPUT_TYPES, default="image_tensor"
    )
    parser.flag("config_override", "config text to merge in", "TEXT", default="")
    parser.switch("use_side_inputs", "refused")
    flags = parser.read(words)
    parser.require(flags, "trained_checkpoint_dir", "output_directory")
    if flags.use_side_inputs:
        parser.error("--use_side_inputs is for Context R-CNN, which is not supported. Remove it")
    exporting.export_as_tf2(
        flags.trained_checkpoint_dir,
        flags.output_directory,
        flags.pipeline_config_path,
        flags.config_override,
        flags.input_type,
    )
    console.log.info(
        f"To try it: {console.command('detect', flags.output_directory, 'PICTURE.jpg')}"
    )
