"""Sets this process up for its part in a training job."""

from __future__ import annotations

import contextlib
import time

from object_detection import runtime
from object_detection.checkpointing.folder import Claim
from object_detection.config.pipeline import Pipeline
from object_detection.config.sources import DataSet
from object_detection.console import log
from object_detection.engine import announcing, devices, followers, members, signals
from object_detection.engine.job import Job
from object_detection.engine.run import Run
from object_detection.engine.scoring import Scorer
from object_detection.engine.step_graph import StepGraph
from object_detection.engine.stepper import Stepper
from object_detection.inputs.batches import TrainingBatches
from object_detection.inputs.reader import Reader


def train(
    pipeline: Pipeline, job: Job, data: DataSet, claim: Claim, request: signals.Request
) -> None:
    cluster, size = job.cluster, job.batch_size(pipeline)
    layout = devices.choose(
        job.clones, job.on_cpu, cluster, pipeline.message.train_config.use_bfloat16
    )
    reader = Reader(data)
    reader.preview()
    rules, leads = job.rules(pipeline, len(reader)), job.leads
    scorer = Scorer(job, reader, layout.use_gpu)
    if leads and rules.evaluates:
        scorer.prepare(pipeline)
    announcing.plan(pipeline, job, rules, len(reader), layout.description)
    if not layout.use_gpu:  # On a GPU, some of the models' ops have no such kernel.
        runtime.tf2.config.experimental.enable_op_determinism()
    graph = StepGraph(pipeline, layout, size, job.model_main)

    def batches(seed: int) -> TrainingBatches:
        return TrainingBatches(pipeline, reader, seed, size, cluster.rank if cluster else 0)

    with contextlib.closing(scorer):
        if cluster is None:
            return Run(pipeline, job, Stepper(graph, layout), reader, scorer).train(
                claim, request, batches
            )
        kind = members.SynchronousMember if job.synchronous(pipeline) else members.Member
        member = kind(graph, layout, cluster)
        if not leads:
            return followers.work(member, batches)
        run = Run(pipeline, job, member, reader, scorer)
        while True:
            try:
                return run.train(claim, request, batches)
            except members.LOST:
                log.warning(
                    "Lost a parameter server, and the weights that it held. Start it again, and "
                    "training resumes from the newest checkpoint."
                )
                time.sleep(1)
