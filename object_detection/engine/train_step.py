"""Takes training steps on one machine."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import itertools
import os
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from object_detection.architectures.weights import fine_tuning, restore
from object_detection.common.console import log
from object_detection.common.parallel import prefetch
from object_detection.config.pipeline import oneof
from object_detection.engine import schedules
from object_detection.engine.devices import DeviceLayout
from object_detection.engine.state import StepResult
from object_detection.engine.step_graph import FINE_TUNE, STEP, StepGraph
from object_detection.inputs.batches import Batch, TrainingBatches
from object_detection.runs.checkpoints.async_saver import Snapshot
from object_detection.runs.checkpoints.bundle import Values
from object_detection.system import gpu
from object_detection.system.runtime import tf


class TrainStep:
    """Runs the step's graph in a session, and moves the variables in and out of it."""

    def __init__(self, graph: StepGraph, layout: DeviceLayout, batches: TrainingBatches) -> None:
        self.graph, self.layout, self.batches = graph, layout, batches
        self.step = 0
        self.rate_factor = 1.0
        """Factor on the schedule's learning rate, from reduce_on_plateau."""
        self.seconds_waited = 0.0
        """Steps have waited this long for their batches."""
        self._train_op: Any = None
        self._session: tf.Session = None
        self._calibrate: Callable[[Values, Iterator[Batch]], Values] | None = None

    def build(self, stored: Mapping[str, object]) -> None:
        """Builds the graph in the dialect of these stored weights, unless it has that already."""
        graph, size = self.graph, self.batches.size
        dialect = restore.dialect(graph.model_config, stored)
        if dialect == graph.dialect:
            return
        graph.build(self.layout, size, dialect)
        if self.layout.bfloat16 and graph.gains_from_bfloat16:
            log.info("Convolutions run in bfloat16.")
        elif self.layout.bfloat16:
            log.warning(
                f"{graph.place('train_config.use_bfloat16')}: bfloat16 would slow this model down, "
                "since many of its layers have a depth that is no multiple of 16. Training in "
                "float32."
            )
            self.layout = dataclasses.replace(self.layout, bfloat16=False)
            graph.build(self.layout, size, dialect)
        self.batches.dialect, self._train_op = dialect, None
        if self._session:  # A cluster's worker hears of the dialect once it is connected.
            self._session.close()
            self._connect()

    def resumed(self, values: Values, prefix: str) -> Values:
        """Builds the graph for a run's checkpoint, and returns the values to go on with."""
        graph, self._calibrate = self.graph, None
        values = restore.migrated(values, graph.model_config, prefix)
        self.build(values)
        return restore.for_resuming(
            values, graph.model_config, graph.weights.shapes, graph.slot_shapes, prefix
        )

    def fine_tuned(self) -> Values:
        """Builds the graph for fine_tune_checkpoint, and returns the values to start with."""
        graph = self.graph
        stored = fine_tuning.read(graph.config, graph.model_config, graph.place(FINE_TUNE))
        self.build(stored.values)
        self._calibrate = stored.calibrate
        return graph.fine_tuned(stored, self.batches.dataset.source.labels.names)

    def _build_train_op(self) -> Any:
        return self.graph.update(self.graph.gradients), self.graph.batch_norm_updates

    def _new_session(self) -> tf.Session:
        config = self.layout.session_config(self.graph.gains_from_fusing)
        return tf.Session(graph=self.graph.graph, config=config)

    def _connect(self) -> None:
        if self._train_op is None:
            with self.graph.graph.as_default(), tf.device(self.layout.host):
                self._train_op = self._build_train_op()
        self._session = self._new_session()

    @contextlib.contextmanager
    def connected(self) -> Iterator[None]:
        if self.graph.dialect is None:
            self.build({})
        self._connect()
        try:
            with ThreadPoolExecutor(1, "snapshot") as self._copier:
                yield
        finally:
            self._session.close()
            self._session = None

    def load(self, values: Values, seed: int) -> None:
        self.build(values)
        if self._calibrate:
            batches = (self.batches.after(seed, step) for step in itertools.count())
            weights = {name: values[name] for name in self.graph.weights.by_name}
            values = self.graph.completed(self._calibrate(weights, batches), 0, seed)
            self._calibrate = None
        with gpu.explained("Loading the weights", self.layout.use_gpu):
            self.graph.loader.load(self._session, values)
        self.step = int(values[STEP])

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
