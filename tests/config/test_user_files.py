"""Real configs, label maps and zoo tables."""

import csv
import re
import runpy

import pytest

from object_detection.common.errors import InputError
from object_detection.config import label_map, loader
from object_detection.config.pipeline import Source, predicts_masks, to_text
from tests import support
from tests.support import SHARED, cli

FOLDER = SHARED / "user_files"
MANIFEST = {}
if FOLDER.is_dir():
    MANIFEST = {
        row["file"]: row["holds"]
        for row in csv.DictReader(
            (FOLDER / "MANIFEST.tsv").read_text().splitlines(), delimiter="\t"
        )
    }
CONFIGS = [name for name in MANIFEST if name.endswith(".config")]
TABLES = [name for name in MANIFEST if name.endswith(".tsv")]
pytestmark = support.needs_shared


def refusal(name):
    return "not supported. The models are" if "_nas" in MANIFEST[name] else None


@pytest.mark.parametrize("name", CONFIGS)
def test_a_config_gives_what_it_holds_or_the_right_refusal(name):
    result = cli("check", FOLDER / name, "--config_only", code=2 if refusal(name) else 0)
    kind, classes = re.match(r"(\w+), (\d+) classes", MANIFEST[name]).groups()
    assert re.search(refusal(name) or rf"\({kind}\) for {classes} class", result.text)


@pytest.mark.parametrize("name", [name for name in MANIFEST if name.endswith(".pbtxt")])
def test_a_label_map_gives_what_it_holds_or_the_right_refusal(name):
    causes = {
        "git-lfs": "Git LFS",
        "curly": "curly",
        "id0-not": "id 0",
        "id0-display": "id 0|no classes",
    }
    if cause := next((text for key, text in causes.items() if key in name), None):
        with pytest.raises(InputError, match=cause):
            label_map.load(str(FOLDER / name))
    else:
        ids = label_map.load(str(FOLDER / name)).names
        assert f"{len(ids)} items, ids {min(ids)}..{max(ids)}" == MANIFEST[name]


def train_on_cells(path, folder, checkpoint=None, steps=2):
    """With only paths, class count, batch size and step count changed."""
    pipeline = loader.load(Source(str(path)))
    message, data = pipeline.message, SHARED / "data/bccd/train.record"
    if predicts_masks(message.model):
        data = SHARED / "reference/4_images.record"
    pipeline.detector.num_classes = 3
    message.train_config.num_steps, message.train_config.batch_size = (
        steps,
        2 if message.model.HasField("ssd") else 1,
    )
    message.train_config.fine_tune_checkpoint = checkpoint or ""
    if checkpoint and "fpn" in path.name:  # As published, it asks for a classifier's checkpoint.
        message.train_config.fine_tune_checkpoint_type = "detection"
    message.train_input_reader.tf_record_input_reader.input_path[:] = [str(data)]
    message.train_input_reader.label_map_path = str(data.parent / "label_map.pbtxt")
    (folder / "pipeline.config").write_text(to_text(message))
    log = cli(
        "train", f"--pipeline_config_path={folder}/pipeline.config", f"--train_dir={folder}/run"
    ).err
    first, *_, last = support.steps(folder / "run")  # A slow step is saved for the spread.
    assert (first, last) == (0, steps)
    return log


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", [name for name in CONFIGS if not refusal(name)])
def test_a_config_trains_two_steps(name, tmp_path):
    train_on_cells(FOLDER / name, tmp_path)


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(
            name, marks=[] if "ssd_mobilenet_v1_coco" in name else [pytest.mark.exhaustive]
        )
        for name in TABLES
    ],
)
def test_a_zoo_config_restores_its_whole_backbone(name, tmp_path):
    seeded = runpy.run_path(str(SHARED / "reference/seeded_checkpoint.py"))
    seeded["write_checkpoint"](FOLDER / name, f"{tmp_path}/zoo/model.ckpt")
    log = train_on_cells(
        (FOLDER / name).with_suffix(".config"), tmp_path, f"{tmp_path}/zoo/model.ckpt", steps=1
    )
    print(re.search("Fine-tuning.*", log)[0])
    started = support.weights(tmp_path / "run", 0)
    backbone = [
        (one, shape)
        for one, shape in seeded["model_variables"](FOLDER / name)
        if "FeatureExtractor/" in one
    ]
    assert backbone and not [
        one
        for one, shape in backbone
        if one not in started or (started[one] != seeded["seeded_value"](one, shape)).any()
    ]
