"""Checks of train_config, eval_config and the readers that need no other file."""

from __future__ import annotations

import itertools
import re

from PIL import ImageColor

from object_detection.common.console import listed
from object_detection.common.errors import Findings, suggestion
from object_detection.config import metric_names
from object_detection.config.checks.model_checks import Problems, missing
from object_detection.config.pipeline import Pipeline, oneof, predicts_masks
from object_detection.policy.rules import Rules
from object_detection.protos import train_pb2


def _optimizer(train: train_pb2.TrainConfig) -> Problems:
    name, optimizer = oneof(train.optimizer)
    yield from missing(train, f"optimizer.{name}.learning_rate" if name else "optimizer")
    if name:
        steps = [entry.step for entry in optimizer.learning_rate.manual_step_learning_rate.schedule]
        for index, (earlier, later) in enumerate(itertools.pairwise(steps), 1):
            if later <= earlier:
                yield (
                    f"optimizer.{name}.learning_rate.manual_step_learning_rate.schedule[{index}]",
                    f"step {later} comes after step {earlier}. Put the schedule in rising order.",
                )
    if train.optimizer.moving_average_fraction and train.optimizer.moving_average_warmup_steps:
        yield (
            "optimizer.moving_average_fraction",
            "this and moving_average_warmup_steps both set the decay. Remove one.",
        )
    for field in ("freeze_variables", "update_trainable_variables"):
        for index, pattern in enumerate(getattr(train, field)):
            try:
                re.compile(pattern)
            except re.error as error:
                yield (
                    f"{field}[{index}]",
                    f'"{pattern}" is not a regular expression ({error}). For any text, write .*',
                )


def _unwise(train: train_pb2.TrainConfig) -> Problems:
    rules = Rules.of(train)
    if not (rules.save.is_on or rules.retention.every_steps or rules.retention.every_hours < 1000):
        yield (
            "save_interval_secs",
            "no periodic save is left, so a crash would lose the whole run. Set save_interval_secs "
            "or save_interval_steps.",
        )
    is_timed = (
        not (rules.evaluate.counts_steps and rules.eval_steps_exact) or rules.evaluate.seconds
    )
    if rules.plateau and (is_timed or rules.eval_delay):
        yield (
            "reduce_on_plateau",
            "the clock decides which steps are evaluated, and so when the learning rate falls: a "
            "resumed run will differ from an unbroken one. Write eval_interval_steps, and remove "
            "eval_interval_secs, eval_start_delay_secs and eval_max_time_fraction.",
        )
    if train.eval_interval_fraction and not train.eval_interval_steps:
        yield "eval_interval_fraction", "it needs eval_interval_steps. Write that, or remove this."
    if late := [str(step) for step in train.keep_steps if 0 < train.num_steps < step]:
        yield "keep_steps[0]", f"the run ends at step {train.num_steps}, before {listed(late)}."


def check(pipeline: Pipeline, findings: Findings) -> None:
    message = pipeline.message
    for key, text in _optimizer(message.train_config):
        findings.error(pipeline.place(f"train_config.{key}"), text)
    for key, text in _unwise(message.train_config):
        findings.warn(pipeline.place(f"train_config.{key}"), text)
    keeps_averages = message.train_config.optimizer.use_moving_average
    if message.eval_config.use_moving_averages and not keeps_averages:
        findings.error(
            pipeline.place("eval_config.use_moving_averages"),
            "training keeps no moving averages. Remove this field, or write "
            "use_moving_average: true in the optimizer.",
        )
    metric_names.check_rules(pipeline, findings)


def check_evaluation(pipeline: Pipeline, findings: Findings) -> None:
    message = pipeline.message
    for index, name in enumerate(message.eval_config.metrics_set):
        place = pipeline.place(f"eval_config.metrics_set[{index}]")
        if name not in metric_names.SETS:
            findings.error(
                place,
                f'unknown metrics_set "{name}".{suggestion(name, metric_names.SETS)} '
                f"The choices are: {', '.join(metric_names.SETS)}.",
            )
        elif metric_names.SETS[name].masks and not predicts_masks(message.model):
            findings.error(place, "this model predicts no masks. Use coco_detection_metrics.")
    colour = message.eval_config.groundtruth_box_visualization_color
    try:
        ImageColor.getrgb(colour)
    except ValueError:
        findings.error(
            pipeline.place("eval_config.groundtruth_box_visualization_color"),
            f'"{colour}" is not a colour. Write a name such as "red".',
        )
    names = [reader.name or str(index) for index, reader in enumerate(message.eval_input_reader)]
    for index, name in enumerate(names):
        if name in names[:index] or not re.fullmatch(r"[\w. -]*\w", name):
            findings.error(
                pipeline.place(f"eval_input_reader[{index}].name"),
                f'"{name}" cannot name this reader\'s folder. Use letters, digits and "_", and '
                "give each reader its own name.",
            )
