"""What a run says as it starts and as it ends."""

from __future__ import annotations

from object_detection.common import console
from object_detection.common.console import counted, log
from object_detection.common.errors import RunError
from object_detection.engine.distributed.cluster import Cluster
from object_detection.engine.state import StopReason
from object_detection.policy import forecast
from object_detection.policy.rules import Stopping
from object_detection.runs.best import Best
from object_detection.runs.run_folder import RunFolder
from object_detection.storage import files, google_drive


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


def warn_of_storage(run: RunFolder, need: forecast.Need) -> None:
    if google_drive.holds(run.path):
        log.warning(
            f"{run.path} is on Google Drive, where deleted files go to the trash and still use your"
            " quota. Checkpoints are emptied before they are deleted; check the trash all the"
            " same."
        )
    free = files.free_bytes(run.path)
    own = sum(one.bytes for one in run.checkpoints.values() if not one.inherited)
    if free is not None and need.bytes > free + (own if need.reuses_space else 0):
        log.warning(
            f"The checkpoints will need {need}, but only {console.size(free)} is free in"
            f" {run.path}. Free some space, or keep fewer with max_checkpoint_disk_mb."
        )


def _why_early(run: RunFolder, rule: Stopping, step: int) -> tuple[str, str]:
    """Returns the cause of an early stop, and the edit that lets the run go on."""
    if run.ledger.has_reached_target(rule):
        return f"{rule.goal.metric} has reached the target of {rule.target:g}", "change target"
    if rule.fraction:
        cause = f"its last {rule.fraction:.0%} brought no real gain in {rule.goal.metric}"
        return f"{cause}, so more training would hardly help", f"write min_steps: {2 * step}"
    misses = counted(rule.patience, "evaluation")
    return f"{misses} in a row brought no gain in {rule.goal.metric}", "raise patience"


def describe_stop(
    reason: StopReason, run: RunFolder, step: int, trained: bool, config: str, limit: str
) -> None:
    """Logs why the run ended, and how to go on. `limit` names what sets the last step."""
    if reason is StopReason.HOOK:
        log.info(f"A hook stopped the run at step {step}, which is saved.")
    elif reason is StopReason.TIME_LIMIT:
        log.info(
            f"Stopped at step {step}, which is saved, in time for stop_after_secs. The same "
            "command goes on from there."
        )
    elif reason is StopReason.EARLY_STOPPING and run.ledger.stopping:
        cause, fix = _why_early(run, run.ledger.stopping, step)
        log.info(
            f"{'Stopped' if trained else 'This run has already stopped'} early at step {step}: "
            f"{cause}. To go on, {fix} in early_stopping or remove that block in {config}, and "
            "run the same command again."
        )
    else:
        log.info(
            f"{'Finished' if trained else 'Nothing to train: this run is already'} at step {step}. "
            f"To go on, raise {limit} and run the same command again."
        )


def advise(run: RunFolder, last_step: int, can_score: bool) -> None:
    """Says which step is the best and how to export it, or else how to find out."""
    best = Best.of(run)
    if best.step is None:
        log.info(f"To export the last step:\n  {run.export_command(last_step)}")
    for sentence in filter(None, (best.distance_of(last_step), *best.caveats())):
        log.info(sentence)
    if best.step is not None:
        log.info(f"To export the best, {best}:\n  {run.export_command(best.step)}")
    else:
        first = "" if can_score else f"add an eval_input_reader to {run.editable_config}, and "
        log.info(
            f"No checkpoint has a score, and the last is not always the best. To find the best of "
            f"the {len(run.checkpoints)} that are kept, {first}run:\n  {run.scoring_command()}"
        )


def raise_if_evaluations_failed(run: RunFolder) -> None:
    if causes := [event["reason"] for event in run.events() if event["event"] == "eval_failed"]:
        raise RunError(
            f"No evaluation of this run has succeeded, so no best was chosen. {causes[-1]}\n"
            f"The checkpoints are safe. Fix that, and score them:\n  {run.scoring_command()}"
        )


def last_good(run: RunFolder) -> str:
    if not run.checkpoints:
        return "There is no checkpoint yet."
    return (
        f"The last good checkpoint is {run.prefix(max(run.checkpoints))}, and the same command "
        "resumes from it."
    )
