"""Finds the mistakes in a config and in the files that it names, and says what a run would do."""

from __future__ import annotations

from collections.abc import Sequence

from object_detection.api import check
from object_detection.cli.flags import Parser
from object_detection.cli.process import say
from object_detection.common.errors import Findings


def main(words: Sequence[str]) -> None:
    parser = Parser("object-detection check", __doc__)
    parser.add_argument("config", metavar="CONFIG")
    parser.switch("config_only", "open no file but the config")
    parser.flag("pictures", "write augmented training samples, with their boxes, here", "FOLDER")
    flags = parser.read(words)
    if flags.config_only and flags.pictures:
        parser.error("--pictures needs the records, so leave out --config_only")
    findings = Findings()
    for text in check.check(flags.config, flags.config_only, flags.pictures, findings):
        say(text)
    has_warnings = bool(findings.warnings)
    findings.report()
    say("No errors, but see the warnings." if has_warnings else "No errors.")
