"""Training and detection against recordings of TF1 and TF2, by the rule in ../shared/README.md."""

import csv
import json
import os
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from object_detection.config import loader
from object_detection.config.pipeline import Source
from object_detection.evaluation.eval_graph import GraphPredictor
from object_detection.inputs.example import Example, Instances
from object_detection.runs.checkpoints import bundle
from object_detection.system.runtime import tf2
from tests import support
from tests.utils import test_model_builder as tutorial

REFERENCE = support.SHARED / "reference"
QUICK = ("ssd_mobilenet_v2",)
# tools/record_case.py makes more cases, in a folder that this variable names.
FOLDERS = (REFERENCE, *map(Path, filter(None, [os.environ.get("MORE_REFERENCE_CASES")])))
CASES = [
    pytest.param(
        path.parent,
        id=path.parent.name,
        marks=[] if path.parent.name in QUICK else [pytest.mark.exhaustive],
    )
    for folder in FOLDERS
    for path in sorted(folder.glob("*/expected.json"))
]
pytestmark = support.needs_shared


def check_moves(expected, before, after):
    recorded = expected["step_1_change_norm"]
    floor = np.median(list(recorded.values())) / 100
    errors = [
        abs(np.linalg.norm(after[name] - before[name]) - move) / max(move, floor)
        for name, move in recorded.items()
    ]
    print(
        f"moves: median {np.median(errors):.5f}, 90th {np.percentile(errors, 90):.5f}, worst"
        f" {list(recorded)[np.argmax(errors)]} {max(errors):.3f}"
    )
    assert np.median(errors) <= 0.02
    noise = expected.get("relative_noise", {}).get("change_norm_95th_percentile", 0)
    assert np.percentile(errors, 90) <= max(0.15, 5 * noise)


def check_detections(expected, found):
    found = {name: np.asarray(value)[0] for name, value in found.items()}
    hits = 0
    for row, score in enumerate(expected["detection_scores"]):
        same = found["detection_classes"] == expected["detection_classes"][row]
        same &= abs(found["detection_scores"] - score) <= 0.002
        same &= (abs(found["detection_boxes"] - expected["detection_boxes"][row]) <= 0.002).all(
            axis=1
        )
        if "detection_mask_means" in expected:
            same &= (
                abs(
                    found["detection_masks"].mean(axis=(1, 2))
                    - expected["detection_mask_means"][row]
                )
                <= 0.002
            )
        hits += same.any()
    assert hits >= 9


def evaluated(case, image):
    """What the evaluator finds, which has a graph of its own."""
    model = loader.load(Source(f"{case}/pipeline.config")).message.model
    network = GraphPredictor(model, False, False, False)
    network.load(bundle.read("seeded/model.ckpt"), "seeded", False)
    one, no = np.ones(1, np.float32), np.zeros(1, bool)
    objects = Instances(np.float32([[0, 0, 1, 1]]), np.array([1]), one, no, no, no, one)
    [(_, found)] = network.run([Example(image, objects)], [0])
    network.close()
    return {f"detection_{name}": [value] for name, value in vars(found).items()}


def enter_copy(case, tmp_path, monkeypatch):
    for path in (*case.parent.glob("*.record"), case.parent / "label_map.pbtxt"):
        shutil.copyfile(path, tmp_path / path.name)
    (tmp_path / "case").mkdir()
    monkeypatch.chdir(tmp_path / "case")


@pytest.mark.parametrize("case", [case for case in CASES if case.id.startswith("tf2_")])
def test_tf2_case_matches(case, tmp_path, monkeypatch):
    enter_copy(case, tmp_path, monkeypatch)
    monkeypatch.syspath_prepend(REFERENCE)
    seeded = runpy.run_path(str(REFERENCE / "seeded_tf2_checkpoint.py"))
    seeded["write_checkpoint"](case, "seeded/ckpt-0")
    expected, suffix = json.loads((case / "expected.json").read_text()), seeded["SUFFIX"]
    config = f"--pipeline_config_path={case}/pipeline.config"

    # Without AVX-512, a script chooses other CPU kernels than this process has loaded.
    support.script(support.ROOT / "legacy/train.py", config, "--train_dir=run", cwd=".")
    before, after = (
        {name.removesuffix(suffix): value for name, value in values.items()}
        for values in (bundle.read("seeded/ckpt-0"), support.weights("run", 1))
    )
    assert {name: value.shape for name, value in after.items() if suffix not in name} == {
        name: value.shape for name, value in before.items() if name != "save_counter"
    } | {"global_step": ()}
    if "train" in expected:
        loss = support.events("run", "train")[0]["metrics"]["Losses/TotalLoss"]
        print(f"loss: off by {loss / expected['train']['step_1_loss'] - 1:.6f}")
        assert loss == pytest.approx(expected["train"]["step_1_loss"], rel=0.001)
        check_moves(expected["train"], before, after)

    flags = ("--trained_checkpoint_prefix=seeded/ckpt-0", "--output_directory=export")
    support.cli("export", config, *flags)
    image = np.asarray(Image.open(case.parent / "image.png").convert("RGB"))
    check_detections(expected["detections"], support.run_frozen("export", image[None]))
    model = tutorial.built(case / "pipeline.config", "seeded/ckpt-0")
    for traced in (False, True):
        found = tutorial.detect(model, image[None], traced)
        found["detection_classes"] += 1
        check_detections(expected["detections"], found)


@pytest.mark.parametrize("case", [case for case in CASES if not case.id.startswith("tf2_")])
def test_case_matches(case, tmp_path, monkeypatch):
    enter_copy(case, tmp_path, monkeypatch)
    runpy.run_path(str(REFERENCE / "seeded_checkpoint.py"))["write_checkpoint"](
        case / "variables.tsv", "seeded/model.ckpt"
    )
    expected, config = (
        json.loads((case / "expected.json").read_text()),
        f"--pipeline_config_path={case}/pipeline.config",
    )

    support.cli("train", config, "--train_dir=run")
    after = support.weights("run", 1)
    with open(case / "variables.tsv") as rows:
        wanted = {row["name"]: row["shape"] for row in csv.DictReader(rows, delimiter="\t")}
    assert {name: "x".join(map(str, value.shape)) for name, value in after.items()} == wanted
    loss = support.events("run", "train")[0]["metrics"]["Losses/TotalLoss"]
    print(f"loss: off by {loss / expected['train']['step_1_loss'] - 1:.6f}")
    assert loss == pytest.approx(expected["train"]["step_1_loss"], rel=0.001)
    check_moves(expected["train"], bundle.read("seeded/model.ckpt"), after)

    support.cli(
        "export",
        config,
        "--trained_checkpoint_prefix=seeded/model.ckpt",
        "--output_directory=export",
    )
    image = np.asarray(Image.open(case.parent / "image.png").convert("RGB"))[None]
    check_detections(expected["detections"], support.run_frozen("export", image))
    saved = tf2.saved_model.load("export/saved_model")
    check_detections(
        expected["detections"], saved.signatures["serving_default"](inputs=tf2.constant(image))
    )
    check_detections(expected["detections"], evaluated(case, image[0]))

    support.cli("eval", config, "--checkpoint_dir=run", "--eval_dir=eval", "--run_once")
    assert support.events("eval", "eval")[0]["metrics"]["loss"] > 0
