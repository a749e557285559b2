"""Drives a run folder through all that can happen to it, beside a model of what must stay."""

import contextlib
import dataclasses
import errno
import functools
import hashlib
import itertools
import os
import shutil
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from object_detection.common.errors import RunError
from object_detection.policy.retention import Checkpoint
from object_detection.policy.rules import Goal, Retention
from object_detection.policy.scores import Measurement, Score
from object_detection.runs import pruning, resume, rewinding
from object_detection.runs.checkpoints import bundle
from object_detection.runs.checkpoints.checkpoint_manager import CheckpointManager
from object_detection.runs.history import History
from object_detection.runs.run_folder import RunFolder
from object_detection.storage import atomic, files
from tests import support

MEASUREMENTS = st.sampled_from(
    [
        Measurement("pascal", 6, "day"),
        Measurement("coco", 6, "day"),
        Measurement("pascal", 6, "night"),
    ]
)
RULES = st.builds(
    Retention,
    newest=st.integers(0, 2),
    every_steps=st.sampled_from([0, 0, 7]),
    best=st.integers(1, 2).map(lambda count: ((Goal(), count),)),
    budget_bytes=st.sampled_from([0, 0, 3000]),
    spread=st.integers(0, 2),
    steps=st.sampled_from([(), (1, 3), (2, 3, 6)]),
)
SCORES = st.integers(0, 9)


class PowerCut(BaseException):
    pass


@contextlib.contextmanager
def power_cut_at(operation):
    counter = itertools.count()

    def cut(real, *arguments):
        if next(counter) >= operation:
            raise PowerCut
        return real(*arguments)

    with contextlib.ExitStack() as stack, contextlib.suppress(PowerCut):
        for name in ("write", "append", "replace", "remove"):
            stack.enter_context(
                mock.patch.object(files, name, functools.partial(cut, getattr(files, name)))
            )
        yield


