"""An object store fetches megabytes for each open, and uploads a whole file for each append."""

import collections

import pytest

from object_detection import files
from object_detection.runs import history
from object_detection.runs.event_files import reader
from object_detection.runtime import tf
from tests.support import cli

pytestmark = pytest.mark.usefixtures("shallow_backbone")


def test_records_are_fetched_once_and_appends_are_batched(project, monkeypatch):
    for name in ("train.record", "test.record", "labels.pbtxt"):
        files.write(f"ram://store/{name}", (project.folder / name).read_bytes())
    text = project.text("num_steps: 40 save_summaries_steps: 1 eval_interval_steps: 10")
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
