"""A run folder as a user's program sees it, and the jobs that work on one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from object_detection.common.console import log
from object_detection.common.errors import Findings, InputError, RunError
from object_detection.config import loader, metric_names, sources
from object_detection.config.checks import ranges
from object_detection.config.pipeline import Source
from object_detection.policy.retention import Plan
from object_detection.policy.rules import RETENTION_FIELDS, Retention, says_what_to_keep
from object_detection.protos import train_pb2
from object_detection.reports import inventory
from object_detection.reports.status import CheckpointInfo, Status
from object_detection.runs import history, layout, lock, pruning, trained_settings
from object_detection.runs.run_folder import RunFolder
from object_detection.storage import atomic, files, outputs

if TYPE_CHECKING:
    from object_detection.evaluation.comparison import Scores
    from object_detection.reports.error_analysis import ErrorReport

_NO_FETCHING = "A report does not fetch remote records. Use `object-detection {}`."


class Run:
    """A folder that training writes to. Each question reads the folder afresh."""

    def __init__(self, train_dir: files.Path) -> None:
        self.path = files.resolved(train_dir)
        RunFolder.check_exists(self.path)

    def __repr__(self) -> str:
        return f"Run({self.path!r})"

    def __fspath__(self) -> str:
        return self.path

    @property
    def best_step(self) -> int | None:
        """The step of the best checkpoint, or None if none has a score."""
        return status(self.path).best_step

    @property
    def checkpoints(self) -> list[CheckpointInfo]:
        """The checkpoints on disk, oldest first."""
        return status(self.path).checkpoints

    def history(self) -> list[dict[str, Any]]:
        """Returns the events of history.jsonl, oldest first."""
        return list(history.read(self.path))


def status(folder: str, scores: str | None = None) -> Status:
    return Status(RunFolder.read_existing(folder), scores)


def _has_remote_records(found: Status) -> bool:
    """Says whether a local run's config names evaluation data on another machine."""
    readers = found.run.config.message.eval_input_reader if found.run.config else ()
    paths = [
        path
        for one in readers
        for path in (one.label_map_path, *one.tf_record_input_reader.input_path)
    ]
    return any(map(files.is_remote, paths)) and not files.is_remote(found.run.path)


def _error_report(found: Status) -> tuple[ErrorReport | None, str]:
    """Returns the analysis of the best checkpoint, or else why there is none."""
    step = max(found.run.checkpoints, default=None) if found.best_step is None else found.best_step
    config = found.run.config
    if step is None or config is None or not config.message.eval_input_reader:
        return None, "That takes a checkpoint, and a pipeline.config with an eval_input_reader."
    if _has_remote_records(found):
        return None, _NO_FETCHING.format("eval --analyze")
    try:
        sources.evaluation_sets(config, findings := Findings(), same_data=True)
        findings.raise_errors()  # Before TensorFlow takes seconds to load.
        from object_detection.api.report import for_report

        return for_report(found, step), ""
    except (RunError, OSError) as error:
        log.warning(f"The report has no analysis of errors. {error}")
        return None, f"The checkpoint could not be run on the evaluation images. {error}"


def _comparison(runs: dict[str, Status], scores: str | None) -> tuple[Scores | None, str]:
    """Returns the scores of the runs' best checkpoints, or else why there are none."""
    from object_detection.api import scoring

    if any(map(_has_remote_records, runs.values())):
        return None, _NO_FETCHING.format("score")
    try:
        return scoring.score(runs, scores=scores), ""
    except RunError as error:
        log.warning(f"The report has no table of scores. {error}")
        return None, f"The runs could not be scored on the same images. {error}"


