"""The controls, through the scripts."""

import json
import re
import shutil

import numpy as np
import pandas
import pytest

from object_detection.engine import devices
from object_detection.runs.checkpoints import bundle
from object_detection.storage import files
from object_detection.system.runtime import tf
from tests import support
from tests.support import ROOT, cli, script

pytestmark = [pytest.mark.usefixtures("shallow_backbone"), pytest.mark.on_toy]


@pytest.mark.on_ssd
def test_the_config_decides_what_is_saved_kept_and_evaluated(project):
    project.configure(
        "num_steps: 11 save_interval_steps: 2 max_to_keep: 0 eval_interval_steps: 5"
        " save_summaries_steps: 4 log_interval_steps: 3 keep_best { count: 0 }"
    )
    log = script("legacy/train.py", *project.flags(), "--logtostderr").err
    assert project.steps() == [0, 2, 4, 6, 8, 10, 11]
    assert [event["step"] for event in project.events("eval")] == [5, 10, 11]
    assert [event["step"] for event in project.events("train")] == [4, 8]
    assert re.findall(
        r"^global step (\d+): loss = \d+\.\d{4} \(\d+\.\d{3} sec/step\)$", log, re.M
    ) == ["3", "6", "9"]
    assert log.startswith("Trains SSD"), "TensorFlow's noise stays off the screen"
    for words in (
        "every 2 steps",
        "Keeps every checkpoint",
        "Evaluates every 5 steps",
        "on the CPU",
        str(project.config),
        "export",
    ):
        assert words in log
    state = tf.train.get_checkpoint_state(str(project.run))
    assert len(state.all_model_checkpoint_paths) == 7
    assert str(project.run) not in (project.run / "checkpoint").read_text()
    assert (project.run / "pipeline.config").read_bytes() == project.config.read_bytes()
    table = pandas.read_json(project.run / "history.jsonl", lines=True)
    assert (table.event.iloc[0], table.reason.iloc[-1]) == ("start", "num_steps")


def test_the_meta_file_restores_and_is_small(_trained):
    prefix = f"{_trained.run}/model.ckpt-200"
    assert (_trained.run / "model.ckpt-200.meta").stat().st_size < 500_000
    with tf.Graph().as_default(), tf.Session() as session:
        tf.train.import_meta_graph(prefix + ".meta").restore(session, prefix)
        assert session.run("global_step:0") == 200


def test_it_learns(_trained):
    assert _trained.events("eval")[-1]["metrics"]["mAP"] > 0.7


