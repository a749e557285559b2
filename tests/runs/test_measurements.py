"""Scores are ranked only against scores that measured the same thing."""

import itertools
import json
import shutil
import time

import pytest

import object_detection as od
from object_detection.engine import config_watcher
from object_detection.inputs.index import RecordIndex
from object_detection.storage import tfrecord
from tests import support
from tests.support import cli

pytestmark = [pytest.mark.usefixtures("shallow_backbone"), pytest.mark.on_toy]

COCO = 'metrics_set: "coco_detection_metrics"'


def best_by_history(project):
    scores = {event["step"]: event["metrics"]["mAP"] for event in project.events("eval")}
    return max(sorted(scores), key=scores.get)


def other_images(project):
    support.write_records(project.folder / "test.record", map(support.features, range(500, 506)))


def moving_averages(project):
    project.edit("eval_config {", "eval_config { use_moving_averages: true")
    project.edit("optimizer { adam", "optimizer { moving_average_decay: 0 adam")


CHANGES = {
    "metric": lambda project: project.edit("eval_config {", f"eval_config {{ {COCO}"),
    "images": other_images,
    "subset": lambda project: project.edit("eval_config {", "eval_config { num_examples: 3"),
    "averages": moving_averages,
    "suppression": lambda p: p.edit("max_total_detections: 10", "max_total_detections: 1"),
}
# No gain is ever this large, so only the first score of a measurement counts as one.
NO_GAIN = "max_to_keep: 1 early_stopping { patience: 5 min_delta: 1000 }"


@pytest.fixture
def impatient(trained):
    """Four scores, of which the last three brought no gain, and only the best and newest left."""
    trained.edit("seed: 1", f"seed: 1 {NO_GAIN}").train()
    cli("prune", trained.run, "--apply")
    return trained.edit("num_steps: 200", "num_steps: 220").edit(
        "eval_interval_steps: 50", "eval_interval_steps: 1"
    )


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_measurement_starts_patience_afresh(impatient, change):
    CHANGES[change](impatient)
    log = impatient.train().err
    assert log.count("patience starts afresh") == 1
    later = impatient.events("eval")[4:]
    counted = itertools.dropwhile(lambda event: not event["metrics"]["mAP"], later)
    assert later[0]["step"] == 200 and len(list(counted)) == 1 + 5
    assert "patience starts afresh" not in impatient.train().err


def test_moved_and_resharded_records_are_the_same_measurement(impatient):
    (impatient.folder / "test.record").unlink()
    for shard in range(2):
        examples = map(support.features, range(100 + shard, 106, 2))
        support.write_records(impatient.folder / f"moved-{shard}.record", examples)
    impatient.edit("test.record", "moved-*.record").edit("rate: 0.003", "rate: 0.002")
    impatient.edit("num_visualizations: 2", "num_visualizations: 1")
    assert "afresh" not in impatient.edit("use_dropout: true", "use_dropout: false").train().err
    assert impatient.steps()[-1] == 202


def test_records_with_their_features_in_another_order_are_the_same_images(tmp_path):
    digests = []
    for order, left in ((1, 0.1), (-1, 0.1), (1, 0.2)):
        columns = list((support.features(0) | {"object/bbox/xmin": [left]}).items())[::order]
        record = b"".join(support.example_bytes(dict([one])) for one in columns)
        (path := tmp_path / "test.record").write_bytes(tfrecord.frame(record))
        digests.append(RecordIndex([str(path)], True).digest([0]))
    assert digests[0] == digests[1] != digests[2]


def test_the_best_of_an_earlier_measurement_is_never_deleted(project):
    # The loss falls, so as a metric to maximize it is best early in the run.
    rules = 'max_to_keep: 1 eval_interval_steps: 2 keep_best { metric: "loss" mode: MAX }'
    project.configure(f"num_steps: 6 seed: 1 {rules}").train()
    best = project.status()["best_step"]
    other_images(project)
    project.edit("num_steps: 6", "num_steps: 12").train()
    status = project.status()
    assert {one["step"]: one["kept_because"] for one in status["checkpoints"]}[best] == [
        "inherited"
    ]
    later = {event["step"]: event["metrics"]["loss"] for event in project.events("eval")[3:]}
    assert status["best_step"] == max(later, key=later.get)


def test_model_main_measures_something_else_than_train(impatient):
    flags = [f"--pipeline_config_path={impatient.config}", f"--model_dir={impatient.run}"]
    assert "patience starts afresh" in cli("old_scripts.model_main", *flags).err
    assert impatient.steps()[-1] == 205


def scored_elsewhere(project, name, *flags):
    cli("eval", *project.eval_flags(), f"--eval_dir={project.folder / name}", *flags)
    return {e["step"]: e["metrics"]["mAP"] for e in support.events(project.folder / name, "eval")}


