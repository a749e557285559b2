"""Applies the config's retention rules to all of a run's checkpoints, inherited ones too."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Iterator, Sequence

from object_detection import console, files
from object_detection.checkpointing import folder as run_folder
from object_detection.checkpointing import records
from object_detection.cli.flags import Parser
from object_detection.config import loading, metric_names, ranges
from object_detection.config.pipeline import Source
from object_detection.console import counted
from object_detection.errors import Findings, InputError
from object_detection.policy import history, retention
from object_detection.policy.rules import NEVER_HOURS, RETENTION_FIELDS, Metrics, Retention
from object_detection.protos import train_pb2


def _config(path: str) -> train_pb2.TrainConfig:
    findings = Findings()
    pipeline = loading.parse(Source(path), findings)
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


def _spared(
    run: records.Records, config: train_pb2.TrainConfig, scores: dict[int, Metrics]
) -> Iterator[tuple[int | None, str]]:
    rules, checkpoints = Retention.of(config), run.ledger.checkpoints
    # By name alone: the config's path may be from before the folder was moved.
    yield run_folder.step_of(run_folder.stem(config.fine_tune_checkpoint)), "fine_tune_checkpoint"
    yield run_folder.picked_step(run.folder, checkpoints), "the `checkpoint` file names it"
    for step, checkpoint in checkpoints.items():
        if any(goal.metric not in scores.get(step, {}) for goal, _ in rules.best):
            yield step, "it has no score yet"
        if rules.every_hours < NEVER_HOURS and rules.every_hours and not checkpoint.time:
            yield step, "its training time is unknown (keep_checkpoint_every_n_hours)"
    last = list(checkpoints)[-2:]
    sizes = [
        run_folder.size(run.folder, (n for n in run.listing[step] if ".data-" in n))
        for step in last
    ]
    if sizes != sorted(sizes):
        yield last[0], "the newest is smaller, and may be cut off"


def _delete(run: records.Records, dropped: dict[int, str]) -> None:
    """Leaves the ledger to the trainer, which forgets the checkpoints that are gone."""
    folder = run.folder
    if run_folder.picked_step(folder, run.listing) is None:
        with contextlib.suppress(OSError):  # A full disk is the usual reason to prune.
            run_folder.write_state(folder, run_folder.complete(folder).keys() - dropped.keys())
    for step in dropped:
        run_folder.delete(folder, run.listing[step])
    if files.exists(files.join(folder, history.NAME)):
        events = history.History(folder)
        for step, why in dropped.items():
            events.add("delete", step, reason=f"prune: {why}")


def main(words: Sequence[str]) -> None:
    parser = Parser("object-detection prune", __doc__)
    parser.add_argument("run", metavar="RUN", help="the run's folder")
    parser.switch("apply", "delete; without it, only list")
    parser.flag("pipeline_config_path", "default: RUN/pipeline.config", metavar="FILE")
    flags = parser.read(words)
    run = records.read_existing(flags.run)
    config = _config(flags.pipeline_config_path or files.join(flags.run, run_folder.CONFIG))
    checkpoints, scores = run.ledger.checkpoints, run.all_scores()
    everyone = [dataclasses.replace(one, inherited=False) for one in checkpoints.values()]
    plan = retention.plan(everyone, scores, Retention.of(config))
    for step, why in _spared(run, config, scores):
        if step is not None and step in plan.dropped:
            del plan.dropped[step]
            plan.kept[step] = [why]
    rows = [
        (
            step,
            console.size(one.bytes),
            *(
                ("delete", plan.dropped[step])
                if step in plan.dropped
                else ("keep", ", ".join(plan.kept[step]))
            ),
        )
        for step, one in checkpoints.items()
    ]
    print(console.table(("step", "size", "", "why"), rows))
    amount = (
        f"{counted(len(plan.dropped), 'checkpoint')}"
        f" ({console.size(sum(checkpoints[s].bytes for s in plan.dropped))})"
    )
    if not plan.dropped:
        print("Nothing to delete.")
    elif flags.apply:
        _delete(run, plan.dropped)
        print(f"Deleted {amount}.")
    else:
        print(f"Nothing was changed. Add --apply to delete {amount}.")
