"""When a save, an evaluation or a summary is due.

Time here is training time: the sum of the steps' durations. It stands still during everything else,
so a slow evaluation or save can never make the next one due.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction

from object_detection.policy.rules import Interval, Rules, crosses

RETRY_SECONDS = 30
"""Training time after which a failed save is tried again, if none is due sooner."""
LEAST_SPREAD_SECONDS = 5
"""Training time since the last save below which the spread asks for no other."""
ENDING_SECONDS = 2
"""The part of stop_after_secs that is left for the last save and the process's end."""


@dataclass(frozen=True)
class Moment:
    step: int
    seconds: float


class Cadence:
    """A run's steps and training time, and what they make due."""

    def __init__(self, rules: Rules, start: Moment, last_evaluation_seconds: float = 0) -> None:
        self.rules = rules
        self.now = self._start = start
        self.before = Moment(start.step - 1, start.seconds)
        self._saved_at = self._summarized_at = start.seconds
        self._evaluated_at = last_evaluation_seconds
        self._retry_at = math.inf
        self._last_evaluation = self._all_evaluations = 0.0

    def advance(self, step: int, seconds: float) -> None:
        """Notes that a step took `seconds` and brought the run to `step`."""
        self.before, self.now = self.now, Moment(step, self.now.seconds + seconds)

    def every(self, steps: int) -> bool:
        return crosses(steps, self.before.step, self.now.step)

    def at_multiple(self, interval: Interval) -> bool:
        periods = interval.at(self.now.step).periods
        return any(crosses(one, self.before.step, self.now.step) for one in periods)

    def _elapsed(self, interval: Interval, since: float) -> bool:
        return 0 < interval.seconds <= self.now.seconds - since

    @property
    def seconds_per_step(self) -> float:
        return (self.now.seconds - self._start.seconds) / max(self.now.step - self._start.step, 1)

    @property
    def seconds_left(self) -> float:
        if not self.rules.num_steps:
            return math.inf
        return max(self.rules.num_steps - self.now.step, 0) * self.seconds_per_step

    @property
    def finished(self) -> bool:
        return 0 < self.rules.num_steps <= self.now.step

    def summary_due(self) -> bool:
        interval = self.rules.summaries
        return self.every(interval.steps) or self._elapsed(interval, self._summarized_at)

    def summarized(self) -> None:
        self._summarized_at = self.now.seconds

    def _spread_is_due(self) -> bool:
        period = Fraction(self.rules.num_steps, self.rules.spread_saves or 1)
        is_worth_it = self.now.seconds - self._saved_at >= LEAST_SPREAD_SECONDS
        return (
            self.rules.spread_saves > 0
            and is_worth_it
            and crosses(period, self.before.step, self.now.step)
        )

    def save_due(self) -> bool:
        keep = self.rules.retention
        return (
            self.at_multiple(self.rules.save)
            or any(self.before.step < step <= self.now.step for step in keep.steps)
            or self._spread_is_due()
            or self.every(keep.every_steps)
            or crosses(keep.every_hours * 3600, self.before.seconds, self.now.seconds)
            or self._elapsed(self.rules.save, self._saved_at)
            or self.now.seconds >= self._retry_at
        )

    def saved(self) -> None:
        self._saved_at, self._retry_at = self.now.seconds, math.inf

    def save_failed(self) -> None:
        self._retry_at = self.now.seconds + RETRY_SECONDS

    def _training_that_pays_for(self, evaluation_seconds: float) -> float:
        return evaluation_seconds * (1 - self.rules.eval_fraction) / self.rules.eval_fraction

    @property
    def rest(self) -> float:
        """The training time that must follow the last evaluation."""
        return self._training_that_pays_for(self._last_evaluation)

    def evaluation_due(self) -> bool:
        rules = self.rules
        if not rules.evaluates or self.now.seconds < rules.eval_delay:
            return False
        at_multiple = self.at_multiple(rules.evaluate)
        if at_multiple and rules.eval_steps_exact:
            return True
        if not (at_multiple or self._elapsed(rules.evaluate, self._evaluated_at)):
            return False
        # The last step is always evaluated, so the run must be able to pay for that one as well.
        owed = self._training_that_pays_for(self._all_evaluations + 2 * self._last_evaluation)
        affordable = owed <= self.now.seconds - self._start.seconds + self.seconds_left
        return affordable and self.now.seconds - self._evaluated_at >= self.rest

    def evaluated(self, seconds: float) -> None:
        self._evaluated_at, self._last_evaluation = self.now.seconds, seconds
        self._all_evaluations += seconds

    def is_out_of_time(self, elapsed: float, evaluation_in_steps: float) -> bool:
        """Says whether another step would leave stop_after_secs no room for a save and a score.

        `elapsed` is wall time. Until an evaluation has been timed, its cost in steps stands in.
        """
        step, limit = self.now.seconds - self.before.seconds, self.rules.time_limit
        evaluation = self._last_evaluation or evaluation_in_steps * self.seconds_per_step
        ending = ENDING_SECONDS + 1.5 * evaluation * self.rules.evaluates
        return 0 < limit <= elapsed + 2 * step + min(ending, limit / 2)

    @property
    def _seconds_between_multiples(self) -> float:
        periods = self.rules.evaluate.at(self.now.step).periods
        return float(min(periods, default=0)) * self.seconds_per_step

    @property
    def evaluation_is_held_back(self) -> bool:
        """Whether the rest is longer than the interval that was asked for."""
        by_steps = 0 if self.rules.eval_steps_exact else self._seconds_between_multiples
        return 0 < self.rules.evaluate.seconds < self.rest or 0 < by_steps < self.rest

    @property
    def evaluation_dominates(self) -> bool:
        """Whether exact evaluations cost more time than the training between them."""
        between = self._seconds_between_multiples
        return self.rules.eval_steps_exact and 0 < between < self._last_evaluation

    def _seconds_to_multiple(self, periods: list[Fraction], not_before: float = 0) -> float:
        earliest = self.now.step + int(max(not_before, 0) / max(self.seconds_per_step, 1e-9))
        steps = (math.ceil((earliest // one + 1) * one) - self.now.step for one in periods)
        return min((one * self.seconds_per_step for one in steps), default=math.inf)

    def seconds_to_save(self) -> float:
        interval, keep = self.rules.save, self.rules.retention
        kept = [keep.every_steps, *(step for step in keep.steps if step > self.now.step)]
        return min(
            self._seconds_to_multiple([*interval.periods, *map(Fraction, filter(None, kept))]),
            self._saved_at + (interval.seconds or math.inf) - self.now.seconds,
            self.seconds_left,
        )

    def seconds_to_evaluation(self) -> float:
        rules = self.rules
        delayed = rules.eval_delay - self.now.seconds
        rested = max(delayed, self._evaluated_at + self.rest - self.now.seconds)
        timed = self._evaluated_at + (rules.evaluate.seconds or math.inf) - self.now.seconds
        wait = delayed if rules.eval_steps_exact else rested
        by_steps = self._seconds_to_multiple(rules.evaluate.at(self.now.step).periods, wait)
        return min(by_steps, max(timed, rested), self.seconds_left)
