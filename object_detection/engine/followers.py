"""The members of a cluster that are not its chief. They write no file."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable

from object_detection import runtime
from object_detection.console import log
from object_detection.engine import divergence, members, progress
from object_detection.engine.cluster import Cluster
from object_detection.engine.members import LOST, Board, Member, Orders, Phase
from object_detection.inputs.batches import TrainingBatches
from object_detection.policy.rules import crosses
from object_detection.runtime import tf

_RETRY_SECONDS = 1.0
_FAREWELL_SECONDS = 60
"""How long a parameter server stays for workers that have not yet heard of the end."""


def _work_while_running(member: Member, batches: TrainingBatches) -> None:
    config = member.graph.config
    first = 0 if config.sync_replicas else member.cluster.rank * config.startup_delay_steps
    with member.reading(batches):
        while (orders := member.read_orders()).phase == Phase.RUNNING:
            started, before = time.monotonic(), member.step
            idle = member.step < first or 0 < orders.last_step <= member.step
            outcome = None if idle else member.contribute()
            if outcome is None:
                time.sleep(members.POLL_SECONDS)
                continue
            divergence.check(outcome)
            if crosses(config.log_interval_steps, before, outcome.step):
                log.info(progress.step_line(outcome, time.monotonic() - started))


def work(member: Member, batches: Callable[[int], TrainingBatches]) -> None:
    """Until the chief says that training has finished. `batches` takes the seed."""
    announced = False
    while True:
        with contextlib.suppress(*LOST), member.connected():
            while True:
                orders = Orders()
                with contextlib.suppress(
                    tf.errors.FailedPreconditionError, tf.errors.NotFoundError
                ):
                    orders = member.read_orders()
                if orders.phase == Phase.FINISHED:
                    log.info("The chief has finished training.")
                    return member.depart()
                if orders.phase == Phase.RUNNING:
                    announced = False
                    _work_while_running(member, batches(orders.seed))
                    continue
                if not announced:
                    log.info("Waiting for the chief.")
                announced = True
                time.sleep(_RETRY_SECONDS / 4)
        log.warning("Lost a parameter server. Start it again, and this worker will go on.")
        time.sleep(_RETRY_SECONDS)


def serve_parameters(cluster: Cluster) -> None:
    server = members.start_server(cluster, runtime.session_config(use_gpu=False))
    log.info(
        f"Parameter server {cluster.index} is listening on"
        f" {cluster.addresses['ps'][cluster.index]}."
    )
    with tf.Graph().as_default() as graph, tf.device(cluster.device):
        board = Board(cluster)
    deadline = float("inf")
    while time.monotonic() < deadline:
        config = runtime.session_config(use_gpu=False)
        config.operation_timeout_in_ms = 5000
        session = members.connect(server.target, cluster, graph, config)
        with contextlib.suppress(tf.errors.OpError), contextlib.closing(session):
            while time.monotonic() < deadline:
                orders, departures = session.run((board.orders, board.departures))
                if Orders(*orders).phase == Phase.FINISHED:
                    # The other servers need a moment to hear of it too.
                    wait = (
                        3 * _RETRY_SECONDS
                        if departures >= cluster.workers - 1
                        else _FAREWELL_SECONDS
                    )
                    deadline = min(deadline, time.monotonic() + wait)
                else:
                    deadline = float("inf")
                time.sleep(_RETRY_SECONDS / 2)
        time.sleep(_RETRY_SECONDS)
    log.info("The chief has finished training.")
