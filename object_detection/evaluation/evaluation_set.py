"""The images that an evaluation takes, and the measurement that it makes of them."""

from __future__ import annotations

import collections
import hashlib
import itertools
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from object_detection.config import metric_names, model_settings
from object_detection.config.model_settings import Settings
from object_detection.config.pipeline import Message
from object_detection.config.sources import DataSource
from object_detection.inputs.dataset import RecordDataset
from object_detection.inputs.index import RecordIndex
from object_detection.policy.scores import Measurement
from object_detection.protos import eval_pb2
from object_detection.protos.model_pb2 import DetectionModel

ON_TRAIN = "on_train"
"""The name of the evaluation on the training images."""


@dataclass(frozen=True)
class EvaluationSet:
    """The part of a reader's records that is evaluated."""

    dataset: RecordDataset
    numbers: Sequence[int]
    sample_1_of: int
    measurement: Measurement
    main: bool
    """Whether its scores may choose the best checkpoint."""

    @property
    def name(self) -> str:
        return self.dataset.source.name


def _digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def settings_digests(
    message: Message,
    masks: bool,
    of_model: Callable[[DetectionModel], tuple[Settings, Settings]] = model_settings.of,
) -> tuple[str, str]:
    """Returns digests of the settings that change the detections, and of those for the loss."""
    config = message.eval_config
    settings: dict[str, object] = {"averages": config.use_moving_averages}
    if (bounds := metric_names.recall_bounds(config)) != metric_names.ANY_RECALL:
        settings["recall"] = bounds
    if config.max_detections_per_image != metric_names.MetricSet.max_detections:
        settings["max_detections"] = config.max_detections_per_image
    loss: dict[str, object] = {
        "masks": masks,
        "penalty": message.train_config.add_regularization_loss,
    }
    for_detections, for_loss = of_model(message.model)
    return _digest(settings | for_detections), _digest(loss | for_loss)


def record_numbers(
    records: int, sample_1_of: int, shuffle: bool, config: eval_pb2.EvalConfig
) -> list[int]:
    """Returns the records to evaluate, which are the same every time."""
    numbers = range(0, records, sample_1_of)
    limit = config.num_examples if config.HasField("num_examples") else 0
    if shuffle and 0 < limit < len(numbers):
        return [
            numbers[n] for n in sorted(np.random.default_rng(0).permutation(len(numbers))[:limit])
        ]
    return list(numbers[: limit or None])


def sample_with_every_class(
    numbers: Sequence[int], size: int, classes_of: Callable[[int], set[int]], classes: int
) -> list[int]:
    """Returns a fixed sample of the records, which grows past `size` only to have every class.

    Up to half of it goes to giving each class several images, since a class weighs as much in the
    mean whether it has one or a hundred.
    """
    if not 0 < size < len(numbers):
        return list(numbers)
    order = [numbers[n] for n in np.random.default_rng(0).permutation(len(numbers))]
    wanted, counts, chosen = max(size // (2 * classes), 1), collections.Counter[int](), set()
    for number in order:
        if len(counts) >= classes and min(counts.values()) >= wanted:
            break
        found = classes_of(number)
        if any(counts[one] < wanted for one in found):
            chosen.add(number)
            counts.update(found)
    others = (number for number in order if number not in chosen)
    return sorted([*chosen, *itertools.islice(others, max(size - len(chosen), 0))])


def _measurement(
    index: RecordIndex,
    numbers: list[int],
    names: Mapping[int, str],
    masks: bool,
    message: Message,
    headline: str,
) -> Measurement:
    classes = _digest(list(names.items()))
    return Measurement(
        headline, len(numbers), index.digest(numbers), classes, *settings_digests(message, masks)
    )


def open_datasets(found: Sequence[DataSource]) -> list[RecordDataset]:
    datasets = [RecordDataset(source, 1, for_evaluation=True) for source in found]
    for dataset in datasets:
        dataset.preview()
    return datasets


def select(
    dataset: RecordDataset,
    sample_1_of: int,
    message: Message,
    default_metrics: str,
    main: bool,
    sample_size: int = 0,
) -> EvaluationSet:
    """Returns the records that a config evaluates. `sample_size` is eval_sample_size, or 0."""
    source = dataset.source
    numbers = record_numbers(len(dataset), sample_1_of, source.reader.shuffle, message.eval_config)
    numbers = sample_with_every_class(
        numbers,
        sample_size,
        lambda number: set(dataset.record(number).objects.classes.tolist()),
        max(len(source.labels.names), 1),
    )
    headline = metric_names.sets(message.eval_config, default_metrics)[0].summary_tags[0]
    measurement = _measurement(
        dataset.index, numbers, source.labels.names, source.masks, message, headline
    )
    return EvaluationSet(dataset, numbers, sample_1_of, measurement, main)
