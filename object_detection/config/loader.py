"""From files to a validated Pipeline."""

from __future__ import annotations

from typing import Any

from object_detection.config import document, model_checks, ranges, training_checks
from object_detection.config.pipeline import Message, Pipeline, Source, to_text
from object_detection.errors import Findings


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


def examine(
    source: Source,
    findings: Findings,
    *,
    training: bool,
    watched: bytes | None = None,
    override: str = "",
) -> Pipeline:
    """Adds every problem that the text alone shows. Opens no path that the config names."""
    pipeline = parse(source, findings, watched=watched, override=override)
    # A field that failed to parse would be reported again as missing.
    understood = not findings.errors
    ranges.check(pipeline, findings)
    model_checks.check_type(pipeline, findings)
    if understood:
        model_checks.check(pipeline, findings)
        training_checks.check_evaluation(pipeline, findings)
        if training:
            training_checks.check(pipeline, findings)
    return pipeline


def load(source: Source, *, training: bool, override: str = "") -> Pipeline:
    findings = Findings()
    pipeline = examine(source, findings, training=training, override=override)
    findings.report()
    return pipeline
