"""train_config's controls, with their defaults and interplay worked out."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction

from object_detection.protos import train_pb2

Metrics = Mapping[str, float | None]
"""An evaluation's results by tag. None stands for a value that was not finite."""

NEVER_HOURS = 10000
"""TF1's default for keep_checkpoint_every_n_hours, which stands for off."""
DEFAULT_SPREAD = 5
SAVE_FIELDS = ("save_interval_steps", "save_interval_secs", "save_interval_epochs")
RETENTION_FIELDS = (
    "max_to_keep",
    "keep_best",
    "keep_spread",
    "keep_steps",
    "keep_checkpoint_every_n_steps",
    "keep_checkpoint_every_n_hours",
    "max_checkpoint_disk_mb",
)
_RELATIVE_GAIN = 0.1
"""With patience_fraction, a gain of this fraction of the score counts, however small it is."""


def is_loss(metric: str) -> bool:
    return metric == "loss" or metric.startswith(("Losses/", "Loss/"))


def crosses(multiple: float | Fraction, before: float, now: float) -> bool:
    """Says whether a positive multiple lies in (before, now]. A cluster's step moves by leaps."""
    return multiple > 0 and now // multiple > max(before, 0) // multiple


def says_what_to_keep(config: train_pb2.TrainConfig) -> bool:
    """Says whether any rule for keeping is written. Tools write out the ones that are off."""
    written = {field.name for field, _ in config.ListFields()}
    off = {
        "keep_checkpoint_every_n_hours": not 0 < config.keep_checkpoint_every_n_hours < NEVER_HOURS,
        "keep_checkpoint_every_n_steps": not config.keep_checkpoint_every_n_steps,
        "max_checkpoint_disk_mb": not config.max_checkpoint_disk_mb,
    }
    return any(name in written and not off.get(name) for name in RETENTION_FIELDS)


