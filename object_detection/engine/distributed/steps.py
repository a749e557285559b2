"""Training steps in a cluster. The workers agree through a few variables on a parameter server."""

from __future__ import annotations

import contextlib
import dataclasses
import enum
import math
import time
from typing import Any, NamedTuple

import numpy as np

from object_detection.architectures.variables import Variable
from object_detection.architectures.weights import restore
from object_detection.common.console import log
from object_detection.common.errors import RunError
from object_detection.engine.devices import DeviceLayout
from object_detection.engine.distributed.cluster import Cluster
from object_detection.engine.state import StepResult
from object_detection.engine.step_graph import StepGraph
from object_detection.engine.train_step import TrainStep
from object_detection.inputs.batches import TrainingBatches
from object_detection.runs.checkpoints.bundle import Values
from object_detection.system.runtime import tf

CONNECTION_ERRORS = (
    tf.errors.UnavailableError,
    tf.errors.AbortedError,
    tf.errors.FailedPreconditionError,
    tf.errors.NotFoundError,
    tf.errors.CancelledError,
)
"""A call raises one of these when a parameter server is down, or has restarted empty."""
POLL_SECONDS = 0.02
_FIXED_POINT = 10**15


class Phase(enum.IntEnum):
    """What the chief is doing."""

    PAUSED = 0
    RUNNING = 1
    FINISHED = 2


class ClusterStatus(NamedTuple):
    """What the chief tells the other workers."""

    phase: int = Phase.PAUSED
    last_step: int = 0
    seed: int = 0
    rate_factor: int = _FIXED_POINT
    """Factor on the learning rate, in fixed point."""
    dialect_mark: int = 0
    """The stored model's restore.DIALECT_MARK."""


class SharedState:
    """The variables that hold the cluster's status, which are no part of the model."""

    def __init__(self, cluster: Cluster) -> None:
        device = cluster.parameter_devices[0]
        status = Variable("cluster/orders", (len(ClusterStatus._fields),), device, tf.int64)
        workers_left = Variable("cluster/departures", (), device, tf.int64)
        self.new_status = tf.placeholder(tf.int64, status.shape)
        self.status, self.publish = status.read(), status.assign(self.new_status)
        self.workers_left, self.reset = workers_left.read(), workers_left.assign(np.int64(0))
        with workers_left.on_device():
            self.leave = tf.raw_ops.AssignAddVariableOp(
                resource=workers_left.handle, value=np.int64(1)
            )


def start_server(cluster: Cluster, config: tf.ConfigProto) -> tf.train.Server:
    try:
        return tf.train.Server(cluster.addresses, cluster.job, cluster.index, "grpc", config)
    except tf.errors.OpError:
        raise RunError(
            f"Cannot listen on {cluster.addresses[cluster.job][cluster.index]}. Stop the program "
            "that uses this port, or name another in TF_CONFIG."
        ) from None


def connect(target: str, cluster: Cluster, graph: tf.Graph, config: tf.ConfigProto) -> tf.Session:
    """Connects to the parameter servers alone, so that no other worker's death matters."""
    config.device_filters.extend(["/job:ps", cluster.device])
    return tf.Session(target, graph, config)


