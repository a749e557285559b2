"""Signals, damaged folders, full disks and divergence, through the scripts."""

import errno
import itertools
import os
import signal
import sys
import threading

import numpy as np
import pytest

from object_detection.engine.hooks import checkpoint, stopping
from object_detection.evaluation.eval_graph import GraphPredictor
from object_detection.runs.checkpoints import async_saver, bundle
from object_detection.storage import atomic, files, google_drive
from tests import support

pytestmark = [pytest.mark.usefixtures("shallow_backbone"), pytest.mark.on_toy]


def more(project, steps=201):
    return project.edit("num_steps: 200", f"num_steps: {steps}").edit("eval_interval_steps: 50", "")


@support.posix_only
@pytest.mark.parametrize(
    ("number", "code"),
    [(signal.SIGINT, 130), pytest.param(signal.SIGTERM, 143, marks=pytest.mark.exhaustive)],
)
def test_a_signal_saves_the_step_and_a_second_trainer_is_refused(project, launch, number, code):
    trainer = launch("legacy/train.py", *project.configure("num_steps: 0 keep_best {}").flags())
    trainer.expect("global step 3:")
    assert "another trainer" in project.train(code=2).err
    trainer.popen.send_signal(number)
    trainer.end(code)
    stop = project.events()[-1]
    assert stop["reason"] == "signal" and project.steps() == [0, stop["step"]]
    assert f"global step {stop['step']}:" in trainer.text and not project.events("eval")


@support.posix_only
def test_a_signal_during_evaluation_saves_without_finishing_it(project, launch):
    (project.folder / "test.record").write_bytes(
        (project.folder / "test.record").read_bytes() * 3000
    )
    trainer = launch(
        "legacy/train.py", *project.configure("num_steps: 0 eval_interval_steps: 3").flags()
    )
    trainer.expect("global step 3:")
    trainer.popen.terminate()
    trainer.end(143)
    assert project.steps() == [0, 3] and not project.events("eval")


@pytest.mark.parametrize(
    "end", ["kill", pytest.param("twice", marks=[pytest.mark.exhaustive, support.posix_only])]
)
def test_a_second_ctrl_c_and_a_kill_harm_nothing(project, launch, end):
    project.configure("num_steps: 0 seed: 1 save_interval_steps: 1 max_to_keep: 2")
    trainer = launch("legacy/train.py", *project.flags())
    trainer.expect("Deleting")
    if end == "twice":
        trainer.popen.send_signal(signal.SIGINT)
        trainer.expect("again stops at once")
        trainer.popen.send_signal(signal.SIGINT)
        assert trainer.popen.wait(60) in (130, -signal.SIGINT)
    trainer.kill()
    last = project.steps()[-1] + 2
    project.edit("num_steps: 0", f"num_steps: {last}")
    # Without AVX-512, a script chooses other CPU kernels than this process has loaded.
    for run in (project.run, project.folder / "alone"):
        support.script("legacy/train.py", *project.flags(run))
    assert project.steps() == [last - 1, last] and not list(project.run.glob(".*"))
    support.assert_same_weights(
        support.weights(project.run, last), support.weights(project.folder / "alone", last)
    )


@pytest.mark.parametrize(
    ("suffix", "damage"),
    [
        ("data-00000-of-00001", support.flip_a_byte),
        ("data-00000-of-00001", lambda path: os.truncate(path, 1000)),
        ("data-00000-of-00001", os.remove),
        ("index", lambda path: os.truncate(path, 0)),
        ("index", os.remove),
    ],
)
def test_a_damaged_newest_checkpoint_is_set_aside(trained, suffix, damage):
    damage(trained.run / f"model.ckpt-200.{suffix}")
    log = more(trained, 151).train().err
    assert "model.ckpt-200 is damaged" in log and trained.events("start")[-1]["resumed_from"] == 150
    assert list(trained.run.glob("set_aside/1/model.ckpt-200.*"))
    assert [one["step"] for one in trained.status()["checkpoints"] if one["scores"]] == [
        50,
        100,
        150,
    ]


def test_with_no_whole_checkpoint_nothing_is_touched(trained):
    for path in trained.run.glob("*.data-*"):
        support.flip_a_byte(path)
    before = support.contents(trained.run)
    assert "none is whole" in more(trained).train(code=2).err
    assert support.contents(trained.run) == before


