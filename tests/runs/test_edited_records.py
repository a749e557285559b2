"""The records of a run, as they are after an editor or a script has saved them again."""

import shutil

import pytest

from object_detection.runs import history
from object_detection.runs.checkpoints import state_file
from object_detection.runs.run_folder import RunFolder
from tests import support


@pytest.fixture
def run(tmp_path):
    return shutil.copytree(support.ROOT / "tests/stored/run_v1", tmp_path / "run")


def edit(path, old, new):
    assert old in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old, new))


@pytest.mark.parametrize("ending", [b"\r\n", b"\n\n", b"\n  \n"])
def test_line_endings_and_blank_lines_change_nothing(run, capsys, ending):
    before = RunFolder.read(str(run)), list(history.read(str(run)))
    expected = before[0].ledger, before[0].scores(), before[1]
    for path in run.glob("*.jsonl"):
        edit(path, b"\n", ending)
    after = RunFolder.read(str(run))
    assert (after.ledger, after.scores(), list(after.events())) == expected
    assert not capsys.readouterr().err


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_the_checkpoint_file_may_have_any_line_ending(ending):
    text = state_file.text(["model.ckpt-2", "model.ckpt-4"]).decode().replace("\n", ending)
    assert state_file.parse(text) == state_file.State(
        "model.ckpt-4", ["model.ckpt-2", "model.ckpt-4"]
    )


@pytest.mark.parametrize("value", [b"1.0", b'"N/A"', b"null"])
def test_a_ledger_with_a_spoilt_number_is_rebuilt_and_deletes_nothing(run, value):
    edit(run / "ledger.jsonl", b'"newest": 1', b'"newest": ' + value)
    found = RunFolder.read(str(run))
    assert found.was_rebuilt and not found.plan().dropped
    assert [one.inherited for one in found.checkpoints.values()] == [True, True]


@pytest.mark.parametrize(
    "line",
    [
        b"# my note",
        b"[1, 2]",
        b'{"event": "eval", "step": "4", "time": 1e10, "metrics": {"loss": 99}}',
        b'{"event": "eval", "step": 4, "time": 1e10, "metrics": {"loss": "99"}}',
        b'{"event": "eval", "step": 4, "time": 1e10, "metrics": {}, "measurement": {"a": 1}}',
    ],
)
def test_a_spoilt_score_is_left_out_with_one_warning(run, capsys, line):
    expected, path = RunFolder.read(str(run)).scores(), run / "scores.jsonl"
    path.write_bytes(line + b"\n" + path.read_bytes())
    for _ in range(2):
        assert RunFolder.read(str(run)).scores() == expected
    assert capsys.readouterr().err.count("scores.jsonl, line 1: ") == 1
