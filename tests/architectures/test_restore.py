"""Fine-tuning, and taking over folders that TF1 wrote."""

import csv
import shutil

import numpy as np
import pytest

from object_detection.runs.checkpoints import bundle, state_file
from tests import support
from tests.support import SHARED, cli

FIRST = "FeatureExtractor/MobilenetV1/Conv2d_0/weights"
BOXES, CLASSES = (f"BoxPredictor_0/{name}Predictor/weights" for name in ("BoxEncoding", "Class"))


def fine_tune(
    project, path, fields='fine_tune_checkpoint_type: "detection"', code=0, model=support.SSD
):
    project.configure(
        f'num_steps: 1 fine_tune_checkpoint: "{path.as_posix()}" {fields}', model=model
    )
    log = project.train(run=project.folder / "tuned", code=code).err
    return log if code else support.weights(project.folder / "tuned", 0)


def write(path, values):
    bundle.write(values, str(path), f"{path}.meta")
    return path


@pytest.mark.parametrize(
    "name",
    [
        "model.ckpt-200",
        "model.ckpt-200.index",
        "model.ckpt-200.meta",
        "model.ckpt-200.data-00000-of-00001",
        "",
    ],
)
def test_whatever_users_write_for_the_path(trained, name):
    old, new = support.weights(trained.run, 200), fine_tune(trained, trained.run / name)
    assert (new[FIRST] == old[FIRST]).all() and (
        new[f"{FIRST}/ExponentialMovingAverage"] == old[FIRST]
    ).all()
    assert (
        (new[BOXES] != old[BOXES]).any()
        and not new[f"{FIRST}/Adam"].any()
        and new["global_step"] == 0
    )


def test_all_variables_but_those_of_another_shape(trained):
    old = support.weights(trained.run, 200)
    fields = "from_detection_checkpoint: true load_all_detection_checkpoint_vars: true"
    new = fine_tune(
        trained, trained.run, fields, model=support.SSD.replace("num_classes: 2", "num_classes: 5")
    )
    assert (new[BOXES] == old[BOXES]).all() and new[CLASSES].shape != old[CLASSES].shape


def test_a_classification_checkpoint(trained):
    old = support.weights(trained.run, 200)
    path = write(
        trained.folder / "mobilenet.ckpt",
        {name.removeprefix("FeatureExtractor/"): v for name, v in old.items()},
    )
    assert 'Write fine_tune_checkpoint_type: "classification"' in fine_tune(trained, path, code=2)
    assert (fine_tune(trained, path, "")[FIRST] == old[FIRST]).all()


def test_what_cannot_be_fine_tuned_from_is_named(trained):
    folder = trained.folder
    assert "It is one of TF2's checkpoints" in fine_tune(
        trained, write(folder / "ckpt-0", {"a/.ATTRIBUTES/VARIABLE_VALUE": np.zeros(1)}), code=2
    )
    other = write(folder / "other.ckpt", {"FeatureExtractor/InceptionV2/a/weights": np.zeros(1)})
    assert "another architecture" in fine_tune(trained, other, code=2)
    (folder / "other.ckpt.data-00000-of-00001").unlink()
    assert "data-00000-of-00001 is missing" in fine_tune(trained, other, code=2)
    assert "no file matches" in fine_tune(trained, folder / "nothing", code=2)
    assert not (folder / "tuned").exists()


def test_a_run_that_resumes_ignores_fine_tune_checkpoint(trained):
    trained.edit("num_steps: 200", 'num_steps: 201 fine_tune_checkpoint: "gone/model.ckpt"').train()
    assert trained.steps()[-1] == 201


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("num_classes: 2", "num_classes: 3", "num_classes"),
        ('"ssd_mobilenet_v1"', '"ssd_mobilenet_v2"', "another model"),
    ],
)
def test_a_config_that_no_longer_fits_touches_nothing(trained, old, new, cause):
    before = support.contents(trained.run)
    assert cause in trained.edit(old, new).train(code=2).err
    assert support.contents(trained.run) == before


def test_a_changed_optimizer_resumes_with_fresh_slots(trained):
    log = trained.edit("num_steps: 200", "num_steps: 201").edit("adam_", "momentum_").train().err
    assert "start fresh" in log and f"{FIRST}/Momentum" in support.weights(trained.run, 201)


@support.needs_shared
def test_a_moved_folder_of_tf1s_resumes_and_loses_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(support.ROOT)
    run = shutil.copytree(
        SHARED / "reference/trained_by_tf1/run", tmp_path / "run", copy_function=shutil.copyfile
    )
    run.chmod(0o755)
    paths = [f'"C:\\\\\\\\old\\\\\\\\model.ckpt-{step}"' for step in (1500, 0, 1500)]
    (run / "checkpoint").write_text(
        "model_checkpoint_path: {}\nall_model_checkpoint_paths: {}\nall_model_checkpoint_paths:"
        " {}\n".format(*paths)
    )
    text = (SHARED / "benchmarks/ssd_small.config").read_text()
    (run / "pipeline.config").write_text(
        text.replace("num_steps: 1500", "num_steps: 1503 save_interval_steps: 1 max_to_keep: 1")
    )
    log = cli("train", f"--pipeline_config_path={run}/pipeline.config", f"--train_dir={run}").err
    assert (
        support.steps(run) == [0, 1500, 1503] and "2 inherited" in log and "start fresh" not in log
    )
    assert support.events(run, "train")[0]["metrics"]["Losses/TotalLoss"] < 5


@support.needs_shared
def test_real_checkpoint_files():
    with open(SHARED / "user_files/MANIFEST.tsv") as rows:
        wanted = {
            row["file"]: row["holds"]
            for row in csv.DictReader(rows, delimiter="\t")
            if row["file"].startswith("checkpoint_files")
        }
    found = {name: state_file.parse((SHARED / "user_files" / name).read_text()) for name in wanted}
    assert (
        wanted and {name: f"newest is {state.current}" for name, state in found.items()} == wanted
    )
