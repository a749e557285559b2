"""Fine-tunes YOLOX-Nano here and in PyTorch, and prints each one's score, time and memory.

python -m benchmarks.time_to_model [--peer PYTHON] [--steps N] [--ssdlite] [--folder F] [SET ...]

Ours is `init` and `train` with no edit, and its time is that of `train`, with start-up and all
evaluations. The peer gets the same photos and split. PYTHON has the packages that
../shared/peer/yolox_train.py names in its --help.
"""

from __future__ import annotations

import argparse
import json
import sys
import tempfile
import time
from collections.abc import Iterator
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
WEIGHTS = {
    "YOLOX-Nano": SHARED / "weights" / "yolox_nano" / "yolox_nano.onnx",
    "SSDLite": SHARED / "weights" / "pedestrian_ssdlite_v2" / "frozen_inference_graph.pb",
}
Row = tuple[str, ...]


def _row(scores: list[float], seconds: float, step: float, log: measuring.Log) -> Row:
    return (*(f"{x:.3f}" for x in scores), f"{seconds:.0f}", f"{step:.2f}", f"{log.peak_gb:.2f}")


def _timed(command: list[str], folder: Path) -> tuple[measuring.Log, float]:
    started = time.monotonic()
    return measuring.run(command, folder), time.monotonic() - started


def _ours(name: str, weights: Path, steps: int, folder: Path) -> Row:
    """The scores are the last step's, as the peer's are."""
    project = od.init(SHARED / "data" / name, folder, weights=weights, steps=steps)
    flags = [f"--pipeline_config_path={project.config}", f"--train_dir={folder / 'run'}"]
    log, seconds = _timed([sys.executable, "-m", "object_detection", "train", *flags], folder)
    last = [event for event in od.Run(folder / "run").history() if "metrics" in event][-1]
    tags = metric_names.COCO_MAP, metric_names.COCO_MAP_AT_50
    return _row([last["metrics"][tag] for tag in tags], seconds, log.seconds_per_step, log)


def _write_for_peer(pipeline: Pipeline, folder: Path) -> None:
    train = sources.training_set(pipeline, Findings())
    assert train is not None
    for part, source in (
        ("train", train),
        ("val", sources.evaluation_sets(pipeline, Findings())[0]),
    ):
        dataset = RecordDataset(source)
        for kind in ("images", "labels"):
            (folder / kind / part).mkdir(parents=True)
        for number in range(len(dataset)):
            record = dataset.record(number)
            (folder / "images" / part / f"{number}.jpg").write_bytes(record.encoded)
            low, high = np.split(record.objects.boxes[:, [1, 0, 3, 2]], 2, axis=1)
            rows = np.column_stack([record.objects.classes - 1, (low + high) / 2, high - low])
            np.savetxt(folder / "labels" / part / f"{number}.txt", rows, "%g")
    names = json.dumps(list(train.labels.names.values()))
    (folder / "data.yaml").write_text(f"train: images/train\nval: images/val\nnames: {names}\n")


def _peers(python: str, config: Path, steps: int, folder: Path) -> Row:
    pipeline = loader.load(Source(str(config)))
    _write_for_peer(pipeline, folder)
    tile = pipeline.detector.image_resizer.tiling.size
    flags = [f"--steps={steps}", *([f"--tile={tile}"] if tile else [])]
    log, seconds = _timed([python, str(PEER), str(folder), *flags], folder)
    result = json.loads([line for _, line in log.lines if line.startswith("{")][-1])
    return _row([result["mAP"], result["mAP_50"]], seconds, result["step_seconds"], log)


def _rows(name: str, flags: argparse.Namespace, folder: Path) -> Iterator[Row]:
    models = list(WEIGHTS)[: 2 if flags.ssdlite else 1]
    for model in models:
        yield name, model, *_ours(name, WEIGHTS[model], flags.steps, folder / model)
    if flags.peer:
        config = folder / models[0] / "pipeline.config"
        yield name, "the peer", *_peers(flags.peer, config, flags.steps, folder / "peer")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=["chess"])
    parser.add_argument("--peer", help="the peer's python")
    parser.add_argument("--steps", type=int, default=300)
    parser.add_argument("--ssdlite", action="store_true", help="also train SSDLite")
    parser.add_argument("--folder", help="keep the runs here")
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(flags.folder or temporary).resolve()
        rows = [row for name in flags.sets for row in _rows(name, flags, folder / name)]
    heads = ("set", "trainer", "COCO mAP", "at IoU 0.5", "seconds", "step, s", "peak GB")
    print(console.table(heads, rows))


if __name__ == "__main__":
    main()
