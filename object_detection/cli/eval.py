"""Scores each new checkpoint in --checkpoint_dir until its trainer has finished."""

from __future__ import annotations

import argparse
import json
from collections.abc import Sequence

from object_detection.api import evaluation
from object_detection.cli.flags import Parser
from object_detection.cli.process import say
from object_detection.common import console
from object_detection.storage import files

_BLOCKS = {
    "model": "model_config_path",
    "eval_config": "eval_config_path",
    "eval_input_reader": "input_config_path",
}


def _score_export(parser: Parser, flags: argparse.Namespace) -> None:
    for name in ("checkpoint_dir", "eval_all_checkpoints", "analyze"):
        if vars(flags)[name]:
            parser.error(f"--{name} is for checkpoints, and does not go with --export")
    if not (flags.pipeline_config_path or flags.model_config_path):
        flags.pipeline_config_path = evaluation.config_of_export(flags.export)
    job = evaluation.EvaluationJob(
        parser.source(flags, _BLOCKS),
        flags.export,
        flags.eval_dir or "",
        on_training_data=flags.eval_training_data,
    )
    results = evaluation.score_export(job)
    tags = sorted(next(iter(results.values())), key=lambda tag: (tag != "mAP", tag))
    rows = [(tag, *(console.score(one[tag]) for one in results.values())) for tag in tags]
    header = ("metric", *map(files.base_name, results))
    say(json.dumps(results) if flags.json else console.table(header, rows))


def main(words: Sequence[str]) -> None:
    parser = Parser("object-detection eval", __doc__, lenient=True)
    parser.flag("checkpoint_dir", "the run's folder, or one checkpoint", "FOLDER")
    parser.flag("eval_dir", "where the results go", "FOLDER")
    parser.config_flags(_BLOCKS)
    parser.switch("run_once", "score the newest checkpoint, and end")
    parser.switch("eval_all_checkpoints", "score every checkpoint that has no score yet")
    parser.switch("eval_training_data", "score on the training images")
    parser.switch("analyze", "score the best checkpoint, and say where it goes wrong")
    parser.flag("export", "instead of a checkpoint, score an exported file or folder", "PATH")
    parser.switch("json", "with --analyze or --export: print JSON")
    flags = parser.read(words)
    if flags.export:
        _score_export(parser, flags)
        return
    parser.require(flags, "checkpoint_dir", "eval_dir")
    job = evaluation.EvaluationJob(
        parser.source(flags, _BLOCKS),
        flags.checkpoint_dir,
        flags.eval_dir,
        once=flags.run_once,
        everything=flags.eval_all_checkpoints or None,
        on_training_data=flags.eval_training_data,
    )
    if flags.eval_all_checkpoints or not flags.analyze:
        evaluation.follow(job)
    if flags.analyze:
        from object_detection.api.report import analyze

        report = analyze(job)
        say(json.dumps(report.as_json()) if flags.json else report.text())
