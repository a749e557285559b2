"""Real configs for TF2's trainer, and the tables of its zoo's checkpoints."""

import csv

import numpy as np
import pytest

from object_detection.architectures.weights.tf2_names import SUFFIX
from object_detection.config import loader
from object_detection.config.pipeline import Source
from object_detection.exporting import inference_graph
from object_detection.runs.checkpoints import bundle
from object_detection.zoo import catalog
from tests import support
from tests.config.test_user_files import train_on_cells

FOLDER = support.SHARED / "user_files/zoo_tf2"
CONFIGS = [pytest.param(path, id=path.stem) for path in sorted(FOLDER.rglob("*.config"))]
TABLES = [pytest.param(path, id=path.stem) for path in sorted(FOLDER.glob("*tpu*.tsv"))]
BROKEN = {"04_": "backslash"}
pytestmark = support.needs_shared


def model_variables(table):
    with open(table) as rows:
        return {
            row["key"]: tuple(int(n) for n in row["shape"].split("x") if n)
            for row in csv.DictReader(rows, delimiter="\t")
            if row["key"].startswith("model/")
        }


@pytest.mark.parametrize("path", CONFIGS)
def test_a_config_is_accepted_or_gets_the_right_message(path):
    cause = BROKEN.get(path.name[:3])
    result = support.cli("check", path, "--config_only", code=2 if cause else 0)
    assert (cause or "_keras) for ") in result.text
    assert ("05_" in path.name) == ("data_augmentation_options" in result.err)


@pytest.mark.exhaustive
@pytest.mark.parametrize("path", [one for one in CONFIGS if one.id[:3] not in BROKEN])
def test_a_config_trains_two_steps(path, tmp_path):
    train_on_cells(path, tmp_path)


@pytest.mark.exhaustive
@pytest.mark.parametrize("table", TABLES)
def test_the_zoos_config_and_ours_have_every_variable_of_its_checkpoint(table):
    configs = catalog.starting_configs().values()
    ours = next(
        one for one in configs if getattr(catalog.weights_of(one), "name", "") == table.stem
    )
    for path in (table.with_suffix(".config"), ours):
        pipeline = loader.load(Source(str(path)), loader.Use.MODEL)
        pipeline.detector.num_classes = 90
        assert inference_graph.weight_shapes(pipeline.message.model) == model_variables(table)


@pytest.mark.exhaustive
def test_a_zoo_config_is_told_which_type_to_write_and_then_restores(tmp_path):
    table, rng = FOLDER / "ssd_mobilenet_v2_320x320_coco17_tpu-8.tsv", np.random.default_rng(0)
    values = {key: rng.random(shape, np.float32) for key, shape in model_variables(table).items()}
    bundle.write(values | {"save_counter" + SUFFIX: np.int64(1)}, f"{tmp_path}/checkpoint/ckpt-0")
    with pytest.raises(AssertionError, match='Write fine_tune_checkpoint_type: "detection"'):
        train_on_cells(table.with_suffix(".config"), tmp_path, f"{tmp_path}/checkpoint/ckpt-0")
    config = tmp_path / "pipeline.config"
    config.write_text(config.read_text().replace('"classification"', '"detection"'))
    support.cli(
        "old_scripts.model_main_tf2",
        f"--pipeline_config_path={config}",
        f"--model_dir={tmp_path}/run",
    )
    started = support.weights(tmp_path / "run", 0)
    assert all((started[key] == values[key]).all() for key in values if "_feature_extractor" in key)
