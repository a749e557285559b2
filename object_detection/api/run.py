"""A run folder as a user's program sees it, and the jobs that work on one."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from object_detection.common.errors import Findings, InputError
from object_detection.config import loader, metric_names
from object_detection.config.checks import ranges
from object_detection.config.pipeline import Source
from object_detection.policy.retention import Plan
from object_detection.policy.rules import RETENTION_FIELDS, Retention, says_what_to_keep
from object_detection.protos import train_pb2
from object_detection.reports.status import CheckpointInfo, Status
from object_detection.runs import history, layout, lock, pruning, trained_settings
from object_detection.runs.run_folder import RunFolder
from object_detection.storage import files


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
