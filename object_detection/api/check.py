"""Finds the mistakes in a config and in the files that it names, and says what a run would do."""

from __future__ import annotations

from collections.abc import Iterator

from object_detection.common.errors import Findings
from object_detection.config import loader, sources
from object_detection.config.checks import schedule_checks
from object_detection.config.pipeline import Source
from object_detection.engine.options import TrainOptions
from object_detection.policy import descriptions


def check(path: str, config_only: bool, pictures: str | None, findings: Findings) -> Iterator[str]:
    """Yields what there is to say, as it becomes known. The mistakes go to `findings`."""
    options = TrainOptions(Source(path), "")
    pipeline = loader.examine(options.source, findings)
    if not findings.errors:
        rules = options.rules(pipeline.message)
        schedule_checks.warn(pipeline, rules.num_steps, findings)
        yield f"The model is {pipeline.summary}."
        yield from descriptions.describe(rules)
        if not rules.evaluates:
            seconds = pipeline.message.eval_config.eval_interval_secs
            yield f"(model_main.py evaluates all the same, every {seconds} s of training.)"
    if config_only:
        sources.placeholders(pipeline, findings)
    elif pipeline.detector.num_classes > 0:
        from object_detection.reports import file_checks

        yield from file_checks.check(pipeline, options, findings, pictures)
