"""init, and the three commands from labelled photos to a report."""

import json
import os

import numpy as np
import pytest

import object_detection as od
from object_detection.config import anchor_fit, loader, schedule_checks, starter
from object_detection.config.pipeline import Source, blocks, oneof
from object_detection.engine import schedules
from object_detection.runs import bundle
from object_detection.zoo import catalog
from tests import support
from tests.support import cli

ZOO = starter.StartingWeights("zoo:x")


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


def test_the_default_names_zoo_weights_and_works_from_anywhere(photos):
    project = od.init(photos, "elsewhere")
    message = loader.load(Source(project.config)).message
    assert message.train_config.fine_tune_checkpoint == "zoo:ssdlite_mobilenet_v2_coco_2018_05_09"
    assert message.model.ssd.num_classes == 2 and project.records.images == {"train": 16, "test": 4}
    assert message.train_input_reader.label_map_path == "data/label_map.pbtxt"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--model=ssdlite"], "object-detection models"),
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


@pytest.mark.parametrize(
    ("name", "weights", "is_frozen"),
    [
        ("ssdlite_mobilenet_v2", ZOO, True),
        ("ssdlite_mobilenet_v2", starter.StartingWeights("a", "classification", False), False),
        ("ssdlite_mobilenet_v2", None, False),
        ("ssd_mobilenet_v1", ZOO, False),
    ],
)
def test_batch_norm_is_frozen_everywhere_or_nowhere(tmp_path, name, weights, is_frozen):
    ssd = fitted(tmp_path, name, weights=weights)[1].model.ssd
    norms = [block for _, block in blocks(ssd) if block.DESCRIPTOR.name == "BatchNorm"]
    assert ssd.freeze_batchnorm == is_frozen and {one.train for one in norms} == {not is_frozen}


def fitted(tmp_path, name, side=0.3, classes=("cat", "dog"), steps=None, weights=ZOO):
    model = loader.load(Source(str(catalog.starting_configs()[name]))).message.model
    boxes = np.array([[1, 0, 0, side * grow, side * grow, 1000, 1000] for grow in (0.8, 1, 1.3)])
    facts = starter.DataFacts('a "b"/é.record', "b", "c", dict(enumerate(classes, 1)), 2000, boxes)
    (tmp_path / "a.config").write_text(
        starter.config_text(model, weights, facts, steps), encoding="utf-8"
    )
    return model, loader.load(Source(str(tmp_path / "a.config"))).message, boxes


@pytest.mark.parametrize("name", catalog.starting_configs())
def test_anchors_change_only_for_boxes_that_need_it(tmp_path, name):
    model, message, _ = fitted(tmp_path, name)
    some = np.array([[1, 0, 0, side, 0.3, 900, 700] for side in (0.05, 0.2, 0.9)])
    assert (
        anchor_fit.overlaps_by_class(message.model, some)[1].tolist()
        == anchor_fit.overlaps_by_class(model, some)[1].tolist()
    )
    assert message.train_input_reader.tf_record_input_reader.input_path == ['a "b"/é.record']
    model, message, boxes = fitted(tmp_path, name, side=0.02)
    assert anchor_fit.coverage(model, boxes) < 0.5 < anchor_fit.coverage(message.model, boxes)


@pytest.mark.parametrize(
    ("classes", "flips"),
    [
        (("cat", "dog"), True),
        (("leftHand", "foot"), False),
        (("turn_right",), False),
        (tuple("0123456789"), False),
        (("beast", "a"), True),
    ],
)
def test_classes_that_depend_on_direction_are_not_flipped(tmp_path, classes, flips):
    assert (
        bool(
            fitted(tmp_path, "quick_start", classes=classes)[
                1
            ].train_config.data_augmentation_options
        )
        == flips
    )


def test_the_schedule_follows_num_steps(tmp_path):
    config = fitted(tmp_path, "ssdlite_mobilenet_v2", steps=200)[1].train_config
    rate = oneof(config.optimizer)[1].learning_rate
    for step in (0, 10, 20, 110, 200):
        assert schedules.learning_rate(rate, 5 * step, 1000) == pytest.approx(
            schedules.learning_rate(rate, step, 200)
        )
    assert schedules.learning_rate(rate, 1000, 1000) == 0 and not schedule_checks.misfit(rate, 1000)
    rate.cosine_decay_learning_rate.scale_to_num_steps = False
    causes = {200: None, 1000: "is 0 from step 200", 30: "warm-up lasts", 100: "still high"}
    for steps, cause in causes.items():
        assert (
            cause in schedule_checks.misfit(rate, steps)
            if cause
            else not schedule_checks.misfit(rate, steps)
        )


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
