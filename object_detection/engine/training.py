"""Builds the training step from the config, and gives this process its part in the job."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Sequence

from object_detection.common.console import counted, log
from object_detection.config import sources
from object_detection.config.pipeline import Pipeline
from object_detection.config.sources import DataSource
from object_detection.engine import devices, messages
from object_detection.engine.distributed import roles, steps
from object_detection.engine.hooks.user import Hook
from object_detection.engine.job import TrainingJob
from object_detection.engine.run_evaluation import RunEvaluation
from object_detection.engine.session import TrainingSession
from object_detection.engine.signals import StopRequest
from object_detection.engine.step_graph import StepGraph
from object_detection.engine.train_step import TrainStep
from object_detection.inputs.batches import TrainingBatches
from object_detection.inputs.dataset import RecordDataset
from object_detection.policy import descriptions
from object_detection.runs.lock import FolderLock


def _train_step(
    pipeline: Pipeline, job: TrainingJob, layout: devices.DeviceLayout, dataset: RecordDataset
) -> TrainStep:
    model, cluster = pipeline.message.model, job.cluster
    config = sources.located(pipeline).train_config
    size = job.batch_size(config, pipeline.place("train_config.batch_size"))
    batches = TrainingBatches(
        pipeline.detector, config, dataset, size, cluster.rank if cluster else 0
    )
    rewriter = pipeline.message.graph_rewriter
    graph = StepGraph(model, config, job.script, pipeline.place, rewriter)
    if cluster is None:
        return TrainStep(graph, layout, batches)
    kind = steps.SynchronousStep if job.is_synchronous(config) else steps.AsynchronousStep
    return kind(graph, layout, batches, cluster)


def train(
    pipeline: Pipeline,
    job: TrainingJob,
    source: DataSource,
    lock: FolderLock,
    request: StopRequest,
    user_hooks: Sequence[Hook],
) -> None:
    config = pipeline.message.train_config
    layout = devices.choose(job.clones, job.on_cpu, job.cluster, config.use_bfloat16)
    dataset = RecordDataset(source)
    dataset.preview()
    rules = job.rules(pipeline.message, len(dataset))
    evaluation = RunEvaluation(job, dataset, layout.use_gpu)
    if job.is_chief and rules.evaluates:
        evaluation.prepare(pipeline)
    log.info(
        f"Trains {pipeline.summary} on {counted(len(dataset), 'image')}, {config.batch_size} a "
        f"step, on {layout.description}."
    )
    if job.cluster:
        messages.describe_cluster(job.cluster, config.sync_replicas)
    if job.is_chief:
        log.info("\n".join(descriptions.describe(rules)))
        log.info(f"Watches {job.source.watched}: edit it to change these while the run goes on.")
    step = _train_step(pipeline, job, layout, dataset)
    if isinstance(step, steps.AsynchronousStep) and not job.is_chief:
        return roles.work(step)
    session = TrainingSession(pipeline, job, step, dataset, evaluation)
    with contextlib.closing(evaluation):
        while True:
            try:
                return session.run(lock, request, user_hooks)
            except steps.CONNECTION_ERRORS:
                if job.cluster is None:
                    raise
                log.warning(
                    "Lost a parameter server, and the weights that it held. Start it again, and "
                    "training resumes from the newest checkpoint."
                )
                time.sleep(1)