@dataclass(frozen=True)
class Interval:
    """An interval in steps, training time or epochs. Whichever comes first fires."""

    steps: int = 0
    seconds: float = 0
    epochs: float = 0
    epoch_steps: Fraction = Fraction(0)
    """Steps in an epoch, or 0 where the training set has not been counted."""
    fraction: float = 0
    """`steps` doubles for as long as it stays within this fraction of the steps done."""

    @classmethod
    def of(
        cls,
        steps: int,
        seconds: float,
        seconds_are_written: bool,
        epochs: float = 0,
        epoch_steps: Fraction = Fraction(0),
    ) -> Interval:
        """Returns the interval. Steps or epochs turn off seconds that are only a default."""
        counts_time = seconds_are_written or not (steps or epochs)
        return cls(steps, seconds if counts_time else 0, epochs, epoch_steps)

    @property
    def is_on(self) -> bool:
        return self.counts_steps or self.seconds > 0

    @property
    def counts_steps(self) -> bool:
        return self.steps > 0 or self.epochs > 0

    @property
    def periods(self) -> list[Fraction]:
        """The numbers of steps at whose multiples it fires, as exact fractions."""
        by_epochs = Fraction(str(self.epochs)) * self.epoch_steps
        return [max(one, Fraction(1)) for one in (Fraction(self.steps), by_epochs) if one]

    def at(self, step: int) -> Interval:
        """Returns the interval as it has grown by a step."""
        steps = self.steps
        while 0 < 2 * steps <= round(self.fraction * step, 6):
            steps *= 2
        return replace(self, steps=steps)

    def next_step(self, step: int) -> int:
        """Returns the first step after this one at which an interval in steps or epochs fires."""
        while True:
            step = min(math.ceil((step // one + 1) * one) for one in self.at(step).periods)
            if any(crosses(one, step - 1, step) for one in self.at(step).periods):
                return step


@dataclass(frozen=True)
class Goal:
    """A metric, and whether it should be high or low."""

    metric: str = "mAP"
    maximize: bool = True

    @classmethod
    def of(
        cls, rule: train_pb2.KeepBest | train_pb2.EarlyStopping | train_pb2.ReduceOnPlateau
    ) -> Goal:
        if rule.HasField("mode"):
            return cls(rule.metric, rule.mode == train_pb2.MAX)
        return cls(rule.metric, not is_loss(rule.metric))

    def signed_score(self, metrics: Metrics) -> float | None:
        """Returns the metric so that higher is better, or None if it is missing or not finite."""
        value = metrics.get(self.metric)
        if value is None or not math.isfinite(value):
            return None
        return value if self.maximize else -value

    def ranking(self, scores: Mapping[int, Metrics]) -> list[int]:
        """Returns the steps from best to worst. A tie goes to the earlier."""
        values = ((self.signed_score(metrics), step) for step, metrics in scores.items())
        return [step for _, step in sorted((-v, step) for v, step in values if v is not None)]


@dataclass(frozen=True)
class Stall:
    """The evaluations since the last gain, or since the learning rate was last reduced."""

    since: int
    step: int
    """The step of the last evaluation."""
    misses: int = 0


@dataclass(frozen=True)
class Patience:
    """A limit on the evaluations in a row that may bring no gain."""

    goal: Goal
    patience: int
    min_delta: float

    def _least_gain(self, best: float) -> float:
        return self.min_delta

    def _excuses_zero(self, step: int) -> bool:
        """Whether patience still waits at this step for the first score above 0."""
        return True

    def stall(
        self, scores: Mapping[int, Metrics], reductions: Collection[int] = ()
    ) -> Stall | None:
        """Returns the present stall, or None while patience has not started to run."""
        best, stall, only_zeros = -math.inf, None, self.goal.maximize
        for step in sorted(step for step in scores if self.goal.metric in scores[step]):
            value = self.goal.signed_score(scores[step])
            only_zeros = only_zeros and not value and self._excuses_zero(step)
            if only_zeros:
                continue
            if value is not None and value > best + self._least_gain(best):
                best, stall = value, Stall(step, step)
            elif step in reductions:
                stall = Stall(step, step)
            else:
                stall = Stall(stall.since, step, stall.misses + 1) if stall else Stall(0, step, 1)
        return stall

    def misses(self, scores: Mapping[int, Metrics], reductions: Collection[int] = ()) -> int:
        """Counts the last evaluations with no gain, since the learning rate was last reduced."""
        stall = self.stall(scores, reductions)
        return stall.misses if stall else 0


@dataclass(frozen=True)
class Stopping(Patience):
    """The rule for early stopping. A patience of 0 never runs out."""

    target: float | None = None
    fraction: float = 0
    """The last fraction of the run that must have brought no gain."""
    min_steps: int = 0

    @classmethod
    def of(cls, rule: train_pb2.EarlyStopping) -> Stopping:
        target = rule.target if rule.HasField("target") else None
        patience = rule.patience if target is None or rule.HasField("patience") else 0
        waits = rule.patience_fraction, rule.min_steps
        return cls(Goal.of(rule), patience, rule.min_delta, target, *waits)

    def _least_gain(self, best: float) -> float:
        return min(self.min_delta, _RELATIVE_GAIN * abs(best)) if self.fraction else self.min_delta

    def _excuses_zero(self, step: int) -> bool:
        return not 0 < self.min_steps <= step

    def has_run_out(self, stall: Stall) -> bool:
        is_long = stall.step * (1 - self.fraction) >= stall.since - 1e-6
        return 0 < self.patience <= stall.misses and is_long and stall.step >= self.min_steps

    def last_step(self, stall: Stall, interval: Interval) -> int | None:
        """Returns the step at which patience runs out if nothing improves, where that is known."""
        if not (self.patience and interval.counts_steps) or interval.seconds:
            return None
        while not self.has_run_out(stall):
            stall = replace(stall, step=interval.next_step(stall.step), misses=stall.misses + 1)
        return stall.step

    def is_reached(self, metrics: Metrics) -> bool:
        value, target = map(self.goal.signed_score, (metrics, {self.goal.metric: self.target}))
        return value is not None and target is not None and value >= target


@dataclass(frozen=True)
class Plateau(Patience):
    """The rule that reduces the learning rate when the score stops rising."""

    factor: float
    min_factor: float

    @classmethod
    def of(cls, rule: train_pb2.ReduceOnPlateau) -> Plateau:
        return cls(Goal.of(rule), rule.patience, rule.min_delta, rule.factor, rule.min_factor)

    def present_factor(self, reductions: Mapping[int, float]) -> float:
        """Returns the factor on the schedule, given the one that each reduction's step led to."""
        return max(reductions[max(reductions)], self.min_factor) if reductions else 1.0

    def next_factor(self, reductions: Mapping[int, float]) -> float | None:
        """Returns the factor after one more reduction, or None if it can go no lower."""
        now = self.present_factor(reductions)
        lower = max(float(f"{now * self.factor:.12g}"), self.min_factor)
        return lower if lower < now else None


@dataclass(frozen=True)
class Retention:
    """The rules for which checkpoints to keep."""

    newest: int = 5
    """0 keeps all."""
    every_steps: int = 0
    every_hours: float = 0
    best: tuple[tuple[Goal, int], ...] = ()
    budget_bytes: float = 0
    spread: int = 0
    steps: tuple[int, ...] = ()
    spread_after_failure: int = 0
    """The spread once an evaluation has failed, since no score then protects its steps."""
    best_is_default: bool = False
    optimizer_states: int = 0
    """The number of newest checkpoints that keep the optimizer's state. 0 is all."""

    @classmethod
    def of(cls, config: train_pb2.TrainConfig, default_newest: int = 0) -> Retention:
        """Returns a config's rules. A positive `default_newest` replaces max_to_keep's default."""
        best: dict[Goal, int] = {}
        for rule in config.keep_best:
            best[Goal.of(rule)] = max(rule.count, best.get(Goal.of(rule), 0))
        if config.HasField("early_stopping"):
            best.setdefault(Goal.of(config.early_stopping), 1)
        budget, newest = config.max_checkpoint_disk_mb * 1e6, config.max_to_keep
        if not config.HasField("max_to_keep"):
            newest = 0 if budget else default_newest or newest
        spread = config.keep_spread if config.HasField("keep_spread") else DEFAULT_SPREAD
        return cls(
            newest=newest,
            every_steps=config.keep_checkpoint_every_n_steps,
            every_hours=float(f"{config.keep_checkpoint_every_n_hours:.7g}"),  # It is a float32.
            best=tuple(best.items()) or ((Goal(), 1),),
            budget_bytes=budget,
            spread=config.keep_spread if says_what_to_keep(config) else spread,
            steps=tuple(sorted(set(config.keep_steps))),
            spread_after_failure=spread,
            best_is_default=not best,
            optimizer_states=config.keep_optimizer_state,
        )

    @property
    def goal(self) -> Goal:
        """The metric that chooses the one best checkpoint."""
        return self.best[0][0] if self.best else Goal()

    @property
    def keeps_best(self) -> bool:
        return any(count for _, count in self.best)

    @property
    def asks_for_scores(self) -> bool:
        """Whether the config itself says to keep a best."""
        return self.keeps_best and not self.best_is_default


@dataclass(frozen=True)
class Rules:
    """When a run saves, evaluates, writes summaries, lowers its learning rate and stops."""

    num_steps: int
    epoch_steps: Fraction
    """Steps in an epoch, or 0 where the training set has not been counted."""
    save: Interval
    spread_saves: int
    """Saves at even distances for the spread, which the default interval would leave empty."""
    retention: Retention
    evaluates: bool
    evaluate: Interval
    eval_delay: float
    eval_fraction: float
    eval_steps_exact: bool
    """Whether evaluations at multiples of a step or an epoch happen whatever they cost."""
    stopping: Stopping | None
    plateau: Plateau | None
    time_limit: float
    summaries: Interval
    histogram_steps: int
    save_graph: bool
    media_bytes: float
    log_steps: int

    @classmethod
    def of(
        cls,
        config: train_pb2.TrainConfig,
        eval_seconds: float = 0,
        always_evaluate: bool = False,
        images: int = 0,
        default_newest: int = 0,
    ) -> Rules:
        """Works out the rules for a training set of so many `images`.

        `eval_seconds` is eval_config's interval, for when train_config has none.
        """
        epoch = Fraction(images, config.batch_size or 1)
        evaluate = Interval(
            config.eval_interval_steps,
            config.eval_interval_secs,
            config.eval_interval_epochs,
            epoch,
            config.eval_interval_fraction,
        )
        retention = Retention.of(config, default_newest)
        stops, reduces = config.HasField("early_stopping"), config.HasField("reduce_on_plateau")
        evaluates = any(
            (always_evaluate, evaluate.is_on, retention.asks_for_scores, stops, reduces)
        )
        if evaluates and not evaluate.is_on:
            evaluate = Interval(seconds=eval_seconds)
        return cls(
            num_steps=config.num_steps,
            epoch_steps=epoch,
            save=Interval.of(
                config.save_interval_steps,
                config.save_interval_secs,
                config.HasField("save_interval_secs"),
                config.save_interval_epochs,
                epoch,
            ),
            spread_saves=0 if any(map(config.HasField, SAVE_FIELDS)) else 2 * retention.spread,
            retention=retention,
            evaluates=evaluates,
            evaluate=evaluate,
            eval_delay=config.eval_start_delay_secs,
            eval_fraction=config.eval_max_time_fraction,
            eval_steps_exact=not config.HasField("eval_max_time_fraction"),
            stopping=Stopping.of(config.early_stopping) if stops else None,
            plateau=Plateau.of(config.reduce_on_plateau) if reduces else None,
            time_limit=config.stop_after_secs,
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

    @property
    def chooses_by_score(self) -> bool:
        """Whether the trainer's own evaluations decide anything."""
        return self.evaluates and bool(self.retention.keeps_best or self.stopping or self.plateau)
