"""Cuts the save, record and delete sequence at every file operation in turn."""

import contextlib
import errno
import functools
import itertools
import os

import numpy as np
import pytest

from object_detection import files
from object_detection.checkpointing import bundle, resuming
from object_detection.checkpointing import folder as run_folder
from object_detection.checkpointing.keeper import Keeper
from object_detection.policy.history import History
from object_detection.policy.retention import Checkpoint
from object_detection.policy.rules import Goal, Retention
from tests import support

RULES = Retention(newest=1, every_steps=3, best=((Goal(), 1),))
SCORES = {1: 0.5, 2: 0.7, 4: 0.1}
WANTED_AFTER = {0: {0}, 1: {1}, 2: {2}, 3: {2, 3}, 4: {2, 3, 4}, 5: {2, 3, 5}}


class PowerCut(BaseException):
    pass


def work(folder, saved):
    """Resumes as a trainer does, and goes on to step 5."""
    found = resuming.find(folder)
    resuming.put_in_order(found)
    history = History(folder)
    history.add("start", found.step or 0, resumed_from=found.step)
    keeper = Keeper(folder, found.records.ledger, history, lambda: False)
    keeper.set_rules(RULES)
    keeper.sweep()
    for step in range(found.step or 0, 6):
        if step in SCORES and step not in keeper.ledger.scores:
            keeper.score(step, {"mAP": SCORES[step]}, step, None)
        if step not in keeper.ledger.checkpoints:
            write = functools.partial(bundle.write, {"value": np.full(50, step, np.float32)})
            keeper.save(Checkpoint(step, 0, step - 1), write, 0)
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
        if isinstance(error, PowerCut) and (state := run_folder.read_state(str(folder))):
            assert set(map(run_folder.step_of, state.listed)) <= set(whole)
        work(str(folder), [])
        names = {
            f"model.ckpt-{step}.{suffix}"
            for step in WANTED_AFTER[5]
            for suffix in ("index", "meta", run_folder.DATA)
        }
        assert set(os.listdir(folder)) == names | {"checkpoint", "history.jsonl", "ledger.jsonl"}, (
            at
        )
        assert support.events(folder), "every line parses"
        if next(counter) <= at:
            break
    assert at > 60
