"""Measures what must stay flat as data, runs and files grow.

python -m benchmarks.scale [NAME ...]

The names are the keys of MEASURES, and the default is all.
"""

from __future__ import annotations

import io
import itertools
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks import measuring
from object_detection.common import console
from object_detection.common.errors import Findings
from object_detection.config import loader, sources
from object_detection.config.pipeline import Source
from object_detection.evaluation.comparison import figures
from object_detection.evaluation.structures import Detections, EvaluatedImage
from object_detection.inputs.batches import TrainingBatches
from object_detection.inputs.dataset import RecordDataset
from object_detection.inputs.example import Instances
from object_detection.policy.retention import Checkpoint
from object_detection.policy.rules import Retention
from object_detection.policy.scores import Measurement, Score
from object_detection.runs import layout
from object_detection.runs.checkpoints import bundle
from object_detection.runs.checkpoints.checkpoint_manager import CheckpointManager
from object_detection.runs.event_files import events as event_files
from object_detection.runs.history import History
from object_detection.runs.ledger import Ledger, LedgerFile
from object_detection.runs.run_folder import RunFolder
from object_detection.storage import files, tfrecord
from object_detection.system.runtime import tf

SHARED = measuring.CONFIGS.parent
TRAIN = SHARED / "data" / "bccd" / "train.record"
_PROGRAM = (sys.executable, "-m", "object_detection")


def _command(folder: Path, *words: str) -> str:
    started = time.monotonic()
    log = measuring.run([*_PROGRAM, *words], folder)
    return f"{time.monotonic() - started:.2f} s, {log.peak_gb:.2f} GB"


def _with_records(folder: Path, content: bytes, times: int, name: str, steps: int) -> str:
    with open(folder / "train.record", "wb") as file:
        file.writelines([content] * times)
    return measuring.config_text(name, num_steps=steps).replace(
        TRAIN.as_posix(), (folder / "train.record").as_posix()
    )


def more_records(folder: Path) -> None:
    for times in (1, 10):
        log = measuring.train(
            sys.executable,
            _with_records(folder, TRAIN.read_bytes(), times, "ssd_small", 10),
            folder / str(times),
        )
        print(f"{292 * times} records: first step after {log.steps[1]:.1f} s, {log.peak_gb:.2f} GB")


def _large_photo() -> bytes:
    """Returns a record of a blood-cell photo, enlarged to 12 megapixels."""
    with open(TRAIN, "rb") as file:
        example = tf.train.Example.FromString(next(tfrecord.read_all(file)))
    encoded, buffer = example.features.feature["image/encoded"].bytes_list.value, io.BytesIO()
    Image.open(io.BytesIO(encoded[0])).resize((4000, 3000)).save(buffer, "JPEG", quality=95)
    encoded[0] = buffer.getvalue()
    return tfrecord.frame(example.SerializeToString())


def tiles(folder: Path) -> None:
    """Times the input alone, for mosaics of tiles from 64 large photos."""
    text = _with_records(folder, _large_photo(), 64, "ssd_mobilenet_v1", 20)
    text = text.replace("image_resizer {", "image_resizer { tiling { size: 640 }")
    text = text.replace("batch_size: 8", "batch_size: 8 data_augmentation_options { mosaic {} }")
    pipeline = loader.examine(Source("tiles"), Findings(), watched=text.encode())
    source = sources.training_set(pipeline, Findings())
    assert source is not None
    batches = TrainingBatches(
        pipeline.detector, pipeline.message.train_config, RecordDataset(source), 8
    )
    batches.after(0, 0)
    started = time.process_time()
    for step in range(1, 41):
        batches.after(0, step)
    print(f"8 mosaics of tiles: {(time.process_time() - started) / 40:.2f} s of CPU time")
    print(f"training on them: {measuring.train(sys.executable, text, folder).peak_gb:.2f} GB")


def photos(folder: Path) -> None:
    text = _with_records(folder, _large_photo(), 64, "ssd_mobilenet_v1", 8)
    text = text.replace(
        "batch_size: 8", "batch_size: 8 data_augmentation_options { random_distort_color {} }"
    )
    print(
        "12-megapixel photos, with colour changes:"
        f" {measuring.train(sys.executable, text, folder).peak_gb:.2f} GB"
    )


def check(folder: Path) -> None:
    for times in (7, 69):
        (folder / "a.config").write_text(
            _with_records(folder, TRAIN.read_bytes(), times, "ssd_small", 1), encoding="utf-8"
        )
        print(f"check on {292 * times} records: {_command(folder, 'check', 'a.config')}")


def long_run(folder: Path) -> None:
    text = measuring.config_text(
        "ssd_small", num_steps=5000, eval_interval_steps=50, save_interval_steps=50
    )
    for old, new in (
        ("batch_size: 8", "batch_size: 2"),
        ("num_examples: 72", "num_examples: 4"),
        ("192", "96"),
        ("256", "128"),
    ):
        text = text.replace(old, new)
    log = measuring.train(sys.executable, text, folder)
    ends = log.steps
    for step in range(1000, 5001, 1000):
        held = statistics.median(
            size for when, size in log.memory if ends[step - 200] < when < ends[step]
        )
        print(f"step {step}, after {step // 50} evaluations: {held / 1e9:.3f} GB")


