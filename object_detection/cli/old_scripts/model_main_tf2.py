"""Trains with the defaults of TF2's trainer, or with --checkpoint_dir only evaluates."""

from __future__ import annotations

from collections.abc import Sequence

from object_detection.api import evaluation, training
from object_detection.cli.flags import Parser
from object_detection.config import scripts
from object_detection.config.pipeline import Source
from object_detection.engine import signals
from object_detection.engine.distributed import cluster
from object_detection.engine.options import TrainOptions


def main(words: Sequence[str]) -> None:
    parser = Parser("model_main_tf2.py", __doc__, lenient=True)
    parser.flag("model_dir", "the run's folder", "FOLDER")
    parser.config_flags({})
    parser.number("num_train_steps", "in place of the config's num_steps", 0)
    parser.number("checkpoint_every_n", "in place of the config's save_interval_steps", 1, 0)
    parser.switch("record_summaries", "write the training curves (default)", True)
    parser.number("num_workers", "workers in the cluster that TF_CONFIG describes", 1, 1)
    parser.switch("use_tpu", "refused")
    parser.flag("checkpoint_dir", "only evaluate, this folder's checkpoints", "FOLDER")
    parser.number(
        "eval_timeout", "end after these seconds without a new one (default 3600)", 0, 3600
    )
    parser.number("sample_1_of_n_eval_examples", "evaluate every Nth image", 1, default=0)
    parser.switch("eval_on_train_data", "with --checkpoint_dir: evaluate on the training images")
    parser.number("sample_1_of_n_eval_on_train_examples", "of those, every Nth (default 5)", 1, 5)
    flags = parser.read(words)
    parser.require(flags, "model_dir", "pipeline_config_path")
    if flags.use_tpu:
        parser.error("--use_tpu: this trainer runs on CPUs and GPUs. Remove the flag")
    source, sample = Source(flags.pipeline_config_path), flags.sample_1_of_n_eval_examples
    sample_train = flags.sample_1_of_n_eval_on_train_examples if flags.eval_on_train_data else 0
    if flags.checkpoint_dir:
        evaluation.follow(
            evaluation.EvaluationJob(
                source,
                flags.checkpoint_dir,
                flags.model_dir,
                scripts.MODEL_MAIN_TF2,
                on_training_data=flags.eval_on_train_data,
                sample=sample_train or sample,
                timeout=flags.eval_timeout,
            )
        )
        return
    place = training.find_cluster(cluster.Flags())
    if flags.num_workers > 1 and place is None:
        parser.error(
            "--num_workers needs a TF_CONFIG with a parameter server, as docs/scaling.md describes"
        )
    job = TrainOptions(
        source,
        flags.model_dir,
        scripts.MODEL_MAIN_TF2,
        num_steps=flags.num_train_steps,
        cluster=place,
        sample_eval=sample,
        sample_train=sample_train,
        save_steps=flags.checkpoint_every_n,
        summarizes=flags.record_summaries,
    )
    signals.run_as_command(lambda request: training.run_training(job, request))
