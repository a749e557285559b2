"""Real processes on loopback."""

import contextlib
import json
import re
import socket
from types import SimpleNamespace

import psutil
import pytest

import object_detection as od
from object_detection.common.errors import InputError
from object_detection.engine.distributed import cluster
from object_detection.system import onednn
from tests import support


def addresses(**counts):
    with contextlib.ExitStack() as stack:

        def free():
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            return f"127.0.0.1:{listener.getsockname()[1]}"

        return {job: [free() for _ in range(count)] for job, count in counts.items()}


@pytest.fixture
def member(project, launch):
    def start(hosts, job, index=0):
        config = json.dumps({"cluster": hosts, "task": {"type": job, "index": index}})
        # Without AVX-512, a script would choose other CPU kernels than this process has loaded.
        variables = {cluster.TRUSTED: "1", onednn.SWITCH: str(int(onednn._is_on()))}
        return launch("legacy/train.py", *project.flags(), TF_CONFIG=config, **variables)

    return start


def goes_on(process):
    process.expect(r"global step \d+(.|\n)*global step", after=len(process.text))


@pytest.mark.parametrize(
    "mode", ["", "sync_replicas: true replicas_to_aggregate: 2"], ids=["async", "sync"]
)
@pytest.mark.exhaustive
def test_any_member_can_be_killed_and_started_again(project, member, mode):
    project.configure(
        f"num_steps: 0 startup_delay_steps: 2 save_interval_steps: 20 max_to_keep: 2 {mode}"
    )
    hosts = addresses(chief=1, worker=1, ps=2)
    running = {job: member(hosts, job) for job in hosts}
    second_server = member(hosts, "ps", 1)
    running["chief"].expect("Deleting")
    goes_on(running["worker"])
    for job in ("worker", "chief", "ps"):
        running[job].kill()
        if job == "worker":
            goes_on(running["chief"])
        running[job] = member(hosts, job)
        if job == "ps":
            running["chief"].expect(r"Lost a parameter server(.|\n)*Resuming from")
        goes_on(running["chief"])
        goes_on(running["worker"])
    project.edit("num_steps: 0", "num_steps: 1")
    for process in (*running.values(), second_server):
        process.end()
    assert "Saved" not in running["worker"].text
    resumed = [event["resumed_from"] for event in project.events("start")]
    assert resumed[0] is None and len(resumed) >= 3 and all(resumed[1:])
    assert support.weights(project.run, project.steps()[-1])["global_step"] == project.steps()[-1]


@pytest.mark.exhaustive
def test_the_chief_keeps_milestones_and_the_best_and_stops_everyone_early(project, member):
    project.configure(
        "num_steps: 0 startup_delay_steps: 0 max_to_keep: 1 keep_checkpoint_every_n_steps: 20"
        " eval_interval_steps: 30 early_stopping { metric: 'loss' patience: 4 min_delta: 1000 }"
    )
    hosts = addresses(master=1, worker=1, ps=1)
    running = [member(hosts, job) for job in ("ps", "worker")]
    running[1].expect("Waiting for the chief|Connecting")
    running.append(member(hosts, "master"))
    for process in running:
        process.end()
    status = project.status()
    assert (
        project.events("stop")[0]["reason"] == "early_stopping" and "global step" in running[1].text
    )
    seen = [int(step) for step in re.findall(r"global step (\d+)", running[2].text)]
    crossings = [
        step for before, step in zip([0, *seen], seen, strict=False) if step // 20 > before // 20
    ]
    assert [
        one["step"]
        for one in status["checkpoints"]
        if "keep_checkpoint_every_n_steps" in one["kept_because"]
    ] == crossings
    best = next(one for one in status["checkpoints"] if one["step"] == status["best_step"])
    support.cli(
        "eval",
        *project.eval_flags(),
        f"--checkpoint_dir={project.run}/model.ckpt-{best['step']}",
        "--run_once",
    )
    assert support.events(project.folder / "eval")[0]["metrics"]["loss"] == pytest.approx(
        best["scores"]["loss"], rel=1e-6
    )


