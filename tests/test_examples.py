"""The notebook's cells run with local paths."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig

import pytest
from PIL import Image

import object_detection as od
from tests.support import ROOT
from tools import demo


def run_notebook(tmp_path, labels):
    """Runs the cells as one script, with a stand-in for Colab's Drive that prints its calls."""
    parameters = {
        "LABELS": str(labels),
        "FOLDER": str(tmp_path / "my drive/detector"),
        "OPTIONS": "--weights=none --steps=2",
    }
    script = ["class drive: mount = print; flush_and_unmount = lambda: print('flushed')"]
    for cell in json.loads((ROOT / "examples/colab.ipynb").read_text(encoding="utf-8"))["cells"]:
        tags = cell["metadata"].get("tags", [])
        if cell["cell_type"] == "code" and "colab-only" not in tags:
            script.append("".join(cell["source"]))
        if "parameters" in tags:
            script += [f"{name} = {value!r}" for name, value in parameters.items()]
    (tmp_path / "cells.ipy").write_text("\n".join(script), encoding="utf-8")
    variables = {
        "PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"],
        "IPYTHONDIR": str(tmp_path / "ipython"),
    }
    command = [sys.executable, "-m", "IPython", tmp_path / "cells.ipy"]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)


def test_the_notebook_stops_at_the_first_command_that_fails(tmp_path):
    result = run_notebook(tmp_path, tmp_path / "absent.zip")
    assert result.returncode and (result.stdout + result.stderr).count("ERROR: ") == 1, result
    assert "absent.zip" in result.stderr and "flushed" not in result.stdout


@pytest.mark.exhaustive
def test_the_notebook_goes_from_a_zip_to_an_export_and_can_run_again(tmp_path):
    demo.draw_set(tmp_path / "photos", 10)
    labels = shutil.make_archive(str(tmp_path / "my photos"), "zip", tmp_path / "photos")
    for _ in range(2):
        result = run_notebook(tmp_path, labels)
        assert result.returncode == 0 and "ERROR" not in result.stdout + result.stderr, result
        assert "flushed" in result.stdout
    folder = tmp_path / "my drive/detector"
    assert od.Run(folder / "run").best_step == 2
    assert "Confusion matrix" in (folder / "run/report.html").read_text(encoding="utf-8")
    found = od.Detector(folder / "export")(Image.open(tmp_path / "photos/000.jpg"), min_score=0)
    assert len(found.boxes)
