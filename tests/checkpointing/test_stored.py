"""What each released format version wrote. The folders in tests/stored never change."""

import shutil

import pytest

from tests import support
from tests.support import cli


@pytest.mark.parametrize("name", ["run_v1"])
def test_a_stored_run_opens_and_goes_on(project, monkeypatch, name):
    shutil.copytree(support.ROOT / "tests" / "stored" / name, project.run)
    monkeypatch.chdir(project.folder)
    status = project.status()
    assert [(one["step"], one["kept_because"]) for one in status["checkpoints"]] == [
        (2, ["keep_best loss"]),
        (4, ["newest", "max_to_keep"]),
    ]
    assert status["best_step"] == 2 and "unknown" not in str(status["other_files"])
    cli("report", "run")
    assert "image/jpeg" in (project.run / "report.html").read_text(encoding="utf-8")
    (project.folder / "a.jpg").write_bytes(support.features(0)["encoded"][0])
    cli("detect", "run/export", "a.jpg")
    cli("export", "--trained_checkpoint_prefix=run", "--output_directory=run/export")
    text = (project.run / "pipeline.config").read_text()
    project.config.write_text(text.replace("num_steps: 4", "num_steps: 5"))
    log = project.train().err
    assert "ckpt-4, with seed" in log and "inherited" not in log and "WARNING" not in log
    assert [event["step"] for event in project.events("delete")][1] in (2, 4)