def ledger(folder: Path) -> None:
    run, rules, count = str(folder), Retention(newest=0), 10_000
    for step in range(count):
        for suffix in ("index", "meta", layout.DATA):
            files.write(f"{layout.prefix(run, step)}.{suffix}", b"x")
    checkpoints = {step: Checkpoint(step, 3, step - 1, step) for step in range(count)}
    measured = Measurement("mAP", 1, "images")
    scores = [
        Score(step, {"mAP": step / count}, measured, "eval_0") for step in range(0, count, 10)
    ]
    LedgerFile(run, Ledger(1, rules, checkpoints, scores, measured)).rewrite()
    manager = CheckpointManager(RunFolder.read(run), History(run), lambda: False)
    manager.set_rules(rules, measured, count)
    for step in (count, count + 1):  # The first also loads TensorFlow's kernel.
        started = time.monotonic()
        manager.save(
            Checkpoint(step, 0, step - 1),
            lambda *paths: bundle.write({"a": np.zeros(1)}, *paths),
            0,
        )
    print(
        f"with {count} checkpoints: a save {time.monotonic() - started:.2f} s; status"
        f" {_command(folder, 'status', run)}"
    )


def all_checkpoints(folder: Path) -> None:
    """Scores copies of the tests' tiny model, so that the bookkeeping takes the time."""
    stored = measuring.ROOT / "tests" / "stored" / "run_v3"
    for count in (500, 5000):
        (run := folder / str(count)).mkdir()
        for step, path in itertools.product(range(count), (stored / "run").glob("model.ckpt-4.*")):
            shutil.copy(path, run / path.name.replace("-4.", f"-{step}."))
        words = [f"--checkpoint_dir={run}", f"--eval_dir={run}/eval", "--eval_all_checkpoints"]
        command = [*_PROGRAM, "eval", f"--pipeline_config_path={stored}/pipeline.config", *words]
        ends: list[float] = []

        def is_enough(when: float, line: str, ends: list[float] = ends) -> bool:
            ends += [when] if line.startswith("Evaluated step") else []
            return len(ends) > 100

        measuring.run(command, folder, is_enough)
        print(f"eval with {count} checkpoints: {(ends[100] - ends[0]) / 100:.2f} s each")


def events(folder: Path) -> None:
    (source,) = (SHARED / "reference" / "trained_by_tf1" / "eval").iterdir()
    content, path = source.read_bytes(), folder / source.name

    def scalars(one: Path) -> list[tuple[str, float]]:
        values = (value for event in event_files.read(str(one)) for value in event.summary.value)
        return [
            (value.tag, value.simple_value) for value in values if value.HasField("simple_value")
        ]

    for size in (5e8, 5e9):
        times = int(size / len(content)) + 1
        with open(path, "wb") as file:
            file.writelines([*[content] * times, content[:5000]])
        before, cost = path.stat().st_size, _command(folder, "shrink-events", path.name, "--apply")
        intact = scalars(path) == scalars(source) * times
        print(
            f"shrink-events: {console.size(before)} to {console.size(path.stat().st_size)} in"
            f" {cost}; scalars intact: {intact}"
        )


def _labelled_set(folder: Path, count: int, clip_length: int) -> None:
    """Writes small images with Pascal VOC files. Every tenth is the one before it, saved again."""
    for number in range(count):
        stem = folder / f"clip{number // clip_length}" / f"frame_{number % clip_length:03d}"
        stem.parent.mkdir(parents=True, exist_ok=True)
        is_copy = number % 10 == 9
        blotches = np.random.default_rng(number - is_copy).integers(0, 256, (6, 8, 3), np.uint8)
        image = Image.fromarray(blotches).resize((128, 96))
        image.save(stem.with_suffix(".jpg"), quality=70 if is_copy else 90)
        corners = "<xmin>10</xmin><ymin>10</ymin><xmax>60</xmax><ymax>70</ymax>"
        stem.with_suffix(".xml").write_text(
            f"<annotation><object><name>a</name><bndbox>{corners}</bndbox></object></annotation>"
        )


def _children_cpu_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def make_records(folder: Path) -> None:
    for count, clip_length in ((2000, 2000), (20_000, 20_000), (20_000, 10)):
        name = f"{count}_{clip_length}"
        _labelled_set(folder / name, count, clip_length)
        before, words = _children_cpu_seconds(), [name, f"--output_dir=data{name}"]
        log = measuring.run([*_PROGRAM, "make-records", *words], folder)
        print(
            f"make-records on {count} images with {clip_length} names, a tenth of them copies:"
            f" {_children_cpu_seconds() - before:.1f} s of CPU time, {log.peak_gb:.2f} GB"
        )
        print(*(line for _, line in log.lines if "Copies" in line), end="")


