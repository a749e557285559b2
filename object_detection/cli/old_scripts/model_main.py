"""Trains and evaluates in one process, or with --checkpoint_dir only evaluates."""

from __future__ import annotations

from collections.abc import Sequence

from object_detection.cli.flags import Parser
from object_detection.cli.old_scripts import shared
from object_detection.common.console import log
from object_detection.config import scripts


def main(words: Sequence[str]) -> None:
    parser = Parser("model_main.py", __doc__, lenient=True)
    parser.switch(
        "eval_training_data", "evaluate on the training images too (with --checkpoint_dir: instead)"
    )
    parser.switch("run_once", "with --checkpoint_dir: score the newest checkpoint, and end")
    flags, script = shared.read_model_main_flags(parser, words), scripts.MODEL_MAIN
    if flags.checkpoint_dir:
        return shared.evaluate(flags, script, flags.eval_training_data, once=flags.run_once)
    if flags.run_once:
        log.warning("--run_once has no effect without --checkpoint_dir.")
    shared.train(flags, script, flags.eval_training_data)