def test_an_eval_on_other_images_is_shown_but_chooses_only_when_named(trained):
    trained.edit("seed: 1", "seed: 1 max_to_keep: 1 keep_best {}")
    shutil.copy(trained.config, trained.run / "pipeline.config")
    best = best_by_history(trained)
    # The classes are swapped in these, so the less a checkpoint has learnt, the better it scores.
    examples = [
        support.features(n) | {"object/class/text": [("disc", "square")[n % 2]]} for n in range(12)
    ]
    support.write_records(trained.folder / "test.record", examples)
    scores = scored_elsewhere(trained, "night", "--eval_all_checkpoints")
    theirs = max(sorted(scores), key=scores.get)
    assert theirs != best and trained.status()["best_step"] == best
    assert trained.status()["checkpoints"][0]["scores"] == {}
    assert "night mAP" in cli("status", trained.run).out
    named = json.loads(cli("status", trained.run, "--json", "--scores=night").out)
    assert named["best_step"] == theirs
    export = trained.folder / "export"
    for flags, step in (([], best), (["--scores", trained.folder / "night"], theirs)):
        cli(
            "export",
            "--trained_checkpoint_prefix",
            trained.run,
            "--output_directory",
            export,
            *flags,
        )
        assert json.loads((export / "export.json").read_text())["step"] == step
    cli("report", trained.run, "--scores=night")
    assert f"model.ckpt-{theirs}<" in (trained.run / "report.html").read_text(encoding="utf-8")
    assert "night" in cli("status", trained.run, "--scores=nihgt", code=2).err
    cli("prune", trained.run, "--apply", "--scores=night")
    assert trained.steps() == sorted({theirs, 200})


def test_a_run_that_never_evaluated_takes_the_eval_that_scored_most(project):
    project.configure("num_steps: 4 save_interval_steps: 2").train()
    wide = scored_elsewhere(project, "wide", "--eval_all_checkpoints")
    CHANGES["metric"](project)
    scored_elsewhere(project, "late", "--run_once")
    assert {one["step"]: one["scores"]["mAP"] for one in project.status()["checkpoints"]} == wide
    assert "by wide, which scored the most" in cli("status", project.run).out


def test_a_reused_eval_dir_is_scored_again_for_another_measurement(trained):
    scored_elsewhere(trained, "eval", "--eval_all_checkpoints")
    CHANGES["metric"](trained)
    scored_elsewhere(trained, "eval", "--eval_all_checkpoints")
    assert len(support.events(trained.folder / "eval", "eval")) == 10


def test_a_score_goes_with_its_checkpoints_content_whatever_the_clock(project, monkeypatch):
    project.configure("num_steps: 2 seed: 1").train()
    with monkeypatch.context() as patch:
        now = time.time
        patch.setattr(time, "time", lambda: now() - 86400)
        scored_elsewhere(project, "eval", "--run_once")
    assert project.status()["best_step"] == 2
    project.edit("seed: 1", "seed: 2").train(run=project.folder / "other")
    for path in (project.folder / "other").glob("model.ckpt-2.*"):
        shutil.copy(path, project.run)
    newest = project.status()["checkpoints"][-1]
    assert (newest["scores"], newest["kept_because"]) == ({}, ["inherited"])


def test_scores_from_after_a_rewind_do_not_reach_the_report(project):
    project.configure("num_steps: 4 save_interval_steps: 1").train()
    scored_elsewhere(project, "eval", "--eval_all_checkpoints")
    (project.run / "checkpoint").write_text('model_checkpoint_path: "model.ckpt-1"\n')
    project.edit("num_steps: 4", "num_steps: 1").train()
    cli("report", project.run)
    assert "there are 2." in (project.run / "report.html").read_text(encoding="utf-8")


def test_the_subset_can_be_edited_while_it_runs(project, monkeypatch, capsys):
    edits = {
        6: ("eval_input_reader {", "eval_input_reader { sample_1_of_n_examples: 2"),
        3: ("eval_config {", "eval_config { num_examples: 2"),
    }

    def edit_or_stop(step, metrics):
        images = project.events("eval")[-1]["images"]
        if images == 2:
            raise od.StopTraining
        if images in edits:
            project.edit(*edits.pop(images))

    hook = od.Hook()
    hook.after_evaluation = edit_or_stop
    monkeypatch.setattr(config_watcher, "POLL_SECONDS", 0.05)
    project.configure("num_steps: 5000 eval_interval_steps: 10 keep_best {}")
    od.train(project.config, project.run, [hook])
    assert capsys.readouterr().err.count("patience starts afresh") == 2
    assert [event["changed"] for event in project.events("reload")] == [
        {"sample_1_of_n_examples": 2},
        {"num_examples": 2},
    ]
