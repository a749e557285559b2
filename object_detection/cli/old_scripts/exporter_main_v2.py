"""Writes a checkpoint as TF2's exporter does: saved_model/, checkpoint/ and pipeline.config."""

from __future__ import annotations

from collections.abc import Sequence

from object_detection.api import exporting
from object_detection.cli.flags import Parser
from object_detection.cli.old_scripts import shared
from object_detection.common import console


def main(words: Sequence[str]) -> None:
    parser = Parser("exporter_main_v2.py", __doc__, lenient=True)
    parser.flag(
        "input_type", "what the model takes", choices=exporting.INPUT_TYPES, default="image_tensor"
    )
    parser.switch("use_side_inputs", "refused")
    flags, usual = shared.read_export_flags(parser, "trained_checkpoint_dir", words)
    if flags.use_side_inputs:
        parser.error("--use_side_inputs is for Context R-CNN, which is not supported. Remove it")
    exporting.export_as_tf2(*usual, flags.input_type)
    command = console.command("detect", flags.output_directory, "PICTURE.jpg")
    console.log.info(f"To try it: {command}")