def report(folders: Sequence[str], output: str | None, scores: str | None, analyze: bool) -> str:
    """Writes the HTML report of one run, or the comparison of several, and returns its path."""
    from object_detection.reports import html_report

    runs = {folder: status(folder, scores) for folder in folders}
    for folder, found in runs.items():
        if not found.checkpoints and not files.exists(found.run.file(history.NAME)):
            raise InputError(
                f"{folder}: there is no run in it. Name the folder that training writes to."
            )
    path = output or found.run.file(layout.COMPARISON if len(runs) > 1 else layout.REPORT)
    # A device, such as /dev/stdout, has no size.
    if files.exists(path) and files.size(path) and not inventory.is_our_report(path):
        raise outputs.refusal(path, "Name another file with --output.")
    skipped = None, "The checkpoints were not run, because of --noanalyze."
    if len(runs) > 1:
        table = _comparison(runs, scores) if analyze else skipped
        page = html_report.comparison(runs, *table)
    else:
        page = html_report.page(found, *(_error_report(found) if analyze else skipped))
    atomic.write_atomically(path, page.encode(errors="replace"))
    return path


@dataclass(frozen=True)
class Pruning:
    """What `prune` found, and what it deleted or would delete."""

    status: Status
    plan: Plan
    slimmed: dict[int, int]
    """The new size of each checkpoint that loses its optimizer's state."""


def _retention_config(path: str) -> train_pb2.TrainConfig:
    findings = Findings()
    pipeline = loader.parse(Source(path), findings)
    ranges.check(pipeline, findings)
    metric_names.check_rules(pipeline, findings)
    findings.report()
    config = pipeline.message.train_config
    if not (says_what_to_keep(config) or config.HasField("early_stopping")):
        if config.keep_optimizer_state:  # That alone is no reason to delete.
            config.max_to_keep = 0
            return config
        raise InputError(
            f"{path}: train_config does not say what to keep, so nothing is deleted. Write one of "
            f"{', '.join(RETENTION_FIELDS)} there."
        )
    return config


def _config_to_prune_by(run: RunFolder) -> str:
    """Returns the run's copy of the config, unless its original now keeps other checkpoints."""
    copy, original = run.file(layout.CONFIG), run.editable_config
    if run.config and trained_settings.has_our_copy(run) and not files.same(copy, original):
        edited = loader.parse(Source(original), Findings()).message.train_config
        if Retention.of(edited) != Retention.of(run.config.message.train_config):
            raise InputError(
                f"{original} has other rules for keeping than the run's copy, {copy}. Nothing was "
                "changed. Name the one that you mean with --pipeline_config_path."
            )
    return copy


def prune(folder: str, config_path: str | None, scores: str | None, apply: bool) -> Pruning:
    found = status(folder, scores)
    config = _retention_config(config_path or _config_to_prune_by(found.run))
    run, rules, start = found.run, Retention.of(config), config.fine_tune_checkpoint
    sizes = pruning.slimmed_sizes(run, rules, start)
    plan = pruning.plan(run, rules, found.by_step, start, sizes)
    sizes = {step: size for step, size in sizes.items() if step in plan.kept}
    if apply and plan.dropped:
        pruning.apply(run, plan.dropped)
    return Pruning(found, plan, pruning.slim(run, sizes) if apply else sizes)


@dataclass(frozen=True)
class Rewinding:
    """The step that a run will go on from, and the later ones that its next start sets aside."""

    status: Status
    step: int
    later: list[int]


def rewind(folder: str, step: int | None, scores: str | None = None) -> Rewinding:
    """Makes a stopped run go on from a step, or from its best for None."""
    from object_detection.runs import rewinding  # It loads NumPy, which `status` can do without.

    RunFolder.check_exists(folder)
    if lock.has_trainer(folder):
        raise InputError(
            f"{folder}: a trainer is running in this folder, and a run cannot go back while it "
            "trains. Nothing was changed. Stop the trainer first."
        )
    with lock.FolderLock(folder) as held:
        held.acquire_if_used()
        found = status(folder, scores)
        if not found.run.checkpoints:
            raise InputError(f"{folder}: it has no checkpoints. Name the folder of a run.")
        if (step := found.best_step if step is None else step) is None:
            raise InputError("\n  ".join(found.advice()))
        return Rewinding(found, step, rewinding.request(found.run, step))
