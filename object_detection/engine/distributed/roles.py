"""What a cluster's workers and parameter servers do. Unlike the chief, they write no file."""

from __future__ import annotations

import contextlib
import time

from object_detection.common.console import log
from object_detection.engine.distributed import steps
from object_detection.engine.distributed.cluster import Cluster
from object_detection.engine.distributed.steps import (
    CONNECTION_ERRORS,
    AsynchronousStep,
    ClusterStatus,
    Phase,
    SharedState,
)
from object_detection.engine.hooks import progress, stopping
from object_detection.policy.rules import crosses
from object_detection.system import runtime
from object_detection.system.runtime import tf

_RETRY_SECONDS = 1.0
_FAREWELL_SECONDS = 60
"""How long a parameter server waits for workers that have not yet heard of the end."""


def _work_while_running(worker: AsynchronousStep, seed: int) -> None:
    config = worker.graph.config
    first = 0 if config.sync_replicas else worker.cluster.rank * config.startup_delay_steps
    with worker.reading(seed):
        while (status := worker.read_status()).phase == Phase.RUNNING:
            started, before = time.monotonic(), worker.step
            idle = worker.step < first or 0 < status.last_step <= worker.step
            result = None if idle else worker.contribute(status.last_step)
            if result is None:
                time.sleep(steps.POLL_SECONDS)
                continue
            stopping.check_loss(result)
            if crosses(config.log_interval_steps, before, result.step):
                log.info(progress.step_line(result, time.monotonic() - started))


def work(worker: AsynchronousStep) -> None:
    """Computes steps until the chief says that training has finished."""
    announced = False
    while True:
        with contextlib.suppress(*CONNECTION_ERRORS), worker.connected():
            while True:
                status = ClusterStatus()
                with contextlib.suppress(
                    tf.errors.FailedPreconditionError, tf.errors.NotFoundError
                ):
                    status = worker.read_status()
                if status.phase == Phase.FINISHED:
                    log.info("The chief has finished training.")
                    return worker.leave()
                if status.phase == Phase.RUNNING:
                    announced = False
                    _work_while_running(worker, status.seed)
                    continue
                if not announced:
                    log.info("Waiting for the chief.")
                announced = True
                time.sleep(_RETRY_SECONDS / 4)
        log.warning("Lost a parameter server. Start it again, and this worker will go on.")
        time.sleep(_RETRY_SECONDS)


def serve_parameters(cluster: Cluster) -> None:
    server = steps.start_server(cluster, runtime.session_config(use_gpu=False))
    log.info(
        f"Parameter server {cluster.index} is listening on"
        f" {cluster.addresses['ps'][cluster.index]}."
    )
    with tf.Graph().as_default() as graph, tf.device(cluster.device):
        shared = SharedState(cluster)
    deadline = float("inf")
    while time.monotonic() < deadline:
        config = runtime.session_config(use_gpu=False)
        config.operation_timeout_in_ms = 5000
        session = steps.connect(server.target, cluster, graph, config)
        with contextlib.suppress(tf.errors.OpError), contextlib.closing(session):
            while time.monotonic() < deadline:
                status, workers_left = session.run((shared.status, shared.workers_left))
                if ClusterStatus(*status).phase == Phase.FINISHED:
                    # The other servers need a moment to hear of it too.
                    wait = (
                        3 * _RETRY_SECONDS
                        if workers_left >= cluster.workers - 1
                        else _FAREWELL_SECONDS
                    )
                    deadline = min(deadline, time.monotonic() + wait)
                else:
                    deadline = float("inf")
                time.sleep(_RETRY_SECONDS / 2)
        time.sleep(_RETRY_SECONDS)
    log.info("The chief has finished training.")
