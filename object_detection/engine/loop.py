"""The training loop: take a step, then let the rules say whether to save, evaluate or stop."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass, field

from object_detection.checkpointing.background import Saver, Snapshot, WeightsNotFinite
from object_detection.checkpointing.keeper import Keeper
from object_detection.engine import divergence, progress
from object_detection.engine.recorder import Recorder
from object_detection.engine.scoring import Abandoned, Scorer
from object_detection.engine.signals import Request
from object_detection.engine.stepper import Outcome, Stepper
from object_detection.errors import RunError
from object_detection.policy.cadence import Cadence
from object_detection.policy.retention import Checkpoint

LONG_EVALUATION_SECONDS = 60


@dataclass
class Loop:
    stepper: Stepper
    cadence: Cadence
    keeper: Keeper
    saver: Saver
    scorer: Scorer
    recorder: Recorder
    request: Request
    take_edits: Callable[[], None]
    clock: Callable[[], float] = time.monotonic
    _outcome: Outcome = field(default_factory=lambda: Outcome(0, {}, 0, []))
    _saved_outcome: Outcome | None = None
    _taken: Snapshot | None = None
    _evaluated: bool = False

    def run(self) -> str:
        """Gives the reason for stopping."""
        try:
            self._begin()
            with progress.steps(self.cadence) as show:
                while not (reason := self._reason_to_stop()):
                    self._train(show)
                    if self.cadence.save_due():
                        self._save()
                    if self.cadence.evaluation_due() and not self.cadence.finished:
                        self._evaluate()
                    if self.saver.take_failure():
                        self.cadence.save_failed()
                    self.take_edits()
            return self._end(reason)
        except WeightsNotFinite as error:
            last = self._saved_outcome or self._outcome
            raise divergence.Diverged(error.step, error.variable, last.places, last.rate) from None

    @property
    def _step(self) -> int:
        return self.cadence.now.step

    def _reason_to_stop(self) -> str:
        if self.request.signal:
            return "signal"
        if self.keeper.ledger.stops_early(self.cadence.rules.stopping):
            return "early_stopping"
        return "num_steps" if self.cadence.finished else ""

    def _begin(self) -> None:
        self._save()
        self.saver.sweep()
        self._evaluated = self._step in self.keeper.ledger.scores
        rules = self.cadence.rules
        missed = self.cadence.every(rules.evaluate.steps) and self.cadence.evaluation_due()
        if (
            missed and not self._reason_to_stop()
        ):  # The last run ended between this save and its score.
            self._evaluate()

    def _train(self, show: Callable[[Outcome, float], None]) -> None:
        cadence, started = self.cadence, self.clock()
        try:
            outcome = self.stepper.advance(cadence.rules.num_steps)
        except RunError as error:
            if error.exit_code == 2:  # A bad record: the weights are sound, so keep them.
                self._save_last()
            raise
        divergence.check(outcome)
        seconds, first = self.clock() - started, not self._outcome.step
        self._outcome, self._taken, self._evaluated = outcome, None, False
        cadence.advance(outcome.step, seconds)
        if outcome.losses:
            show(outcome, seconds)
        if cadence.summary_due() or (first and cadence.rules.summaries.seconds):
            self.recorder.train(outcome, cadence.now)
            cadence.summarized()
        if cadence.every(cadence.rules.histogram_steps):
            self.recorder.histograms(
                self._step, self._snapshot().result(), self.stepper.graph.weights.by_name
            )

    def _snapshot(self) -> Snapshot:
        """One for each step, so that what is scored is what is saved."""
        self._taken = self._taken or self.stepper.snapshot()
        return self._taken

    def _checkpoint(self) -> Checkpoint:
        return Checkpoint(
            self._step, 0, self.cadence.before.step, self.cadence.now.seconds, time.time()
        )

    def _save(self) -> None:
        if not self.saver.covers(self._step):
            due_at = time.monotonic()
            self.saver.save(self._checkpoint(), self._snapshot(), due_at)
            self._saved_outcome = self._outcome
            self.cadence.saved()

    def _save_last(self) -> None:
        self._save()
        self.saver.save_last(self._checkpoint(), self._snapshot())

    def _evaluate(self) -> None:
        cadence, started = self.cadence, self.clock()
        save_at = started + LONG_EVALUATION_SECONDS

        def tick() -> None:
            nonlocal save_at
            if self.request.signal:
                raise Abandoned
            if self.clock() >= save_at:
                save_at = float("inf")
                try:
                    self._save()
                except Exception as error:
                    raise Abandoned(error) from None

        if self._evaluated or self.request.signal:
            return
        metrics = self.scorer.score(self._snapshot().result(), self._step, self.recorder, tick)
        seconds, self._evaluated = self.clock() - started, True
        cadence.evaluated(seconds)
        if metrics is None:
            return
        if self.keeper.score(self._step, metrics, cadence.now.seconds, cadence.rules.stopping):
            self._save()
        self.saver.sweep()
        if not cadence.finished:
            self.scorer.explain_cost(cadence, seconds)

    def _end(self, reason: str) -> str:
        if self.cadence.rules.summaries.seconds:
            self.recorder.train(self._outcome, self.cadence.now)
        self._save_last()
        if reason == "num_steps" and self.cadence.rules.evaluates:
            self._evaluate()
        self.saver.wait()
        return "signal" if self.request.signal else reason
