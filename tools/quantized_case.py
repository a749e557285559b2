"""Records what TF1 computes for a model that is trained for quantization.

    python -m tools.quantized_case PEER_PYTHON

TF1 resumes a seeded checkpoint for one step, and exports it. The results go to
tests/architectures/quantized_case.json, which a test compares us with. It needs ../shared.
"""

from __future__ import annotations

import argparse
import json
import re
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf import text_format

from object_detection.config import pipeline
from object_detection.runs.checkpoints import bundle
from tools import peer
from tools.sweep import comparison

ROOT = Path(__file__).resolve().parents[1]
RECORDED = ROOT / "tests" / "architectures" / "quantized_case.json"
TRAIN = ("--pipeline_config_path=pipeline.config", "--train_dir=run")
EXPORT = (
    TRAIN[0],
    f"--trained_checkpoint_prefix=start/model.ckpt-{comparison.STEP}",
    "--output_directory=export",
)
_NUDGES = (1e-6, -1e-6, 2e-6, -2e-6, 3e-6, -3e-6)
_TRAINING = """graph_rewriter { quantization { delay: 0 } }
train_config { optimizer { use_moving_average: false
  momentum_optimizer { learning_rate { constant_learning_rate {} } } } }"""


def prepare(folder: Path) -> None:
    """Writes the config of a thin SSD MobileNet v1, and its checkpoint into start/ and run/."""
    text = (ROOT / "configs" / "models" / "ssd_mobilenet_v1.config").read_text(encoding="utf-8")
    message = text_format.Parse(_TRAINING, pipeline.Message())
    message.model.CopyFrom(text_format.Parse(text, pipeline.Message()).model)
    ssd = message.model.ssd
    ssd.num_classes, ssd.feature_extractor.depth_multiplier, ssd.feature_extractor.num_layers = (
        3,
        0.25,
        3,
    )
    ssd.anchor_generator.ssd_anchor_generator.num_layers = 3
    ssd.loss.ClearField("hard_example_miner")  # One rounding would make it pick other anchors.
    comparison.prepare(message, folder, ["run"])


def _kernel_moves(folder: Path) -> list[float]:
    before = bundle.read(f"{folder}/start/model.ckpt-{comparison.STEP}")
    after = bundle.read(f"{folder}/run/model.ckpt-{comparison.STEP + 1}")
    kernels = sorted(name for name in after if name.endswith("weights"))
    return [float(np.linalg.norm(after[name] - before[name])) for name in kernels]


def spread(moves: list[float], recorded: list[float]) -> list[float]:
    """Returns the median and the 90th percentile of the moves' relative errors."""
    return list(np.percentile(abs(np.divide(moves, recorded) - 1), [50, 90]).tolist())


def results(folder: Path, log: str) -> dict[str, Any]:
    """Returns the figures of a trainer that has run TRAIN and EXPORT in this folder."""
    after = bundle.read(f"{folder}/run/model.ckpt-{comparison.STEP + 1}")
    return {
        "loss": float(re.findall(r"global step \d+: loss = (\S+)", log)[0]),
        "variables": sorted(name for name in after if "quant" in name),
        "moves": _kernel_moves(folder),
        "kernel_maxima": [
            float(after[name]) for name in sorted(after) if name.endswith("weights_quant/max")
        ],
        "scores": comparison.outputs(folder / "export")["raw_detection_scores"]
        .ravel()[::37]
        .tolist(),
    }


def _by_tf1(python: str, nudge: float) -> dict[str, Any]:
    """Has TF1 start from kernels that are `nudge` times the seeded ones."""
    with tempfile.TemporaryDirectory() as name:
        prepare(folder := Path(name))
        for run in ("start", "run"):
            values = bundle.read(prefix := f"{folder}/{run}/model.ckpt-{comparison.STEP}")
            values |= {
                key: values[key] * np.float32(nudge) for key in values if key.endswith("weights")
            }
            bundle.write(values, prefix, prefix + ".meta")
        log = peer.run(python, "legacy.train", *TRAIN, cwd=folder)
        if nudge != 1:
            return {"moves": _kernel_moves(folder)}
        peer.run(python, "export_inference_graph", *EXPORT, cwd=folder)
        return results(folder, log)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python")
    python = parser.parse_args().python
    figures = _by_tf1(python, 1)
    # How far TF1 is from itself, in each draw, once some values are rounded the other way.
    draws = (_by_tf1(python, 1 + nudge)["moves"] for nudge in _NUDGES)
    figures["noise"] = [spread(moves, figures["moves"]) for moves in draws]
    short = json.loads(json.dumps(figures), parse_float=lambda x: float(f"{float(x):.6g}"))
    RECORDED.write_text(json.dumps(short) + "\n")
