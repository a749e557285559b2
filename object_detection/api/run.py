"""A run folder as a user's program sees it, and the jobs that work on one."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from object_detection import files
from object_detection.config import loader, metric_names, ranges, sources
from object_detection.config.pipeline import Source
from object_detection.console import log
from object_detection.errors import Findings, InputError, RunError
from object_detection.policy.retention import Plan
from object_detection.policy.rules import NEVER_HOURS, RETENTION_FIELDS, Retention
from object_detection.protos import train_pb2
from object_detection.reports import inventory
from object_detection.reports.status import CheckpointInfo, Status
from object_detection.runs import history, layout, pruning
from object_detection.runs.run_folder import RunFolder

if TYPE_CHECKING:
    from object_detection.reports.error_analysis import ErrorReport


class Run:
    """A run is a folder that training writes to. Each question reads the folder afresh."""

    def __init__(self, train_dir: files.Path) -> None:
        self.path = files.as_text(train_dir)
        RunFolder.check_exists(self.path)

    def __repr__(self) -> str:
        return f"Run({self.path!r})"

    def __fspath__(self) -> str:
        return self.path

    @property
    def best_step(self) -> int | None:
        """This is the step of the best checkpoint, or None if none has a score."""
        return status(self.path).best_step

    @property
    def checkpoints(self) -> list[CheckpointInfo]:
        """These are the checkpoints on disk, oldest first."""
        return status(self.path).checkpoints

    def history(self) -> list[dict[str, Any]]:
        """Returns the events of history.jsonl, oldest first."""
        return list(history.read(self.path))


def status(folder: str, scores: str | None = None) -> Status:
    return Status(RunFolder.read_existing(folder), scores)


def _error_report(found: Status) -> tuple[ErrorReport | None, str]:
    """Returns the analysis of the best checkpoint, or else why there is none."""
    step = max(found.run.checkpoints, default=None) if found.best_step is None else found.best_step
    config = found.run.config
    if step is None or config is None or not config.message.eval_input_reader:
        return None, "That takes a checkpoint, and a pipeline.config with an eval_input_reader."
    readers = config.message.eval_input_reader
    paths = [
        path
        for one in readers
        for path in (one.label_map_path, *one.tf_record_input_reader.input_path)
    ]
    if any(map(files.is_remote, paths)) and not files.is_remote(found.run.path):
        return (
            None,
            "A report does not fetch remote records. Use `object-detection eval --analyze`.",
        )
    try:
        sources.evaluation_sets(config, findings := Findings())
        findings.raise_errors()  # Before TensorFlow takes seconds to load.
        from object_detection.api import analysis

        return analysis.for_report(found, step), ""
    except (RunError, OSError) as error:
        log.warning(f"The report has no analysis of errors. {error}")
        return None, f"The checkpoint could not be run on the evaluation images. {error}"


def report(folder: str, output: str | None, scores: str | None, analyze: bool) -> str:
    """Writes the HTML report, and returns its path."""
    from object_detection.reports import html_report

    found = status(folder, scores)
    if not found.checkpoints and not files.exists(found.run.file(history.NAME)):
        raise InputError(
            f"{folder}: there is no run in it. Name the folder that training writes to."
        )
    path = output or found.run.file(layout.REPORT)
    if not output and files.exists(path) and not inventory.is_our_report(path):
        raise InputError(f"{path} is there already, and is no report of ours. Name an --output.")
    errors = _error_report(found) if analyze else (None, "It was left out by --noanalyze.")
    files.write_atomically(path, html_report.page(found, *errors).encode(errors="replace"))
    return path


@dataclass(frozen=True)
class Pruning:
    """This is what `prune` found, and what it deleted or would delete."""

    status: Status
    plan: Plan


def _retention_config(path: str) -> train_pb2.TrainConfig:
    findings = Findings()
    pipeline = loader.parse(Source(path), findings)
    ranges.check(pipeline, findings)
    metric_names.check_rules(pipeline, findings)
    findings.report()
    config = pipeline.message.train_config
    if config.keep_checkpoint_every_n_hours >= NEVER_HOURS:
        config.ClearField("keep_checkpoint_every_n_hours")
    if {field.name for field, _ in config.ListFields()}.isdisjoint(RETENTION_FIELDS):
        raise InputError(
            f"{path}: train_config does not say what to keep, so nothing is deleted. Write one of "
            f"{', '.join(RETENTION_FIELDS[:-1])} there."
        )
    return config


def prune(folder: str, config_path: str | None, scores: str | None, apply: bool) -> Pruning:
    found = status(folder, scores)
    config = _retention_config(config_path or found.run.file(layout.CONFIG))
    plan = pruning.plan(found.run, Retention.of(config), found.by_step, config.fine_tune_checkpoint)
    if apply and plan.dropped:
        pruning.apply(found.run, plan.dropped)
    return Pruning(found, plan)
