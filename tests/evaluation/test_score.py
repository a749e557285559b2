"""`score`, on stand-ins for models and on real runs and exports."""

import base64
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import object_detection as od
from object_detection.config import label_map
from object_detection.evaluation.structures import Detections
from object_detection.labelled import identity
from object_detection.labelled.known_photos import TrainedPhotos
from object_detection.reports import score_tables
from object_detection.scoring import model_scores, scoring_set
from object_detection.scoring.trained_model import TrainedModel
from tests import support
from tests.support import cli

THERMAL = Image.fromarray(np.arange(29000, 29600, dtype=np.uint16).reshape(20, 30))


class Finder:
    """Finds the red square or the cyan disc by its colour, and gives it one of two ids."""

    def __init__(self, ids, shrink=0.0):
        self.ids, self.shrink = ids, shrink

    def predict(self, images):
        (image,) = images
        where = np.argwhere(image.max(axis=2) > 170) / image.shape[:2]
        box = np.concatenate([where.min(axis=0) + self.shrink, where.max(axis=0)])
        number = self.ids[int(image[..., 1].max() > 200)]
        return [Detections(box[None], np.array([0.9]), np.array([number]))]


def model(name, classes, ids=(1, 2), shrink=0.0, trained_on=None):
    return TrainedModel(
        name,
        Finder(ids, shrink),
        label_map.from_names(classes),
        None,
        trained_on and TrainedPhotos(trained_on),
    )


@pytest.fixture
def images(project):
    with scoring_set.at(str(project.folder / "train.record"), None) as found:
        yield found


def test_classes_go_by_name_and_a_looser_model_is_worse_by_more_than_chance(images):
    models = [
        model("exact", ["square", "disc"]),
        model("other ids", ["cat", "disc", "square"], (3, 2)),
        model("loose", ["square", "disc"], shrink=0.05),
        model("half", ["square", "ring"]),
    ]
    scores = model_scores.score_on(images, models, False).scores
    exact, other_ids, loose, half = scores["models"]
    assert scores["images"] == 24 and "difference" not in exact and exact["trained_on"] is None
    assert exact["classes"] == loose["classes"] == pytest.approx({"square": 1, "disc": 1})
    assert other_ids["difference"] == {"mAP": 0, "low": 0, "high": 0}
    assert loose["difference"]["mAP"] == pytest.approx(loose["mAP"] - exact["mAP"])
    assert half["classes"]["disc"] == 0 and half["mAP50"] == pytest.approx(0.5)
    assert exact["count_errors"] == {"square": 0, "disc": 0} and exact["threshold"] <= 0.9
    assert half["count_errors"] == {"square": 0, "disc": 0.5}
    assert [one["classes_without_objects"] for one in scores["models"]] == [
        [],
        ["cat"],
        [],
        ["ring"],
    ]
    assert "no object of cat and ring" in score_tables.text(scores)
    assert re.search(r"disc +0.00 +0.00 +0.00 +0.50", score_tables.text(scores))
    verdicts = list(score_tables.verdicts(scores))
    assert "may be chance" in verdicts[0] and "loose is worse than exact" in verdicts[1]
    with pytest.raises(od.InputError, match="matched by name"):
        model_scores.score_on(images, [model("pets", ["cat", "dog"])], False)


def test_a_photo_that_any_model_was_trained_on_is_left_out_for_all(images):
    photos, classes = list(map(images.identity, range(24))), ["square", "disc"]
    first = model("first", classes, trained_on=photos[:10])
    digests = [identity.by_digest(one.digest) for one in photos[8:12]]
    second = model("second", classes, trained_on=digests)
    scores = model_scores.score_on(images, [first, second], False).scores
    assert [scores["images"], *(one["trained_on"] for one in scores["models"])] == [12, 10, 4]
    assert "Left out 12 photos" in score_tables.text(scores)
    everything = model("all", classes, trained_on=photos)
    assert model_scores.score_on(images, [everything], True).scores["images"] == 24
    with pytest.raises(od.InputError, match="all trained on all of its 24 photos"):
        model_scores.score_on(images, [first, everything], False)


def test_a_run_its_checkpoint_and_its_export(
    trained, shallow_backbone, monkeypatch, tmp_path_factory
):
    monkeypatch.chdir(trained.folder)
    od.export("run", "export", self_check=False)
    scores = json.loads(cli("score", "run/model.ckpt-0", "export", "run", "--json").out)
    _, export, run = scores["models"]
    trained.edit("eval_config {", 'eval_config { metrics_set: "coco_detection_metrics"')
    assert run["mAP"] == pytest.approx(od.evaluate(trained.config, "run")["mAP"])
    assert export["mAP"] == pytest.approx(run["mAP"]) and run["difference"]["low"] > 0
    assert scores["images"] == 6 and [one["trained_on"] for one in scores["models"]] == [0] * 3
    support.write_records("mixed.record", map(support.features, range(195, 205)))
    (mixed,) = od.score("export/saved_model", data="mixed.record")["models"]
    assert mixed["trained_on"] == 5
    again = [support.features(n) for n in range(195, 205)]
    for one in again:
        one["encoded"] = [support.encoded(support.decoded(one["encoded"][0]), quality=60)]
    support.write_records("again.record", again)
    moved = shutil.move("export", tmp_path_factory.mktemp("far") / "export")
    assert od.score(moved, data="again.record")["models"][0]["trained_on"] == 5
    assert od.Detector(moved)(support.encoded(THERMAL, "PNG"), 1).image.getextrema()[0][1] > 200


def test_a_report_of_two_runs_has_both_curves_and_the_table(trained, shallow_backbone, monkeypatch):
    monkeypatch.chdir(trained.folder)
    shutil.copytree("run", "a&b")
    assert "run/comparison.html" in cli("report", "a&b", "run").out.replace("\\", "/")
    page = Path("run/comparison.html").read_text()
    assert "+0.000 (+0.000 to +0.000)" in page and "may be chance" in page and "a&b" not in page
    for chart in re.findall(r'svg\+xml;base64,([^"]+)', page):
        assert all(name in base64.b64decode(chart) for name in (b" a&amp;b<", b" run<"))
    assert page.count("<img") == 2 and "cannot be compared" not in page
    config = Path("run/pipeline.config")
    config.write_text(config.read_text().replace("test.record", "gone.record"))
    assert "no table of scores" in cli("report", "a&b", "run").err


@pytest.mark.parametrize(
    ("words", "cause"),
    [(["absent"], "no file matches"), (["run", "--data=absent"], "--data: no file matches")],
)
def test_a_path_that_leads_nowhere_is_refused(tmp_path, monkeypatch, words, cause):
    monkeypatch.chdir(tmp_path)
    assert cause in cli("score", *words, code=2).err