class AsynchronousStep(TrainStep):
    """A step in which each worker applies its own gradients to the shared variables."""

    def __init__(
        self, graph: StepGraph, layout: DeviceLayout, batches: TrainingBatches, cluster: Cluster
    ) -> None:
        super().__init__(graph, layout, batches)
        self.cluster = cluster
        batches.shared_step = lambda: self.step
        self._server = None if cluster.master else start_server(cluster, layout.session_config())
        self._status = ClusterStatus()

    def _build_train_op(self) -> Any:
        self._shared, self._shared_step = SharedState(self.cluster), self.graph.step.read()
        return self._build_contribution()

    def _build_contribution(self) -> Any:
        return super()._build_train_op()

    def _new_session(self) -> tf.Session:
        log.info("Connecting to the parameter servers. This waits until all of them are up.")
        target = self._server.target if self._server else self.cluster.master
        config = self.layout.session_config()
        return connect(target, self.cluster, self.graph.graph, config)

    def _publish(self, status: ClusterStatus) -> None:
        self._session.run(self._shared.publish, {self._shared.new_status: status})
        self._status = status

    def load(self, values: Values, seed: int) -> None:
        self._publish(
            ClusterStatus(seed=seed, dialect_mark=int(values.get(restore.DIALECT_MARK, 0)))
        )
        self._session.run(self._shared.reset)
        super().load(values, seed)

    def read_status(self) -> ClusterStatus:
        """Returns the chief's status, and catches up with the shared step."""
        status = ClusterStatus(*self._session.run(self._shared.status).tolist())
        if status.phase == Phase.RUNNING:
            self.build({restore.DIALECT_MARK: status.dialect_mark})
            self.rate_factor = status.rate_factor / _FIXED_POINT
            self._catch_up()
        return status

    def _catch_up(self) -> None:
        self.step = int(self._session.run(self._shared_step))

    def contribute(self, last_step: int) -> StepResult | None:
        """Computes one batch. Returns None if there is nothing to do until the step moves on."""
        result = self._compute(last_step)
        self._catch_up()
        return dataclasses.replace(result, step=self.step)

    def _run_as_chief(self, last_step: int) -> StepResult:
        result = self.contribute(last_step)
        assert result is not None
        return result

    def run(self, last_step: int) -> StepResult:
        """Takes the chief's step."""
        factor = round(self.rate_factor * _FIXED_POINT)
        status = self._status._replace(phase=Phase.RUNNING, last_step=last_step, rate_factor=factor)
        if status != self._status:
            self._publish(status)
        self._catch_up()
        if 0 < last_step <= self.step:  # The workers got there first.
            return StepResult(self.step, {}, self._learning_rate(last_step))
        return self._run_as_chief(last_step)

    def announce_end(self, finished: bool) -> None:
        with contextlib.suppress(*CONNECTION_ERRORS):
            self._publish(self._status._replace(phase=Phase.FINISHED if finished else Phase.PAUSED))

    def leave(self) -> None:
        with contextlib.suppress(*CONNECTION_ERRORS):
            self._session.run(self._shared.leave)


class SynchronousStep(AsynchronousStep):
    """A step in which the chief applies the mean of the workers' fresh gradients."""

    def _build_contribution(self) -> Any:
        graph, self._needed = self.graph, self.graph.config.replicas_to_aggregate
        self._quota = math.ceil(self._needed / self.cluster.workers)
        self._sent = (-1, 0)
        self._for_step = tf.placeholder(tf.int64, ())
        accumulators, contributions, means = [], [], {}

        def accumulate(variable: Variable, gradient: tf.Tensor) -> tf.Tensor:
            with variable.on_device():
                accumulators.append(
                    tf.ConditionalAccumulator(tf.float32, variable.shape, f"{variable.name}/pool")
                )
                contributions.append(accumulators[-1].apply_grad(gradient, self._for_step))
                return accumulators[-1].take_grad(1)

        for name, gradient in graph.gradients.items():
            means[name] = accumulate(graph.weights.by_name[name].variable, gradient)
        # This last accumulator counts the contributions that have arrived whole.
        with tf.control_dependencies(contributions):
            token = tf.identity(0.0)
        emptied = accumulate(graph.step, token)
        self._arrived = accumulators[-1].num_accumulated()
        self._set_step = [one.set_global_step(self._for_step) for one in accumulators]
        with tf.control_dependencies([emptied]):
            self._apply = graph.update(means)
        return contributions[-1], graph.batch_norm_updates

    def load(self, values: Values, seed: int) -> None:
        super().load(values, seed)
        self._session.run(self._set_step, {self._for_step: self.step})

    def _send_gradients(self, last_step: int) -> StepResult:
        self._sent = (self.step, self._sent[1] + 1 if self._sent[0] == self.step else 1)
        return self._compute(last_step, {self._for_step: self.step})

    def contribute(self, last_step: int) -> StepResult | None:
        return (
            None
            if self._sent >= (self.step, self._quota) and self._sent[0] == self.step
            else self._send_gradients(last_step)
        )

    def _run_as_chief(self, last_step: int) -> StepResult:
        while True:
            started = time.monotonic()
            result = self._send_gradients(last_step)
            # If the others take too long, one may be dead, and the chief does its part.
            patience = 2 * (time.monotonic() - started) + 1 if self._sent[1] == self._quota else 0
            deadline = time.monotonic() + patience
            while (
                arrived := self._session.run(self._arrived)
            ) < self._needed and time.monotonic() < deadline:
                time.sleep(POLL_SECONDS)
            if arrived >= self._needed:
                self._session.run(self._apply, {self.graph.learning_rate: result.learning_rate})
                self.step += 1
                return result
