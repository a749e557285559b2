"""Writes a checkpoint as a frozen graph and a SavedModel, and on request in other formats."""

from __future__ import annotations

from collections.abc import Sequence

from object_detection import console
from object_detection.api import exporting
from object_detection.cli.flags import Parser


def main(words: Sequence[str]) -> None:
    parser = Parser("object-detection export", __doc__, lenient=True)
    parser.flag("trained_checkpoint_prefix", "a checkpoint, or a run's folder for its best", "PATH")
    parser.flag("output_directory", "where the export goes", "FOLDER")
    parser.flag("pipeline_config_path", "default: the one beside the checkpoint", "FILE")
    parser.flag(
        "input_type", "what the model takes", choices=exporting.INPUT_TYPES, default="image_tensor"
    )
    parser.flag("input_shape", "as in 1,300,300,3; -1 is any", "B,H,W,3", default="-1,-1,-1,3")
    parser.flag("config_override", "config text to merge in", "TEXT", default="")
    parser.flag("label_map", "default: the run's", "FILE")
    parser.flag(
        "tflite",
        "also write model.tflite (SSD only)",
        nargs="?",
        choices=exporting.TFLITE_TYPES,
        const="float",
    )
    parser.number(
        "max_detections", "in model.tflite; many apps assume 10 (default: the config's)", 1
    )
    parser.switch("onnx", "also write model.onnx")
    parser.switch("opencv", "also write opencv.onnx, for cv2.dnn (SSD only)")
    parser.switch("self_check", "run each file and compare it with the checkpoint (default)", True)
    parser.scores_flag()
    flags = parser.read(words)
    parser.require(flags, "trained_checkpoint_prefix", "output_directory")
    folder = exporting.export(
        flags.trained_checkpoint_prefix,
        flags.output_directory,
        config=flags.pipeline_config_path,
        input_type=flags.input_type,
        input_shape=flags.input_shape,
        config_override=flags.config_override,
        label_map=flags.label_map,
        tflite=flags.tflite,
        scores=flags.scores,
        onnx=flags.onnx,
        opencv=flags.opencv,
        max_detections=flags.max_detections,
        self_check=flags.self_check,
    )
    console.log.info(f"To try it: {console.command('detect', folder, 'PICTURE.jpg')}")