@pytest.mark.parametrize("name", ["checkpoint", "ledger.jsonl"])
@pytest.mark.parametrize("content", [None, b"", b"\0\xff junk\n"])
def test_lost_records_are_rebuilt_and_delete_nothing(trained, name, content):
    (trained.run / name).unlink() if content is None else (trained.run / name).write_bytes(content)
    more(trained).edit(
        "seed: 1", "max_to_keep: 6" if name == "checkpoint" else "max_to_keep: 1"
    ).train()
    assert trained.steps() == [0, 50, 100, 150, 200, 201]
    assert "model.ckpt-201" in (trained.run / "checkpoint").read_text()
    assert trained.events("start")[-1]["seed"] == 1 and trained.status()["checkpoints"][1]["scores"]


def test_deleting_checkpoints_by_hand_and_a_torn_history_are_no_error(trained):
    for path in (*trained.run.glob("model.ckpt-200.*"), *trained.run.glob("model.ckpt-50.*")):
        path.unlink()
    files.append(str(trained.run / "history.jsonl"), b'{"event": "tra')
    assert "WARNING" not in more(trained, 151).train().err
    assert (
        trained.steps() == [0, 100, 150, 151] and trained.events("start")[-1]["resumed_from"] == 150
    )


def test_editing_the_checkpoint_file_goes_back_and_loses_nothing(trained):
    (trained.run / "checkpoint").write_text(
        'model_checkpoint_path: "C:\\\\old\\\\model.ckpt-100"\n'
    )
    more(trained, 101).train()
    assert trained.steps() == [0, 50, 100, 101] and support.steps(trained.run / "set_aside/1") == [
        150,
        200,
    ]


@pytest.fixture
def failing_writes(monkeypatch):
    """Makes the saves for which fails(step) is true run out of disk half way."""
    write = bundle.write
    monkeypatch.setattr(async_saver, "LAST_SAVE_PAUSES", (0, 0))

    def arrange(fails):
        def failing(values, prefix, meta_path):
            write(values, prefix, meta_path)
            if fails(int(values["global_step"])):
                raise OSError(errno.ENOSPC, "No space left on device")

        monkeypatch.setattr(bundle, "write", failing)

    return arrange


def test_a_full_disk_is_a_warning_and_training_goes_on(project, failing_writes):
    failing_writes(lambda step: step == 2)
    log = project.configure("num_steps: 6 save_interval_steps: 2 max_to_keep: 0").train().err
    assert "Could not save step 2" in log and "No space left" in log
    assert project.steps() == [0, 4, 6] and not list(project.run.glob(".*"))


def test_room_is_made_from_media_and_then_from_what_would_go_anyway(project, failing_writes):
    failing_writes(lambda step: step == 3 and 1 in project.steps())
    log = (
        project.configure(
            "num_steps: 3 save_interval_steps: 1 max_to_keep: 2 histogram_interval_steps: 1"
        )
        .train()
        .err
    )
    assert log.index("Dropped the run's images") < log.index("model.ckpt-1: the disk is full")
    assert project.steps() == [2, 3]


def test_the_last_save_insists_and_then_fails_with_the_newest_kept(project, failing_writes):
    failing_writes(lambda step: step == 2)
    log = project.configure("num_steps: 2 save_interval_steps: 1 max_to_keep: 1").train(code=1).err
    assert log.count("Could not save step 2") > 2 and "resumes from step 1" in log
    assert project.steps() == [1] and project.events("stop")[0]["reason"] == "error"


def test_a_refused_rename_is_tried_again(project, monkeypatch):
    replace, attempts = files.replace, itertools.count()

    def held_by_a_scanner(source, target):
        if target.endswith("-1.index") or (target.endswith("-2.index") and next(attempts) < 2):
            raise PermissionError(errno.EACCES, "Access is denied")
        replace(source, target)

    monkeypatch.setattr(files, "replace", held_by_a_scanner)
    monkeypatch.setattr(atomic, "RENAME_PAUSES", (0, 0))
    assert (
        "Could not save step 1"
        in project.configure("num_steps: 2 save_interval_steps: 1").train().err
    )
    assert project.steps() == [0, 2] and not list(project.run.glob("model.ckpt-1*"))


