"""Checks this machine's device in about a minute, and prints what to paste into a bug report.

python -m benchmarks.this_machine

It trains SSDLite MobileNet v2 for a few steps on pictures that it draws, and needs no other files.
"""

from __future__ import annotations

import os
import platform
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import psutil
from PIL import Image, ImageDraw

from object_detection import __version__
from object_detection.common import console
from object_detection.common.errors import Findings, RunError
from object_detection.config import loader, scripts, sources
from object_detection.config.metric_names import TOTAL_LOSS
from object_detection.config.pipeline import Pipeline, Source
from object_detection.engine import devices
from object_detection.engine.step_graph import StepGraph
from object_detection.engine.train_step import TrainStep
from object_detection.inputs.batches import TrainingBatches
from object_detection.inputs.dataset import RecordDataset
from object_detection.runs.checkpoints.bundle import Values
from object_detection.storage import photos, tfrecord
from object_detection.system import gpu
from object_detection.system.runtime import tf, tf2
from object_detection.zoo import catalog

_SECONDS, _BATCH = 15, 8


def _records() -> Iterator[bytes]:
    rng = np.random.default_rng(0)
    for _ in range(32):
        image = Image.fromarray(rng.integers(0, 256, (48, 64, 3), np.uint8)).resize((640, 480))
        corners = np.concatenate([rng.uniform(0, 0.4, 2), rng.uniform(0.6, 1, 2)])
        ImageDraw.Draw(image).ellipse((corners * (image.size * 2)).tolist(), "red")
        example = tf.train.Example()
        feature = example.features.feature
        feature["image/encoded"].bytes_list.value.append(photos.encoded(image, "JPEG"))
        feature["image/object/class/label"].int64_list.value.append(1)
        for key, value in zip(("xmin", "ymin", "xmax", "ymax"), corners, strict=True):
            feature[f"image/object/bbox/{key}"].float_list.value.append(value)
        yield tfrecord.frame(example.SerializeToString())


def _pipeline(folder: Path) -> Pipeline:
    (folder / "train.record").write_bytes(b"".join(_records()))
    (folder / "labels.pbtxt").write_text('item { id: 1 name: "disc" }')
    path = catalog.starting_configs()["ssdlite_mobilenet_v2"]
    pipeline = loader.load(Source(str(path)), loader.Use.MODEL)
    reader = pipeline.message.train_input_reader
    reader.tf_record_input_reader.input_path[:] = [str(folder / "train.record")]
    reader.label_map_path, pipeline.detector.num_classes = str(folder / "labels.pbtxt"), 1
    return pipeline


def _train(
    pipeline: Pipeline, layout: devices.DeviceLayout, seconds: float
) -> tuple[float, Values, str]:
    """Returns the first step's loss and its change to the weights, and then the speed."""
    config, source = pipeline.message.train_config, sources.training_set(pipeline, Findings())
    assert source is not None
    graph = StepGraph(pipeline.message.model, config, scripts.LEGACY, str).build(layout, _BATCH)
    step = TrainStep(
        graph, layout, TrainingBatches(pipeline.detector, config, RecordDataset(source), _BATCH)
    )
    with step.connected():
        step.load(before := graph.completed({}, 0, 0), 0)
        with step.reading(0):
            loss, after = step.run(config.num_steps).losses[TOTAL_LOSS], step.snapshot().result()
            started, step.seconds_waited = time.monotonic(), 0
            while time.monotonic() < started + seconds:
                step.run(config.num_steps)
            spent = max(time.monotonic() - started, 1e-9)
    speed = (
        f"{(step.step - 1) * _BATCH / spent:.1f} images a second, "
        f"{step.seconds_waited / spent:.0%} of the time waiting for input"
    )
    return loss, {name: after[name] - before[name] for name in graph.gradients}, speed


def _measure(pipeline: Pipeline) -> bool:
    layout = devices.choose(1, False, None)
    print(f"device: {layout.description}", flush=True)
    loss, moves, speed = _train(pipeline, layout, _SECONDS)
    print(f"speed: {speed}", flush=True)
    cpu_loss, cpu_moves, _ = _train(pipeline, devices.choose(1, True, None), 0)
    ours, theirs = (
        np.array([np.linalg.norm(x) for x in one.values()]) for one in (moves, cpu_moves)
    )
    gap, move_gap = abs(loss / cpu_loss - 1), np.median(abs(ours - theirs) / (theirs + 1e-12))
    is_same = bool(gap <= 0.01 and move_gap <= 0.05)  # Newer GPUs multiply with ten bits.
    print(
        f"a step {'equals' if is_same else 'DIFFERS FROM'} the CPU's: the loss is {gap:.3%} off, "
        f"and the weights' median change {move_gap:.3%}"
    )
    return is_same


def main() -> int:
    print(f"object-detection-trainer {__version__}, TensorFlow {tf2.__version__}")
    print(f"Python {platform.python_version()} on {platform.platform()}")
    memory, onednn = psutil.virtual_memory().total, os.environ.get("TF_ENABLE_ONEDNN_OPTS", "unset")
    print(
        f"{os.cpu_count()} cores, {console.size(memory)} of memory, TF_ENABLE_ONEDNN_OPTS={onednn}"
    )
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, console.logged:
        try:
            with gpu.explained("The check", on_gpu=True):
                return int(not _measure(_pipeline(Path(folder))))
        except RunError as error:
            print(error)
            return 1


if __name__ == "__main__":
    raise SystemExit(main())
