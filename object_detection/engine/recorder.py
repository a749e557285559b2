"""Writes what happens in a run to history.jsonl and to the event files."""

from __future__ import annotations

from collections.abc import Iterable

from object_detection.checkpointing.bundle import Values
from object_detection.config.pipeline import to_text
from object_detection.engine.stepper import Outcome
from object_detection.evaluation.evaluator import Result
from object_detection.policy import history
from object_detection.policy.cadence import Moment
from object_detection.policy.history import Event, History
from object_detection.runtime import tf
from object_detection.summaries import events, manifest
from object_detection.summaries.writer import Writer

RATE = "LearningRate/LearningRate/learning_rate"
PACE = "global_step/sec"


class Recorder:
    def __init__(self, folder: str, media_bytes: float) -> None:
        self._folder = folder
        self.history = History(folder)
        self.writer = Writer(manifest.read(folder, manifest.TRAINER), self._recorded, media_bytes)
        self._summarized = Moment(0, 0)

    def _recorded(self, inner: str) -> list[Event]:
        standing = history.standing(self._folder, self.history.unwritten)
        return [event for event in standing if event.get("folder", "") == inner]

    def start(self, now: Moment, resumed: bool, seed: int) -> None:
        self._summarized = now
        resumed_from = now.step if resumed else None
        self.history.add(
            "start", now.step, resumed_from=resumed_from, seed=seed, version=history.VERSION
        )
        self.writer.resume(now.step if resumed else -1)

    def train(self, outcome: Outcome, now: Moment) -> None:
        since, self._summarized = self._summarized, now
        if now.step > since.step and outcome.losses:
            pace = (now.step - since.step) / max(now.seconds - since.seconds, 1e-9)
            metrics = history.finite(outcome.losses | {RATE: outcome.rate, PACE: pace})
            self.history.add("train", now.step, metrics=metrics)
            self.writer.scalars("", now.step, metrics)

    def evaluation(self, result: Result, main: bool) -> None:
        inner = f"eval_{result.reader.data.name}"
        self.history.add("eval", result.step, **result.fields, folder=inner, main=main)
        self.writer.scalars(inner, result.step, result.metrics)
        self.writer.media(inner, result.step, result.pictures)

    def histograms(self, step: int, values: Values, names: Iterable[str]) -> None:
        self.writer.media(
            "", step, [events.histogram(step, f"ModelVars/{n}", values[n]) for n in names]
        )

    def graph(self, graph: tf.Graph) -> None:
        definition = graph.as_graph_def
        self.writer.graph(
            "graph.pbtxt", lambda: to_text(definition()), lambda: definition().SerializeToString()
        )

    def stop(self, now: Moment, reason: str) -> None:
        self.history.add("stop", now.step, reason=reason)
        self.writer.mend()
