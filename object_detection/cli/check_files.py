"""The part of `check` that reads the label map, the records and the fine-tune checkpoint."""

from __future__ import annotations

import collections
import contextlib
from collections.abc import Iterator

import numpy as np
from PIL import Image

from object_detection import console, files
from object_detection.checkpointing import folder as run_folder
from object_detection.checkpointing import restoring
from object_detection.config import metric_names, sources
from object_detection.config.pipeline import Pipeline
from object_detection.engine import devices
from object_detection.engine.job import Job
from object_detection.engine.step_graph import StepGraph
from object_detection.errors import Findings, InputError
from object_detection.evaluation import drawing, pictures
from object_detection.inputs import batches
from object_detection.inputs.reader import Reader
from object_detection.policy import forecast

SAMPLES = 16
_MOST_ERRORS = 100
Counts = dict[str, collections.Counter[int]]
"""The "images" and the "boxes" of each class."""


@contextlib.contextmanager
def _collected(findings: Findings) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        findings.errors += str(error).split("\n")


def _read_all(reader: Reader, findings: Findings) -> Counts:
    def classes(number: int) -> list[int]:
        with _collected(findings):
            return list(reader.example(number).objects.classes.tolist())
        return []

    counts: Counts = {"images": collections.Counter(), "boxes": collections.Counter()}
    with (
        console.progress(f"Reading {files.base_name(reader.data.paths[0])}", len(reader)) as show,
        contextlib.closing(batches.ahead(classes, range(len(reader)))) as results,
    ):
        for done, numbers in enumerate(results, 1):
            counts["images"].update(set(numbers))
            counts["boxes"].update(numbers)
            show(done)
            if len(findings.errors) > _MOST_ERRORS:
                break
    reader.report(final=True)
    return counts


def _print_classes(counted: dict[Reader, Counts]) -> None:
    names = {
        n: name for reader in reversed(counted) for n, name in reader.data.labels.names.items()
    }
    header, totals = ["id", "class"], ["", "all"]
    for reader, counts in counted.items():
        title = "train" if reader.data.name == "train" else f"eval_{reader.data.name}"
        header += [f"{title} {kind}" for kind in counts]
        totals += [str(len(reader)), str(counts["boxes"].total())]
    columns = [column for counts in counted.values() for column in counts.values()]
    rows = [
        (number, names[number], *(column[number] for column in columns)) for number in sorted(names)
    ]
    print(f"\n{console.table(header, [*rows, totals])}\n")


def _write_samples(pipeline: Pipeline, reader: Reader, folder: str) -> None:
    run_folder.create(folder)
    source = batches.TrainingBatches(pipeline, reader, pipeline.message.train_config.seed, 1)
    for number in range(SAMPLES):
        example, seed = source.augmented(number)
        resized = batches.resize(example, pipeline.detector.image_resizer, seed)
        pixels = resized.example.image[: resized.size[0], : resized.size[1]].clip(0, 255)
        image = Image.fromarray(np.broadcast_to(pixels, (*pixels.shape[:2], 3)).astype(np.uint8))
        drawing.draw(image, pictures.true_marks(resized.example.objects, reader.data.labels.names))
        files.write_atomically(
            files.join(folder, f"sample-{number + 1:02d}.jpg"), pictures.encoded(image, "JPEG")
        )
    print(f"Wrote {SAMPLES} samples to {folder}, as the model will see them.")


def _check_model(pipeline: Pipeline, images: int) -> None:
    graph = StepGraph(pipeline, devices.choose(1, True, None), 1, model_main=False)
    need = forecast.disk(Job("").rules(pipeline, images), 0, graph.checkpoint_bytes)
    media = graph.config.max_event_disk_mb
    print(
        f"A checkpoint is {console.size(graph.checkpoint_bytes)}, and the run needs {need} of disk"
        " for them. Pictures and histograms add"
        f" {f'at most {media:g} MB' if media else 'to that without limit'}."
    )
    if graph.config.fine_tune_checkpoint:
        restoring.for_fine_tuning(
            graph.config, graph.weights.shapes, pipeline.place("train_config.fine_tune_checkpoint")
        )


def check(pipeline: Pipeline, findings: Findings, samples_folder: str | None) -> None:
    sound_config = not findings.errors
    train, others = sources.training_set(pipeline, findings), []
    if pipeline.message.eval_input_reader or Job("").rules(pipeline).evaluates:
        others = sources.evaluation_sets(pipeline, findings)
    if train and others:
        sources.check_same_classes(train, others, findings)
        metric_names.check_rules(
            pipeline, findings, class_names=list(others[0].labels.unique_names.values())
        )
    counted: dict[Reader, Counts] = {}
    for data in filter(None, (train, *others)):
        with _collected(findings):
            reader = Reader(data, 1)
            counted[reader] = _read_all(reader, findings)
    training = next((reader for reader in counted if reader.data is train), None)
    if counted:
        _print_classes(counted)
    if training:
        for reader in counted.keys() - {training}:
            reader.warn_if_sharing(training)
        names, boxes = training.data.labels.names, counted[training]["boxes"]
        if (empty := [name for n, name in names.items() if not boxes[n]]) and not findings.errors:
            findings.warn(
                training.data.paths[0],
                f"no boxes of {', '.join(empty[:20])}, so the model cannot learn those.",
            )
        if samples_folder and not findings.errors:
            _write_samples(pipeline, training, samples_folder)
    if sound_config:
        with _collected(findings):
            _check_model(pipeline, len(training) if training else 0)
