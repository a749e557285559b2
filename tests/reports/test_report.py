"""The report's command and its table of config fields. test_page.py opens the page itself."""

import json
import re

import numpy as np
import pytest
from google.protobuf import text_format

import object_detection as od
from object_detection.protos.pipeline_pb2 import TrainEvalPipelineConfig
from object_detection.reports import config_differences
from tests.reports import fake_run
from tests.support import cli

FLIP = "data_augmentation_options { random_horizontal_flip {} }"
GREY = "data_augmentation_options { random_rgb_to_gray { probability: 0.2 } }"


@pytest.mark.parametrize(
    ("first", "second", "rows"),
    [
        ("batch_size: 32", "", []),
        ("batch_size: 8", "", [["batch_size", "8", "32"]]),
        ("keep_steps: [1, 2]", "", [["keep_steps", "1, 2", "not set"]]),
        (
            "gradient_clipping_by_norm: 0.1",
            "gradient_clipping_by_norm: 10",
            [["gradient_clipping_by_norm", "0.1", "10"]],
        ),
        (
            "keep_best { mode: MIN }",
            "keep_best { mode: MAX }",
            [["keep_best[0].mode", "MIN", "MAX"]],
        ),
        (
            FLIP,
            GREY + FLIP,
            [
                [
                    "data_augmentation_options[random_rgb_to_gray]",
                    "not set",
                    "{ random_rgb_to_gray { probability: 0.2 } }",
                ]
            ],
        ),
        (
            FLIP + GREY,
            GREY + FLIP,
            [
                [
                    "the order of data_augmentation_options",
                    "[random_horizontal_flip], [random_rgb_to_gray]",
                    "[random_rgb_to_gray], [random_horizontal_flip]",
                ]
            ],
        ),
    ],
)
def test_only_the_fields_that_differ_are_listed(first, second, rows):
    configs = {
        name: text_format.Parse(f"train_config {{ {text} }}", TrainEvalPipelineConfig())
        for name, text in (("a", first), ("b", second))
    }
    header, found = config_differences.table(configs)
    assert header == ["field", "a", "b"]
    assert [[key.replace("train_config.", ""), *values] for key, *values in found] == rows


@pytest.fixture(scope="module")
def fake(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        yield fake_run.make(tmp_path_factory.mktemp("report"), patch)


def page_data(run):
    page = (run / "report.html").read_text(encoding="utf-8")
    return page, json.loads(re.search(r'id="data">(.*?)</script>', page)[1])


def test_training_photos_are_checked_with_the_flag_and_never_scored(fake):
    cli("report", fake.run)
    page, plain = page_data(fake.run)
    assert "checks the training photos too" in page and len(plain["photos"]) == 40
    cli("report", fake.run, "--training_photos")
    page, both = page_data(fake.run)
    names = {one["number"]: one["name"] for one in both["photos"]}
    assert "and the 10 training photos" in page and both["tallies"] == plain["tallies"]
    assert fake_run.name(fake_run.ON_NOTHING) in [names[one["photo"]] for one in both["suspects"]]


def test_the_advice_names_the_config_whose_edits_count(fake, monkeypatch):
    nothing = fake_run.detections(0).select(np.arange(0))
    monkeypatch.setattr(fake_run, "detections", lambda number, seed: nothing)
    cli("report", fake.run)
    page, _ = page_data(fake.run)
    assert f"raise or remove num_steps ({fake.config}" in page


@pytest.mark.parametrize(("more", "words"), [("--noanalyze", "--noanalyze"), ("other", "one run")])
def test_the_flag_is_refused_where_it_cannot_be_obeyed(fake, more, words, monkeypatch):
    monkeypatch.chdir(fake.folder)
    assert words in cli("report", "run", more, "--training_photos", code=2).err


def test_an_analysis_of_training_photos_does_not_speak_of_test_photos(fake):
    text = cli("eval", *fake.eval_flags(), "--analyze", "--eval_training_data").out
    assert "trained on these photos" in text
    assert "export" not in text and "test " not in text


def test_a_suspect_names_the_users_photo_and_label_file(fake, tmp_path):
    """The records are made from YOLO files, in which the first photo's first box is left out."""
    for number in range(6):
        split = "val" if number < 2 else "train"
        boxes, classes = fake_run.labels(10 + number)
        rows = [
            f"{name - 1} {(left + right) / 2} {(top + bottom) / 2} {right - left} {bottom - top}"
            for name, (top, left, bottom, right) in zip(classes, boxes, strict=True)
        ]
        (folder := tmp_path / "set" / split).mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.txt").write_text("\n".join(rows[number == 0 :]))
        (folder / f"{number}.jpg").write_bytes(fake_run.features(10 + number)["encoded"][0])
    (tmp_path / "set/classes.txt").write_text("a\nb\n")
    od.make_records(tmp_path / "set", tmp_path / "data")
    text = fake.text("num_steps: 1").replace(fake.folder.as_posix(), (tmp_path / "data").as_posix())
    (tmp_path / "pipeline.config").write_text(text.replace("labels.pbtxt", "label_map.pbtxt"))
    od.train(tmp_path / "pipeline.config", tmp_path / "run")
    cli("report", tmp_path / "run")
    _, data = page_data(tmp_path / "run")
    first = next(one for one in data["suspects"] if one["problem"] == "missing box")
    photo = next(one for one in data["photos"] if one["number"] == first["photo"])
    assert (tmp_path / "set/val/0.jpg").samefile(photo["path"])
    assert (tmp_path / "set/val/0.txt").samefile(photo["labelFile"])
