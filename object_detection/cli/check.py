"""Finds the mistakes in a config and in the files that it names, and says what a run would do."""

from __future__ import annotations

from collections.abc import Sequence

from object_detection.cli.flags import Parser
from object_detection.config import loading, sources
from object_detection.config.pipeline import Source
from object_detection.engine.job import Job
from object_detection.errors import Findings
from object_detection.policy import wording


def main(words: Sequence[str]) -> None:
    parser = Parser("object-detection check", __doc__)
    parser.add_argument("config", metavar="CONFIG")
    parser.switch("config_only", "open no file but the config")
    parser.flag(
        "pictures", "write augmented training samples, with their boxes, here", metavar="FOLDER"
    )
    flags = parser.read(words)
    if flags.config_only and flags.pictures:
        parser.error("--pictures needs the records, so leave out --config_only")
    findings = Findings()
    pipeline = loading.examine(Source(flags.config), findings, training=True)
    if not findings.errors:
        rules = Job("").rules(pipeline)
        print(f"The model is {pipeline.summary}.", *wording.describe(rules), sep="\n")
        if not rules.evaluates:
            seconds = pipeline.message.eval_config.eval_interval_secs
            print(f"(model_main.py evaluates all the same, every {seconds} s of training.)")
    if flags.config_only:
        sources.placeholders(pipeline, findings)
    elif pipeline.detector and pipeline.detector.num_classes > 0:
        from object_detection.cli import check_files

        check_files.check(pipeline, findings, flags.pictures)
    warnings = len(findings.warnings)
    findings.report()
    print("No errors, but see the warnings." if warnings else "No errors.")
