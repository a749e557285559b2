"""TF2's scripts, and the run folders that TF2's trainer leaves."""

import json

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

import object_detection as od
from object_detection.architectures.weights.tf2_names import SUFFIX
from object_detection.runs.checkpoints import bundle, state_file
from object_detection.system.runtime import tf2
from tests import shallow_backbones, support
from tests.support import cli

MODEL = support.SSD.replace("ssd_mobilenet_v1", "ssd_mobilenet_v1_keras")
JPEG = support.features(101, (64, 64))["encoded"][0]
PIXELS = tf2.io.decode_jpeg(JPEG).numpy()[None]
pytestmark = pytest.mark.usefixtures("shallow_backbone")


def train(project, *flags, code=0):
    words = (f"--pipeline_config_path={project.config}", f"--model_dir={project.run}", *flags)
    return cli("old_scripts.model_main_tf2", *words, code=code).err


@pytest.fixture(scope="module")
def saves(tmp_path_factory):
    """The weights of a run at three steps, under the keys that TF2 stores."""
    project = support.Project(tmp_path_factory.mktemp("tf2"))
    project.configure("num_steps: 90 seed: 1", model=MODEL, batch=8)
    with pytest.MonkeyPatch.context() as patch:
        shallow_backbones.install(patch)
        train(project, "--checkpoint_every_n=30")

    def as_tf2(step):
        values, slot = {}, "/.OPTIMIZER_SLOT/optimizer/"
        for name, value in support.weights(project.run, step).items():
            for ours, theirs in {
                "Adam_1": "v",
                "Adam": "m",
                "ExponentialMovingAverage": "average",
            }.items():
                name = name.replace(f"{SUFFIX}/{ours}", slot + theirs + SUFFIX)
            values[name] = value
        values = {name: value for name, value in values.items() if name.endswith(SUFFIX)}
        return values | {name + SUFFIX: np.int64(step) for name in ("step", "optimizer/iter")}

    return [as_tf2(step) for step in (30, 60, 90)]


@pytest.fixture
def moved(project, saves):
    """Its run is as TF2's trainer leaves one, from a first save without weights to ckpt-10."""
    project.run.mkdir()
    names = [f"ckpt-{number}" for number in (1, 2, 9, 10)]
    for name, values in zip(names, [{"step" + SUFFIX: np.int64(0)}, *saves], strict=True):
        bundle.write(values, str(project.run / name))
    state_file.write(str(project.run), names)
    return project.configure("num_steps: 92 seed: 1 max_to_keep: 1", model=MODEL, batch=8)


def test_its_habits_hold_where_the_config_is_silent(project):
    log = train(project.configure("num_steps: 1", model=MODEL))
    assert all(text in log for text in ("every 1000 steps", "the newest 7", "Does not evaluate"))
    project.configure("num_steps: 4 save_interval_steps: 1 max_to_keep: 3", model=MODEL)
    train(project)
    assert project.steps()[-3:] == [2, 3, 4]
    train(project, "--checkpoint_every_n=3", "--num_train_steps=8", "--norecord_summaries")
    assert project.steps()[-3:] == [4, 6, 8] and project.events("train")[-1]["step"] == 4
    assert "--use_tpu" in train(project, "--use_tpu", code=2)


def tags(folder):
    files = (LegacyEventFileLoader(str(path)) for path in folder.glob("events.*"))
    return {value.tag for file in files for event in file.Load() for value in event.summary.value}


def test_scalars_are_where_tf2_puts_them_also_once_refilled(project):
    train(project.configure("num_steps: 1", model=MODEL))
    for path in (project.run / "train").iterdir():
        path.unlink()
    train(project, "--num_train_steps=2")
    train(project, f"--checkpoint_dir={project.run}", "--eval_timeout=0")
    assert {"Loss/total_loss", "learning_rate", "steps_per_sec"} <= tags(project.run / "train")
    assert {"Loss/total_loss", "DetectionBoxes_Precision/mAP"} <= tags(project.run / "eval")
    assert not tags(project.run) and not any(
        "Losses/" in tag for tag in tags(project.run / "train")
    )


def test_its_folder_resumes_with_step_and_slots_and_is_inherited(moved, saves):
    before = support.contents(moved.run)
    log = train(moved)
    assert "ckpt-10" in log and "global step 91" in log and "WARNING" not in log
    del before[moved.run / "checkpoint"]
    assert before.items() <= support.contents(moved.run).items()
    listed = {one["step"]: one["kept_because"] for one in moved.status()["checkpoints"]}
    assert list(listed) == [30, 60, 90, 92] and listed[90] == ["inherited"]
    assert state_file.read(str(moved.run)).names == ["ckpt-2", "ckpt-9", "ckpt-10", "model.ckpt-92"]


