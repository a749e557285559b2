"""The hook that writes what happens in a run to history.jsonl and to the event files."""

from __future__ import annotations

import contextlib
import statistics
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from object_detection.config.metric_names import LEARNING_RATE, STEPS_PER_SECOND, TOTAL_LOSS
from object_detection.config.pipeline import to_text
from object_detection.config.scripts import TF1_CURVES, Curves
from object_detection.engine.hooks.base import TrainerHook
from object_detection.engine.state import StopReason, TrainerState
from object_detection.policy.cadence import Moment
from object_detection.runs import history
from object_detection.runs.event_files import events, manifest
from object_detection.runs.event_files.writer import EventWriter

if TYPE_CHECKING:
    from object_detection.evaluation.structures import EvaluationResult

_CURVE_POINTS = 40


def _loss_curve(losses: list[tuple[int, float]]) -> list[tuple[int, float]]:
    """Returns the mean total loss of up to 40 stretches of steps, each at its last step."""
    size = -(-len(losses) // _CURVE_POINTS) or 1
    parts = (losses[start : start + size] for start in range(0, len(losses), size))
    return [(part[-1][0], float(f"{statistics.fmean(v for _, v in part):.5g}")) for part in parts]


class SummaryHook(TrainerHook):
    """Records the start and the stop, scalars, evaluations, histograms and the graph.

    `start` holds the fields of the history's start event.
    """

    def __init__(
        self,
        folder: str,
        start: Mapping[str, Any],
        weight_names: Sequence[str],
        graph_def: Callable[[], Any],
        curves: Curves = TF1_CURVES,
    ) -> None:
        self._folder, self._start, self._curves = folder, start, curves
        self._weight_names, self._graph_def = weight_names, graph_def
        self.history = history.History(folder)
        self.writer = EventWriter(manifest.read(folder, manifest.TRAINER), self._recorded, 0)
        self._started = self._summarized = Moment(0, 0)
        self._losses: list[tuple[int, float]] = []

    def _recorded(self, subfolder: str) -> list[history.Event]:
        standing = history.standing([*history.read(self._folder), *self.history.unwritten])
        return [
            event | {"metrics": self._curves.tagged(event["metrics"])}
            for event in standing
            if "metrics" in event and self._curves.folder(event.get("folder", "")) == subfolder
        ]

    @contextlib.contextmanager
    def running(self, state: TrainerState) -> Iterator[None]:
        self._started = self._summarized = state.cadence.now
        step = -1 if self._start["resumed_from"] is None else state.step
        drawn = (one for one in history.standing(history.read(self._folder)) if "metrics" in one)
        goes_back = any(event["step"] > step for event in drawn)
        self.history.add("start", state.step, **self._start, version=history.VERSION)
        self.writer.resume(step, goes_back)
        self.after_edit(state)
        try:
            yield
        except BaseException as error:
            state.stop(
                StopReason.SIGNAL if isinstance(error, KeyboardInterrupt) else StopReason.ERROR
            )
            raise
        finally:
            self.history.add(
                "stop", state.step, reason=(state.stop_reason or StopReason.ERROR).value
            )
            self.history.flush()
            self.writer.flush()

    def after_step(self, state: TrainerState) -> None:
        cadence = state.cadence
        if state.result.losses and state.rules.summaries.is_on:
            self._losses.append((state.step, state.result.losses[TOTAL_LOSS]))
        is_first = cadence.before == self._started
        if cadence.summary_due() or (is_first and state.rules.summaries.seconds):
            self._write_scalars(state)
            cadence.summarized()
        if cadence.every(state.rules.histogram_steps):
            values, step = state.snapshot().result(), state.step
            records = [
                events.histogram(step, f"ModelVars/{n}", values[n]) for n in self._weight_names
            ]
            self.writer.media("", step, records)
        self.history.flush_if_due()
        self.writer.flush_if_due()

    def after_evaluation(self, state: TrainerState, result: EvaluationResult) -> None:
        score = result.score
        self.history.add("eval", score.step, **result.event_fields)
        folder = self._curves.folder(score.folder)
        self.writer.scalars(folder, score.step, self._curves.tagged(score.metrics))
        self.writer.media(folder, score.step, result.pictures)

    def after_edit(self, state: TrainerState) -> None:
        self.writer.set_budget(state.rules.media_bytes)
        if state.rules.save_graph:
            graph = self._graph_def
            self.writer.graph(
                "graph.pbtxt", lambda: to_text(graph()), lambda: graph().SerializeToString()
            )

    def after_train(self, state: TrainerState) -> None:
        if state.rules.summaries.seconds:
            self._write_scalars(state)

    def _write_scalars(self, state: TrainerState) -> None:
        result, now, since = state.result, state.cadence.now, self._summarized
        if now.step > since.step and result.losses:
            pace = (now.step - since.step) / max(now.seconds - since.seconds, 1e-9)
            extra = {LEARNING_RATE: result.learning_rate, STEPS_PER_SECOND: pace}
            metrics = history.finite(result.losses | extra)
            self.history.add(
                "train", now.step, metrics=metrics, loss_curve=_loss_curve(self._losses)
            )
            self.writer.scalars(self._curves.folder(""), now.step, self._curves.tagged(metrics))
        self._summarized, self._losses = now, []
