"""Fine-tunes YOLOX-Nano here and in PyTorch, and prints each one's score, time and memory.

python -m benchmarks.time_to_model PYTHON [SET ...] [--seeds N ...] [--steps N] [--folder F]

The peer trains first, on the photos and the split of our `init`. Ours then trains with no edit but
the seed: for half of the peer's time, as under `--minutes`, and from there to the peer's step. Its
time is that of both starts, with start-up and all evaluations. PYTHON has the packages that
../shared/peer/yolox_train.py names in its --help.
"""

from __future__ import annotations

import argparse
import itertools
import json
import re
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import object_detection as od
from benchmarks import measuring
from object_detection.common import console
from object_detection.common.errors import Findings
from object_detection.config import loader, metric_names, sources
from object_detection.config.pipeline import Pipeline, Source
from object_detection.inputs.dataset import RecordDataset

SHARED = measuring.CONFIGS.parent
PEER = SHARED / "peer" / "yolox_train.py"
WEIGHTS = SHARED / "weights" / "yolox_nano" / "yolox_nano.onnx"
HEADS = (
    "set",
    "seed",
    "COCO mAP",
    "the peer's",
    "in half its time (step)",
    "seconds",
    "the peer's",
    "evaluating",
    "peak GB",
    "the peer's",
)


@dataclass(frozen=True)
class Result:
    """The COCO mAP on all test photos after some steps, and what those steps took."""

    score: float
    step: int
    seconds: float
    peak_gb: float


def _timed(command: list[str], folder: Path) -> tuple[measuring.Log, float]:
    started = time.monotonic()
    return measuring.run(command, folder), time.monotonic() - started


def _ours(config: Path, limit: float) -> Result:
    """Starts or resumes the run beside a config, for at most `limit` seconds unless that is 0."""
    text = re.sub(r"stop_after_secs: \S+", f"stop_after_secs: {limit:.0f}", config.read_text())
    config.write_text(text)
    log, seconds = _timed([sys.executable, "-m", "object_detection", "train"], config.parent)
    step = od.Run(config.parent / "run").checkpoints[-1].step
    score = od.evaluate(config, config.parent / f"run/model.ckpt-{step}")[metric_names.COCO_MAP]
    return Result(score, step, seconds, log.peak_gb)


def _write_for_peer(pipeline: Pipeline, folder: Path) -> None:
    train = sources.training_set(pipeline, Findings())
    assert train is not None
    for split, source in (
        ("train", train),
        ("val", sources.evaluation_sets(pipeline, Findings())[0]),
    ):
        dataset = RecordDataset(source)
        for kind in ("images", "labels"):
            (folder / kind / split).mkdir(parents=True)
        for number in range(len(dataset)):
            record = dataset.record(number)
            (folder / "images" / split / f"{number}.jpg").write_bytes(record.encoded)
            low, high = np.split(record.objects.boxes[:, [1, 0, 3, 2]], 2, axis=1)
            rows = np.column_stack([record.objects.classes - 1, (low + high) / 2, high - low])
            np.savetxt(folder / "labels" / split / f"{number}.txt", rows, "%g")
    names = json.dumps(list(train.labels.names.values()))
    (folder / "data.yaml").write_text(f"train: images/train\nval: images/val\nnames: {names}\n")


def _peers(python: str, config: Path, steps: int, seed: int) -> Result:
    pipeline, folder = loader.load(Source(str(config))), config.parent / "peer"
    _write_for_peer(pipeline, folder)
    tile = pipeline.detector.image_resizer.tiling.size
    flags = [f"--steps={steps}", f"--seed={seed}", *([f"--tile={tile}"] if tile else [])]
    log, seconds = _timed([python, str(PEER), str(folder), *flags], folder)
    result = json.loads([line for _, line in log.lines if line.startswith("{")][-1])
    return Result(result["mAP"], steps, seconds, log.peak_gb)


def _row(name: str, seed: int, python: str, steps: int, folder: Path) -> list[str]:
    config = Path(od.init(SHARED / "data" / name, folder, weights=WEIGHTS, steps=steps))
    config.write_text(config.read_text().replace("train_config {", f"train_config {{ seed: {seed}"))
    peer = _peers(python, config, steps, seed)
    half, whole = _ours(config, peer.seconds / 2), _ours(config, 0)
    seconds, history = half.seconds + whole.seconds, od.Run(folder / "run").history()
    evaluating = sum(event["seconds"] for event in history if event["event"] == "eval")
    return [
        *(name, str(seed), f"{whole.score:.3f}", f"{peer.score:.3f}"),
        *(f"{half.score:.3f} ({half.step})", f"{seconds:.0f}", f"{peer.seconds:.0f}"),
        f"{evaluating / seconds:.0%}",
        *(f"{max(half.peak_gb, whole.peak_gb):.2f}", f"{peer.peak_gb:.2f}"),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", help="the peer's python")
    parser.add_argument("sets", nargs="*", default=["chess", "bccd", "aerial", "aquarium"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--steps", type=int, default=300)
    parser.add_argument("--folder", help="keep the runs here")
    flags, rows = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(flags.folder or temporary).resolve()
        for seed, name in itertools.product(flags.seeds, flags.sets):
            rows.append(_row(name, seed, flags.peer, flags.steps, folder / f"{name}-{seed}"))
            print(*rows[-1], sep=" | ", flush=True)
    print(console.table(HEADS, sorted(rows)))


if __name__ == "__main__":
    main()
