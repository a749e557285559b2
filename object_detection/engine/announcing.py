"""What a run says as it starts and as it ends."""

from __future__ import annotations

from object_detection import console, files
from object_detection.checkpointing import choosing, records
from object_detection.checkpointing import folder as run_folder
from object_detection.config.pipeline import Pipeline
from object_detection.console import counted, log
from object_detection.engine.job import Job
from object_detection.policy import forecast, wording
from object_detection.policy.ledger import Ledger
from object_detection.policy.rules import Rules


def plan(pipeline: Pipeline, job: Job, rules: Rules, images: int, device: str) -> None:
    config, cluster = pipeline.message.train_config, job.cluster
    log.info(
        f"Trains {pipeline.summary} on {counted(images, 'image')}, {config.batch_size} a step, on"
        f" {device}."
    )
    if cluster:
        log.info(
            f"This is {'the chief' if cluster.is_chief else f'worker {cluster.index}'} of a"
            f" cluster: {cluster.workers} compute"
            f" {'' if config.sync_replicas else 'a'}synchronously, with"
            f" {counted(cluster.parameter_servers, 'parameter server')}. Only the chief saves and"
            " evaluates."
        )
    if job.leads:
        log.info("\n".join(wording.describe(rules)))
        log.info(
            f"Watches {pipeline.source.watched}: edit it to change these while the run goes on."
        )


def disk(folder: str, rules: Rules, ledger: Ledger, step: int, checkpoint_bytes: int) -> None:
    if files.on_google_drive(folder):
        log.warning(
            f"{folder} is on Google Drive, where deleted files go to the trash and still use your "
            "quota. Checkpoints are emptied before they are deleted; check the trash all the same."
        )
    need, free = forecast.disk(rules, step, checkpoint_bytes), files.free_bytes(folder)
    reusable = sum(one.bytes for one in ledger.checkpoints.values() if not one.inherited)
    if free is not None and need.bytes > free + reusable * need.reuses_space:
        log.warning(
            f"The checkpoints will need {need}, but only {console.size(free)} is free in {folder}. "
            "Free some space, or keep fewer with max_checkpoint_disk_mb."
        )


def end(pipeline: Pipeline, job: Job, rules: Rules, reason: str, step: int, trained: bool) -> None:
    where = pipeline.source.watched
    if reason == "early_stopping" and rules.stopping:
        log.info(
            f"{'Stopped' if trained else 'This run has already stopped'} early at step {step}: "
            f"{counted(rules.stopping.patience, 'evaluation')} in a row brought no gain in "
            f"{rules.stopping.goal.metric}. To go on, raise patience in early_stopping or remove "
            f"that block in {where}, and run the same command again."
        )
    else:
        limit = "--num_train_steps" if job.num_steps is not None else f"num_steps in {where}"
        if rules.num_steps != job.rules(pipeline).num_steps:
            limit = f"num_epochs in {where}"
        log.info(
            f"{'Finished' if trained else 'Nothing to train: this run is already'} at step {step}. "
            f"To go on, raise {limit} and run the same command again."
        )
    run = records.read(job.folder)
    best, goal = choosing.best(run), choosing.goal(run)
    chosen, which = (step, "the last step") if best is None else (best, f"the best, step {best}")
    if best is not None:
        which += f" ({goal.metric} {console.score(run.all_scores()[best][goal.metric])})"
    log.info(f"To export {which}:\n  {choosing.export_command(job.folder, chosen)}")


def last_good(folder: str, ledger: Ledger) -> str:
    if not ledger.checkpoints:
        return "There is no checkpoint yet."
    return (
        f"The last good checkpoint is {run_folder.prefix(folder, max(ledger.checkpoints))}, and the"
        " same command resumes from it."
    )
