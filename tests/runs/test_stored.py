"""What each released format version wrote. The folders in tests/stored never change."""

import json
import shutil

import numpy as np
import pytest

import object_detection as od
from object_detection.labelled import known_photos
from tests import support
from tests.support import cli


@pytest.mark.parametrize("name", ["run_v1", "run_v2"])
def test_a_stored_run_opens_and_goes_on(project, monkeypatch, name):
    shutil.copytree(support.ROOT / "tests" / "stored" / name, project.run)
    if (records := project.run / "test.record").exists():  # The run knows them by their content.
        records.replace(project.folder / "test.record")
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
    losses = {one["step"]: one["metrics"]["loss"] for one in project.events("eval")}  # Mode MAX.
    assert project.steps() == sorted({max(losses, key=losses.get), 5})


def test_each_file_of_a_stored_export_detects_what_it_did(project):
    shutil.copytree(
        support.ROOT / "tests/stored/run_v2/export", export := project.folder / "export"
    )
    picture = support.decoded(support.features(0)["encoded"][0])
    for name in ("frozen_inference_graph.pb", "saved_model", "model.onnx", "model.tflite"):
        found = od.Detector(export / name)(picture, min_score=0)
        assert (found.names[0], found.scores[0]) == ("disc", pytest.approx(0.500534, abs=1e-5)), (
            name
        )


@pytest.fixture
def version_1(project, monkeypatch):
    shutil.copytree(support.ROOT / "tests/stored/run_v1", project.run)
    monkeypatch.chdir(project.folder)
    text = (project.run / "pipeline.config").read_text().replace("num_steps: 4", "num_steps: 40")
    project.config.write_text(text)
    return project


def test_version_1_keeps_its_patience_while_the_config_is_unchanged(version_1):
    rule = 'early_stopping { metric: "loss" mode: MAX patience: 2 min_delta: 1000 }'
    log = version_1.edit("num_steps: 40", f"num_steps: 40 {rule}").train().err
    assert "afresh" not in log and version_1.steps()[-1] == 6, "step 4 was its first miss"


def test_version_1_scores_are_not_ranked_with_those_of_other_images(version_1):
    support.write_records(version_1.folder / "new.record", map(support.features, range(6)))
    log = version_1.edit("test.record", "new.record").edit("steps: 40", "steps: 8").train().err
    assert "patience starts afresh" in log
    assert version_1.status()["checkpoints"][0] | {"bytes": 0} == {
        "step": 2,
        "bytes": 0,
        "scores": {},
        "kept_because": ["inherited"],
        "has_optimizer_state": True,
    }


def test_a_new_eval_with_the_same_config_joins_version_1_scores(version_1):
    cli("eval", *version_1.eval_flags(), "--run_once")
    status = version_1.status()
    assert status["other_scores"] == {} and all(one["scores"] for one in status["checkpoints"])


def test_a_model_of_the_first_release_gives_the_detections_that_it_gave(version_1):
    cli("export", "--trained_checkpoint_prefix=run", "--output_directory=again")
    pixels = np.random.default_rng(0).integers(0, 255, (1, 64, 80, 3))
    then, now = support.run_frozen("run/export", pixels), support.run_frozen("again", pixels)
    for name in then:
        np.testing.assert_allclose(now[name], then[name], atol=1e-6)


def test_a_stored_project_of_version_3_opens_from_another_folder_and_goes_on(tmp_path, monkeypatch):
    folder = shutil.copytree(support.ROOT / "tests/stored/run_v3", tmp_path / "moved")
    monkeypatch.chdir(tmp_path)
    kept = {one.step: one.kept_because for one in od.Run("moved/run").checkpoints}
    assert kept == {1: ["keep_steps", "keep_best loss"], 2: [], 4: ["newest", "max_to_keep"]}
    assert "the learning rate is 0.5 of its schedule" in cli("status", "moved/run").out
    scores = od.score("moved/run", "moved/export", data="moved/data")
    assert [scores["images"], *(one["trained_on"] for one in scores["models"])] == [2, 8, 8]
    (tmp_path / "a.jpg").write_bytes(support.features(0)["encoded"][0])
    assert "WARNING" not in cli("detect", "moved/export", "a.jpg", "--output_dir=moved/found").err
    assert [one.split for one in known_photos.read("moved/data").photos].count("test") == 2
    config = folder / "pipeline.config"
    config.write_text(config.read_text().replace("num_steps: 4", "num_steps: 6"))
    log = cli("train", f"--pipeline_config_path={config}", "--train_dir=moved/run").err
    assert "ckpt-4, with seed" in log and "inherited" not in log and "WARNING" not in log
    assert "the learning rate is 0.25 of its schedule" in cli("status", "moved/run").out


def test_version_4_knows_its_slim_checkpoint_and_its_settings(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(support.ROOT / "tests/stored/run_v4", tmp_path / "moved"))
    whole = {one.step: one.has_optimizer_state for one in od.Run("run").checkpoints}
    assert whole == {2: False, 4: True}
    config = tmp_path / "moved/pipeline.config"
    text = config.read_text()
    config.write_text(text.replace("height: 64", "height: 96"))
    cli("train")
    cli("export", "run/model.ckpt-2")
    assert json.loads((tmp_path / "moved/export/export.json").read_text())["input_height"] == 64
    config.write_text(text.replace("num_steps: 4", "num_steps: 6"))
    log = cli("train").err
    assert "ckpt-4, with seed" in log and "afresh" not in log and "WARNING" not in log
