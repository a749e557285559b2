"""Gathers the photos whose labels a report checks, and the suspects in them."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

from object_detection.common import console
from object_detection.common.console import counted
from object_detection.common.errors import InputError
from object_detection.common.parallel import prefetch
from object_detection.config.sources import DataSource
from object_detection.evaluation import evaluator, suspects
from object_detection.evaluation.evaluation_set import EvaluationSet
from object_detection.evaluation.structures import EvaluatedImage
from object_detection.inputs.dataset import RecordDataset
from object_detection.labelled import known_photos
from object_detection.reports.gallery import Photo
from object_detection.reports.status import Status
from object_detection.scoring import trained_model
from object_detection.storage import files


@dataclass(frozen=True)
class LabelCheck:
    """The checked photos, with the test photos first, and the suspects in them."""

    photos: list[Photo]
    suspects: list[suspects.Suspect]
    summary: str


def detect_all(prefix: str, dataset: RecordDataset) -> list[EvaluatedImage]:
    """Runs a checkpoint on every photo of a dataset."""
    images = []
    with (
        trained_model.opened(prefix, prefix, None, None) as model,
        console.progress("Checking the training photos", len(dataset)) as show,
    ):

        def detect(number: int) -> EvaluatedImage:
            example = dataset.record(number).decode(False)
            return evaluator.evaluated(example, model.predictor.predict([example.image])[0])

        with contextlib.closing(prefetch(detect, range(len(dataset)), 2)) as results:
            for image in results:
                images.append(image)
                show(len(images))
    return images


def _photos(
    dataset: RecordDataset, numbers: Sequence[int], images: Sequence[EvaluatedImage], split: str
) -> list[Photo]:
    path, origins = dataset.source.paths[0], {}
    with contextlib.suppress(InputError):  # With a damaged list, photos go by their records.
        origins = known_photos.origins(files.parent(path))
    return [
        Photo([image], functools.partial(dataset.record, number), split, path, origins)
        for number, image in zip(numbers, images, strict=True)
    ]


def run(
    status: Status,
    step: int,
    test_set: EvaluationSet,
    images: Sequence[EvaluatedImage],
    training: DataSource | None,
) -> LabelCheck:
    """Checks the test photos by the detections of `step`, and the training photos if given."""
    photos = _photos(test_set.dataset, test_set.numbers, images, "test")
    summary = (
        f"This covers the {counted(len(photos), 'test photo')}."
        " `report --training_photos` checks the training photos too."
    )
    if training and training.paths != test_set.dataset.source.paths:
        dataset = RecordDataset(replace(training, masks=False), 1, for_evaluation=True)
        summary = (
            f"This covers the {counted(len(photos), 'test photo')} and the"
            f" {counted(len(dataset), 'training photo')}."
        )
        found = detect_all(status.run.prefix(step), dataset)
        photos += _photos(dataset, range(len(dataset)), found, "training")
    return LabelCheck(photos, suspects.find([photo.results[0] for photo in photos]), summary)
