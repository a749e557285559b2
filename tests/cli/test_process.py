"""Stray words, closed streams and signals."""

import os
import subprocess
import sys

import pytest

from tests import support
from tests.support import cli

pytestmark = pytest.mark.usefixtures("shallow_backbone")


def test_a_pattern_that_the_shell_expanded_is_refused(trained):
    words = sorted(trained.run.glob("model.ckpt-*"))
    output = trained.folder / "export"
    log = cli(
        "export", "--trained_checkpoint_prefix", *words, f"--output_directory={output}", code=2
    ).err
    assert "--trained_checkpoint_prefix takes one" in log and not output.exists()


@pytest.mark.parametrize(
    "words", [["folder"], ["--clone_on_cpu", "flase"], ["--logtostderr", "num_clones=2"]], ids=str
)
def test_a_stray_word_that_could_change_the_meaning_is_refused(project, words):
    assert words[-1] in project.train(*words, code=2).err and not project.run.exists()


def test_a_harmless_stray_word_is_a_warning(project):
    log = cli("train", "go", *project.flags(), "\\", "--colour", "red").err
    assert "go" in support.warnings(log)[0] and project.steps() == [0, 2]


@pytest.mark.parametrize("words", [["--json", "1"], ["--json", "1", "--json"]], ids=str)
def test_a_run_may_be_called_like_a_switchs_value(tmp_path, monkeypatch, words):
    monkeypatch.chdir(tmp_path)
    assert "run: no such folder" in cli("status", *words, code=2).err
    (tmp_path / "1").mkdir()
    assert cli("status", *words).out.startswith("{")


def with_no_reader(*words):
    """Runs a script whose output goes to a pipe that was closed, as after `| head`."""
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-u", *map(str, words)]
    done = subprocess.run(command, cwd=support.ROOT, stdout=writing, stderr=writing, timeout=300)
    os.close(writing)
    return done.returncode


def test_prune_into_a_closed_pipe_still_deletes(trained):
    best = trained.status()["best_step"]
    (trained.run / "pipeline.config").write_text(trained.text("max_to_keep: 1"))
    assert with_no_reader("-m", "object_detection", "prune", trained.run, "--apply") == 0
    assert trained.steps() == sorted({best, 200})


@support.posix_only
def test_training_needs_no_stdout_or_stderr(project):
    line = ['"$@" >&- 2>&- <&-', "sh", sys.executable, "legacy/train.py", *project.flags()]
    assert subprocess.run(["sh", "-c", *line], cwd=support.ROOT, timeout=300).returncode == 0
    assert project.steps() == [0, 2]


@support.posix_only
def test_sigterm_leaves_no_partial_records(tmp_path, launch):
    rows, photos = [], [support.features(number)["encoded"][0] for number in (0, 1)]
    for number in range(1000):
        (tmp_path / f"{number}.jpg").write_bytes(photos[number % 2] + b"%d" % number)
        rows.append(f"{number}.jpg,a,1,1,9,9\n")
    (tmp_path / "labels.csv").write_text("filename,class,xmin,ymin,xmax,ymax\n" + "".join(rows))
    output = tmp_path / "data"
    process = launch(
        "-m", "object_detection", "make-records", tmp_path / "labels.csv", "--output_dir", output
    )
    support.wait_for(lambda: list(output.glob(".*.partial")) or process.popen.poll() is not None)
    process.popen.terminate()
    if process.popen.wait(60):  # Or a very fast machine had finished.
        process.end(143)
    assert not list(output.glob(".*"))
