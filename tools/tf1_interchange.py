"""Checks that we and TF1 resume each other's runs, and read each other's exports.

python -m tools.tf1_interchange PEER_PYTHON [CONFIG_NAME ...]
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks import measuring
from object_detection.cli.main import main as command
from object_detection.exporting.detector import Detector
from object_detection.runs import layout
from tools import peer

_RUN_IN_TF1 = """
import numpy as np, tensorflow as tf
graph = tf.GraphDef.FromString(open("ours/frozen_inference_graph.pb", "rb").read())
tf.import_graph_def(graph, name="")
scores = tf.Session().run("detection_scores:0", {"image_tensor:0": np.load("image.npy")})
np.save("scores.npy", scores[0])
"""


def check(python: str, name: str, folder: Path) -> None:
    for trainer, steps in ((sys.executable, 2), (python, 4), (sys.executable, 6)):
        taken = list(
            measuring.train(trainer, measuring.config_text(name, num_steps=steps), folder).steps
        )
        if taken != [steps - 1, steps]:
            raise SystemExit(f"{name}: {trainer} did not resume. It took steps {taken}.")
    prefix = f"--trained_checkpoint_prefix={layout.prefix(str(folder / 'run'), 6)}"
    if command(["export", prefix, f"--output_directory={folder / 'ours'}"]):
        raise SystemExit(1)
    peer.run(
        python,
        "export_inference_graph",
        prefix,
        "--pipeline_config_path=ours/pipeline.config",
        "--output_directory=theirs",
        cwd=folder,
    )
    image = Image.open(measuring.CONFIGS.parent / "reference" / "image.png").convert("RGB")
    np.save(folder / "image.npy", np.asarray(image)[None])
    subprocess.run(
        [python, "-c", _RUN_IN_TF1],
        cwd=folder,
        env=peer.environment(),
        check=True,
        capture_output=True,
    )
    ours, theirs = (
        Detector(str(folder / one / "frozen_inference_graph.pb"))(image, min_score=0).scores[:10]
        for one in ("ours", "theirs")
    )
    for scores in (theirs, np.load(folder / "scores.npy")[:10]):
        np.testing.assert_allclose(scores, ours, atol=0.002)
    print(f"{name}: each trainer resumed the other's folder, and both exports agree in both.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python")
    parser.add_argument("names", nargs="*", default=["ssd_small", "faster_rcnn_inception_v2"])
    flags = parser.parse_args()
    for config_name in flags.names:
        with tempfile.TemporaryDirectory() as scratch:
            check(flags.python, config_name, Path(scratch))
