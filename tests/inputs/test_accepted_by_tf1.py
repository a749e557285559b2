"""Small odd inputs, each of which TF1 was seen to run."""

import csv
import shutil

import pytest

from tests import support
from tests.support import cli

FOLDER = support.SHARED / "cases" / "accepted_by_tf1"
TABLE = FOLDER / "CASES.tsv"
ROWS = TABLE.read_text(encoding="utf-8").splitlines() if TABLE.exists() else []
COMMANDS = {row["case"]: row["command"] for row in csv.DictReader(ROWS, delimiter="\t")}
CONFIG = "--pipeline_config_path=pipeline.config"


@pytest.mark.exhaustive
@support.needs_shared
@pytest.mark.parametrize("case", COMMANDS)
def test_it_runs(case, tmp_path, monkeypatch):
    folder, command = shutil.copytree(FOLDER / case, tmp_path / case), COMMANDS[case]
    folder.chmod(0o755)
    monkeypatch.chdir(folder)
    if command.startswith("train"):
        cli("train", CONFIG, "--train_dir=run", *command.partition("with flags")[2].split())
        assert support.steps("run")[-1] == 2
        return
    cli("train", "--pipeline_config_path=train.config", "--train_dir=run")
    if command == "export":
        prefix = "--trained_checkpoint_prefix=run/model.ckpt-2"
        cli("export", CONFIG, prefix, "--output_directory=export")
        assert (folder / "export/frozen_inference_graph.pb").stat().st_size
        return
    script = (
        ("old_scripts.model_main", "--model_dir=out")
        if "model_main" in command
        else ("eval", "--eval_dir=out")
    )
    log = cli(*script, CONFIG, "--checkpoint_dir=run", "--run_once").err
    assert f"{(folder / 'metric.txt').read_text().strip()}: " in log
