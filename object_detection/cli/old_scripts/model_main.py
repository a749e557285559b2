"""Trains and evaluates in one process, or with --checkpoint_dir only evaluates."""

from __future__ import annotations

from collections.abc import Sequence

from object_detection.api import evaluation, training
from object_detection.cli.flags import Parser
from object_detection.common.console import log
from object_detection.config import scripts
from object_detection.config.pipeline import Source
from object_detection.engine import signals
from object_detection.engine.distributed import cluster
from object_detection.engine.options import TrainOptions


def main(words: Sequence[str]) -> None:
    parser = Parser("model_main.py", __doc__, lenient=True)
    parser.flag("model_dir", "the run's folder", "FOLDER")
    parser.config_flags({})
    parser.number("num_train_steps", "in place of the config's num_steps", 0)
    parser.number("sample_1_of_n_eval_examples", "evaluate every Nth image", 1, default=0)
    parser.switch(
        "eval_training_data", "evaluate on the training images too (with --checkpoint_dir: instead)"
    )
    parser.number("sample_1_of_n_eval_on_train_examples", "of those, every Nth (default 5)", 1, 5)
    parser.flag("checkpoint_dir", "only evaluate, this folder's checkpoints", "FOLDER")
    parser.switch("run_once", "with --checkpoint_dir: score the newest checkpoint, and end")
    flags = parser.read(words)
    parser.require(flags, "model_dir", "pipeline_config_path")
    source, sample = Source(flags.pipeline_config_path), flags.sample_1_of_n_eval_examples
    sample_train = flags.sample_1_of_n_eval_on_train_examples if flags.eval_training_data else 0
    if flags.checkpoint_dir:
        evaluation.follow(
            evaluation.EvaluationJob(
                source,
                flags.checkpoint_dir,
                flags.model_dir,
                scripts.MODEL_MAIN,
                once=flags.run_once,
                on_training_data=flags.eval_training_data,
                sample=sample_train or sample,
            )
        )
        return
    if flags.run_once:
        log.warning("--run_once has no effect without --checkpoint_dir.")
    job = TrainOptions(
        source,
        flags.model_dir,
        scripts.MODEL_MAIN,
        num_steps=flags.num_train_steps,
        cluster=training.find_cluster(cluster.Flags()),
        sample_eval=sample,
        sample_train=sample_train,
    )
    signals.run_as_command(lambda request: training.run_training(job, request))
