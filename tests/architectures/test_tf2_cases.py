"""Other depths, widths and levels of TF2's models, against what tools/tf2_cases.py recorded."""

import json

import numpy as np
import pytest

from tests import support
from tools import tf2_cases

QUICK = "thin_fpnlite_levels_2_to_6"


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[] if name == QUICK else [pytest.mark.exhaustive])
        for name in tf2_cases.CASES
    ],
)
def test_case_matches(name, tmp_path, monkeypatch):
    expected = json.loads(tf2_cases.RECORDED.read_text())[name]
    assert 0 < min(expected["scores"]) < max(expected["scores"]), "the case must tell models apart"
    tf2_cases.prepare(name, tmp_path)
    monkeypatch.chdir(tmp_path)
    support.cli(
        "export", "--trained_checkpoint_prefix=.", "--output_directory=export", "--noself_check"
    )
    found = support.run_frozen("export", tf2_cases.picture()[None])
    ours = np.column_stack([found[f"detection_{n}"][0] for n in ("boxes", "scores", "classes")])
    theirs = np.column_stack([expected[n] for n in ("boxes", "scores", "classes")])
    assert (abs(theirs[:, None] - ours).max(axis=2).min(axis=1) <= 0.002).sum() >= 9

    support.cli(
        "old_scripts.model_main_tf2", "--pipeline_config_path=pipeline.config", "--model_dir=run"
    )
    losses = support.events("run", "train")[0]["metrics"]
    penalty = losses["Losses/regularization_loss"]
    assert penalty == pytest.approx(expected["regularization"], rel=0.001)
    if "efficientdet" not in name:  # It drops blocks at random.
        assert losses["Losses/TotalLoss"] - penalty == pytest.approx(expected["loss"], rel=0.001)
