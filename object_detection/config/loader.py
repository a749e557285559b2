"""From files to a validated Pipeline."""

from __future__ import annotations

import enum
from collections.abc import Callable
from typing import Any

from object_detection.common.errors import Findings
from object_detection.config import document
from object_detection.config.checks import model_checks, ranges, training_checks
from object_detection.config.pipeline import Message, Pipeline, Source, to_text


class Use(enum.Flag):
    """The parts of a config that a command uses. Only mistakes in those stop it."""

    MODEL = enum.auto()
    TRAINING = enum.auto()
    EVALUATION = enum.auto()
    EVERYTHING = MODEL | TRAINING | EVALUATION


Uses = Use | Callable[[Message], Use]
"""What a command uses may depend on what the config says."""

_USE_OF_BLOCK = {
    "train_config": Use.TRAINING,
    "train_input_reader": Use.TRAINING,
    "eval_config": Use.EVALUATION,
    "eval_input_reader": Use.EVALUATION,
}


def parse(
    source: Source, findings: Findings, *, watched: bytes | None = None, override: str = ""
) -> Pipeline:
    """Reads the fields. `watched` stands in for the content of source.watched."""
    watched = document.read_bytes(source.watched) if watched is None else watched
    message, places = Message(), document.Places(source.watched)
    for block, path in (source.blocks or {"": source.path}).items():
        text = (
            document.as_text(path, watched) if path == source.watched else document.read_text(path)
        )
        target: Any = getattr(message, block) if block else message
        if block == "eval_input_reader":
            target, block = target.add(), block + "[0]"
        document.merge(path, text, target, places, findings, block and block + ".")
    for key, earlier in places.twice:
        findings.warn(
            places(key),
            f"{key.rpartition('.')[2]} is also written at {earlier}. This last value is the one "
            "that counts; remove the other.",
        )
    if override:
        document.merge("--config_override", override, message, places, findings)
    return Pipeline(
        source, message, to_text(message) if source.blocks or override else text, places, watched
    )


def _excuse_unused(findings: Findings, uses: Use) -> None:
    """Turns the errors in blocks that the command does not use into warnings."""
    for error in list(findings.errors):
        block = findings.keys.get(error, "").partition(".")[0].partition("[")[0]
        if _USE_OF_BLOCK.get(block, Use.MODEL) not in uses | Use.MODEL:
            findings.errors.remove(error)
            findings.warnings.append(f"{error} This command does not use {block}, so it goes on.")


def examine(
    source: Source,
    findings: Findings,
    uses: Uses = Use.EVERYTHING,
    *,
    watched: bytes | None = None,
    override: str = "",
) -> Pipeline:
    """Adds every problem that the text alone shows. Opens no path that the config names."""
    pipeline = parse(source, findings, watched=watched, override=override)
    used = uses if isinstance(uses, Use) else uses(pipeline.message)
    _excuse_unused(findings, used)
    understood = not findings.errors  # A field that failed to parse would be missed again.
    ranges.check(pipeline, findings)
    model_checks.check_type(pipeline, findings)
    if understood:
        model_checks.check(pipeline, findings)
        training_checks.check_evaluation(pipeline, findings)
        if Use.TRAINING in used:
            training_checks.check(pipeline, findings)
    _excuse_unused(findings, used)
    return pipeline


def load(source: Source, uses: Uses = Use.EVERYTHING, *, override: str = "") -> Pipeline:
    findings = Findings()
    pipeline = examine(source, findings, uses, override=override)
    findings.report()
    return pipeline