@pytest.mark.parametrize(
    ("cwd", "words"),
    [
        (".", ["legacy/train.py"]),
        (".", ["legacy/eval.py"]),
        ("object_detection", ["legacy/train.py"]),
        ("object_detection", ["legacy/eval.py"]),
        ("object_detection", ["train.py"]),
        ("object_detection", ["model_main.py"]),
        ("object_detection", ["export_inference_graph.py"]),
        (".", ["-m", "object_detection.legacy.train"]),
        (".", ["-m", "object_detection.model_main"]),
        (".", ["-m", "object_detection", "export"]),
    ],
)
def test_scripts_run_from_a_bare_clone(tmp_path, cwd, words):
    for name in ("legacy", "object_detection"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(tmp_path / "object_detection/legacy/train.py", tmp_path / "object_detection")
    main = tmp_path / "object_detection/cli/main.py"
    main.write_text(main.read_text().replace("(str(error))", '(f"{error} This clone.")'))
    assert "This clone." in script(*words, code=2, cwd=tmp_path / cwd).err


@pytest.mark.parametrize(
    ("flag", "advice"),
    [
        ("--keep_checkpoint_max=3", "max_to_keep: 3"),
        ("--save_checkpoints_steps=9", "save_interval_steps: 9"),
        ("--throttle_secs=5", "eval_interval_secs: 5"),
        ("--max_to_keep=0", "max_to_keep: 0"),
        ("--keep_best", "keep_best { ... }"),
    ],
)
def test_controls_as_flags_are_refused_with_the_field(project, flag, advice):
    assert f"{advice} in its train_config block" in project.train(flag, code=2).err
    assert not project.run.exists()


def test_three_config_files_spaced_flags_and_an_unknown_flag(project):
    blocks = re.split(
        r"(?m)^(?:model|train_config|train_input_reader|eval_config) \{", project.text()
    )[1:4]
    flags = []
    for name, block in zip(("model", "train", "input"), blocks, strict=True):
        (project.folder / name).write_text(block.strip().removesuffix("}"))
        flags += [f"--{name}_config_path", project.folder / name]
    assert (
        "--colour"
        in cli(
            "train", *flags, "--train_dir", project.run, "--colour=red", "--clone_on_cpu", "True"
        ).err
    )
    assert project.steps() == [0, 2]
    cli("check", project.run / "pipeline.config", "--config_only")


def test_without_evaluation_its_inputs_are_not_touched(project):
    (project.folder / "test.record").unlink()
    assert "eval_interval_steps" in project.train().err
    assert not project.events("eval")


def test_model_main_always_evaluates_with_coco(project):
    flags = [f"--pipeline_config_path={project.config}", f"--model_dir={project.run}"]
    cli(
        "old_scripts.model_main",
        *flags,
        "--num_train_steps=3",
        "--sample_1_of_n_eval_examples=2",
        "--eval_training_data",
    )
    main, on_train = project.events("eval")
    assert (main["step"], main["images"], on_train["images"]) == (3, 3, 5)
    assert main["metrics"]["mAP"] == main["metrics"]["DetectionBoxes_Precision/mAP"]
    assert list((project.run / "eval_0").glob("events*")) and list(
        (project.run / "eval_on_train").glob("events*")
    )
    assert (
        "Evaluated step 3"
        in cli(
            "old_scripts.model_main", *flags, f"--checkpoint_dir={project.run}", "--run_once"
        ).err
    )


@pytest.mark.parametrize("_", ["shallow", pytest.param("real", marks=pytest.mark.exhaustive)])
@pytest.mark.parametrize(
    "model", [support.SSD_WITH_MINER, support.FASTER_RCNN], ids=["ssd", "faster_rcnn"]
)
def test_resuming_and_evaluating_change_no_bit(project, model, _):
    augment = (
        "data_augmentation_options { random_horizontal_flip {} } data_augmentation_options {"
        " ssd_random_crop {} }"
    )
    project.configure(f"num_steps: 5 seed: 7 {augment}", model=model, batch=2).train(
        run=project.folder / "alone"
    )
    project.edit("num_steps: 5", "num_steps: 2 eval_interval_steps: 3").train()
    project.edit("num_steps: 2", "num_steps: 5").train()
    assert [event["resumed_from"] for event in project.events("start")] == [None, 2]
    support.assert_same_weights(
        support.weights(project.folder / "alone", 5), support.weights(project.run, 5)
    )


def test_a_drawn_seed_is_stored_and_a_finished_run_says_so(project):
    project.train()
    log = project.train().err
    assert "already at step 2" in log and "raise num_steps" in log
    first, second = project.events("start")
    assert first["seed"] == second["seed"]


def test_tightening_inherits_and_prune_applies_it(trained):
    log = (
        trained.edit("num_steps: 200", "num_steps: 203 max_to_keep: 1 keep_best { count: 0 }")
        .edit("save_interval_steps: 50", "save_interval_steps: 1")
        .train()
        .err
    )
    assert trained.steps() == [0, 50, 100, 150, 200, 203]
    assert "5 inherited checkpoints" in log and f"prune {trained.run} --apply" in log
    assert [(e["step"], "max_to_keep" in e["reason"]) for e in trained.events("delete")] == [
        (201, True),
        (202, True),
    ]
    cli("prune", trained.run)
    assert len(trained.steps()) == 6
    cli("prune", trained.run, "--apply")
    assert trained.steps() == [203]


def test_early_stopping_keeps_the_best_and_stays_stopped(project):
    # The loss falls, so as a metric to maximize it is best at its first evaluation.
    rule = 'early_stopping { metric: "loss" mode: MAX patience: 2 min_delta: 1000 }'
    project.configure(f"num_steps: 50 seed: 1 max_to_keep: 1 eval_interval_steps: 3 {rule}").train()
    losses = {event["step"]: event["metrics"]["loss"] for event in project.events("eval")}
    best = max(losses, key=losses.get)
    assert list(losses) == [3, 6, 9] and project.events("stop")[-1]["reason"] == "early_stopping"
    assert project.steps() == sorted({best, 9}) and project.status()["best_step"] == best
    assert "already stopped early" in project.train().err
    project.edit("patience: 2", "patience: 3").train()
    assert project.steps()[-1] == 12


def test_a_disk_budget_holds(project):
    project.train()
    size = project.events("save")[0]["bytes"]
    project.configure(
        f"num_steps: 20 save_interval_steps: 1 max_checkpoint_disk_mb: {4.5 * size / 1e6}"
    )
    project.train(run=project.folder / "budget")
    kept = support.steps(project.folder / "budget")
    assert len(kept) == 4 and kept[-2:] == [19, 20] and kept[0] < 12


def test_a_misspelt_metric_is_refused_with_the_choices(project):
    log = project.configure('keep_best { metric: "map" }').train(code=2).err
    assert 'Did you mean "mAP"' in log and "Losses/TotalLoss" in log


def test_a_run_in_memory(project):
    for name in ("train.record", "test.record", "labels.pbtxt"):
        files.write(f"ram://in/{name}", (project.folder / name).read_bytes())
    text = project.text(
        "num_steps: 4 save_interval_steps: 1 max_to_keep: 2 keep_best {}"
        " histogram_interval_steps: 2"
    )
    flags = ["--pipeline_config_path=ram://in/pipeline.config", "--train_dir=ram://run"]
    for steps in (4, 6):
        files.write(
            "ram://in/pipeline.config",
            text.replace(project.folder.as_posix(), "ram://in")
            .replace("num_steps: 4", f"num_steps: {steps}")
            .encode(),
        )
        log = cli("train", *flags).err
    assert "Resuming from ram://run/model.ckpt-4" in log and "cannot" not in log
    status = json.loads(cli("status", "ram://run", "--json").out)
    assert {5, 6} <= {one["step"] for one in status["checkpoints"]} <= {4, 5, 6}
    cli(
        "eval",
        flags[0],
        "--checkpoint_dir=ram://run",
        "--eval_dir=ram://eval",
        "--eval_all_checkpoints",
    )
    for _ in range(2):
        cli("export", "--trained_checkpoint_prefix=ram://run", "--output_directory=ram://export")
    files.write("ram://in/a.jpg", support.features(0)["encoded"][0])
    cli("detect", "ram://export", "ram://in/a.jpg", "--output_dir=ram://found")
    for command in ("report", "prune", "shrink-events"):
        cli(command, "ram://run")
    assert files.exists("ram://found/detections.json") and b"image/jpeg" in files.read(
        "ram://run/report.html"
    )


def moved(project, run=None):
    before, after = (support.weights(run or project.run, step) for step in (0, 1))
    return {
        name: after[name] - before[name]
        for name in before
        if name.endswith(("weights", "biases", "gamma", "beta"))
    }


PLAIN = "momentum_optimizer { learning_rate { constant_learning_rate { learning_rate: 1 } } }"


@pytest.mark.on_ssd
def test_each_script_clips_and_freezes_in_its_own_way(project):
    project.configure(
        'num_steps: 1 seed: 1 gradient_clipping_by_norm: 0.01 freeze_variables: "Conv2d_0"',
        optimizer=PLAIN,
    )
    assert "matches no variable" in project.train().err
    norms = [np.linalg.norm(move) for move in moved(project).values()]
    assert max(norms) == pytest.approx(0.01, rel=0.01) and sum(one > 0.0099 for one in norms) > 5
    cli(
        "old_scripts.model_main",
        f"--pipeline_config_path={project.config}",
        f"--model_dir={project.folder / 'main'}",
    )
    moves = moved(project, project.folder / "main")
    assert np.linalg.norm([np.linalg.norm(move) for move in moves.values()]) == pytest.approx(
        0.01, rel=0.01
    )
    assert not moves["FeatureExtractor/MobilenetV1/Conv2d_0/weights"].any()


@pytest.mark.on_ssd
def test_only_the_listed_variables_train_and_biases_are_multiplied(project):
    project.configure(
        'num_steps: 1 seed: 1 update_trainable_variables: "BoxPredictor_0"', optimizer=PLAIN
    ).train()
    project.edit("seed: 1", "seed: 1 bias_grad_multiplier: 3").train(run=project.folder / "tripled")
    plain, tripled = moved(project), moved(project, project.folder / "tripled")
    assert {name.split("/")[0] for name, move in plain.items() if move.any()} == {"BoxPredictor_0"}
    name = "BoxPredictor_0/ClassPredictor/biases"
    np.testing.assert_allclose(tripled[name], 3 * plain[name], rtol=1e-4)


@pytest.mark.on_ssd
def test_moving_averages_follow_from_the_first_weights(project):
    project.configure("num_steps: 1", optimizer=f"{PLAIN} moving_average_decay: 0.75").train()
    before, after = support.weights(project.run, 0), support.weights(project.run, 1)
    name = "BoxPredictor_0/ClassPredictor/weights"
    np.testing.assert_allclose(
        after[f"{name}/ExponentialMovingAverage"],
        0.75 * before[name] + 0.25 * after[name],
        atol=1e-6,
    )


FROZEN_SSD = support.SSD.replace("ssd {", "ssd { freeze_batchnorm: true").replace(
    "decay: 0.8", "train: false"
)


@pytest.mark.parametrize(
    "model",
    [FROZEN_SSD, support.FASTER_RCNN],
    ids=["ssd", "faster_rcnn"],
)
def test_two_clones_give_the_update_of_one(project, model):
    project.configure("num_steps: 1 seed: 1", model=model, optimizer=PLAIN).train()
    assert "2 clones" in project.train("--num_clones=2", run=project.folder / "two").err
    one, two = moved(project), moved(project, project.folder / "two")
    assert any(move.any() for move in one.values())
    for name in one:
        np.testing.assert_allclose(two[name], one[name], rtol=1e-3, atol=1e-6)
    assert "multiple of 3" in project.train("--num_clones=3", code=2).err


@pytest.mark.on_ssd
def test_bfloat16_keeps_float32_checkpoints(project):
    project.configure("num_steps: 1 seed: 1").edit("min_depth: 8", "min_depth: 16")
    project.train(run=project.folder / "full")
    log = project.edit("seed: 1", "seed: 1 use_bfloat16: true").train().err
    full, half = (
        support.events(run, "train")[0]["metrics"]["Losses/TotalLoss"]
        for run in (project.folder / "full", project.run)
    )
    assert (half != full) == ("run in bfloat16" in log) != ("Training in float32" in log)
    assert half == pytest.approx(full, rel=0.1)
    assert {value.dtype.name for value in bundle.read(f"{project.run}/model.ckpt-1").values()} == {
        "float32",
        "int64",
    }


@pytest.mark.parametrize(("depth", "gains"), [(8, False), (16, True)])
@pytest.mark.on_ssd
def test_bfloat16_is_left_off_where_it_would_be_slower(project, monkeypatch, depth, gains):
    monkeypatch.setattr(devices, "_cpu_has_bfloat16", lambda: True)
    monkeypatch.setattr(devices.onednn, "uses_avx_512", lambda: True)
    monkeypatch.setattr(devices.DeviceLayout, "session_config", lambda *_: tf.ConfigProto())
    project.configure("num_steps: 1 use_bfloat16: true")
    log = project.edit("min_depth: 8", f"min_depth: {depth}").train().err
    assert ("run in bfloat16" in log, "no multiple of 16" in log) == (gains, not gains)


def test_num_epochs_ends_the_run(project):
    assert (
        "raise num_epochs"
        in project.configure("num_steps: 100")
        .edit("train_input_reader {", "train_input_reader { num_epochs: 2")
        .train()
        .err
    )
    assert project.steps()[-1] == 12


def test_faster_rcnn_batches_images_of_unequal_size(project):
    support.write_records(
        project.folder / "train.record",
        [support.features(n, size) for n, size in enumerate([(80, 64), (50, 90)])],
    )
    project.configure("num_steps: 1", model=support.FASTER_RCNN, batch=2).train()
    assert project.steps() == [0, 1]
