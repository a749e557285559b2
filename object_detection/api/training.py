"""Trains a detector, or resumes a run."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Sequence

from object_detection.api.run import Run
from object_detection.common import console
from object_detection.common.errors import Findings, InputError
from object_detection.config import catalog, loader, locations, sources
from object_detection.config.checks import schedule_checks
from object_detection.config.pipeline import Source
from object_detection.engine import signals
from object_detection.engine.distributed import cluster
from object_detection.engine.hooks import user
from object_detection.engine.hooks.user import Hook
from object_detection.engine.options import TrainOptions
from object_detection.runs import layout
from object_detection.runs.checkpoints import checkpoint_paths
from object_detection.runs.lock import FolderLock
from object_detection.storage import files, google_drive
from object_detection.system import onednn
from object_detection.zoo.catalog import SCHEME


@console.logged
def train(config: files.Path, train_dir: files.Path, hooks: Sequence[Hook] = ()) -> Run:
    """Trains as `object-detection train` does, and returns the run when it ends.

    Ctrl-C, or a notebook's stop button, saves the step and then raises KeyboardInterrupt.
    """
    source = Source(files.resolved(config), working_folder=os.getcwd())
    options = TrainOptions(source, files.resolved(train_dir))
    checked = user.checked(hooks)
    onednn.choose(only_batches=False)  # The caller may go on to detect in single images.
    signals.run_in_program(lambda request: run_training(options, request, checked))
    return Run(options.folder)


def find_cluster(flags: cluster.Flags) -> cluster.Cluster | None:
    return cluster.find(os.environ.get("TF_CONFIG", ""), flags)


def run_training(
    options: TrainOptions, request: signals.StopRequest, hooks: Sequence[Hook] = ()
) -> None:
    """Refuses all that it can before TensorFlow takes seconds to load, and then trains."""
    if options.cluster and options.cluster.job == "ps":
        from object_detection.engine.distributed import roles

        return roles.serve_parameters(options.cluster)
    google_drive.refuse_unmounted(options.folder)
    options = dataclasses.replace(options, source=locations.for_run(options.source, options.folder))
    pipeline, findings = loader.load(options.source, options.uses), Findings()
    config = pipeline.message.train_config
    clone_size = (
        options.batch_size(config, pipeline.place("train_config.batch_size")) // options.clones
    )
    onednn.choose_for_training(catalog.family(pipeline.message.model).one_stage, clone_size)
    is_download = config.fine_tune_checkpoint.startswith(SCHEME)
    source = sources.training_set(pipeline, findings)
    if options.is_chief and options.rules(pipeline.message).evaluates:
        sources.checked_evaluation_sets(pipeline, source, options.script.metrics_set, findings)
    schedule_checks.warn(pipeline, options.rules(pipeline.message).num_steps, findings)
    is_new = options.is_chief and not layout.listing(options.folder)
    if is_new and config.fine_tune_checkpoint and not (findings.errors and is_download):
        with findings.collecting():
            place = pipeline.place("train_config.fine_tune_checkpoint")
            weights = locations.other_path(pipeline, config.fine_tune_checkpoint)
            checkpoint_paths.resolve_weights(weights, place)
    findings.report()
    if files.exists(options.folder) and not files.is_folder(options.folder):
        raise InputError(f"{options.folder}: this is a file. Name a folder for the run.")
    assert source is not None
    with FolderLock(options.folder) as lock:
        if options.is_chief:  # At once, so that an eval.py that starts with us sees a trainer.
            lock.acquire_if_used()
        from object_detection.engine import training_process

        training_process.train(pipeline, options, source, lock, request, hooks)
