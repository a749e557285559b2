"""`detect --labels`, with a stand-in for the export."""

import json
import re

import numpy as np
import pytest
from PIL import Image

import object_detection as od
from object_detection.evaluation.structures import Detections
from object_detection.exporting.exported_model import ExportedModel
from object_detection.labelled.writers import WRITERS
from tests import support
from tests.support import cli

SCORES = {"sure": [0.99], "torn": [0.95, 0.42, 0.38], "faint": [0.21], "blank": [], "fair": [0.6]}


class Runner:
    """Knows a photo by its width."""

    def run(self, image):
        scores = np.array(list(SCORES.values())[image.shape[1] - 100])
        boxes = [[0.1 + n / 4, 0.2, 0.3 + n / 4, 0.7] for n in range(len(scores))]
        return Detections(np.reshape(boxes, (-1, 4)), scores, np.arange(len(scores)) % 2 + 1)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    model = ExportedModel(Runner(), {1: "cat", 2: "dog"}, {"best_threshold": 0.4})
    monkeypatch.setattr(ExportedModel, "open", lambda path: model)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "new").mkdir()
    for number, name in enumerate(SCORES):
        pixels = np.random.default_rng(number).integers(0, 256, (4, 4, 3), np.uint8)
        Image.fromarray(pixels).resize((100 + number, 80)).save(tmp_path / f"new/{name}.jpg")
    return tmp_path / "new"


@pytest.mark.parametrize("kind", WRITERS)
def test_labels_are_read_back_and_never_replaced(folder, kind):
    log = cli("detect", "export", "new", "--labels", kind).err
    assert re.findall(r"(?m)^new/(\w+).jpg  ", log) == ["faint", "blank", "torn", "fair"]
    assert "To correct them" in log
    records = od.make_records("new", "data")
    assert (records.images, records.boxes) == ({"train": 3}, {"train": 4})
    before = support.contents(folder)
    assert "Left 3 photos alone" in cli("detect", "export", "new", "--labels", kind).err
    assert support.contents(folder).items() >= before.items()
    assert not (folder.parent / "detections").exists()
    assert "correct some" in cli("init", "new", "--weights=none", "--output_dir=p", code=2).err


def test_labels_go_to_the_output_folder_and_videos_are_refused(folder):
    before = support.contents(folder)
    cli("detect", "export", "new", "--labels=coco", "--output_dir=labels", "--min_score=0.9")
    (content,) = support.contents(folder.parent / "labels").values()
    assert len(json.loads(content)["annotations"]) == 2 and support.contents(folder) == before
    (folder / "clip.mp4").touch()
    assert "for photos" in cli("detect", "export", "new/clip.mp4", "--labels=voc", code=2).err
