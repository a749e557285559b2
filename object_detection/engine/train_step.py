"""Takes training steps on one machine."""

from __future__ import annotations

import contextlib
import functools
import itertools
import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from object_detection import gpu
from object_detection.architectures import first_release
from object_detection.config.pipeline import oneof
from object_detection.engine import schedules
from object_detection.engine.devices import DeviceLayout
from object_detection.engine.state import StepResult
from object_detection.engine.step_graph import STEP, StepGraph
from object_detection.inputs.batches import TrainingBatches
from object_detection.parallel import prefetch
from object_detection.runs.async_saver import Snapshot
from object_detection.runs.bundle import Values
from object_detection.runtime import tf


class TrainStep:
    """It runs the step's graph in a session, and moves the variables in and out of it."""

    def __init__(self, graph: StepGraph, layout: DeviceLayout, batches: TrainingBatches) -> None:
        self.graph, self.layout, self.batches = graph, layout, batches
        self.step = 0
        self.rate_factor = 1.0
        """Factor on the schedule's learning rate, from reduce_on_plateau."""
        self.seconds_waited = 0.0
        """Steps have waited this long for their batches."""
        self._train_op: Any = None

    def _build_train_op(self) -> Any:
        return self.graph.update(self.graph.gradients), self.graph.batch_norm_updates

    def _new_session(self) -> tf.Session:
        config = self.layout.session_config(self.graph.gains_from_fusing)
        return tf.Session(graph=self.graph.graph, config=config)

    @contextlib.contextmanager
    def connected(self) -> Iterator[None]:
        if self._train_op is None:
            with self.graph.graph.as_default(), tf.device(self.layout.host):
                self._train_op = self._build_train_op()
        with (
            contextlib.closing(self._new_session()) as self._session,
            ThreadPoolExecutor(1, "snapshot") as self._copier,
        ):
            yield

    def load(self, values: Values, seed: int) -> None:
        with gpu.explained("Loading the weights", self.layout.use_gpu):
            self.graph.loader.load(self._session, values)
        self.step = int(values[STEP])
        self.batches.first_release = bool(values.get(first_release.FLAG))

    @contextlib.contextmanager
    def reading(self, seed: int) -> Iterator[None]:
        """Prepares the batches from the present step on."""
        make = functools.partial(self.batches.after, seed)
        threads = self.batches.threads(os.cpu_count() or 1) if self.layout.use_gpu else 1
        with contextlib.ExitStack() as stack:
            made = prefetch(make, itertools.count(self.step), threads)
            self._next = stack.enter_context(contextlib.closing(made))
            if self.layout.stages:  # One thread keeps the batches in order.
                staged = prefetch(functools.partial(self.graph.stage, self._session), made, 1)
                self._next = stack.enter_context(contextlib.closing(staged))
            yield

    def _learning_rate(self, last_step: int) -> float:
        config = oneof(self.graph.config.optimizer)[1].learning_rate
        return self.rate_factor * schedules.learning_rate(config, self.step, last_step)

    def _compute(self, last_step: int, feed: dict[tf.Tensor, Any] | None = None) -> StepResult:
        """Runs the training op on the next batch."""
        with gpu.explained(f"Step {self.step + 1}", self.layout.use_gpu):
            started = time.monotonic()
            batch, rate = next(self._next), self._learning_rate(last_step)
            self.seconds_waited += time.monotonic() - started
            feed = {**self.graph.feed(batch), self.graph.learning_rate: rate, **(feed or {})}
            if self.step == 0 and self.graph.in_place_updates:
                self._session.run(self.graph.in_place_updates, feed)
            feed = self.graph.without_pixels(feed) if self.layout.stages else feed
            losses, _ = self._session.run((self.graph.losses, self._train_op), feed)
        self.batches.dataset.report()
        return StepResult(
            self.step + 1, {t: float(v) for t, v in losses.items()}, rate, batch.places
        )

    def run(self, last_step: int) -> StepResult:
        result = self._compute(last_step)
        self.step = result.step
        return result

    def snapshot(self) -> Snapshot:
        self._session.run(self.graph.hold)
        return self._copier.submit(self._copy, self.step)

    def _copy(self, step: int) -> Values:
        names = (variable.name for variable in self.graph.variables)
        values = map(np.asarray, self._session.run(self.graph.release))
        return dict(zip(names, values, strict=True)) | {STEP: np.array(step, np.int64)}

    def announce_end(self, finished: bool) -> None:
        """Tells the rest of a cluster that this process has stopped. One machine has no rest."""
