"""Cuts the save, record and delete sequence at every file operation in turn."""

import contextlib
import errno
import functools
import itertools
import json
import os
import re

import numpy as np
import pytest

from object_detection.policy.retention import Checkpoint
from object_detection.policy.rules import Goal, Retention
from object_detection.policy.scores import Measurement, Score
from object_detection.runs import layout, resume
from object_detection.runs.checkpoints import bundle, state_file
from object_detection.runs.checkpoints.checkpoint_manager import CheckpointManager
from object_detection.runs.history import History
from object_detection.storage import files
from tests import support

RULES = Retention(newest=1, every_steps=3, best=((Goal(), 1),))
MEASUREMENT = Measurement("mAP", 1, "images")
SCORES = {1: 0.5, 2: 0.7, 4: 0.1}
WANTED_AFTER = {0: {0}, 1: {1}, 2: {2}, 3: {2, 3}, 4: {2, 3, 4}, 5: {2, 3, 5}}


class PowerCut(BaseException):
    pass


def work(folder, saved):
    """Resumes as a trainer does, and goes on to step 5."""
    point = resume.find(folder)
    resume.put_in_order(point)
    history = History(folder)
    history.add("start", point.step or 0, resumed_from=point.step)
    manager = CheckpointManager(point.run, history, lambda: False)
    manager.set_rules(RULES, MEASUREMENT, point.step or 0)
    manager.sweep()
    for step in range(point.step or 0, 6):
        if step in SCORES and not manager.has_score(step, "mAP"):
            manager.add_score(Score(step, {"mAP": SCORES[step]}, MEASUREMENT, "eval_0"), step, None)
        if step not in point.run.checkpoints:
            write = functools.partial(bundle.write, {"value": np.full(50, step, np.float32)})
            manager.save(Checkpoint(step, 0, step - 1), write, 0)
            saved.append(step)


def sabotage(patch, at, error):
    """Operation number `at` is left half done. After a power cut, no later one happens."""
    counter = itertools.count()

    def wrap(name):
        real = getattr(files, name)

        def operation(path, *rest):
            number = next(counter)
            if number == at and name in ("write", "append"):
                real(path, rest[0][: len(rest[0]) // 2])
            if number == at or (number > at and isinstance(error, PowerCut)):
                raise error
            return real(path, *rest)

        patch.setattr(files, name, operation)

    for name in ("write", "append", "replace", "remove", "truncate"):
        wrap(name)
    patch.setattr(os, "fsync", lambda descriptor: None)
    return counter


@pytest.mark.parametrize(
    "error", [PowerCut(), OSError(errno.EIO, "I/O error")], ids=["power cut", "error"]
)
def test_every_cut_leaves_a_folder_that_resumes(tmp_path, monkeypatch, error):
    for at in itertools.count():
        folder, saved = tmp_path / str(at), []
        folder.mkdir()
        with monkeypatch.context() as patch:
            counter = sabotage(patch, at, error)
            with contextlib.suppress(type(error)):
                work(str(folder), saved)
        whole = support.steps(folder)
        for step in whole:
            assert (support.weights(folder, step)["value"] == step).all()
        assert max(whole, default=-1) >= max(saved, default=-1)
        assert set(whole) >= WANTED_AFTER.get(max(whole, default=None), set()), at
        if isinstance(error, PowerCut) and (state := state_file.read(str(folder))):
            assert set(map(layout.step_of, state.names)) <= set(whole)
        work(str(folder), [])
        names = {
            f"model.ckpt-{step}.{suffix}"
            for step in WANTED_AFTER[5]
            for suffix in ("index", "meta", layout.DATA)
        }
        assert set(os.listdir(folder)) == names | {"checkpoint", "history.jsonl", "ledger.jsonl"}, (
            at
        )
        assert support.events(folder), "every line parses"
        if next(counter) <= at:
            break
    assert at > 60


def test_a_save_syncs_in_the_order_that_the_docs_give(tmp_path, monkeypatch):
    work(str(tmp_path), [])
    point = resume.find(str(tmp_path))
    manager = CheckpointManager(point.run, History(str(tmp_path)), lambda: False)
    manager.set_rules(RULES, MEASUREMENT, 5)
    paths, done = {}, []

    def spy(module, name, describe):
        real = getattr(module, name)

        def call(*arguments):
            result = real(*arguments)
            if text := describe(result, *arguments):
                done.append(re.sub(r"\.\d+\.partial|-0+-of-0+1", "", text))
            return result

        monkeypatch.setattr(module, name, call)

    def short(path):
        return "folder" if path == str(tmp_path) else os.path.basename(path)

    def appended(_, path, data):
        return f"record {next(iter(json.loads(data)))}" if path.endswith("ledger.jsonl") else None

    spy(os, "open", lambda descriptor, path, *_: paths.update({descriptor: path}))
    spy(os, "fsync", lambda _, descriptor: f"sync {short(paths[descriptor])}")
    spy(os, "replace", lambda _, source, target: f"rename {short(target)}")
    spy(os, "remove", lambda _, path: f"delete {short(path)}")
    spy(files, "append", appended)
    write = functools.partial(bundle.write, {"value": np.zeros(1, np.float32)})
    manager.save(Checkpoint(7, 0, 6), write, 0)
    listing = ["sync .checkpoint", "rename checkpoint", "sync folder"]
    expected = [
        *("record saving", "sync ledger.jsonl"),
        *(f"sync .saving-7.{end}" for end in ("data", "graph", "index")),
        *(f"rename model.ckpt-7.{end}" for end in ("data", "meta", "index")),
        "sync folder",
        *("record saved", "sync ledger.jsonl", *listing, "record listed", "sync ledger.jsonl"),
        *("record deleting", "sync ledger.jsonl", *listing),
        *(f"delete model.ckpt-5.{end}" for end in ("index", "data", "meta")),
        *("record gone", "sync ledger.jsonl"),
    ]
    assert done == [one for one in expected if one != "sync folder" or os.name != "nt"]