def zips(folder: Path) -> None:
    with zipfile.ZipFile(folder / "large.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.jpg", bytes(300 * 10**6))
    for name, path in (("outside.zip", "../a.jpg"), ("deep.zip", "a/" * 40 + "a.jpg")):
        with zipfile.ZipFile(folder / name, "w") as archive:
            archive.writestr(path, b"")
    for path in sorted(os.listdir(folder)):
        command = [*_PROGRAM, "make-records", path, "--output_dir=a"]
        before = _children_cpu_seconds()
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        print(
            f"exit code {result.returncode} after {_children_cpu_seconds() - before:.1f} s of CPU"
            f" time: {result.stderr.strip()}"
        )


def video(folder: Path) -> None:
    """Runs the tests' tiny model, so that the frames take the memory."""
    import cv2

    export = measuring.ROOT / "tests" / "stored" / "run_v2" / "export"
    for count in (300, 6000):
        writer = cv2.VideoWriter(f"{folder}/a.mp4", cv2.VideoWriter.fourcc(*"mp4v"), 30, (640, 480))
        for number in range(count):
            writer.write(np.full((480, 640, 3), number % 256, np.uint8))
        writer.release()
        print(f"detect on {count} frames: {_command(folder, 'detect', str(export), 'a.mp4')}")


def huge_photo(folder: Path) -> None:
    """Runs YOLOX-Nano's COCO weights on tiles of a photo of 100 megapixels."""
    weights = SHARED / "weights" / "yolox_nano" / "yolox_nano.onnx"
    _command(folder, "init", str(SHARED / "data" / "aerial"), f"--weights={weights}", "--steps=1")
    config = folder / "pipeline.config"
    config.write_text(config.read_text().replace("eval_config {", "eval_config { num_examples: 1"))
    for command in ("train", "export"):
        _command(folder, command)
    photo = Image.open(min((SHARED / "data" / "aerial").rglob("*.jpg")))
    Image.fromarray(
        np.pad(
            np.asarray(photo),
            [(0, 10_000 - photo.height), (0, 10_000 - photo.width), (0, 0)],
            "wrap",
        )
    ).save(folder / "a.jpg")
    print(f"detect on 100 megapixels: {_command(folder, 'detect', 'export', 'a.jpg')}")


def masks(folder: Path) -> None:
    """Trains YOLOX-Nano with masks on 12-megapixel photos that have 100 polygons each."""
    photos = sorted((SHARED / "data" / "bccd" / "JPEGImages").glob("*.jpg"))[:12]
    rng, circle = np.random.default_rng(0), np.exp(2j * np.pi * np.arange(12) / 12)
    (folder / "set").mkdir()
    for path in photos:
        Image.open(path).resize((4000, 3000)).save(folder / "set" / path.name)
        centres = rng.uniform(300, 3700, 100) + 1j * rng.uniform(300, 2700, 100)
        outlines = centres[:, None] + rng.uniform(100, 300, (100, 1)) * circle
        shapes = [
            {"label": "cell", "shape_type": "polygon", "points": [[p.real, p.imag] for p in one]}
            for one in outlines.tolist()
        ]
        labels = json.dumps({"shapes": shapes, "imagePath": path.name})
        (folder / "set" / f"{path.stem}.json").write_text(labels)
    weights = SHARED / "weights" / "yolox_nano" / "yolox_nano.onnx"
    made = _command(folder, "init", "set", f"--weights={weights}", "--steps=4", "--tile=0")
    print(f"100 masks in each 12-megapixel photo: init {made}, train {_command(folder, 'train')}")


def comparison(folder: Path) -> None:
    """Times `score`'s statistics for two models, on images with 7 objects and 100 detections."""
    rng, models = np.random.default_rng(0), (list[EvaluatedImage](), list[EvaluatedImage]())
    for _ in range(5000):
        corners, classes, no = (
            rng.uniform(0, 0.8, (7, 2)),
            rng.integers(1, 21, 7),
            np.zeros(7, bool),
        )
        boxes = np.hstack([corners, corners + 0.2])
        objects = Instances(boxes, classes, np.ones(7), no, no, no, np.zeros(7))
        for images in models:
            rows = rng.integers(7, size=100)
            found = boxes[rows] + rng.normal(0, 0.03, (100, 4))
            detections = Detections(found, rng.random(100), classes[rows])
            images.append(EvaluatedImage((480, 640), "", objects, detections))
    started = time.monotonic()
    figures(models, {number: str(number) for number in range(1, 21)})
    print(f"comparing two models on 5,000 images: {time.monotonic() - started:.1f} s")


MEASURES = {
    "records": more_records,
    "photos": photos,
    "tiles": tiles,
    "huge_photo": huge_photo,
    "all_checkpoints": all_checkpoints,
    "masks": masks,
    "comparison": comparison,
    "check": check,
    "long_run": long_run,
    "ledger": ledger,
    "events": events,
    "make_records": make_records,
    "zips": zips,
    "video": video,
}

if __name__ == "__main__":
    for wanted in sys.argv[1:] or MEASURES:
        with tempfile.TemporaryDirectory() as scratch:
            MEASURES[wanted](Path(scratch))
