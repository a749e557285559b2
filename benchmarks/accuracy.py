"""Trains a benchmark config from scratch on the blood cells, and scores its last checkpoint.

python -m benchmarks.accuracy [--name NAME] [--steps N] [--tf2 PYTHON] [FIELD=VALUE ...]

The fields are those of train_config, such as seed=1. With --tf2, TF2's trainer trains the same
config too, and our evaluator scores both. Its schedule and its batch norm are then fitted to the
steps, since the zoo's settings need many thousands before any score leaves 0.
"""

from __future__ import annotations

import argparse
import re
import sys
import tempfile
from pathlib import Path

import object_detection as od
from benchmarks import measuring
from object_detection.config import metric_names


def _score(folder: Path) -> float:
    text = (folder / "train.config").read_text(encoding="utf-8")
    text = re.sub(r'metrics_set: "\w+"', f'metrics_set: "{metric_names.PASCAL}"', text)
    (folder / "eval.config").write_text(text, encoding="utf-8")
    return od.evaluate(folder / "eval.config", folder / "run")["mAP"]


def _fitted(text: str, steps: int) -> str:
    for field, value in {"decay": 0.9, "total_steps": steps, "warmup_steps": steps // 10}.items():
        text = re.sub(rf"\b{field}: \S+", f"{field}: {value}", text)
    return text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fields", nargs="*")
    parser.add_argument("--name", default="ssd_small")
    parser.add_argument("--steps", type=int, default=1500)
    parser.add_argument("--tf2", help="the TF2 trainer's python")
    parser.add_argument("--folder", help="keep the runs here")
    flags = parser.parse_args()
    fields = dict(word.split("=") for word in flags.fields)
    text = measuring.config_text(flags.name, num_steps=flags.steps, **fields)
    trainers = {"ours": sys.executable} | ({"TF2": flags.tf2} if flags.tf2 else {})
    with tempfile.TemporaryDirectory() as temporary:
        for who, python in trainers.items():
            folder = Path(flags.folder or temporary) / who
            if flags.tf2:
                measuring.train_as_tf2(python, _fitted(text, flags.steps), folder, flags.steps)
            else:
                measuring.train(python, text, folder)
            print(f"{who}: Pascal mAP {_score(folder):.4f} at step {flags.steps}", flush=True)


if __name__ == "__main__":
    main()
