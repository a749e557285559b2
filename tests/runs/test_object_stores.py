"""An object store fetches megabytes for each open, and uploads a whole file for each append."""

import collections

import pytest
from tensorflow.python.lib.io import _pywrap_file_io

from object_detection.runs import history
from object_detection.runs.event_files import reader
from object_detection.runs.run_folder import RunFolder
from object_detection.storage import files
from object_detection.system.runtime import tf
from tests.support import cli

pytestmark = [pytest.mark.usefixtures("shallow_backbone"), pytest.mark.on_toy]


def test_records_are_fetched_once_and_appends_are_batched(project, monkeypatch):
    for name in ("train.record", "test.record", "labels.pbtxt"):
        files.write(f"ram://store/{name}", (project.folder / name).read_bytes())
    text = project.text(
        "num_steps: 40 save_summaries_steps: 1 eval_interval_steps: 10 keep_best { count: 0 }"
    )
    project.config.write_text(text.replace(project.folder.as_posix(), "ram://store"))
    opens, real = collections.Counter(), tf.io.gfile.GFile

    def counting(path, mode):
        opens["append" if "a" in mode else files.base_name(path)] += 1
        return real(path, mode)

    monkeypatch.setattr(tf.io.gfile, "GFile", counting)
    monkeypatch.setattr(files, "REMOTE_BATCH_SECONDS", 10**6)
    cli("train", *project.flags("ram://store/run"))
    assert opens["train.record"] == opens["test.record"] == 1 and opens["append"] <= 4
    kinds = collections.Counter(event["event"] for event in history.read("ram://store/run"))
    assert kinds == {"start": 1, "train": 40, "eval": 4, "save": 2, "stop": 1}
    assert list(reader.curve("ram://store/run", ("Losses/TotalLoss",))) == list(range(1, 41))
    assert list(reader.curve("ram://store/run/eval_0", ("mAP",))) == [10, 20, 30, 40]


def test_a_save_rewrites_the_ledger_twice(project, monkeypatch):
    replaced, replace = [], files.replace
    monkeypatch.setattr(files, "replace", lambda *p: replaced.append(p[1]) or replace(*p))
    project.configure("num_steps: 10 save_interval_steps: 1 max_to_keep: 2")
    project.train(run="ram://twice/run")
    assert replaced.count("ram://twice/run/ledger.jsonl") <= 2 * 11 + 3
    kept = RunFolder.read("ram://twice/run").checkpoints
    assert {step: one.inherited for step, one in kept.items()} == {9: False, 10: False}


def test_an_object_is_replaced_at_most_once_a_second(monkeypatch):
    slept = []
    monkeypatch.setattr(tf.io.gfile, "rename", lambda *_: None)
    monkeypatch.setattr(files.time, "sleep", slept.append)
    monkeypatch.setattr(files.time, "monotonic", lambda: 50.0)
    for name in "aab":
        files.replace("mock://store/new", f"mock://store/{name}")
    assert slept == [0, 1, 0]


@pytest.mark.parametrize("recovers", [False, True])
def test_an_outage_is_no_empty_folder(monkeypatch, recovers):
    files.write("ram://outage/run/model.ckpt-5.index", b"x")

    def unavailable(*_):
        raise tf.errors.UnavailableError(None, None, "503")

    # These are the calls under tf.io.gfile, whose isdir and listdir hide the error.
    for name in ("IsDirectory", *(() if recovers else ("FileExists", "Stat"))):
        monkeypatch.setattr(_pywrap_file_io, name, unavailable)
    for read in (files.names, lambda path: list(files.walk(path)), RunFolder.read):
        with pytest.raises(OSError) as failure:
            read("ram://outage/run")
        assert not isinstance(failure.value, FileNotFoundError)


def test_a_store_that_tensorflow_lacks_is_named(project):
    assert "cannot open nostore:// paths" in project.train(run="nostore://a/run", code=2).err
