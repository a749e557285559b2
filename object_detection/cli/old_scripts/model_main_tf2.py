"""Trains with the defaults of TF2's trainer, or with --checkpoint_dir only evaluates."""

from __future__ import annotations

from collections.abc import Sequence

from object_detection.api import training
from object_detection.cli.flags import Parser
from object_detection.cli.old_scripts import shared
from object_detection.config import scripts
from object_detection.engine.distributed import cluster


def main(words: Sequence[str]) -> None:
    parser = Parser("model_main_tf2.py", __doc__, lenient=True)
    parser.number("checkpoint_every_n", "in place of the config's save_interval_steps", 1, 0)
    parser.switch("record_summaries", "write the training curves (default)", True)
    parser.number("num_workers", "workers in the cluster that TF_CONFIG describes", 1, 1)
    parser.switch("use_tpu", "refused")
    parser.number(
        "eval_timeout", "end after so long without a checkpoint (default 3600 s)", 0, 3600
    )
    parser.switch("eval_on_train_data", "with --checkpoint_dir: evaluate on the training images")
    flags, script = shared.read_model_main_flags(parser, words), scripts.MODEL_MAIN_TF2
    if flags.use_tpu:
        parser.error("--use_tpu: this trainer runs on CPUs and GPUs. Remove the flag")
    if flags.checkpoint_dir:
        return shared.evaluate(flags, script, flags.eval_on_train_data, timeout=flags.eval_timeout)
    if flags.num_workers > 1 and training.find_cluster(cluster.Flags()) is None:
        parser.error(
            "--num_workers needs a TF_CONFIG with a parameter server, as docs/scaling.md describes"
        )
    more = {"save_steps": flags.checkpoint_every_n, "summarizes": flags.record_summaries}
    shared.train(flags, script, flags.eval_on_train_data, **more)
