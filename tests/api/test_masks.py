"""Polygons to masks with the default model, through `init`, every export and `detect`."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import object_detection as od
from object_detection.architectures.heads import yolox_mask_head
from object_detection.evaluation import drawing
from object_detection.exporting import formats
from object_detection.exporting.exported_model import ExportedModel
from object_detection.system.runtime import eager, tf
from tests import support, yolox_onnx
from tests.api.test_default_model import assert_the_manuals_code_agrees
from tests.support import cli
from tools import deployment_page


def write_polygons(corners):
    """Writes photos whose one object has a polygon through these corners of its box."""
    Path("photos").mkdir(exist_ok=True)
    for number in range(12):
        one = support.features(number)
        Path(f"photos/{number}.jpg").write_bytes(one["encoded"][0])
        xs, ys = (
            [one[f"object/bbox/{axis}{end}"][0] * side for end in ("min", "max")]
            for axis, side in (("x", 80), ("y", 64))
        )
        points = [[xs[x], ys[y]] for x, y in corners]
        shape = {"label": one["object/class/text"][0], "points": points, "shape_type": "polygon"}
        content = {"shapes": [shape], "imagePath": f"{number}.jpg"}
        Path(f"photos/{number}.json").write_text(json.dumps(content))


TRIANGLE, RECTANGLE = [(0, 0), (0, 1), (1, 1)], [(0, 0), (0, 1), (1, 1), (1, 0)]


@pytest.mark.parametrize(
    ("corners", "flags", "expected"),
    [(TRIANGLE, [], True), (TRIANGLE, ["--nomasks"], False), (RECTANGLE, [], False)],
)
def test_init_turns_masks_on_for_real_outlines(tmp_path, monkeypatch, corners, flags, expected):
    monkeypatch.chdir(tmp_path)
    write_polygons(corners)
    assert ("learns masks" in cli("init", "photos", *flags).err) == expected
    assert ('["coco_mask_metrics"' in Path("pipeline.config").read_text()) == expected


def test_logits_are_the_prototypes_in_the_box_plus_its_grid():
    prototypes = np.zeros((1, 8, 16, yolox_mask_head.PROTOTYPES), np.float32)
    prototypes[0, :, :, 0], prototypes[0, :, :, 1] = (np.mgrid[:8, :16] + 0.5) / [[[8]], [[16]]]
    grid = np.tile(np.linspace(0, 100, yolox_mask_head.GRID), yolox_mask_head.GRID)
    coefficients = np.float32([[[1, 10, *[0] * (yolox_mask_head.PROTOTYPES - 2), *grid]]])
    with eager():
        inputs = map(tf.constant, (prototypes, coefficients, [[[0.2, 0.1, 0.6, 0.9]]]))
        found = np.asarray(yolox_mask_head.logits(*inputs, 5))[0, 0]
        inputs = map(tf.constant, (prototypes / 9, coefficients / 50, [[[0, 0.1, 1, 0.9]]]))
        whole = np.asarray(yolox_mask_head.masks(*inputs))[0, 0]
    exec(deployment_page.sections()["Masks"], page := {"np": np, "Image": Image})
    by_page = page["assemble"](coefficients[0, 0] / 50, prototypes[0] / 9, [0, 0.1, 1, 0.9])
    np.testing.assert_allclose(by_page, whole, atol=1e-5)
    shape, box = np.float32(np.tri(48)), np.array([0.1, 0.2, 0.7, 0.9])
    pasted = page["paste"](shape, box, Image.new("RGB", (300, 200)))
    assert (pasted != drawing.pasted_mask(shape, box, (200, 300))).mean() < 0.01
    across = 10 * np.linspace(0.1, 0.9, 5) + np.linspace(0, 100, 5)
    np.testing.assert_allclose(found, np.linspace(0.2, 0.6, 5)[:, None] + across, atol=1e-4)


@pytest.mark.exhaustive
def test_a_second_round_adds_masks_and_every_file_gives_them(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_polygons(TRIANGLE)
    weights = yolox_onnx.write(tmp_path / "nano.onnx")
    cli("init", "photos", "--weights", weights, "--size=64", "--steps=60", "--nomasks")
    cli("train")
    cli("init", "photos", "--weights=run", "--output_dir=second", "--steps=120")
    monkeypatch.chdir("second")
    cli("check", "pipeline.config", "--pictures=samples")
    assert not support.warnings(cli("train").err)
    before, at_start = od.score("../run", "run/model.ckpt-0", data="../photos")["models"]
    assert at_start["mAP"] == pytest.approx(before["mAP"], abs=1e-6) and "mask_mAP" not in before
    export = od.export("run", tflite=True, onnx=True, opencv=True)
    picture = np.asarray(Image.open("../photos/0.jpg"))
    first, *others = (ExportedModel.open(p).runner.run(picture) for p in formats.in_folder(export))
    assert ((first.masks[0] > 0.5) == np.tri(48)).mean() > 0.8
    for found in others:
        np.testing.assert_allclose(found.masks[0], first.masks[0], atol=0.01)
    assert_the_manuals_code_agrees(Path("../photos/0.jpg").resolve())
    assert "masks' mAP" in cli("score", "export", "--data=../photos", "--include_trained").out
    cli("detect", "export", "../photos/0.jpg", "--min_score=0.05")
    with open("detections/detections.csv", encoding="utf-8-sig") as file:
        row = next(csv.DictReader(file))
    (image,) = json.loads(Path("detections/detections.json").read_text())["images"]
    assert int(row["area"]) == image["detections"][0]["area"] > 0
    assert len(image["detections"][0]["outline"][0]) >= 6
    cli("report")
    words = ("--trained_checkpoint_prefix=run", "--output_directory=old")
    assert "masks" in cli("old_scripts.export_tflite_ssd_graph", *words, code=2).err