@pytest.mark.exhaustive
def test_the_legacy_flags_use_servers_that_are_running(project, launch):
    hosts = addresses(worker=2, ps=1)
    code = (
        "import sys, json, tensorflow.compat.v1 as tf; s = tf.train.Server(json.loads(sys.argv[1]),"
        " sys.argv[2], int(sys.argv[3])); print('up', flush=True); s.join()"
    )
    for server in [
        launch("-c", code, json.dumps(hosts), job, index)
        for job in hosts
        for index in range(len(hosts[job]))
    ]:
        server.expect("(?m)^up")
    flags = [*project.configure("num_steps: 0").flags(), "--worker_replicas=2", "--ps_tasks=1"]
    workers = [
        launch("legacy/train.py", *flags, f"--task={n}", f"--master=grpc://{host}")
        for n, host in enumerate(hosts["worker"])
    ]
    goes_on(workers[1])
    project.edit("num_steps: 0", "num_steps: 1")
    for worker in workers:
        worker.end()
    assert project.steps()[-1] > 15


@pytest.mark.parametrize(
    ("config", "flags", "cause"),
    [
        ("{oops", {}, "not JSON"),
        (
            '{"cluster": {"chief": ["a:1"], "worker": ["a:2"]}, "task": {"type": "chief"}}',
            {},
            '"ps" job',
        ),
        (
            '{"cluster": {"chief": ["a:1"], "ps": ["a:2"]}, "task": {"type": "worker"}}',
            {},
            "no worker 0",
        ),
        ('{"cluster": {"chief": ["a:1"], "evaluator": ["a:2"]}}', {}, "the chief evaluates"),
        ('{"cluster": {"chief": "a:1"}}', {}, "host:port"),
        (
            '{"cluster": {"chief": ["a:1"], "ps": ["a:2"]}, "task": {"type": "chief"}}',
            {"ps_tasks": 3},
            "contradicts",
        ),
        ("", {"worker_replicas": 2}, "--master"),
    ],
)
def test_a_cluster_that_cannot_work_is_refused(config, flags, cause):
    with pytest.raises(InputError, match=cause):
        cluster.find(config, cluster.Flags(**flags))


def test_a_lone_chief_is_no_cluster():
    assert (
        cluster.find(
            '{"cluster": {"master": ["a:1"]}, "task": {"type": "master"}}', cluster.Flags()
        )
        is None
    )


@pytest.mark.parametrize(
    ("address", "is_public"),
    [
        *((one, False) for one in ("127.0.0.1", "10.1.2.3", "192.168.0.9", "100.64.0.1")),
        *((one, False) for one in ("::1", "fe80::1%eth0", "fd00::1")),
        *((one, True) for one in ("11.22.33.44", "2a00::1")),
    ],
)
def test_a_public_machine_opens_no_port_until_the_network_is_trusted(
    monkeypatch, address, is_public
):
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    card = [(psutil.AF_LINK, "02:00:00:00:00:01"), (family, address)]
    made_up = {"eth0": [SimpleNamespace(family=kind, address=text) for kind, text in card]}
    monkeypatch.setattr(psutil, "net_if_addrs", lambda: made_up)
    monkeypatch.delenv(cluster.TRUSTED, raising=False)
    config = json.dumps({"cluster": {"master": ["127.0.0.1:1"], "ps": ["127.0.0.1:2"]}})
    with pytest.raises(InputError, match=address) if is_public else contextlib.nullcontext():
        assert cluster.find(config, cluster.Flags())
    assert cluster.find("", cluster.Flags()) is None
    monkeypatch.setenv(cluster.TRUSTED, "1")
    assert cluster.find(config, cluster.Flags())


def test_one_machine_opens_no_port(project, shallow_backbone, monkeypatch):
    def listening():
        return {one.laddr for one in psutil.Process().net_connections() if one.status == "LISTEN"}

    class Watch(od.Hook):
        def after_step(self, step, losses):
            seen.append(listening())

    monkeypatch.setenv("TF_CONFIG", '{"cluster": {"master": ["127.0.0.1:1"]}}')
    before, seen = listening(), []
    od.train(project.config, project.run, hooks=[Watch()])
    assert seen == [before] * 2
