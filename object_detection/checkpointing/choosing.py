"""Which of a run's checkpoints is the best, and the command that exports it. No TensorFlow."""

from __future__ import annotations

from object_detection import console, files
from object_detection.checkpointing import folder as run_folder
from object_detection.checkpointing.records import Records
from object_detection.config import loading
from object_detection.config.pipeline import Source
from object_detection.errors import Findings, InputError
from object_detection.policy.rules import Goal, Retention
from object_detection.protos import train_pb2


def goal_of(config: train_pb2.TrainConfig) -> Goal:
    return Retention.of(config).goal


def goal(run: Records) -> Goal:
    """By the run folder's config, or else by the rules that its trainer last had."""
    try:
        source = Source(files.join(run.folder, run_folder.CONFIG))
        written = Retention.of(loading.parse(source, Findings()).message.train_config)
    except InputError:
        written = Retention()
    return (written if written.best else run.ledger.retention or written).goal


def best(run: Records) -> int | None:
    return run.best_step(goal(run), run.all_scores())


def export_command(folder: str, step: int) -> str:
    return console.command(
        "export",
        f"--pipeline_config_path={files.join(folder, run_folder.CONFIG)}",
        f"--trained_checkpoint_prefix={run_folder.prefix(folder, step)}",
        f"--output_directory={files.join(folder, f'export-{step}')}",
    )


def scoring_command(folder: str) -> str:
    return console.command(
        "eval",
        f"--pipeline_config_path={files.join(folder, run_folder.CONFIG)}",
        f"--checkpoint_dir={folder}",
        f"--eval_dir={files.join(folder, 'eval_all')}",
        "--eval_all_checkpoints",
    )