@pytest.mark.on_ssd
def test_training_goes_on_while_a_save_is_written(project, monkeypatch):
    write, step_5 = bundle.write, threading.Event()

    def slow(values, prefix, meta_path):
        assert step_5.wait(60)
        write(values, prefix, meta_path)

    check = stopping.check_loss
    monkeypatch.setattr(bundle, "write", slow)
    monkeypatch.setattr(
        stopping,
        "check_loss",
        lambda outcome: step_5.set() if outcome.step == 5 else check(outcome),
    )
    project.configure("num_steps: 6").train()
    assert not support.weights(project.run, 0)["BoxPredictor_0/ClassPredictor/biases"].any(), (
        "as at step 0"
    )


def test_a_plan_that_cannot_fit_and_google_drive_are_warned_of(project, monkeypatch):
    monkeypatch.setattr(files, "free_bytes", lambda folder: 1000)
    assert "only 1.0 kB is free" in project.train(run=project.folder / "My Drive" / "run").err
    if sys.platform == "linux":
        log = project.train(run=project.folder / "drive" / "MyDrive" / "run", code=2).err
        assert "Mount Drive first" in log and not (project.folder / "drive").exists()
    monkeypatch.setattr(google_drive, "holds", lambda path: True)
    assert "go to the trash" in project.train(run=project.folder / "drive" / "MyDrive" / "run").err


@pytest.mark.parametrize("model", [support.SSD, support.FASTER_RCNN], ids=["ssd", "faster_rcnn"])
def test_divergence_is_explained_and_never_saved(project, model):
    wild = "momentum_optimizer { learning_rate { constant_learning_rate { learning_rate: 1e30 } } }"
    log = (
        project.configure(
            "num_steps: 50 seed: 1 save_interval_steps: 1", model=model, optimizer=wild, batch=1
        )
        .train(code=1)
        .err
    )
    for words in (
        "is not finite",
        "train.record, record",
        "learning rate",
        f"model.ckpt-{project.steps()[-1]}, and",
    ):
        assert words in log
    assert all(
        np.isfinite(value).all()
        for step in project.steps()
        for value in support.weights(project.run, step).values()
    )


def test_a_failed_evaluation_is_reported_and_training_goes_on(project):
    support.write_records(
        project.folder / "test.record",
        [support.features(100), support.features(101) | {"encoded": [b"junk"]}],
    )
    log = project.configure("num_steps: 4 eval_interval_steps: 2").train(code=1).err
    assert log.count("failed, and training goes on") == 2 and "record 2" in log
    assert project.steps() == [0, 4]


def test_a_bad_record_in_mid_run_saves_before_it_stops(project):
    examples = [support.features(n) for n in range(12)] + [
        support.features(12) | {"encoded": [b"junk"]}
    ]
    support.write_records(project.folder / "train.record", examples)
    log = (
        project.configure("num_steps: 9")
        .edit("train_input_reader {", "train_input_reader { shuffle: false")
        .train(code=2)
        .err
    )
    assert "record 13 (12.jpg)" in log and project.steps() == [0, 3]


def test_a_long_evaluation_saves_the_steps_behind_it(project, monkeypatch):
    monkeypatch.setattr(checkpoint, "LONG_EVALUATION_SECONDS", 0)
    project.configure("num_steps: 3 eval_interval_steps: 2").train()
    assert project.steps() == [0, 2, 3]


def test_a_score_that_a_kill_prevented_is_made_up_for(project, monkeypatch):
    project.configure("num_steps: 2 eval_interval_steps: 2")
    with monkeypatch.context() as patch:
        patch.setattr(GraphPredictor, "load", lambda *_: 1 / 0)
        project.train(code=1)
    project.edit("num_steps: 2", "num_steps: 3").train()
    assert [event["step"] for event in project.events("eval")] == [2, 3]


@pytest.mark.exhaustive
def test_eval_py_beside_a_trainer_that_keeps_one(project, launch):
    project.configure(
        "num_steps: 0 save_interval_steps: 1 max_to_keep: 1",
        "eval_interval_secs: 0 num_visualizations: 1",
    )
    evaluator = launch("legacy/eval.py", *project.eval_flags())
    trainer = launch("legacy/train.py", *project.flags())
    support.wait_for(
        lambda: evaluator.text.count("Evaluated step") >= 10 or evaluator.popen.poll() is not None
    )
    project.edit("num_steps: 0", "num_steps: 1")
    trainer.end()
    evaluator.end()
    assert support.events(project.folder / "eval")[-1]["step"] == project.steps()[-1]
