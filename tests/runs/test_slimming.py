"""keep_optimizer_state, in the trainer and in `prune`."""

import contextlib
import errno
import functools
import itertools
import os
import shutil

import numpy as np
import pytest

import object_detection as od
from object_detection.policy.retention import Checkpoint
from object_detection.policy.rules import Retention
from object_detection.runs import layout, resume
from object_detection.runs.checkpoints import bundle, slimming
from object_detection.runs.checkpoints.checkpoint_manager import CheckpointManager
from object_detection.runs.history import History
from object_detection.system.runtime import tf
from tests import support
from tests.runs.test_cuts import PowerCut, sabotage
from tests.support import cli

pytestmark = [pytest.mark.usefixtures("shallow_backbone"), pytest.mark.on_toy]
EVERY_STEP = "num_steps: 4 save_interval_steps: 1 max_to_keep: 0 eval_interval_steps: 1 seed: 1"


def by_tensorflow(prefix):
    reader = tf.train.NewCheckpointReader(str(prefix))
    return {name: reader.get_tensor(name) for name in reader.get_variable_to_shape_map()}


def slim_steps(project):
    return [one.step for one in od.Run(project.run).checkpoints if not one.has_optimizer_state]


def work(folder):
    point = resume.find(folder)
    resume.put_in_order(point)
    manager = CheckpointManager(point.run, History(folder), lambda: False)
    manager.set_rules(Retention(newest=0, optimizer_states=1), None, point.step or 0)
    manager.sweep()
    for step in sorted({0, 1} - point.run.checkpoints.keys()):
        values = {name: np.full(50, step, np.float32) for name in ("a/Adam", "b", "c/Adam_1")}
        manager.save(Checkpoint(step, 0, step - 1), functools.partial(bundle.write, values), 0)
    return point.run


@pytest.mark.parametrize("error", [PowerCut(), OSError(errno.ENOSPC, "full")], ids=["cut", "full"])
def test_every_cut_leaves_checkpoints_that_tensorflow_reads(tmp_path, monkeypatch, error):
    for at in itertools.count():
        (folder := tmp_path / str(at)).mkdir()
        with monkeypatch.context() as patch:
            counter = sabotage(patch, at, error)
            with contextlib.suppress(type(error)):
                work(str(folder))
        assert support.steps(folder) in ([], [0], [0, 1])
        for step in support.steps(folder):
            assert (by_tensorflow(folder / f"model.ckpt-{step}")["b"] == step).all(), at
        run = work(str(folder))
        assert [len(support.weights(folder, step)) for step in (0, 1)] == [1, 3], at
        assert not any(one.inherited for one in run.checkpoints.values()), at
        names = {*layout.our_files(0), *layout.our_files(1), "checkpoint"}
        assert {name for name in os.listdir(folder) if "jsonl" not in name} == names, at
        if next(counter) <= at:
            break
    assert at > 25


def test_slim_checkpoints_keep_their_scores_and_export_and_go_back(project):
    project.configure(EVERY_STEP).train(run=project.folder / "whole")
    log = project.configure(EVERY_STEP + " keep_optimizer_state: 2").train().err
    assert "Leaves the optimizer's state in the newest 2 only" in log
    assert slim_steps(project) == [0, 1, 2]
    slim, whole = (od.Run(project.folder / name).checkpoints for name in ("run", "whole"))
    assert [one.scores for one in slim] == [one.scores for one in whole]
    assert (
        slim[1].bytes == layout.size(str(project.run), layout.our_files(1)) < whole[1].bytes * 0.6
    )
    values = support.weights(project.folder / "whole", 1)
    wanted = {
        name: one for name, one in values.items() if "/Adam" not in name and "_power" not in name
    }
    support.assert_same_weights(by_tensorflow(project.run / "model.ckpt-1"), wanted)
    with tf.Graph().as_default(), tf.Session() as session:
        prefix = str(project.run / "model.ckpt-1")
        tf.train.import_meta_graph(prefix + ".meta").restore(session, prefix)
    assert od.evaluate(project.config, prefix)["loss"] == whole[1].scores["loss"]
    assert "(no optimizer)" in cli("status", project.run).out
    assert "without the optimizer's state" in cli("check", project.config).out
    assert "optimizer starts afresh" in cli("rewind", project.run, 1).out
    assert "optimizer starts afresh" in project.train().err


def test_a_new_limit_leaves_the_earlier_checkpoints_to_prune(project):
    project.configure(EVERY_STEP).train()
    before = od.Run(project.run).checkpoints
    log = project.edit("num_steps: 4", "num_steps: 6 keep_optimizer_state: 1").train().err
    assert "prune" in log and slim_steps(project) == [5]
    assert "Nothing was changed" in cli("prune", project.run).out and slim_steps(project) == [5]
    assert "the optimizer's state in 5 checkpoints" in cli("prune", project.run, "--apply").out
    assert slim_steps(project) == [0, 1, 2, 3, 4, 5]
    assert [one.scores for one in od.Run(project.run).checkpoints[:5]] == [o.scores for o in before]
    assert "Nothing to delete" in cli("prune", project.run, "--apply").out


def test_prune_spares_the_state_of_the_newest_whole_checkpoint(project):
    project.configure("num_steps: 2 save_interval_steps: 1").train()
    support.flip_a_byte(project.run / f"model.ckpt-2.{layout.DATA}")
    project.configure("keep_optimizer_state: 1")
    assert "Name the one that you mean" in cli("prune", project.run, "--apply", code=2).err
    cli("prune", project.run, "--apply", project.flags()[0])
    assert project.steps() == [0, 1, 2] and slim_steps(project) == [0]


@support.needs_shared
def test_a_checkpoint_of_tf1_keeps_its_weights_and_its_meta_file(tmp_path):
    run = shutil.copytree(
        support.SHARED / "reference/trained_by_tf1/run",
        tmp_path / "run",
        copy_function=shutil.copyfile,
    )
    run.chmod(0o755)
    prefix = max(layout.prefixes(str(run)).items())[1]
    before, fingerprint = by_tensorflow(prefix), layout.fingerprint(prefix)
    slimming.slim(prefix)
    wanted = {name: one for name, one in before.items() if not slimming.is_optimizer_state(name)}
    support.assert_same_weights(by_tensorflow(prefix), wanted)
    assert len(wanted) < len(before) and layout.fingerprint(prefix) == fingerprint


def test_a_run_on_any_file_system_is_made_slim(project):
    run = f"ram://slim-{os.getpid()}/run"
    project.configure("num_steps: 2 save_interval_steps: 1 keep_optimizer_state: 1").train(run=run)
    assert [one.has_optimizer_state for one in od.Run(run).checkpoints] == [False, False, True]
    assert not any(map(slimming.is_optimizer_state, bundle.read(f"{run}/model.ckpt-1")))
