"""What a run says as it starts and as it ends."""

from __future__ import annotations

from object_detection import console, files
from object_detection.console import counted, log
from object_detection.engine.distributed.cluster import Cluster
from object_detection.engine.state import StopReason
from object_detection.policy import forecast
from object_detection.policy.rules import Rules
from object_detection.runs.run_folder import RunFolder


def describe_cluster(cluster: Cluster, synchronous: bool) -> None:
    log.info(
        f"This is {'the chief' if cluster.is_chief else f'worker {cluster.index}'} of a cluster: "
        f"{cluster.workers} compute {'synchronously' if synchronous else 'asynchronously'}, with "
        f"{counted(cluster.parameter_servers, 'parameter server')}. Only the chief saves and "
        "evaluates."
    )


def describe_start(run: RunFolder, step: int | None, fine_tunes: bool) -> None:
    if step is None:
        return log.info(f"Starting a new run in {run.path}, with seed {run.ledger.seed}.")
    ignored = " fine_tune_checkpoint is for new runs only." if fine_tunes else ""
    log.info(f"Resuming from {run.prefix(step)}, with seed {run.ledger.seed}.{ignored}")


def warn_of_storage(run: RunFolder, rules: Rules, step: int, checkpoint_bytes: int) -> None:
    if files.on_google_drive(run.path):
        log.warning(
            f"{run.path} is on Google Drive, where deleted files go to the trash and still use your"
            " quota. Checkpoints are emptied before they are deleted; check the trash all the"
            " same."
        )
    elif files.is_named_like_google_drive(run.path):
        log.warning(
            f"{run.path} is named like Google Drive, but no Drive is mounted there. On Colab, this"
            " run will vanish with the machine. Stop it, move this folder away, and mount Drive"
            ' with google.colab.drive.mount("/content/drive").'
        )
    need, free = forecast.disk(rules, step, checkpoint_bytes), files.free_bytes(run.path)
    own = sum(one.bytes for one in run.checkpoints.values() if not one.inherited)
    if free is not None and need.bytes > free + (own if need.reuses_space else 0):
        log.warning(
            f"The checkpoints will need {need}, but only {console.size(free)} is free in"
            f" {run.path}. Free some space, or keep fewer with max_checkpoint_disk_mb."
        )


def describe_stop(
    reason: StopReason, rules: Rules, step: int, trained: bool, config: str, limit: str
) -> None:
    """`config` is the watched file, and `limit` names what sets the last step."""
    if reason is StopReason.HOOK:
        log.info(f"A hook stopped the run at step {step}, which is saved.")
    elif reason is StopReason.EARLY_STOPPING and rules.stopping:
        log.info(
            f"{'Stopped' if trained else 'This run has already stopped'} early at step {step}: "
            f"{counted(rules.stopping.patience, 'evaluation')} in a row brought no gain in "
            f"{rules.stopping.goal.metric}. To go on, raise patience in early_stopping or remove "
            f"that block in {config}, and run the same command again."
        )
    else:
        log.info(
            f"{'Finished' if trained else 'Nothing to train: this run is already'} at step {step}. "
            f"To go on, raise {limit} and run the same command again."
        )


def advise_export(run: RunFolder, last_step: int) -> None:
    scores, _ = run.score_sets()
    best, metric = run.best_step(scores), run.goal.metric
    if scores is None or best is None:
        return log.info(f"To export the last step:\n  {run.export_command(last_step)}")
    merit = f"{metric} {console.score(scores.by_step[best][metric])}"
    log.info(f"To export the best, step {best} ({merit}):\n  {run.export_command(best)}")


def last_good(run: RunFolder) -> str:
    if not run.checkpoints:
        return "There is no checkpoint yet."
    return (
        f"The last good checkpoint is {run.prefix(max(run.checkpoints))}, and the same command "
        "resumes from it."
    )
