"""The process's place in a cluster, from TF_CONFIG or the legacy flags. No TensorFlow."""

from __future__ import annotations

import ipaddress
import json
import os
import re
import socket
from dataclasses import dataclass, field

import psutil

from object_detection.common.errors import InputError

TRUSTED = "OBJECT_DETECTION_TRUSTED_NETWORK"
_CHIEFS = ("master", "chief")
_JOBS = (*_CHIEFS, "worker", "ps")


@dataclass(frozen=True)
class Cluster:
    """A cluster, and this process's job in it."""

    job: str
    index: int
    rank: int
    """The process's number among the workers, where 0 is the chief."""
    workers: int
    """The number of workers, with the chief."""
    parameter_servers: int
    addresses: dict[str, list[str]] = field(default_factory=dict)
    """Each job's addresses, for the server that this process starts. None with --master."""
    master: str = ""

    @property
    def device(self) -> str:
        return f"/job:{self.job}/task:{self.index}"

    @property
    def parameter_devices(self) -> tuple[str, ...]:
        tasks = [f"/job:ps/task:{n}" for n in range(self.parameter_servers)] or [self.device]
        return tuple(f"{task}/device:CPU:0" for task in tasks)

    @property
    def is_chief(self) -> bool:
        return self.job != "ps" and self.rank == 0


@dataclass(frozen=True)
class Flags:
    """The flags with which legacy/train.py describes a cluster."""

    master: str = ""
    task: int = 0
    worker_replicas: int = 1
    ps_tasks: int = 0


def _refuse(text: str) -> InputError:
    return InputError(f"TF_CONFIG: {text} docs/scaling.md has an example.")


def _from_environment(text: str) -> Cluster | None:
    try:
        config = json.loads(text)
        addresses, task = config.get("cluster") or {}, config.get("task") or {}
        job, index = task.get("type", "master"), int(task.get("index", 0))
        addresses = {name: hosts for name, hosts in addresses.items() if hosts}
    except (ValueError, AttributeError, TypeError, RecursionError) as error:
        raise _refuse(f'this is not JSON with a "cluster" and a "task" ({error}).') from None
    if not addresses:
        return None
    for name, hosts in addresses.items():
        if name not in _JOBS:
            raise _refuse(
                f'there is no job "{name}". Use chief, worker and ps; the chief evaluates.'
            )
        if not isinstance(hosts, list) or not all(
            re.fullmatch(r"\S+:\d+", str(one)) for one in hosts
        ):
            raise _refuse(f'"{name}" must be a list of "host:port".')
    if not 0 <= index < len(addresses.get(str(job), ())):
        raise _refuse(f"the cluster has no {job} {index}. Correct the task's type or index.")
    chiefs = sum(len(addresses.get(name, ())) for name in _CHIEFS)
    workers, servers = chiefs + len(addresses.get("worker", ())), len(addresses.get("ps", ()))
    if chiefs > 1 or not workers:
        raise _refuse("a cluster has exactly one chief.")
    if workers > 1 and not servers:
        raise _refuse('several workers need a "ps" job to hold the variables. Add one.')
    rank = index + chiefs if job == "worker" else 0
    return Cluster(job, index, rank, workers, servers, addresses) if servers else None


def _refuse_public_machine() -> None:
    """Refuses to start a server on a machine that has a public address.

    TensorFlow's server listens on every interface, whatever address it is given.
    """
    if os.environ.get(TRUSTED) == "1":
        return
    for name, addresses in psutil.net_if_addrs().items():
        for one in addresses:
            is_ip = one.family in (socket.AF_INET, socket.AF_INET6)
            if is_ip and ipaddress.ip_address(one.address).is_global:
                raise InputError(
                    f"TF_CONFIG: this machine has the public address {one.address} ({name}). A "
                    "cluster's port listens on every address and has no authentication, so anyone "
                    "who reaches it can run code as you. Let a firewall admit only the cluster's "
                    f"machines to the port, and then set the environment variable {TRUSTED}=1."
                )


def find(tf_config: str, flags: Flags) -> Cluster | None:
    """Returns the cluster that this process is in, or None on one machine."""
    if cluster := _from_environment(tf_config.strip() or "{}"):
        actual = Flags("", cluster.index, cluster.workers, cluster.parameter_servers)
        for name, value in vars(flags).items():
            if value not in (vars(Flags())[name], vars(actual)[name]):
                raise InputError(f"--{name}={value} contradicts TF_CONFIG. Remove the flag.")
        _refuse_public_machine()
        return cluster
    if flags == Flags(ps_tasks=flags.ps_tasks):  # Tutorials give --ps_tasks=1 with their clones.
        return None
    if not flags.master.startswith("grpc://"):
        raise InputError(
            "--task, --worker_replicas and --ps_tasks describe a cluster, and need this worker's "
            "running server as --master=grpc://HOST:PORT. Or set TF_CONFIG; see docs/scaling.md."
        )
    if flags.task >= flags.worker_replicas or (flags.worker_replicas > 1 and not flags.ps_tasks):
        raise InputError(
            "--task must be below --worker_replicas, and several workers need --ps_tasks."
        )
    return Cluster(
        "worker", flags.task, flags.task, flags.worker_replicas, flags.ps_tasks, master=flags.master
    )
