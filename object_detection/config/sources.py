"""Finds the files that a config names."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass

from object_detection.common.errors import Findings, InputError
from object_detection.config import label_map, locations, metric_names
from object_detection.config.pipeline import Message, Pipeline, copy_of, predicts_masks
from object_detection.protos import input_reader_pb2, train_pb2
from object_detection.storage import files

TRAIN = "train_input_reader"


@dataclass(frozen=True)
class DataSource:
    """An input reader whose files exist."""

    name: str
    reader: input_reader_pb2.InputReader
    paths: list[str]
    labels: label_map.LabelMap
    masks: bool
    surplus_ids: frozenset[int] = frozenset()
    """Ids that the label map has and the model has not, so no record may use them."""


def placeholder(path: str) -> str | None:
    """Returns what to tell the user if a path still has a sample config's blank in it."""
    match = re.search(r"PATH_TO_BE_CONFIGURED|<[^<>]+>|\$\{\w+\}", path)
    return match and f"{match[0]} is a placeholder. Replace it with the real path."


def not_found(path: str) -> str:
    """Returns the cause and the fix for a path that leads nowhere."""
    if blank := placeholder(path):
        return blank
    text = f'no file matches "{path}".'
    if path != path.strip():
        return text + " Remove the space at its start or end."
    if files.is_remote(path) or os.path.isabs(path):
        return text + " Correct the path."
    return text + f" Correct the path, or run from another folder: it is relative to {os.getcwd()}."


def _shard_count(path: str) -> int:
    match = re.fullmatch(r".*-\d{5}-of-(\d{5})", path)
    return int(match[1]) if match else 0


def _record_paths(pattern: str, place: str, findings: Findings) -> list[str]:
    shards = re.fullmatch(r"(.+)@(\d{1,5})", pattern)
    try:
        paths = [] if placeholder(pattern) else locations.matches(pattern)
        folders = [path for path in paths if files.is_folder(path)]
    except OSError as error:
        findings.error(place, f'"{pattern}" cannot be read: {files.reason(error)}. Check the path.')
        return []
    if not paths:
        findings.error(place, "input_path: " + not_found(pattern))
    elif folders:
        findings.error(
            place, f'input_path: "{folders[0]}" is a folder. Name the record files in it.'
        )
    elif (shards or "?????-of" in pattern) and len(paths) < (count := _shard_count(paths[0])):
        findings.warn(place, f"only {len(paths)} of {count} shards are there.")
    return [path for path in paths if path not in folders]


def _labels(
    pipeline: Pipeline, key: str, path: str, findings: Findings
) -> label_map.LabelMap | None:
    classes = pipeline.detector.num_classes
    if not path:
        findings.warn(pipeline.place(key), "no label_map_path, so classes are known by id alone.")
        numbered = label_map.from_names([str(number) for number in range(1, classes + 1)])
        return label_map.LabelMap("", numbered.message, numbered.names, {})
    try:
        if placeholder(path) or not files.exists(path):
            findings.error(
                pipeline.place(f"{key}.label_map_path"), "label_map_path: " + not_found(path)
            )
            return None
        labels = label_map.load(path, findings)
    except (InputError, OSError) as error:
        findings.errors.append(str(error))
        return None
    highest = max(labels.names)
    place = pipeline.place(f"model.{pipeline.message.model.WhichOneof('model')}.num_classes")
    text = f"num_classes is {classes}, but the highest id in {path} is {highest}."
    if classes < highest:
        findings.warn(
            place, f"{text} To detect the classes above {classes}, write num_classes: {highest}."
        )
    elif classes > highest:
        # It trains, and a run that TF1 started this way must be able to go on.
        findings.warn(place, f"{text} For a new run, write num_classes: {highest}.")
    return labels


def _augmented_id(number: int, config: train_pb2.TrainConfig) -> int:
    """Returns the id that augmentation gives a box of this class, or 0 if it always drops it."""
    for step in config.data_augmentation_options:
        drop = step.drop_label_probabilistically
        if number in step.remap_labels.original_labels:
            number = step.remap_labels.new_label
        elif number == drop.label and drop.drop_probability == 1:
            return 0
    return number


def _surplus_ids(pipeline: Pipeline, labels: label_map.LabelMap, augmented: bool) -> frozenset[int]:
    classes, config = pipeline.detector.num_classes, pipeline.message.train_config
    return frozenset(
        number
        for number in labels.names
        if (_augmented_id(number, config) if augmented else number) > classes
    )


