"""The default model, from labelled photos to each export."""

import os
from pathlib import Path

import object_detection as od
from object_detection.exporting import formats
from tests import support, yolox_onnx
from tests.api.test_starting import photos  # noqa: F401
from tests.support import cli


def test_from_init_to_each_export(photos):  # noqa: F811
    weights = yolox_onnx.write(photos.parent / "any_name.onnx")
    cli("init", "photos", "--weights", weights, "--size=64", "--steps=3", "--minutes=30")
    assert sorted(os.listdir()) == ["any_name.onnx", "data", "photos", "pipeline.config"]
    log = cli("train").err
    assert "Trains YOLOX (yolox_nano)" in log and "within 30 min" in log
    assert not support.warnings(log)
    export = od.export("run", tflite=True, onnx=True, opencv=True)  # Each file checks itself.
    assert len(formats.in_folder(export)) == 5
    cli("detect", export, "photos/0.jpg")


def test_a_run_that_goes_on_ends_with_the_bits_of_an_unbroken_one(photos, toy):  # noqa: F811
    cli("init", "photos", "--model=toy", "--steps=70")
    cli("train")
    config = Path("pipeline.config")
    config.write_text(config.read_text().replace("num_steps: 70", "num_steps: 140"))
    cli("train")
    cli("train", "--train_dir=unbroken", "--pipeline_config_path=" + seeded(config))
    support.assert_same_weights(support.weights("run", 140), support.weights("unbroken", 140))
    assert "toy" in cli("models").out.split()
    assert od.Detector(od.export("run"))("photos/0.jpg", min_score=0).names


def seeded(config):
    seed = support.events("run", "start")[0]["seed"]
    text = config.read_text().replace("train_config {", f"train_config {{ seed: {seed}")
    Path("seeded.config").write_text(text)
    return "seeded.config"