def test_its_folder_is_scored_exported_and_pruned(moved):
    cli("eval", *moved.eval_flags(), "--eval_all_checkpoints")
    run = od.Run(moved.run)
    assert [one.step for one in run.checkpoints if one.scores] == [30, 60, 90]
    od.export(moved.run, moved.folder / "export", config=moved.config)
    assert json.loads((moved.folder / "export/export.json").read_text())["step"] == run.best_step
    cli("prune", moved.run, f"--pipeline_config_path={moved.config}", "--apply")
    best = {30: "ckpt-2", 60: "ckpt-9", 90: "ckpt-10"}[run.best_step]
    assert {path.stem for path in moved.run.glob("*.index")} == {"ckpt-1", best, "ckpt-10"}


def test_going_back_in_its_folder_sets_later_saves_aside(moved):
    (moved.run / "checkpoint").write_text('model_checkpoint_path: "ckpt-9"\n')
    assert "global step 61" in train(moved, "--num_train_steps=90")
    assert (moved.run / "set_aside/1/ckpt-10.index").exists() and moved.steps() == [90]


def test_a_save_that_is_cut_off_is_passed_over_but_never_taken_for_no_run(moved):
    (moved.run / "ckpt-10.index").write_bytes(b"cut")
    assert "passing over ckpt-10" in train(moved, "--num_train_steps=60")
    for name in ("ckpt-2", "ckpt-9"):
        (moved.run / f"{name}.index").write_bytes(b"cut")
    assert "has no step to go on from" in train(moved, code=2)


def export(project, script, *flags, code=0):
    words = (f"--pipeline_config_path={project.config}", f"--trained_checkpoint_dir={project.run}")
    return cli(script, *words, f"--output_directory={project.folder}/export", *flags, code=code).err


def test_exporter_main_v2_with_each_input_type(moved):
    od.export(moved.run, moved.folder / "frozen", config=moved.config, self_check=False)
    expected = support.run_frozen(moved.folder / "frozen", PIXELS)["detection_scores"]
    feeds = {
        "float_image_tensor": PIXELS.astype(np.float32),
        "encoded_image_string_tensor": [JPEG],
        "tf_example": [support.example_bytes({"encoded": [JPEG]})],
        "image_tensor": PIXELS,
    }
    for kind, feed in feeds.items():
        assert " 100% (" in export(moved, "old_scripts.exporter_main_v2", f"--input_type={kind}")
        model = tf2.saved_model.load(str(moved.folder / "export/saved_model"))
        by_signature = model.signatures["serving_default"](input_tensor=tf2.constant(feed))
        for found in (model(tf2.constant(feed)), by_signature):
            np.testing.assert_allclose(found["detection_scores"], expected, atol=1e-5)
    assert od.Detector(moved.folder / "export")(PIXELS[0], 0).names[0] in ("square", "disc")
    assert od.evaluate(moved.config, moved.folder / "export") == od.evaluate(
        moved.config, moved.run
    )
    flags = (
        f"--trained_checkpoint_prefix={moved.folder}/export",
        f"--output_directory={moved.folder}/frozen",
    )
    assert "Exported step 90" in cli("export", *flags, "--noself_check").err


def test_the_exported_checkpoint_restores_by_its_objects(moved, saves):
    export(moved, "old_scripts.exporter_main_v2")
    key = "model/_feature_extractor/classification_backbone/layer_with_weights-0/kernel"
    node = kernel = tf2.Variable(np.zeros_like(saves[-1][key + SUFFIX]))
    for name in reversed(key.split("/")):
        node = tf2.train.Checkpoint(**{name: node}) if name[0] != "_" else as_module(name, node)
    node.restore(tf2.train.latest_checkpoint(moved.folder / "export/checkpoint")).expect_partial()
    np.testing.assert_array_equal(kernel, saves[-1][key + SUFFIX])


def as_module(name, child):
    setattr(module := tf2.Module(), name, child)
    return module


def test_export_tflite_graph_tf2_converts_with_tf2s_outputs(moved):
    export(moved, "old_scripts.export_tflite_graph_tf2", "--max_detections=4")
    folder = moved.folder / "export"
    content = tf2.lite.TFLiteConverter.from_saved_model(str(folder / "saved_model")).convert()
    outputs = tf2.lite.Interpreter(model_content=content).get_output_details()
    assert [one["name"] for one in outputs] == [
        f"StatefulPartitionedCall:{n}" for n in (1, 3, 0, 2)
    ]
    (folder / "model.tflite").write_bytes(content)
    od.export(moved.run, moved.folder / "frozen", config=moved.config, self_check=False)
    lite, frozen = (
        od.Detector(path)(PIXELS[0], 0)
        for path in (folder / "model.tflite", moved.folder / "frozen")
    )
    assert len(lite) <= 4 and lite.scores[0] == pytest.approx(frozen.scores[0], abs=1e-4)
    assert "WARNING" not in export(moved, "old_scripts.export_tflite_graph_tf2")