class RunFolderMachine(RuleBasedStateMachine):
    """The model is `weights`, the content of each step that was saved, and `scores`."""

    def __init__(self):
        super().__init__()
        self.path = Path(tempfile.mkdtemp())
        self.folder = str(self.path)
        self.weights, self.scores, self.foreign = {}, {}, {}
        self.serial = itertools.count(1)
        self.no_sync = mock.patch.object(os, "fsync", lambda descriptor: None)
        self.no_sync.start()

    def teardown(self):
        self.no_sync.stop()
        shutil.rmtree(self.path)

    def best(self):
        on_disk = set(support.steps(self.path))
        scores = {
            s: v for (m, s), v in self.scores.items() if m == self.measurement and s in on_disk
        }
        return max(sorted(scores), key=scores.get, default=None)

    @contextlib.contextmanager
    def losing_nothing(self):
        """Whatever goes must have been outranked, and the newest and foreign files stay."""
        best, newest = self.best(), max(support.steps(self.path), default=-1)
        score, before = self.scores.get((self.measurement, best)), support.steps(self.path)
        yield
        steps = support.steps(self.path)
        assert set(before) & set(self.rules.steps) <= set(steps)
        assert max(steps) >= newest
        assert best is None or self.scores[self.measurement, self.best()] >= score
        for step in steps:
            assert support.weights(self.path, step)["value"] == self.weights[step]
        assert {name: (self.path / name).read_bytes() for name in self.foreign} == self.foreign

    def start(self):
        point = resume.find(self.folder)
        resume.put_in_order(point)
        self.step = point.step or 0
        self.scores = {key: value for key, value in self.scores.items() if key[1] <= self.step}
        history = History(self.folder)
        history.add("start", self.step, resumed_from=point.step)
        self.manager = CheckpointManager(point.run, history, lambda: False)
        self.manager.set_rules(self.rules, self.measurement, self.step)
        self.manager.sweep()

    def save(self):
        self.weights[self.step] = next(self.serial)
        write = functools.partial(bundle.write, {"value": np.float32(self.weights[self.step])})
        self.manager.save(Checkpoint(self.step, 0, self.step - 1), write, 0)

    def advance(self, score, saves):
        self.step += 1
        if score is not None:
            metrics = {"mAP": score, self.measurement.headline: score}
            result = Score(self.step, metrics, self.measurement, "eval_0")
            saves |= self.manager.add_score(result, self.step, None)
            self.scores[self.measurement, self.step] = score
        if saves:
            self.save()
        self.manager.sweep()

    @initialize(rules=RULES, measurement=MEASUREMENTS)
    def begin(self, rules, measurement):
        self.rules, self.measurement = rules, measurement
        self.start()
        self.save()
        self.advance(0, True)

    @rule(steps=st.lists(st.tuples(st.none() | SCORES, st.booleans()), min_size=1, max_size=4))
    def train(self, steps):
        for score, saves in steps:
            with self.losing_nothing():
                self.advance(score, saves)
            if score is not None:
                assert self.scores[self.measurement, self.best()] >= score

    @rule(operation=st.integers(0, 16), score=st.none() | SCORES)
    def cut(self, operation, score):
        with self.losing_nothing():
            with power_cut_at(operation):
                self.advance(score, True)
            self.start()

    @rule(rules=RULES, measurement=MEASUREMENTS, restart=st.booleans())
    def edit(self, rules, measurement, restart):
        earlier_best = self.best()
        changed = measurement != self.measurement
        self.rules, self.measurement = rules, measurement
        with self.losing_nothing():
            self.start() if restart else self.manager.set_rules(rules, measurement, self.step)
            self.manager.sweep()
        if changed and earlier_best is not None:
            assert self.manager.run.checkpoints[earlier_best].inherited

    @rule(data=st.data(), by_hand=st.booleans())
    def go_back(self, data, by_hand):
        before = support.steps(self.path)
        step = data.draw(st.sampled_from(before))
        name = f'"model.ckpt-{step}"\n'
        if by_hand:
            text = f"model_checkpoint_path: {name}all_model_checkpoint_paths: {name}"
            (self.path / "checkpoint").write_text(text)
        else:
            later = rewinding.request(RunFolder.read(self.folder), step)
            assert later == [one for one in before if one > step]
        self.start()
        aside = {one for folder in self.path.glob("set_aside/*") for one in support.steps(folder)}
        assert self.step == step and {one for one in before if one > step} <= aside

    @rule(data=st.data(), measurement=MEASUREMENTS, score=SCORES)
    def evaluate_outside(self, data, measurement, score):
        step, run = (
            data.draw(st.sampled_from(support.steps(self.path))),
            RunFolder.read(self.folder),
        )
        score = self.scores.setdefault((measurement, step), score)
        fields = {
            "metrics": {"mAP": score, measurement.headline: score},
            "measurement": measurement,
        }
        run.add_outside_score(
            step, fields | {"folder": "eval", "checkpoint": run.fingerprint(step)}
        )

    @precondition(lambda self: self.manager.run.has_evaluated)
    @rule(rules=RULES)
    def prune(self, rules):
        run, rules = RunFolder.read(self.folder), dataclasses.replace(rules, steps=self.rules.steps)
        scores = run.score_sets()[0]
        assert run.best_step(scores) == self.best()
        with self.losing_nothing():
            pruning.apply(run, pruning.plan(run, rules, scores.by_step if scores else {}).dropped)
            self.start()

    @rule(
        name=st.sampled_from(["model.ckpt-{}.zip", "model.ckpt-{}.index.bak", ".notes.{}.partial"])
    )
    def add_foreign_file(self, name):
        name = name.format(self.step + 1)
        self.foreign[name] = hashlib.sha256(name.encode()).digest()
        (self.path / name).write_bytes(self.foreign[name])

    @rule(ending=st.sampled_from([".index", "-00001", "ledger.jsonl", "checkpoint"]))
    def restart_with_a_read_error(self, ending):
        before, opened = support.contents(self.path), files.opened

        def failing(path, *rest, **options):
            if path.endswith(ending):
                raise OSError(errno.EIO, "Input/output error")
            return opened(path, *rest, **options)

        no_pauses = mock.patch.object(atomic, "RETRY_PAUSES", ())
        with mock.patch.object(files, "opened", failing), no_pauses:
            try:
                resume.find(self.folder)
            except RunError as error:
                assert error.exit_code == 1
            else:
                raise AssertionError("the error went unnoticed")
        assert support.contents(self.path) == before


TestRunFolder = RunFolderMachine.TestCase
TestRunFolder.settings = settings(
    max_examples=int(os.environ.get("RUN_FOLDER_EXAMPLES", 40)), stateful_step_count=25
)
