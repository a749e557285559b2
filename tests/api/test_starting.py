"""init, and the three commands from labelled photos to a report."""

import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import object_detection as od
from object_detection.config import label_map, loader
from object_detection.config.pipeline import Source
from object_detection.labelled import known_photos
from object_detection.runs.checkpoints import bundle
from tests import support
from tests.support import cli


@pytest.fixture
def photos(tmp_path, monkeypatch):
    (tmp_path / "work/photos").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "work")
    rows = ["filename,class,ymin,xmin,ymax,xmax"]
    for number in range(20):
        one = support.features(number)
        (tmp_path / f"work/photos/{number}.jpg").write_bytes(one["encoded"][0])
        corners = [one[f"object/bbox/{key}"][0] for key in ("ymin", "xmin", "ymax", "xmax")]
        rows.append(
            ",".join(
                [
                    f"{number}.jpg",
                    *one["object/class/text"],
                    *map(str, np.multiply(corners, (64, 80) * 2)),
                ]
            )
        )
    (tmp_path / "work/photos/labels.csv").write_text("\n".join(rows))
    return tmp_path / "work/photos"


@pytest.mark.exhaustive
def test_three_commands_from_a_frozen_graph(trained, photos):
    export = od.export(trained.run, trained.folder / "export")
    for name in os.listdir(export):
        if "ckpt" in name:
            os.remove(os.path.join(export, name))
    weights = os.path.join(export, "frozen_inference_graph.pb")
    assert (
        "train --pipeline_config_path=pipeline.config --train_dir=run"
        in cli("init", "photos", "--weights", weights, "--steps=20").out
    )
    log = cli("train", "--pipeline_config_path=pipeline.config", "--train_dir=run").err
    assert "restored 143 of 143" in log and not [
        w for w in support.warnings(log) if "half" not in w
    ]
    cli("report", "run")
    assert "Confusion matrix" in (photos.parent / "run/report.html").read_text(encoding="utf-8")
    assert len([point for e in support.events("run", "train") for point in e["loss_curve"]]) == 20
    before = support.contents(photos.parent)
    assert "overwrites nothing" in cli("init", "photos", code=2).err
    assert support.contents(photos.parent) == before


def test_a_second_round_keeps_ids_and_parts_and_knows_the_trained_photos(photos, shallow_backbone):
    table = (photos / "labels.csv").read_text()
    (photos / "labels.csv").write_text("\n".join(table.splitlines()[:13]))
    od.init("photos", weights="none", steps=2)
    cli("train")
    held = {one.digest for one in known_photos.in_records(["data/test.record"])}
    (photos / "labels.csv").write_text(table.replace("19.jpg,disc", "19.jpg,a new one"))
    assert "Starting from the best" in cli("init", "photos", "--weights=run", "--output_dir=2").err
    assert label_map.load("2/data/label_map.pbtxt").ids == {"disc": 1, "square": 2, "a new one": 3}
    assert held < {one.digest for one in known_photos.in_records(["2/data/test.record"])}
    od.init("photos", "3", weights="run", steps=1, test_fraction=0.3)
    shutil.move("run", "first")  # The new projects have their own copies of the weights.
    trained = {one.digest for one in known_photos.in_records(["data/train.record"])}
    assert trained.isdisjoint(one.digest for one in known_photos.in_records(["3/data/test.record"]))
    anew = od.make_records(
        "photos", "3/data", label_map="3/data/label_map.pbtxt", test_fraction=0.6, overwrite=True
    )
    count = sum(one.digest in trained for one in known_photos.in_records(["3/data/test.record"]))
    log = cli("train", "--pipeline_config_path=3/pipeline.config", "--train_dir=3/run").err
    for text in (log, cli("status", "3/run").text):
        assert count > 1 and "flatter" in text and re.search(rf"{count} of 12: \d+\.jpg", text)
    shutil.move("3", "moved")
    Path("moved/pipeline.config").write_text(
        Path("moved/pipeline.config").read_text().replace("num_steps: 1\n", "num_steps: 2\n")
    )
    log = cli("train", "--pipeline_config_path=moved/pipeline.config", "--train_dir=moved/run").err
    assert f"on {anew.images['train']} images" in log and "Finished at step 2" in log
    scores = od.score("first", "moved/run")
    assert scores["left_out"] == count == scores["models"][1]["trained_on"]


