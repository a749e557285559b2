"""Checks that we export and resume a run of TF2's, and that TF2 exports our export's checkpoint.

python -m tools.tf2_interchange TF2_PYTHON FOLDER

FOLDER holds TF2's `run` and its `train.config`, as `benchmarks.accuracy --tf2 ... --folder F`
leaves them in F/TF2.
"""

from __future__ import annotations

import argparse
import json
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import object_detection as od
from benchmarks import measuring
from tools import peer

PICTURE = min((measuring.CONFIGS.parent / "data" / "bccd" / "JPEGImages").glob("*.jpg"))
_DETECT = """
import json, sys, numpy as np, tensorflow as tf
for export in sys.argv[1:]:
    found = tf.saved_model.load(export + "/saved_model")(np.load("picture.npy"))
    parts = [found["detection_" + n].numpy()[0, :10] for n in ("boxes", "scores", "classes")]
    print(json.dumps(np.column_stack(parts).tolist()))
"""


def _exports(python: str, folder: Path) -> None:
    jobs = {
        "theirs": (python, "moved"),
        "ours": (sys.executable, "moved"),
        "theirs_of_ours": (python, "ours/checkpoint"),
    }
    for name, (exporter, source) in jobs.items():
        flags = (f"--trained_checkpoint_dir={source}", f"--output_directory={name}")
        peer.run(
            exporter, "exporter_main_v2", "--pipeline_config_path=train.config", *flags, cwd=folder
        )
    np.save(folder / "picture.npy", np.asarray(Image.open(PICTURE))[None])
    command = [python, "-c", _DETECT, *jobs]
    text = subprocess.check_output(
        command, cwd=folder, env=peer.environment(), stderr=subprocess.DEVNULL
    )
    theirs, *others = (np.array(json.loads(line)) for line in text.splitlines())
    gaps = [float(abs(one - theirs).max()) for one in others]
    gaps.append(
        float(abs(od.Detector(folder / "theirs")(PICTURE, 0).scores[:10] - theirs[:, 4]).max())
    )
    print(f"From TF2's ten best detections, ours differ by {gaps[0]:.1g}, TF2's export of ours by")
    print(f"{gaps[1]:.1g}, and `detect` on TF2's own export by {gaps[2]:.1g}.")
    if max(gaps) > 0.002:
        raise SystemExit("That is too much.")


def _resume(folder: Path) -> None:
    step = od.Run(folder / "moved").checkpoints[-1].step
    flags = (
        "--pipeline_config_path=train.config",
        "--model_dir=moved",
        f"--num_train_steps={step + 10}",
    )
    log = peer.run(sys.executable, "model_main_tf2", *flags, cwd=folder)
    losses = dict(re.findall(r"global step (\d+): loss = (\S+)", log))
    if min(map(int, losses)) != step + 1:
        raise SystemExit(f"It did not resume at step {step}:\n{log}")
    loss = statistics.mean(map(float, losses.values()))
    print(f"It resumed at step {step}, with a mean loss of {loss:.3f}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python")
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        shutil.copytree(arguments.folder / "run", Path(name, "moved"))
        shutil.copy(arguments.folder / "train.config", name)
        _exports(arguments.python, Path(name))
        _resume(Path(name))
