"""train_config's controls, with their defaults and interplay worked out."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

from object_detection.protos import train_pb2

Metrics = Mapping[str, float | None]
"""These are an evaluation's results. None stands for a value that was not finite."""

NEVER_HOURS = 10000
"""TF1's default for keep_checkpoint_every_n_hours, which stands for off."""

RETENTION_FIELDS = (
    "max_to_keep",
    "keep_best",
    "keep_checkpoint_every_n_steps",
    "keep_checkpoint_every_n_hours",
    "max_checkpoint_disk_mb",
    "early_stopping",
)


def is_loss(metric: str) -> bool:
    return metric == "loss" or metric.startswith(("Losses/", "Loss/"))


def crosses(multiple: float, before: float, now: float) -> bool:
    """Says whether a positive multiple lies in (before, now]. A cluster's step moves by leaps."""
    return multiple > 0 and now // multiple > max(before, 0) // multiple


@dataclass(frozen=True)
class Interval:
    """An interval fires by steps, by training time, or by whichever comes first."""

    steps: int = 0
    seconds: float = 0

    @property
    def is_on(self) -> bool:
        return self.steps > 0 or self.seconds > 0

    @classmethod
    def of(cls, steps: int, seconds: float, seconds_are_written: bool) -> Interval:
        """An interval in steps turns off an interval in seconds that is only a default."""
        return cls(steps, seconds if seconds_are_written or not steps else 0)


@dataclass(frozen=True)
class Goal:
    """A goal is a metric, and whether it should be high or low."""

    metric: str = "mAP"
    maximize: bool = True

    @classmethod
    def of(cls, rule: train_pb2.KeepBest | train_pb2.EarlyStopping) -> Goal:
        if rule.HasField("mode"):
            return cls(rule.metric, rule.mode == train_pb2.MAX)
        return cls(rule.metric, not is_loss(rule.metric))

    def merit(self, metrics: Metrics) -> float | None:
        """Returns a value that is higher when better, or None if it is missing or not finite."""
        value = metrics.get(self.metric)
        if value is None or not math.isfinite(value):
            return None
        return value if self.maximize else -value

    def ranking(self, scores: Mapping[int, Metrics]) -> list[int]:
        """Returns the steps from best to worst. A tie goes to the earlier."""
        merits = ((self.merit(metrics), step) for step, metrics in scores.items())
        return [step for _, step in sorted((-m, step) for m, step in merits if m is not None)]


@dataclass(frozen=True)
class Stopping:
    """This is the rule for early stopping."""

    goal: Goal
    patience: int
    min_delta: float

    def misses(self, scores: Mapping[int, Metrics]) -> int:
        """Counts how many of the last evaluations in a row brought no gain."""
        best, misses, only_zeros = -math.inf, 0, self.goal.maximize
        for step in sorted(step for step in scores if self.goal.metric in scores[step]):
            merit = self.goal.merit(scores[step])
            only_zeros = only_zeros and not merit
            if only_zeros:
                continue
            if merit is not None and merit > best + self.min_delta:
                best, misses = merit, 0
            else:
                misses += 1
        return misses


@dataclass(frozen=True)
class Retention:
    """These are the rules for which checkpoints to keep."""

    newest: int = 5
    """0 keeps all."""
    every_steps: int = 0
    every_hours: float = 0
    best: tuple[tuple[Goal, int], ...] = ()
    budget_bytes: float = 0

    @classmethod
    def of(cls, config: train_pb2.TrainConfig) -> Retention:
        best: dict[Goal, int] = {}
        for rule in config.keep_best:
            best[Goal.of(rule)] = max(rule.count, best.get(Goal.of(rule), 0))
        if config.HasField("early_stopping"):
            best.setdefault(Goal.of(config.early_stopping), 1)
        budget = config.max_checkpoint_disk_mb * 1e6
        return cls(
            0 if budget and not config.HasField("max_to_keep") else config.max_to_keep,
            config.keep_checkpoint_every_n_steps,
            float(f"{config.keep_checkpoint_every_n_hours:.7g}"),  # The field is a float32.
            tuple(best.items()),
            budget,
        )

    @property
    def goal(self) -> Goal:
        """This is what "the best" means when one checkpoint is asked for."""
        return self.best[0][0] if self.best else Goal()


@dataclass(frozen=True)
class Rules:
    """The rules say when a run saves, evaluates, writes summaries and stops."""

    num_steps: int
    save: Interval
    retention: Retention
    evaluates: bool
    evaluate: Interval
    eval_delay: float
    eval_fraction: float
    eval_steps_exact: bool
    """Evaluations at multiples of a step happen whatever they cost."""
    stopping: Stopping | None
    summaries: Interval
    histogram_steps: int
    save_graph: bool
    media_bytes: float
    log_steps: int

    @classmethod
    def of(
        cls, config: train_pb2.TrainConfig, eval_seconds: float = 0, always_evaluate: bool = False
    ) -> Rules:
        """`eval_seconds` is eval_config's interval, for when train_config has none."""
        evaluate = Interval(config.eval_interval_steps, config.eval_interval_secs)
        retention = Retention.of(config)
        evaluates = always_evaluate or evaluate.is_on or bool(retention.best)
        if evaluates and not evaluate.is_on:
            evaluate = Interval(seconds=eval_seconds)
        early = config.early_stopping
        stopping = Stopping(Goal.of(early), early.patience, early.min_delta)
        return cls(
            num_steps=config.num_steps,
            save=Interval.of(
                config.save_interval_steps,
                config.save_interval_secs,
                config.HasField("save_interval_secs"),
            ),
            retention=retention,
            evaluates=evaluates,
            evaluate=evaluate,
            eval_delay=config.eval_start_delay_secs,
            eval_fraction=config.eval_max_time_fraction,
            eval_steps_exact=not config.HasField("eval_max_time_fraction"),
            stopping=stopping if config.HasField("early_stopping") else None,
            summaries=Interval.of(
                config.save_summaries_steps,
                config.save_summaries_secs,
                config.HasField("save_summaries_secs"),
            ),
            histogram_steps=config.histogram_interval_steps,
            save_graph=config.save_graph,
            media_bytes=config.max_event_disk_mb * 1e6,
            log_steps=config.log_interval_steps,
        )
