"""Only proof of damage sets a checkpoint aside."""

import builtins
import errno
import itertools
import os
import sys

import pytest

from tests import support
from tests.support import cli

pytestmark = [pytest.mark.usefixtures("shallow_backbone"), pytest.mark.on_toy]

NAMES = ["run [v2] a{b,c} 100% é"] + (["back\\slash what? *"] if os.name != "nt" else [])


@pytest.mark.parametrize("name", NAMES)
def test_any_legal_name_works_everywhere(tmp_path, monkeypatch, name):
    folder = tmp_path / name
    folder.mkdir()
    project, export = support.Project(folder), folder / name
    (folder / "train.record").rename(folder / "train.record-0")

    def configure(train):
        text = project.text(train).replace("train.record", "train.record-*")
        project.config.write_text(text.replace("\\", "\\\\"), encoding="utf-8")

    configure("num_steps: 1")
    project.train()
    configure("num_steps: 2")
    assert "damaged" not in project.train().err and project.steps() == [0, 1, 2]
    cli("eval", *project.eval_flags(), "--run_once")
    cli("export", f"--trained_checkpoint_prefix={project.run}", f"--output_directory={export}")
    (folder / f"{name}.jpg").write_bytes(support.features(0)["encoded"][0])
    cli("detect", export, folder / "*.jpg", "--output_dir", folder / "found")
    assert (folder / "found" / f"{name}_detections.jpg").exists()
    cli("report", project.run)
    weights = f'fine_tune_checkpoint: "{export.as_posix()}" from_detection_checkpoint: true'
    configure(f"num_steps: 1 {weights}")
    assert "Fine-tuning from" in project.train(run=folder / "tuned").err


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux allows such a name")
def test_a_name_that_is_not_utf8_gets_a_message(project):
    run = project.folder / os.fsdecode(b"caf\xe9")
    assert "not UTF-8" in project.train(run=run, code=2).err and not run.exists()


@pytest.fixture
def failing_reads(monkeypatch):
    """Makes the first `times` attempts to open a file fail, as a dropped mount does."""
    real = builtins.open

    def arrange(name, times, code=errno.EIO):
        attempts = itertools.count()

        def failing(path, mode="r", *rest, **options):
            if str(path).endswith(name) and "r" in mode and next(attempts) < times:
                raise OSError(code, os.strerror(code), path)
            return real(path, mode, *rest, **options)

        monkeypatch.setattr(builtins, "open", failing)
        monkeypatch.setattr("object_detection.storage.atomic.RETRY_PAUSES", (0, 0, 0))
        return lambda: monkeypatch.setattr(builtins, "open", real)

    return arrange


FILES = ["ckpt-200.index", "ckpt-200.data-00000-of-00001", "ledger.jsonl", f"{os.sep}checkpoint"]


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("code", [errno.EIO, errno.EACCES])
def test_a_lasting_read_error_stops_with_nothing_changed(trained, failing_reads, name, code):
    before, mend = support.contents(trained.run), failing_reads(name, 1000, code)
    assert "Nothing was changed" in trained.train(code=1).err
    mend()
    assert support.contents(trained.run) == before


@pytest.mark.parametrize("name", FILES)
def test_a_passing_read_error_is_tried_again(trained, failing_reads, name):
    failing_reads(name, 2)
    assert "ckpt-200, with seed" in trained.train().err
    assert not (trained.run / "set_aside").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_a_real_input_output_error_is_no_damage(trained):
    data = trained.run / "model.ckpt-200.data-00000-of-00001"
    data.unlink()
    data.symlink_to("/proc/self/mem")
    assert "Input/output error" in trained.train(code=1).err
    assert trained.steps()[-1] == 200
