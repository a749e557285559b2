"""Warns of a learning rate schedule that does not fit the length of its run."""

from __future__ import annotations

from object_detection.common.errors import Findings
from object_detection.config.pipeline import Pipeline, oneof
from object_detection.protos import optimizer_pb2

_FIX = "Write scale_to_num_steps: true in cosine_decay_learning_rate, or make total_steps {}."


def _warm_up_steps(config: optimizer_pb2.LearningRate) -> int:
    name, schedule = oneof(config)
    if name == "manual_step_learning_rate":
        return next((one.step for one in schedule.schedule if one.step and schedule.warmup), 0)
    if name == "cosine_decay_learning_rate":
        return int(schedule.warmup_steps)
    return config.exponential_decay_learning_rate.burnin_steps


def misfit(config: optimizer_pb2.LearningRate, num_steps: int) -> str | None:
    """Says what is wrong with a schedule for a run of this length, if anything is."""
    name, schedule = oneof(config)
    is_cosine, warm_up = name == "cosine_decay_learning_rate", _warm_up_steps(config)
    if not num_steps or (is_cosine and schedule.scale_to_num_steps):
        return None
    if is_cosine and num_steps > schedule.total_steps:
        return (
            f"the learning rate is 0 from step {schedule.total_steps}, so later steps learn"
            " nothing. " + _FIX.format(num_steps)
        )
    if 2 * warm_up > num_steps:
        return (
            f"the learning rate's warm-up lasts until step {warm_up}, and the run ends at step"
            f" {num_steps}, so it learns far less than it could. Shorten the warm-up to a tenth of"
            " the run."
        )
    if is_cosine and schedule.total_steps >= 2 * num_steps:
        return (
            f"the learning rate falls until step {schedule.total_steps}, but the run ends at step "
            f"{num_steps}, while it is still high. " + _FIX.format(num_steps)
        )
    if name == "manual_step_learning_rate":
        drops = [one.step for one in schedule.schedule if one.step > warm_up]
        if drops and drops[0] >= num_steps:
            return (
                f"the learning rate first changes at step {drops[0]}, but the run ends at step "
                f"{num_steps}. Move the schedule's steps into the run, such as to its last third."
            )
    return None


def warn(pipeline: Pipeline, num_steps: int, findings: Findings) -> None:
    name, optimizer = oneof(pipeline.message.train_config.optimizer)
    if name and (text := misfit(optimizer.learning_rate, num_steps)):
        findings.warn(pipeline.place("train_config.num_steps"), text)
