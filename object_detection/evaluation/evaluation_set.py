"""The images that an evaluation takes, and the measurement that it makes of them."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from object_detection.config import document, metric_names
from object_detection.config.pipeline import Message, blocks
from object_detection.config.sources import DataSource
from object_detection.inputs.dataset import RecordDataset
from object_detection.inputs.index import RecordIndex
from object_detection.policy.scores import Measurement
from object_detection.protos import eval_pb2

ON_TRAIN = "on_train"
"""The name of the evaluation on the training images."""

# Every field of the model that is in neither list is taken to change the detections. Stored scores
# depend on these lists, so a field that a release has had must stay where it is.
_ONLY_FOR_TRAINING = frozenset(
    """initializer use_dropout dropout_keep_probability decay train freeze_batchnorm
    inplace_batchnorm_update batch_norm_trainable class_prediction_bias_init second_stage_batch_size
    second_stage_balance_fraction use_matmul_gather use_matmul_crop_and_resize use_static_shapes
    use_static_balanced_label_sampler parallel_iterations anchorwise_output add_summaries""".split()
)
_ONLY_FOR_THE_LOSS = frozenset(
    """loss matcher similarity_calculator regularizer regularize_depthwise negative_class_weight
    normalize_loss_by_num_matches normalize_loc_loss_by_codesize encode_background_as_zeros
    first_stage_minibatch_size first_stage_positive_balance_fraction hard_example_miner
    first_stage_localization_loss_weight first_stage_objectness_loss_weight
    second_stage_localization_loss_weight second_stage_classification_loss_weight
    second_stage_mask_prediction_loss_weight second_stage_classification_loss""".split()
)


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


def settings_digests(message: Message, masks: bool) -> tuple[str, str]:
    """Returns digests of the settings that change the detections, and of those for the loss.

    A field at its default counts as unwritten, so that a config can be saved again by any tool.
    """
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
    for prefix, block in blocks(message.model):
        for field, value in block.ListFields():
            if field.message_type:
                value = True if field.containing_oneof else None
            elif document.is_repeated(block, field.name):
                value = list(value)
            elif value == field.default_value:
                value = None
            path = (prefix + field.name).split(".")
            if value is not None and _ONLY_FOR_TRAINING.isdisjoint(path):
                (settings if _ONLY_FOR_THE_LOSS.isdisjoint(path) else loss)[".".join(path)] = value
    return _digest(settings), _digest(loss)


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
    dataset: RecordDataset, sample_1_of: int, message: Message, default_metrics: str, main: bool
) -> EvaluationSet:
    source = dataset.source
    numbers = record_numbers(len(dataset), sample_1_of, source.reader.shuffle, message.eval_config)
    headline = metric_names.sets(message.eval_config, default_metrics)[0].summary_tags[0]
    measurement = _measurement(
        dataset.index, numbers, source.labels.names, source.masks, message, headline
    )
    return EvaluationSet(dataset, numbers, sample_1_of, measurement, main)
