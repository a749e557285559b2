"""Writes a checkpoint as a frozen graph and a SavedModel, and on request in other formats."""

from __future__ import annotations

import inspect
from collections.abc import Sequence

from object_detection.api import exporting
from object_detection.cli.flags import Parser
from object_detection.common import console
from object_detection.exporting import formats
from object_detection.runs import project


def main(words: Sequence[str]) -> None:
    parser = Parser("object-detection export", __doc__, lenient=True)
    # Tutorials' commands have stray words, which must not be taken for the run.
    takes_run = not any("trained_checkpoint_prefix" in word.replace("-", "_") for word in words)
    if takes_run:
        parser.add_argument("run", metavar="RUN", nargs="?", help="default: the project's run")
    parser.flag("trained_checkpoint_prefix", "a checkpoint, or a run's folder for its best", "PATH")
    parser.flag("output_directory", "default: export", "FOLDER", default="export")
    parser.flag("pipeline_config_path", "default: the one beside the checkpoint", "FILE")
    parser.flag(
        "input_type", "what the model takes", choices=exporting.INPUT_TYPES, default="image_tensor"
    )
    parser.flag("input_shape", "as in 1,300,300,3; -1 is any", "B,H,W,3", default="-1,-1,-1,3")
    parser.flag("config_override", "config text to merge in", "TEXT", default="")
    parser.flag("label_map", "default: the run's", "FILE")
    for one in formats.optional():
        if one.variants:
            parser.flag(one.name, one.help, nargs="?", choices=one.variants, const=one.variants[0])
        else:
            parser.switch(one.name, one.help)
    parser.number(
        "max_detections", "in model.tflite; many apps assume 10 (default: the config's)", 1
    )
    parser.switch("self_check", "run each file and compare it with the checkpoint (default)", True)
    parser.switch("allow_loss", "deliver an 8-bit file that loses over a tenth of its mAP")
    parser.scores_flag()
    flags = parser.read(words)
    if takes_run:
        flags.trained_checkpoint_prefix = flags.run or project.default_run()
    parser.require(flags, "trained_checkpoint_prefix", "output_directory")
    keywords = inspect.signature(exporting.export).parameters.keys() | formats.FORMATS
    options = {name: value for name, value in vars(flags).items() if name in keywords}
    exporting.export(flags.trained_checkpoint_prefix, config=flags.pipeline_config_path, **options)
    command = console.command("detect", flags.output_directory, "PICTURE.jpg")
    console.log.info(f"To try it: {command}")
