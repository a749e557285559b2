"""Records what TF1 computes for a config, as one more reference case.

    python -m tools.record_case PEER_PYTHON CONFIG CASES/NAME
    MORE_REFERENCE_CASES=CASES python -m pytest -m "" tests/architectures -k NAME

Write CONFIG like those in ../shared/reference. The case has no noise allowance.
"""

from __future__ import annotations

import argparse
import json
import re
import runpy
import shutil
from pathlib import Path

import numpy as np
from PIL import Image

from object_detection.exporting.frozen_graph import Runner
from object_detection.runs.checkpoints import bundle
from tools import peer

REFERENCE = Path(__file__).resolve().parents[2] / "shared" / "reference"
_NOT_THE_MODEL = re.compile(
    r".*/(ExponentialMovingAverage|RMSProp|Momentum|Adam)(_1)?|global_step|beta\d_power"
)


def record(python: str, config: Path, case: Path) -> None:
    case.mkdir(parents=True)
    for path in (*(REFERENCE / "second_set").iterdir(),):
        shutil.copyfile(path, case.parent / path.name)
    text = config.read_text(encoding="utf-8")
    (case / "pipeline.config").write_text(text, encoding="utf-8")
    (case / "fresh.config").write_text(
        re.sub(r"fine_tune_checkpoint:.*", "", text), encoding="utf-8"
    )
    peer.run(
        python, "legacy.train", "--pipeline_config_path=fresh.config", "--train_dir=fresh", cwd=case
    )
    shapes = {
        name: value.shape for name, value in bundle.read(f"{case}/fresh/model.ckpt-1").items()
    }
    kinds = {
        name: "optimizer" if _NOT_THE_MODEL.fullmatch(name) else "trainable" for name in shapes
    }
    rows = [
        f"{name}\t{'x'.join(map(str, shapes[name]))}\t{kinds[name]}\n" for name in sorted(shapes)
    ]
    (case / "variables.tsv").write_text("".join(["name\tshape\tkind\n", *rows]), encoding="utf-8")
    runpy.run_path(str(REFERENCE / "seeded_checkpoint.py"))["write_checkpoint"](
        case / "variables.tsv", f"{case}/seeded/model.ckpt"
    )
    flag = "--pipeline_config_path=pipeline.config"
    log = peer.run(python, "legacy.train", flag, "--train_dir=run", cwd=case)
    before, after = (
        bundle.read(f"{case}/seeded/model.ckpt"),
        bundle.read(f"{case}/run/model.ckpt-1"),
    )
    peer.run(
        python,
        "export_inference_graph",
        flag,
        "--trained_checkpoint_prefix=seeded/model.ckpt",
        "--output_directory=export",
        cwd=case,
    )
    frozen = case / "export/frozen_inference_graph.pb"
    found = Runner(str(frozen), frozen.read_bytes()).run(
        np.asarray(Image.open(case.parent / "image.png").convert("RGB"))
    )
    columns = {"scores": found.scores, "classes": found.classes, "boxes": found.boxes}
    columns |= {} if found.masks is None else {"mask_means": found.masks.mean(axis=(1, 2))}
    moves = {
        n: float(np.linalg.norm(after[n] - before[n])) for n in before if kinds[n] == "trainable"
    }
    expected = {
        "train": {
            "step_1_loss": float(re.findall(r"global step 1: loss = (\S+)", log)[0]),
            "relative_noise": {"change_norm_95th_percentile": 0},
            "step_1_change_norm": moves,
        },
        "detections": {
            f"detection_{name}": values[:10].tolist() for name, values in columns.items()
        },
    }
    (case / "expected.json").write_text(json.dumps(expected), encoding="utf-8")
    for folder in ("fresh", "seeded", "run", "export"):
        shutil.rmtree(case / folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for argument in ("python", "config", "case"):
        parser.add_argument(argument)
    flags = parser.parse_args()
    record(flags.python, Path(flags.config), Path(flags.case).resolve())
