import os

import pytest

from object_detection.config import loader
from object_detection.config.pipeline import Source
from object_detection.engine.config_watcher import ConfigWatcher
from object_detection.runs.ledger import Ledger
from tests import support

pytestmark = pytest.mark.on_toy


@pytest.fixture
def watcher(project):
    pipeline = loader.load(Source(str(project.config)))
    project.run.mkdir()
    watcher = ConfigWatcher(pipeline, str(project.run), Ledger())
    watcher.write_copy()
    return watcher


def settle(watcher):
    for _ in range(3):
        watcher.poll()
    return watcher.take()


def test_an_edit_counts_once_it_reads_the_same_twice(project, watcher):
    project.edit("num_steps: 2", "num_steps: 9")
    watcher.poll()
    assert watcher.take() is None
    watcher.poll()
    assert watcher.take().message.train_config.num_steps == 9


def test_a_file_cut_anywhere_is_never_taken(project, watcher, capsys):
    text = project.text("num_steps: 9")
    for end in range(0, len(text) - 2, 23):
        project.config.write_text(text[:end])
        assert settle(watcher) is None
        assert capsys.readouterr().err.count("is rejected") == 1
    project.config.unlink()
    assert settle(watcher) is None
    project.config.write_text(text)
    assert settle(watcher) is not None


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        ("num_steps: 9 seed: 3", "train_config.seed"),
        ("num_steps: 9 gradient_clipping_by_norm: 1", "gradient_clipping_by_norm"),
        ("num_steps: 9 max_to_kep: 1", "max_to_keep"),
        ("num_steps: 9 eval_max_time_fraction: 7", "eval_max_time_fraction"),
    ],
)
def test_a_bad_edit_is_rejected_whole(project, watcher, capsys, edit, cause):
    project.edit("num_steps: 2", edit)
    assert settle(watcher) is None
    assert cause in capsys.readouterr().err


def test_editing_the_copy_gives_a_warning(project, watcher, capsys):
    (project.run / "pipeline.config").write_text(project.text("num_steps: 9"))
    assert settle(watcher) is None
    assert capsys.readouterr().err.count("only a copy") == 1


def test_an_edited_copy_is_set_aside_and_not_overwritten(project):
    project.train()
    assert "differs" not in project.edit("num_steps: 2", "num_steps: 3").train().err
    (project.run / "pipeline.config").write_text("# my notes")
    assert "differs" in project.train().err
    assert (project.run / "set_aside/1/pipeline.config").read_text() == "# my notes"


def test_a_running_trainer_obeys_edits(project, launch):
    trainer = launch("legacy/train.py", *project.configure("num_steps: 0 max_to_keep: 0").flags())
    trainer.expect("global step 3:")
    project.edit("max_to_keep: 0", "max_to_keep: 0 save_interval_steps: 20 eval_interval_steps: 40")
    trainer.expect(r"save_interval_steps: 0 -> 20(.|\n)*Evaluated step")
    (project.folder / "swap").write_text(
        project.config.read_text().replace("num_steps: 0", "num_steps: 1")
    )
    os.replace(project.folder / "swap", project.config)
    trainer.end()
    assert [event["changed"] for event in project.events("reload")] == [
        {"save_interval_steps": 20, "eval_interval_steps": 40},
        {"num_steps": 1},
    ]
    assert len(project.steps()) > 2 and all(step % 20 == 0 for step in project.steps()[:-1])
    assert (project.run / "pipeline.config").read_text() == project.config.read_text()


def test_a_flag_that_overrides_an_edit_is_named(project, launch):
    trainer = launch(
        "object_detection/model_main.py",
        f"--pipeline_config_path={project.config}",
        f"--model_dir={project.run}",
        "--num_train_steps=1000000",
    )
    trainer.expect("global step 3:")
    project.edit("num_steps: 2", "num_steps: 5")
    trainer.expect(r"--num_train_steps=1000000 overrides it(.|\n)*global step")
    assert not support.events(project.run, "reload")
