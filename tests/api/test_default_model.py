"""The default model, from labelled photos to each export."""

import importlib.util
import json
import os
import re
from pathlib import Path

import numpy as np
import pytest

import object_detection as od
from object_detection.evaluation import pascal
from object_detection.exporting import formats
from tests import support, yolox_onnx
from tests.api.test_starting import photos  # noqa: F401
from tests.support import cli
from tools import deployment_page

PADDED = """keep_aspect_ratio_resizer { min_dimension: 64 max_dimension: 64
  pad_to_max_dimension: true per_channel_pad_value: [114, 114, 114]"""


def assert_the_manuals_code_agrees(photo, runtimes=("ONNX Runtime", "OpenCV", "TFLite")):
    """The page's code must find the best detection of the export in the working folder."""
    info = json.loads((manifest := Path("export/export.json")).read_text())
    expected = od.Detector("export")(photo, min_score=0)
    manifest.write_text(json.dumps(info | {"best_threshold": 0.7 * float(expected.scores[0])}))
    best = expected.boxes[:1, [1, 0, 3, 2]] / np.tile(expected.size[::-1], 2)
    for heading in runtimes:
        if heading != "TFLite" or importlib.util.find_spec("ai_edge_litert"):
            (found,) = deployment_page.detect(heading, Path.cwd(), [photo])
            same_class = found.boxes[found.classes == expected.class_ids[0]]
            assert pascal.iou(best, same_class).max(initial=0) > 0.8, heading


@pytest.mark.parametrize(
    "variant", ["plain", *(pytest.param(v, marks=pytest.mark.exhaustive) for v in ("pad", "tiles"))]
)
def test_from_init_to_each_export(photos, variant):  # noqa: F811
    weights, is_plain = yolox_onnx.write(photos.parent / "any_name.onnx"), variant == "plain"
    flags = ["--size=64", "--minutes=30", f"--steps={3 if is_plain else 200}"]
    cli("init", "photos", "--weights", weights, *flags, *["--tile=64"] * (variant == "tiles"))
    assert sorted(os.listdir()) == ["any_name.onnx", "data", "photos", "pipeline.config"]
    config = Path("pipeline.config")
    assert "one_class_per_object: true" in config.read_text()
    if variant == "pad":
        config.write_text(re.sub(r"fixed_shape_resizer \{[^}]*", PADDED, config.read_text()))
    log = cli("train").err
    assert "Trains YOLOX (yolox_nano)" in log and "within 30 min" in log
    assert not support.warnings(log)
    export = od.export("run", tflite=True, onnx=True, opencv=True)  # Each file checks itself.
    assert len(formats.in_folder(export)) == 5
    cli("detect", export, "photos/0.jpg")
    if not is_plain:
        assert_the_manuals_code_agrees(photos / "0.jpg", deployment_page.runtimes())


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
