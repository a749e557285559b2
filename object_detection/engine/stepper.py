"""Takes training steps on one machine."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from object_detection.checkpointing.background import Snapshot
from object_detection.checkpointing.bundle import Values
from object_detection.config.pipeline import chosen
from object_detection.engine import schedules
from object_detection.engine.devices import Layout
from object_detection.engine.step_graph import STEP, StepGraph
from object_detection.errors import RunError
from object_detection.inputs import batches
from object_detection.inputs.batches import TrainingBatches
from object_detection.runtime import tf


@dataclass(frozen=True)
class Outcome:
    step: int
    """Steps done, with this one."""
    losses: dict[str, float]
    """Empty if this process did not compute the step."""
    rate: float
    places: list[str]


class Stepper:
    def __init__(self, graph: StepGraph, layout: Layout) -> None:
        self.graph, self.layout = graph, layout
        self.step = 0
        self._train = self._build()

    def _build(self) -> Any:
        return self.graph.update(self.graph.gradients), self.graph.statistics

    def _connect(self) -> tf.Session:
        config = self.layout.session_config()
        return tf.Session(graph=self.graph.graph, config=config)

    @contextlib.contextmanager
    def connected(self) -> Iterator[None]:
        with (
            contextlib.closing(self._connect()) as self._session,
            ThreadPoolExecutor(1, "snapshot") as self._copier,
        ):
            yield

    def load(self, values: Values, seed: int) -> None:
        self.graph.loader.load(self._session, values)
        self.step = int(values[STEP])

    @contextlib.contextmanager
    def reading(self, source: TrainingBatches) -> Iterator[None]:
        threads = 0 if self.layout.use_gpu else 1
        with contextlib.closing(
            batches.ahead(source.after, itertools.count(self.step), threads)
        ) as self._batches:
            yield

    @property
    def _rate(self) -> float:
        return schedules.learning_rate(
            chosen(self.graph.config.optimizer)[1].learning_rate, self.step
        )

    def _compute(self, operation: Any, feed: dict[tf.Tensor, Any] | None = None) -> Outcome:
        """Runs `operation` on the next batch."""
        batch, rate = next(self._batches), self._rate
        feed = {**self.graph.feed(batch), self.graph.rate: rate, **(feed or {})}
        try:
            if self.step == 0 and self.graph.first_statistics:
                self._session.run(self.graph.first_statistics, feed)
            losses, _ = self._session.run((self.graph.losses, operation), feed)
        except tf.errors.ResourceExhaustedError:
            raise RunError(
                f"Step {self.step + 1} ran out of memory. Lower batch_size or the image_resizer's "
                "size, close other programs, and run the same command again."
            ) from None
        return Outcome(
            self.step + 1, {tag: float(v) for tag, v in losses.items()}, rate, batch.places
        )

    def advance(self, last_step: int) -> Outcome:
        outcome = self._compute(self._train)
        self.step = outcome.step
        return outcome

    def snapshot(self) -> Snapshot:
        self._session.run(self.graph.hold)
        return self._copier.submit(self._copy, self.step)

    def _copy(self, step: int) -> Values:
        names = (variable.name for variable in self.graph.variables)
        values = map(np.asarray, self._session.run(self.graph.release))
        return dict(zip(names, values, strict=True)) | {STEP: np.array(step, np.int64)}

    def announce_end(self, finished: bool) -> None:
        """For a cluster's other members."""