def test_the_default_names_zoo_weights_and_works_from_anywhere(photos):
    project = od.init(photos, "elsewhere")
    message = loader.load(Source(project.config)).message
    assert message.train_config.fine_tune_checkpoint == "zoo:yolox_nano"
    assert message.model.ssd.num_classes == 2 and project.records.images == {"train": 16, "test": 4}
    assert message.train_input_reader.label_map_path == "data/label_map.pbtxt"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--model=ssdlite"], "object-detection models"),
        (["--minutes=nan"], "--minutes cannot be"),
        (["--size=100"], "Write 96 or 128"),
        (["--tile=5"], "--tile cannot be"),
        (["--model=mask_rcnn_inception_v2", "--nomasks"], "always has masks"),
        (["--model=quick_start", "--masks"], "has no masks"),
        (["--masks"], "no segmentation"),
        (["--weights=nowhere"], "no file matches"),
        (["--model=mask_rcnn_inception_v2"], "no segmentation"),
    ],
)
def test_a_mistake_writes_nothing(photos, flags, cause):
    assert cause in cli("init", "photos", *flags, code=2).err
    assert os.listdir() == ["photos"]


@pytest.mark.parametrize(
    ("change", "kind", "is_whole"),
    [
        (lambda name: name, "detection", True),
        (lambda name: name.replace("Conv2d_0/BatchNorm", "gone"), "detection", False),
        (lambda name: name.removeprefix("FeatureExtractor/"), "classification", False),
        (lambda name: name.replace("MobilenetV1", "other"), None, None),
    ],
    ids=["whole", "without some statistics", "classifier", "another backbone"],
)
def test_init_looks_inside_the_weights(trained, photos, change, kind, is_whole):
    # Without this field the backbone's statistics cannot be quickened, so they are frozen if known.
    override = "override_base_feature_extractor_hyperparams: true"
    text = trained.config.read_text().replace(override, "").replace("RELU_6", "RELU")
    (photos / "pipeline.config").write_text(text)
    values = bundle.read(str(trained.run / "model.ckpt-200"))
    prefix = str(photos / "model.ckpt")
    bundle.write({change(name): one for name, one in values.items()}, prefix, f"{prefix}.meta")
    if kind is None:
        assert "another model" in cli("init", "photos", "--weights", prefix, code=2).err
        assert os.listdir() == ["photos"]
        return
    message = loader.load(Source(od.init(photos, weights=prefix).config)).message
    assert message.train_config.fine_tune_checkpoint_type == kind
    assert message.model.ssd.freeze_batchnorm == is_whole


def test_swapped_labels_are_named_by_the_analysis_and_the_report(trained):
    examples = [support.features(n) for n in range(1000, 1100)]
    for one in examples[1:20:2]:
        one["object/class/text"] = ["square"]
    support.write_records(trained.folder / "test.record", examples)
    (trained.run / "pipeline.config").write_text(trained.config.read_text())
    text = cli("eval", *trained.eval_flags(), "--analyze").out
    found = json.loads((trained.folder / "eval/analysis.json").read_text())
    assert (
        found["step"] == trained.status()["best_step"]
        and 'labelled "square" look like "disc"' in text
    )
    # The tiny model makes a few mistakes of its own, but it is surer about the swapped labels.
    suspects = [one["image"] for one in found["suspected_labels"] if one["labelled"] == "square"]
    swapped = {f"{n}.jpg" for n in range(1001, 1020, 2)}
    assert len(swapped.intersection(suspects)) >= 7 and swapped.issuperset(suspects[:5])
    cli("report", trained.run)
    page = (trained.run / "report.html").read_text(encoding="utf-8")
    assert all(name in page for name in suspects) and "PascalBoxes" not in page


def test_detect_takes_the_threshold_with_the_best_f1(trained):
    found = json.loads(cli("eval", *trained.eval_flags(), "--analyze", "--json").out)
    picture, export = trained.folder / "a.jpg", trained.folder / "export"
    picture.write_bytes(support.features(0)["encoded"][0])
    line = [
        "detect",
        od.export(trained.run, export),
        picture,
        "--min_score=best",
        "--output_dir",
        export,
    ]
    assert f"threshold {found['best_threshold']:.2f}" in cli(*line).err
    od.export(trained.run / "model.ckpt-0", export)
    assert "--analyze" in cli(*line, code=2).err


def test_check_warns_of_copies_and_anchors(project):
    again = support.features(3) | {"filename": ["again.jpg"]}
    again["encoded"] = [
        support.encoded(support.decoded(again["encoded"][0]).resize((160, 128)), quality=60)
    ]
    support.write_records(project.folder / "test.record", [support.features(100), again])
    result = cli(
        "check",
        project.edit("min_scale: 0.4 max_scale: 0.6", "min_scale: 0.01 max_scale: 0.02").config,
    )
    for words in (
        '"again.jpg", a copy of "3.jpg"',
        "anchors cover under half",
    ):
        assert words in result.err
