"""Trains a detector, or resumes the run in --train_dir. The config decides what it saves."""

from __future__ import annotations

import os
from collections.abc import Sequence

from object_detection import files
from object_detection.checkpointing import folder as run_folder
from object_detection.cli.flags import Parser, at_least
from object_detection.config import loading, sources
from object_detection.config.pipeline import Source
from object_detection.engine import cluster, signals
from object_detection.engine.job import Job
from object_detection.errors import Findings, InputError

_BLOCKS = {
    "model": "model_config_path",
    "train_config": "train_config_path",
    "train_input_reader": "input_config_path",
}


def main(words: Sequence[str]) -> None:
    parser = Parser("object-detection train", __doc__, lenient=True)
    parser.flag("train_dir", "the run's folder", metavar="FOLDER")
    parser.config_flags(_BLOCKS)
    parser.flag(
        "num_clones", "devices to split each batch over", type=at_least(1), default=1, metavar="N"
    )
    parser.switch("clone_on_cpu", "use no GPU")
    parser.flag(
        "master",
        "without TF_CONFIG: this worker's running server",
        default="",
        metavar="grpc://HOST:PORT",
    )
    parser.flag(
        "task", "this worker's number; 0 is the chief", type=at_least(0), default=0, metavar="N"
    )
    parser.flag(
        "worker_replicas", "workers in the cluster", type=at_least(1), default=1, metavar="N"
    )
    parser.flag(
        "ps_tasks", "parameter servers in the cluster", type=at_least(0), default=0, metavar="N"
    )
    flags = parser.read(words)
    parser.require(flags, "train_dir")
    place = find_cluster(
        cluster.Flags(flags.master, flags.task, flags.worker_replicas, flags.ps_tasks)
    )
    job = Job(flags.train_dir, clones=flags.num_clones, on_cpu=flags.clone_on_cpu, cluster=place)
    start(parser.source(flags, _BLOCKS), job)


def find_cluster(flags: cluster.Flags) -> cluster.Cluster | None:
    return cluster.find(os.environ.get("TF_CONFIG", ""), flags)


def start(source: Source, job: Job) -> None:
    signals.run(lambda request: _work(source, job, request))


def _work(source: Source, job: Job, request: signals.Request) -> None:
    """All that can be refused without TensorFlow is, before it takes seconds to load."""
    if job.cluster and job.cluster.job == "ps":
        from object_detection.engine import followers

        return followers.serve_parameters(job.cluster)
    pipeline, findings = loading.load(source, training=True), Findings()
    job.batch_size(pipeline)
    data = sources.training_set(pipeline, findings)
    if job.rules(pipeline).evaluates and job.leads:
        job.evaluation_sets(pipeline, data, findings)
    job.check_fine_tune_path(pipeline, findings)
    findings.report()
    if files.exists(job.folder) and not files.is_folder(job.folder):
        raise InputError(f"{job.folder}: this is a file. Name a folder for the run.")
    assert data is not None
    with run_folder.Claim(job.folder) as claim:
        if (
            job.leads
        ):  # At once, so that an eval.py that starts with us does not think the run over.
            claim.take_if_used()
        from object_detection.engine import training

        training.train(pipeline, job, data, claim, request)