def _data_set(
    pipeline: Pipeline,
    key: str,
    name: str,
    reader: input_reader_pb2.InputReader,
    findings: Findings,
    same_data: bool = False,
) -> DataSource | None:
    try:
        written, labels_path = reader.tf_record_input_reader.input_path, reader.label_map_path
        patterns = [locations.locate(pipeline, one, same_data) for one in written]
        labels_path = labels_path and locations.locate(pipeline, labels_path)
    except InputError as error:
        findings.errors.append(str(error))
        return None
    if not patterns:
        findings.error(
            pipeline.place(key),
            f"{key.partition('[')[0]} names no records. Write in it: "
            'tf_record_input_reader { input_path: "..." } label_map_path: "..."',
        )
        return None
    paths = []
    for index, pattern in enumerate(patterns):
        place = pipeline.place(f"{key}.tf_record_input_reader.input_path[{index}]")
        paths += _record_paths(pattern, place, findings)
    labels = _labels(pipeline, key, labels_path, findings)
    masks = (reader.load_instance_masks or key == TRAIN) and predicts_masks(pipeline.message.model)
    if not labels or not paths:
        return None
    surplus = _surplus_ids(pipeline, labels, augmented=key == TRAIN)
    return DataSource(name, reader, paths, labels, masks, surplus)


def training_set(pipeline: Pipeline, findings: Findings) -> DataSource | None:
    message, classes = pipeline.message, pipeline.detector.num_classes
    reader = message.train_input_reader
    refuses_masks = reader.HasField("load_instance_masks") and not reader.load_instance_masks
    if refuses_masks and predicts_masks(message.model):
        findings.warn(
            pipeline.place(f"{TRAIN}.load_instance_masks"),
            "the model predicts masks and needs them to learn from, so they are read all the same. "
            "Make this true.",
        )
    for index, step in enumerate(message.train_config.data_augmentation_options):
        if step.remap_labels.original_labels and not 1 <= step.remap_labels.new_label <= classes:
            key = f"train_config.data_augmentation_options[{index}].remap_labels.new_label"
            findings.error(
                pipeline.place(key),
                f"new_label is {step.remap_labels.new_label}, which is no class of the model. "
                f"Make it from 1 to {classes}.",
            )
    return _data_set(pipeline, TRAIN, "train", reader, findings)


def evaluation_sets(
    pipeline: Pipeline, findings: Findings, same_data: bool = False
) -> list[DataSource]:
    """Returns each evaluation reader's files. `same_data` wants those that the run last had."""
    found = []
    mask_metrics = [
        name
        for name in pipeline.message.eval_config.metrics_set
        if name in metric_names.SETS and metric_names.SETS[name].masks
    ]
    readers = pipeline.message.eval_input_reader or [input_reader_pb2.InputReader()]
    for index, reader in enumerate(readers):
        key = f"eval_input_reader[{index}]"
        found.append(
            _data_set(pipeline, key, reader.name or str(index), reader, findings, same_data)
        )
        if mask_metrics and not reader.load_instance_masks:
            findings.error(
                pipeline.place(key),
                f"{mask_metrics[0]} needs load_instance_masks: true here. Add it.",
            )
    return [data for data in found if data]


def evaluates_training_set(message: Message) -> bool:
    """Says whether the first evaluation reader names a file that training does."""
    readers = (message.train_input_reader, *message.eval_input_reader[:1])
    training, *first = (set(one.tf_record_input_reader.input_path) for one in readers)
    return any(training & paths for paths in first)


def check_same_classes(train: DataSource, others: list[DataSource], findings: Findings) -> None:
    for other in others:
        for name, number in other.labels.ids.items():
            if train.labels.ids.get(name, number) != number:
                findings.error(
                    other.labels.path,
                    f'"{name}" has id {number} here but {train.labels.ids[name]} in '
                    f"{train.labels.path}. Use one label map for training and evaluation.",
                )


def checked_evaluation_sets(
    pipeline: Pipeline, train: DataSource | None, default_metrics: str, findings: Findings
) -> list[DataSource]:
    """Returns the evaluation sets of a run, checked against its classes and its rules."""
    found = evaluation_sets(pipeline, findings)
    if found and train:
        check_same_classes(train, found, findings)
        names = list(found[0].labels.unique_names.values())
        metric_names.check_rules(pipeline, findings, [default_metrics], names)
    return found


def located(pipeline: Pipeline) -> Message:
    """Returns the config with its starting weights and its evaluation's files where they are."""
    message = copy_of(pipeline.message)
    for block, name in (
        (message.train_config, "fine_tune_checkpoint"),
        (message.eval_config, "export_path"),
        (message.eval_config, "visualization_export_dir"),
    ):
        if getattr(block, name):
            setattr(block, name, locations.other_path(pipeline, getattr(block, name)))
    return message


def placeholders(pipeline: Pipeline, findings: Findings) -> None:
    """Warns of blanks in paths, for a check that opens none of them."""
    message = pipeline.message
    paths = {"train_config.fine_tune_checkpoint": message.train_config.fine_tune_checkpoint}
    readers = {f"eval_input_reader[{n}]": one for n, one in enumerate(message.eval_input_reader)}
    for key, reader in {TRAIN: message.train_input_reader, **readers}.items():
        paths[f"{key}.label_map_path"] = reader.label_map_path
        for index, path in enumerate(reader.tf_record_input_reader.input_path):
            paths[f"{key}.tf_record_input_reader.input_path[{index}]"] = path
    for key, path in paths.items():
        if blank := placeholder(path):
            findings.warn(pipeline.place(key), blank)
