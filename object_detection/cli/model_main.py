"""Trains and evaluates in one process, or with --checkpoint_dir only evaluates."""

from __future__ import annotations

from collections.abc import Sequence

from object_detection.cli import eval as evaluation
from object_detection.cli import train
from object_detection.cli.flags import Parser, at_least
from object_detection.config.pipeline import Source
from object_detection.console import log
from object_detection.engine import cluster
from object_detection.engine.job import Job


def main(words: Sequence[str]) -> None:
    parser = Parser("model_main.py", __doc__, lenient=True)
    parser.flag("model_dir", "the run's folder", metavar="FOLDER")
    parser.config_flags({})
    parser.flag(
        "num_train_steps", "in place of the config's num_steps", type=at_least(0), metavar="N"
    )
    parser.flag(
        "sample_1_of_n_eval_examples",
        "evaluate every Nth image",
        type=at_least(1),
        default=0,
        metavar="N",
    )
    parser.switch(
        "eval_training_data", "evaluate on the training images too (with --checkpoint_dir: instead)"
    )
    parser.flag(
        "sample_1_of_n_eval_on_train_examples",
        "of those, every Nth (default 5)",
        type=at_least(1),
        default=5,
        metavar="N",
    )
    parser.flag("checkpoint_dir", "only evaluate, this folder's checkpoints", metavar="FOLDER")
    parser.switch("run_once", "with --checkpoint_dir: score the newest checkpoint, and end")
    flags = parser.read(words)
    parser.require(flags, "model_dir", "pipeline_config_path")
    source, sample = Source(flags.pipeline_config_path), flags.sample_1_of_n_eval_examples
    sample_train = flags.sample_1_of_n_eval_on_train_examples * flags.eval_training_data
    if flags.checkpoint_dir:
        request = evaluation.Request(
            flags.checkpoint_dir,
            flags.model_dir,
            flags.run_once,
            on_training_data=flags.eval_training_data,
            sample=sample_train or sample,
            model_main=True,
        )
        return evaluation.start(source, request)
    if flags.run_once:
        log.warning("--run_once has no effect without --checkpoint_dir.")
    job = Job(
        flags.model_dir,
        model_main=True,
        num_steps=flags.num_train_steps,
        cluster=train.find_cluster(cluster.Flags()),
        sample_eval=sample,
        sample_train=sample_train,
    )
    train.start(source, job)
