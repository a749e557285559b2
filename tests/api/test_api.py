"""The Python API, as a program or a notebook uses it."""

import logging
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

import object_detection as od
from object_detection.system.runtime import tf2
from tests import support

pytestmark = pytest.mark.usefixtures("shallow_backbone")


class Witness(od.Hook):
    def __init__(self, last):
        self.last, self.steps, self.scores, self.saves, self.threads = last, [], {}, [], set()

    def after_step(self, step, losses):
        self.steps.append(step)
        self.threads.add(threading.current_thread())
        assert losses["Losses/TotalLoss"] > 0
        if step == self.last:
            raise od.StopTraining

    def after_evaluation(self, step, metrics):
        self.scores[step] = metrics["mAP"]

    def after_save(self, step, prefix):
        self.saves.append((step, os.path.exists(prefix + ".index")))


def settings():
    loggers = (logging.getLogger(name) for name in ("", "object_detection", "tensorflow"))
    return (
        [(one.level, one.propagate, list(one.handlers)) for one in loggers],
        [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
    )


def test_hooks_see_the_run_and_a_second_one_in_a_thread_goes_on(project):
    project.configure("num_steps: 7 save_interval_steps: 1 max_to_keep: 1 eval_interval_steps: 2")
    before, hook = settings(), Witness(5)
    run = od.train(project.config, project.run, hooks=[hook])
    assert hook.steps == [1, 2, 3, 4, 5] and list(hook.scores) == [2, 4]
    assert hook.saves == [(step, True) for step in range(6)]
    assert hook.threads == {threading.current_thread()} and settings() == before
    assert run.history()[-1]["reason"] == "hook"
    assert [(one.step, one.kept_because) for one in run.checkpoints] == [
        (max(hook.scores, key=hook.scores.get), ["keep_best mAP"]),
        (5, ["newest", "max_to_keep"]),
    ]
    assert tf2.executing_eagerly() and 0 <= float(tf2.random.uniform([])) < 1
    with ThreadPoolExecutor() as thread:
        thread.submit(od.train, project.config, project.run).result()
    assert [one.step for one in od.Run(project.run).checkpoints] == sorted({run.best_step, 7})


@support.posix_only
def test_ctrl_c_saves_and_then_interrupts_the_program(project):
    hook = od.Hook()
    hook.after_step = lambda step, losses: step == 2 and signal.raise_signal(signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        od.train(project.configure("num_steps: 9").config, project.run, [hook])
    assert project.steps() == [0, 2]


def test_from_a_run_to_detections(trained):
    run, before = od.Run(trained.run), support.contents(trained.run)
    best = next(one for one in run.checkpoints if one.step == run.best_step)
    assert od.evaluate(trained.config, trained.run) == pytest.approx(best.scores)
    assert od.evaluate(trained.config, trained.run / "model.ckpt-0")["mAP"] < 0.3
    assert support.contents(trained.run) == before
    detector = od.Detector(od.export(run, trained.folder / "export"))
    example, path = support.features(301, (160, 96)), trained.folder / "a.jpg"
    path.write_bytes(example["encoded"][0])
    corners = [example[f"object/bbox/{key}"][0] for key in ("xmin", "ymin", "xmax", "ymax")]
    for picture in (path, str(path), Image.open(path), np.asarray(Image.open(path))):
        found = detector(picture, min_score=0.05)
        assert (found.names[0], found.class_ids[0], found.masks) == ("disc", 2, None)
        assert found.boxes[0] / [160, 96, 160, 96] == pytest.approx(corners, abs=0.15)
    assert found.draw().size == (160, 96) and found.draw().tobytes() != found.image.tobytes()
    assert detector(path, min_score=1).boxes.shape == (0, 4)
    for wrong in (np.zeros((4, 4, 3)), trained.folder / "none.jpg", trained.config):
        with pytest.raises(od.InputError):
            detector(wrong)


@pytest.mark.parametrize(
    "call",
    [
        lambda: od.train("none.config", "run"),
        lambda: od.Run("none"),
        lambda: od.evaluate("none.config", "none"),
        lambda: od.export("none", "export"),
        lambda: od.Detector("none"),
        lambda: od.make_records("none", "data"),
    ],
)
def test_bad_input_raises_input_error(tmp_path, monkeypatch, call):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(od.InputError, match="none"):
        call()
    assert not list(tmp_path.iterdir())


def test_a_backbone_loads_tensorflow_with_our_settings():
    assert not support.script("-c", "import object_detection.architectures.backbones.resnet").text


def test_importing_is_quiet_and_loads_no_tensorflow():
    code = """
import importlib, logging, pkgutil, signal, sys, warnings
import numpy, PIL.Image, google.protobuf.text_format  # What they change is their own affair.
def settings():
    ours = logging.getLogger("object_detection")
    return (list(warnings.filters), logging.root.level, list(logging.root.handlers), ours.level,
            list(ours.handlers), signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM))
before = settings()
import object_detection as od, object_detection.utils
for name in od.__all__:
    getattr(od, name)
for module in pkgutil.iter_modules(od.utils.__path__):
    importlib.import_module(f"object_detection.utils.{module.name}")
assert settings() == before and "tensorflow" not in sys.modules
"""
    assert not support.script("-c", code).text
