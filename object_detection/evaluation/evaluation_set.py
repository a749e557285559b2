"""The images that an evaluation takes, and the measurement that it makes of them."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from object_detection import files
from object_detection.config import document, metric_names, sources
from object_detection.config.pipeline import Message, blocks
from object_detection.config.sources import DataSource
from object_detection.errors import Findings, InputError
from object_detection.inputs.dataset import RecordDataset
from object_detection.inputs.index import RecordIndex
from object_detection.policy.scores import Measurement
from object_detection.protos import eval_pb2
from object_detection.runs.run_folder import RunFolder

ON_TRAIN = "on_train"
"""This names the evaluation on the training images."""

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
    """An evaluation set is the part of a reader's records that is evaluated."""

    dataset: RecordDataset
    numbers: Sequence[int]
    sample_1_of: int
    measurement: Measurement
    main: bool
    """Its scores may choose the best checkpoint."""

    @property
    def name(self) -> str:
        return self.dataset.source.name


def _digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def _settings(message: Message, masks: bool) -> tuple[str, str]:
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


def _numbers(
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
        headline, len(numbers), index.digest(numbers), classes, *_settings(message, masks)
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
    numbers = _numbers(len(dataset), sample_1_of, source.reader.shuffle, message.eval_config)
    headline = metric_names.sets(message.eval_config, default_metrics)[0].summary_tags[0]
    measurement = _measurement(
        dataset.index, numbers, source.labels.names, source.masks, message, headline
    )
    return EvaluationSet(dataset, numbers, sample_1_of, measurement, main)


def version_1_twin(run: RunFolder, new: Measurement, message: Message) -> Measurement | None:
    """Returns the measurement of the run's version 1 scores, if `new` measures the same.

    Those scores recorded only their metric and their number of images. The rest is taken from the
    config that the run folder has kept, so this must be asked before that is replaced.
    """
    old = {score.measurement for score in run.scores() if not score.measurement.images}
    twins = [one for one in old if one.headline == new.headline and one.count in (0, new.count)]
    if not twins or run.config is None:
        return twins[0] if twins else None
    before = run.config.message
    if _settings(before, False)[0] != new.settings:
        return None
    found = sources.evaluation_sets(run.config, Findings())
    try:
        index = RecordIndex(found[0].paths, cut_off_is_error=False) if found else None
    except InputError:
        index = None
    if index is None:  # The records have moved, so their names must do.
        return twins[0] if _record_names(before) == _record_names(message) else None
    reader = found[0].reader
    # A flag may have sampled the records, which the config does not show.
    for sample in {
        reader.sample_1_of_n_examples,
        max(len(index) // new.count, 1),
        -(-len(index) // new.count),
    }:
        if (
            index.digest(_numbers(len(index), sample, reader.shuffle, before.eval_config))
            == new.images
        ):
            return twins[0]
    return None


def _record_names(message: Message) -> list[str]:
    paths = (one.tf_record_input_reader.input_path for one in message.eval_input_reader[:1])
    return [files.foreign_base_name(path) for several in paths for path in several]
