"""A run finds its own data, wherever a command is typed and after its project has moved."""

import os
import shutil

import pytest

import object_detection as od
from object_detection.common.errors import Findings, InputError
from object_detection.config import loader, locations, sources
from object_detection.config.pipeline import Source
from tests import support
from tests.support import cli

pytestmark = pytest.mark.usefixtures("shallow_backbone")


def make(folder, first_photo=100, relative=True):
    folder.mkdir()
    project = support.Project(folder).configure("num_steps: 2 eval_interval_steps: 2")
    photos = map(support.features, range(first_photo, first_photo + 4))
    support.write_records(folder / "test.record", photos)
    return project.edit(f"{folder.as_posix()}/", "") if relative else project


def pretend_to_train(project, monkeypatch, remember=True):
    monkeypatch.chdir(project.folder)
    project.run.mkdir()
    shutil.copy(project.config, project.run)
    (project.run / "checkpoint").touch()
    if remember:
        locations.remember(loader.load(Source("pipeline.config")), "run")


def found_by(config, same_data=True):
    findings = Findings()
    found = sources.evaluation_sets(loader.load(Source(str(config))), findings, same_data)
    findings.raise_errors()
    return {os.path.dirname(os.path.abspath(p)) for p in (*found[0].paths, found[0].labels.path)}


@pytest.mark.parametrize("relative", [True, False])
@pytest.mark.parametrize("moved", ["nothing", "project", "run"])
def test_a_runs_config_leads_to_its_data_from_another_project(
    tmp_path, monkeypatch, relative, moved
):
    a, b = make(tmp_path / "a", relative=relative), make(tmp_path / "b", 300)
    b.labels.write_text(support.LABELS.replace("disc", "bus"))
    pretend_to_train(a, monkeypatch)
    monkeypatch.chdir(b.folder)
    home = a.folder.rename(tmp_path / "moved") if moved == "project" else a.folder
    run = a.run.rename(b.run) if moved == "run" else home / "run"
    for same_data in (True, False):
        assert found_by(run / "pipeline.config", same_data) == {str(home)}


def test_records_that_were_made_again_are_not_the_runs(tmp_path, monkeypatch):
    pretend_to_train(a := make(tmp_path / "a"), monkeypatch)
    support.write_records(a.folder / "test.record", map(support.features, range(4)))
    assert found_by("run/pipeline.config", same_data=False) == {str(a.folder)}
    with pytest.raises(InputError, match="is not the data that the run in run last had"):
        found_by("run/pipeline.config")


@pytest.mark.parametrize("config", ["pipeline.config", "run/pipeline.config"])
def test_with_no_record_two_readings_are_both_named(tmp_path, monkeypatch, config):
    a, b = make(tmp_path / "a"), make(tmp_path / "b", 300)
    pretend_to_train(a, monkeypatch, remember=False)
    monkeypatch.chdir(tmp_path)
    assert found_by(a.folder / config) == {str(a.folder)}
    monkeypatch.chdir(b.folder)
    with pytest.raises(InputError) as refusal:
        found_by(a.folder / config)
    assert all(str(one.folder / "test.record") in str(refusal.value) for one in (a, b))


def test_a_run_stays_in_its_project_when_the_program_changes_folder(tmp_path, monkeypatch):
    a, b = make(tmp_path / "a"), make(tmp_path / "b", 300)
    a.edit("eval_config {", 'eval_config { export_path: "found.json"')
    before, hook, heard = support.contents(b.folder), od.Hook(), []
    hook.before_train = lambda step: (heard.append(step), os.chdir(b.folder))
    hook.after_train = lambda step: heard.append(support.steps(a.run))
    monkeypatch.chdir(a.folder)
    run = od.train("pipeline.config", "run", [hook])
    assert heard == [0, [0, 2]] and run.best_step == 2 and (a.folder / "found.json").exists()
    a.edit("num_steps: 2", "num_steps: 3")
    log = cli("train", "--pipeline_config_path=../a/pipeline.config", "--train_dir=../a/run").err
    assert "afresh" not in log and support.contents(b.folder) == before
    assert not support.warnings(cli("report", "../a/run").err)


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    project = make(tmp_path / "home", relative=False)
    project.edit(project.folder.as_posix(), "~")
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(project.folder))
    monkeypatch.chdir(tmp_path)
    cli("train", "--pipeline_config_path=~/pipeline.config", "--train_dir=~/run")
    assert od.Run("~/run").best_step == 2 and os.listdir(tmp_path) == ["home"]


def test_a_projects_folder_needs_no_flags_while_it_has_one_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "must be given" in cli("train", code=2).err
    monkeypatch.chdir((project := make(tmp_path / "a")).folder)
    cli("train")
    assert project.steps() == [0, 2] and "run: 2 checkpoints" in cli("status").out
    (project.folder / "run2").mkdir()
    assert "several runs (run, run2)" in cli("train", code=2).err
