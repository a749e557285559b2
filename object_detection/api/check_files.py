"""The part of `check` that reads the label map, the records and the fine-tune checkpoint."""

from __future__ import annotations

import collections
import contextlib
from collections.abc import Iterator

import numpy as np
from PIL import Image

from object_detection import console, files, photos
from object_detection.architectures import restore
from object_detection.config import metric_names, sources
from object_detection.config.pipeline import Pipeline
from object_detection.engine import devices
from object_detection.engine.job import TrainingJob
from object_detection.engine.step_graph import StepGraph
from object_detection.errors import Findings
from object_detection.evaluation import drawing, visualization
from object_detection.inputs import batches
from object_detection.inputs.dataset import RecordDataset
from object_detection.parallel import prefetch
from object_detection.policy import forecast

SAMPLES = 16
_MOST_ERRORS = 100
Counts = dict[str, collections.Counter[int]]
"""The "images" and the "boxes" of each class."""


def _read_all(dataset: RecordDataset, findings: Findings) -> Counts:
    def classes(number: int) -> list[int]:
        with findings.collecting():
            return list(dataset.example(number).objects.classes.tolist())
        return []

    counts: Counts = {"images": collections.Counter(), "boxes": collections.Counter()}
    with (
        console.progress(
            f"Reading {files.base_name(dataset.source.paths[0])}", len(dataset)
        ) as show,
        contextlib.closing(prefetch(classes, range(len(dataset)))) as results,
    ):
        for done, numbers in enumerate(results, 1):
            counts["images"].update(set(numbers))
            counts["boxes"].update(numbers)
            show(done)
            if len(findings.errors) > _MOST_ERRORS:
                break
    dataset.report(final=True)
    return counts


def _class_table(counted: dict[RecordDataset, Counts]) -> str:
    names = {
        n: name for dataset in reversed(counted) for n, name in dataset.source.labels.names.items()
    }
    header, totals = ["id", "class"], ["", "all"]
    for dataset, counts in counted.items():
        title = "train" if dataset.source.name == "train" else f"eval_{dataset.source.name}"
        header += [f"{title} {kind}" for kind in counts]
        totals += [str(len(dataset)), str(counts["boxes"].total())]
    columns = [column for counts in counted.values() for column in counts.values()]
    rows = [
        (number, names[number], *(column[number] for column in columns)) for number in sorted(names)
    ]
    return f"\n{console.table(header, [*rows, totals])}\n"


def _write_samples(pipeline: Pipeline, dataset: RecordDataset, folder: str) -> str:
    files.make_output_folder(folder)
    config = pipeline.message.train_config
    source = batches.TrainingBatches(pipeline.detector, config, dataset, 1)
    for number in range(SAMPLES):
        example, seed = source.augmented(config.seed, number)
        resized = batches.resize(example, pipeline.detector.image_resizer, seed)
        pixels = resized.example.image[: resized.size[0], : resized.size[1]].clip(0, 255)
        image = Image.fromarray(np.broadcast_to(pixels, (*pixels.shape[:2], 3)).astype(np.uint8))
        drawing.draw(
            image,
            visualization.groundtruth_marks(resized.example.objects, dataset.source.labels.names),
        )
        files.write_atomically(
            files.join(folder, f"sample-{number + 1:02d}.jpg"), photos.encoded(image, "JPEG")
        )
    return f"Wrote {SAMPLES} samples to {folder}, as the model will see them."


def _check_model(pipeline: Pipeline, job: TrainingJob, images: int) -> Iterator[str]:
    message = pipeline.message
    graph = StepGraph(message.model, message.train_config, job.script, pipeline.place)
    graph.build(devices.choose(1, True, None), 1)
    need = forecast.disk(job.rules(message, images), 0, graph.checkpoint_bytes)
    media = graph.config.max_event_disk_mb
    yield (
        f"A checkpoint is {console.size(graph.checkpoint_bytes)}, and the run needs {need} of disk"
        " for them. Pictures and histograms add"
        f" {f'at most {media:g} MB' if media else 'to that without limit'}."
    )
    if graph.config.fine_tune_checkpoint:
        restore.for_fine_tuning(
            graph.config, graph.weights.shapes, pipeline.place("train_config.fine_tune_checkpoint")
        )


def check(
    pipeline: Pipeline, job: TrainingJob, findings: Findings, samples_folder: str | None
) -> Iterator[str]:
    sound_config = not findings.errors
    train, others = sources.training_set(pipeline, findings), []
    if pipeline.message.eval_input_reader or job.rules(pipeline.message).evaluates:
        others = sources.evaluation_sets(pipeline, findings)
    if train and others:
        sources.check_same_classes(train, others, findings)
        metric_names.check_rules(
            pipeline, findings, class_names=list(others[0].labels.unique_names.values())
        )
    counted: dict[RecordDataset, Counts] = {}
    for source in filter(None, (train, *others)):
        with findings.collecting():
            dataset = RecordDataset(source, 1)
            counted[dataset] = _read_all(dataset, findings)
    training = next((dataset for dataset in counted if dataset.source is train), None)
    if counted:
        yield _class_table(counted)
    if training:
        for dataset in counted.keys() - {training}:
            dataset.warn_if_sharing(training)
        names, boxes = training.source.labels.names, counted[training]["boxes"]
        if (empty := [name for n, name in names.items() if not boxes[n]]) and not findings.errors:
            findings.warn(
                training.source.paths[0],
                f"no boxes of {', '.join(empty[:20])}, so the model cannot learn those.",
            )
        if samples_folder and not findings.errors:
            yield _write_samples(pipeline, training, samples_folder)
    if sound_config:
        with findings.collecting():
            yield from _check_model(pipeline, job, len(training) if training else 0)
