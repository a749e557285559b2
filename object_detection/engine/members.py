"""Training steps in a cluster. Members agree through a few variables on a parameter server."""

from __future__ import annotations

import contextlib
import dataclasses
import enum
import math
import time
from typing import Any, NamedTuple

import numpy as np

from object_detection.architectures.weights import Variable
from object_detection.checkpointing.bundle import Values
from object_detection.console import log
from object_detection.engine.cluster import Cluster
from object_detection.engine.devices import Layout
from object_detection.engine.step_graph import StepGraph
from object_detection.engine.stepper import Outcome, Stepper
from object_detection.errors import RunError
from object_detection.runtime import tf

LOST = (
    tf.errors.UnavailableError,
    tf.errors.AbortedError,
    tf.errors.FailedPreconditionError,
    tf.errors.NotFoundError,
    tf.errors.CancelledError,
)
"""What a call raises when a parameter server is down, or has restarted with nothing in it."""
POLL_SECONDS = 0.02


class Phase(enum.IntEnum):
    PAUSED = 0
    RUNNING = 1
    FINISHED = 2


class Orders(NamedTuple):
    """What the chief tells the others."""

    phase: int = Phase.PAUSED
    last_step: int = 0
    seed: int = 0


class Board:
    """The shared variables that are no part of the model."""

    def __init__(self, cluster: Cluster) -> None:
        device = cluster.parameter_devices[0]
        orders = Variable("cluster/orders", (len(Orders._fields),), device, tf.int64)
        departures = Variable("cluster/departures", (), device, tf.int64)
        self.new_orders = tf.placeholder(tf.int64, orders.shape)
        self.orders, self.post = orders.read(), orders.assign(self.new_orders)
        self.departures, self.reset = departures.read(), departures.assign(np.int64(0))
        with departures.home():
            self.depart = tf.raw_ops.AssignAddVariableOp(
                resource=departures.handle, value=np.int64(1)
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
    """To the parameter servers alone, so that no other member's death matters."""
    config.device_filters.extend(["/job:ps", cluster.device])
    return tf.Session(target, graph, config)


class Member(Stepper):
    """Asynchronous: each member applies its own gradients."""

    def __init__(self, graph: StepGraph, layout: Layout, cluster: Cluster) -> None:
        self.cluster = cluster
        with graph.graph.as_default(), tf.device(layout.host):
            self._board, self._shared_step = Board(cluster), graph.step.read()
            super().__init__(graph, layout)
        self._server = None if cluster.master else start_server(cluster, layout.session_config())
        self._orders = Orders()

    def _connect(self) -> tf.Session:
        log.info("Connecting to the parameter servers. This waits until all of them are up.")
        target = self._server.target if self._server else self.cluster.master
        config = self.layout.session_config()
        return connect(target, self.cluster, self.graph.graph, config)

    def _post(self, orders: Orders) -> None:
        self._session.run(self._board.post, {self._board.new_orders: orders})
        self._orders = orders

    def load(self, values: Values, seed: int) -> None:
        self._post(Orders(seed=seed))
        self._session.run(self._board.reset)
        super().load(values, seed)

    def read_orders(self) -> Orders:
        """Also catches up with the shared step."""
        orders = Orders(*self._session.run(self._board.orders).tolist())
        if orders.phase == Phase.RUNNING:
            self._catch_up()
        return orders

    def _catch_up(self) -> None:
        self.step = int(self._session.run(self._shared_step))

    def contribute(self) -> Outcome | None:
        """None if there is nothing to do until the step moves on."""
        outcome = self._compute(self._train)
        self._catch_up()
        return dataclasses.replace(outcome, step=self.step)

    def _lead(self) -> Outcome:
        outcome = self.contribute()
        assert outcome is not None
        return outcome

    def advance(self, last_step: int) -> Outcome:
        """The chief's step."""
        orders = self._orders._replace(phase=Phase.RUNNING, last_step=last_step)
        if orders != self._orders:
            self._post(orders)
        self._catch_up()
        if 0 < last_step <= self.step:  # The workers got there first.
            return Outcome(self.step, {}, self._rate, [])
        return self._lead()

    def announce_end(self, finished: bool) -> None:
        with contextlib.suppress(*LOST):
            self._post(self._orders._replace(phase=Phase.FINISHED if finished else Phase.PAUSED))

    def depart(self) -> None:
        with contextlib.suppress(*LOST):
            self._session.run(self._board.depart)


class SynchronousMember(Member):
    """Gradients meet in accumulators, which drop stale ones. The chief applies their mean."""

    def _build(self) -> Any:
        graph, self._needed = self.graph, self.graph.config.replicas_to_aggregate
        self._share = math.ceil(self._needed / self.cluster.workers)
        self._given = (-1, 0)
        self._for_step = tf.placeholder(tf.int64, ())
        pools, gives, means = [], [], {}

        def pool(variable: Variable, gradient: tf.Tensor) -> tf.Tensor:
            with variable.home():
                pools.append(
                    tf.ConditionalAccumulator(tf.float32, variable.shape, f"{variable.name}/pool")
                )
                gives.append(pools[-1].apply_grad(gradient, self._for_step))
                return pools[-1].take_grad(1)

        for name, gradient in graph.gradients.items():
            means[name] = pool(graph.weights.by_name[name].variable, gradient)
        # This last pool counts the contributions that have arrived whole.
        with tf.control_dependencies(gives):
            token = tf.identity(0.0)
        emptied = pool(graph.step, token)
        self._arrived = pools[-1].num_accumulated()
        self._rewind = [one.set_global_step(self._for_step) for one in pools]
        with tf.control_dependencies([emptied]):
            self._apply = graph.update(means)
        return gives[-1], graph.statistics

    def load(self, values: Values, seed: int) -> None:
        super().load(values, seed)
        self._session.run(self._rewind, {self._for_step: self.step})

    def _give(self) -> Outcome:
        self._given = (self.step, self._given[1] + 1 if self._given[0] == self.step else 1)
        return self._compute(self._train, {self._for_step: self.step})

    def contribute(self) -> Outcome | None:
        return (
            None
            if self._given >= (self.step, self._share) and self._given[0] == self.step
            else self._give()
        )

    def _lead(self) -> Outcome:
        while True:
            started = time.monotonic()
            outcome = self._give()
            # If the others take too long, one may be dead, and the chief does its share.
            patience = 2 * (time.monotonic() - started) + 1 if self._given[1] == self._share else 0
            deadline = time.monotonic() + patience
            while (
                arrived := self._session.run(self._arrived)
            ) < self._needed and time.monotonic() < deadline:
                time.sleep(POLL_SECONDS)
            if arrived >= self._needed:
                self._session.run(self._apply, {self.graph.rate: outcome.rate})
                self.step += 1
                return outcome
