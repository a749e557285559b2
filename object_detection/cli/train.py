"""Trains a detector, or resumes the run in --train_dir. The config decides what it saves."""

from __future__ import annotations

from collections.abc import Sequence

from object_detection.api import training
from object_detection.cli.flags import Parser
from object_detection.engine import signals
from object_detection.engine.distributed import cluster
from object_detection.engine.options import TrainOptions
from object_detection.runs import project

_BLOCKS = {
    "model": "model_config_path",
    "train_config": "train_config_path",
    "train_input_reader": "input_config_path",
}


def main(words: Sequence[str]) -> None:
    parser = Parser("object-detection train", __doc__, lenient=True)
    parser.flag("train_dir", "the run's folder (default: run)", "FOLDER")
    parser.config_flags(_BLOCKS)
    parser.number("num_clones", "devices to split each batch over", 1, default=1)
    parser.switch("clone_on_cpu", "use no GPU")
    parser.flag("master", "without TF_CONFIG: this worker's server", "grpc://HOST:PORT", default="")
    parser.number("task", "this worker's number; 0 is the chief", 0, default=0)
    parser.number("worker_replicas", "workers in the cluster", 1, default=1)
    parser.number("ps_tasks", "parameter servers in the cluster", 0, default=0)
    flags = parser.read(words)
    if not (flags.pipeline_config_path or any(vars(flags)[name] for name in _BLOCKS.values())):
        flags.pipeline_config_path = project.default_config()
        if flags.pipeline_config_path and flags.train_dir is None:
            flags.train_dir = project.default_run()
    parser.require(flags, "train_dir")
    place = cluster.Flags(flags.master, flags.task, flags.worker_replicas, flags.ps_tasks)
    options = TrainOptions(
        parser.source(flags, _BLOCKS),
        flags.train_dir,
        clones=flags.num_clones,
        on_cpu=flags.clone_on_cpu,
        cluster=training.find_cluster(place),
    )
    signals.run_as_command(lambda request: training.run_training(options, request))
