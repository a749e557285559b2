"""pipeline.config as a dict of messages."""

from __future__ import annotations

import operator
import os
from collections.abc import Callable, Mapping
from typing import Any

from object_detection.common.console import log
from object_detection.common.errors import Findings
from object_detection.config import loader, pipeline
from object_detection.storage import atomic, files


def get_configs_from_pipeline_file(
    pipeline_config_path: str | os.PathLike[str], config_override: str | None = None
) -> dict[str, Any]:
    findings = Findings()
    source = pipeline.Source(os.fspath(pipeline_config_path))
    message = loader.parse(source, findings, override=config_override or "").message
    findings.report()
    configs = {
        "model": message.model,
        "train_config": message.train_config,
        "train_input_config": message.train_input_reader,
        "eval_config": message.eval_config,
        "eval_input_configs": message.eval_input_reader,
    }
    if message.eval_input_reader:
        configs["eval_input_config"] = message.eval_input_reader[0]
    return configs


def create_pipeline_proto_from_configs(configs: Mapping[str, Any]) -> pipeline.Message:
    return pipeline.Message(
        model=configs["model"],
        train_config=configs["train_config"],
        train_input_reader=configs["train_input_config"],
        eval_config=configs["eval_config"],
        eval_input_reader=configs["eval_input_configs"],
    )


def save_pipeline_config(
    pipeline_config: pipeline.Message, directory: str | os.PathLike[str]
) -> None:
    files.make_folder(os.fspath(directory))
    path = files.join(os.fspath(directory), "pipeline.config")
    atomic.write_atomically(path, pipeline.to_text(pipeline_config).encode())


_TRAIN, _EVAL = "train_input_config", "eval_input_configs"
_FOCAL = "detector.loss.classification_loss.weighted_sigmoid_focal"
_SHORT_KEYS = {
    "batch_size": ["train_config.batch_size"],
    "train_steps": ["train_config.num_steps"],
    "eval_steps": [],
    "use_bfloat16": ["train_config.use_bfloat16"],
    "momentum_optimizer_value": ["optimizer.momentum_optimizer_value"],
    "num_classes": ["detector.num_classes"],
    "focal_loss_gamma": [f"{_FOCAL}.gamma"],
    "focal_loss_alpha": [f"{_FOCAL}.alpha"],
    "train_input_path": [f"{_TRAIN}.tf_record_input_reader.input_path"],
    "eval_input_path": [f"{_EVAL}.tf_record_input_reader.input_path"],
    "label_map_path": [f"{_TRAIN}.label_map_path", f"{_EVAL}.label_map_path"],
    "mask_type": [f"{_TRAIN}.mask_type", f"{_EVAL}.mask_type"],
    "train_shuffle": [f"{_TRAIN}.shuffle"],
    "eval_shuffle": [f"{_EVAL}.shuffle"],
    "sample_1_of_n_eval_examples": [f"{_EVAL}.sample_1_of_n_examples"],
    "eval_num_epochs": [f"{_EVAL}.num_epochs"],
    "eval_with_moving_averages": ["eval_config.use_moving_averages"],
    "retain_original_images_in_eval": ["eval_config.retain_original_images"],
}
_LIMITS: dict[str, Callable[[Any], Any]] = {
    "batch_size": lambda value: max(round(value), 1),
    "train_steps": int,
    "momentum_optimizer_value": lambda value: min(max(value, 0), 1),
}


def _set(block: Any, key: str, value: Any) -> None:
    outer, _, name = key.rpartition(".")
    block = operator.attrgetter(outer)(block) if outer else block
    if hasattr(getattr(block, name), "extend"):
        getattr(block, name)[:] = value if isinstance(value, list | tuple) else [value]
    else:
        setattr(block, name, value)


def _set_learning_rate(optimizer: Any, rate: float) -> None:
    """Sets the schedule's main rate, and keeps its warm-up and its later steps in proportion."""
    schedule = pipeline.oneof(optimizer.learning_rate)[1]
    names = ("learning_rate", "initial_learning_rate", "learning_rate_base")
    main = next(name for name in names if hasattr(schedule, name))
    factor = rate / (getattr(schedule, main) or rate)
    setattr(schedule, main, rate)
    for step in getattr(schedule, "schedule", ()):
        step.learning_rate *= factor
    if hasattr(schedule, "warmup_learning_rate"):
        schedule.warmup_learning_rate *= factor


def _set_loss_ratio(detector: Any, ratio: float) -> None:
    if hasattr(detector, "loss"):
        detector.loss.localization_weight, detector.loss.classification_weight = 1, ratio
    else:
        detector.first_stage_localization_loss_weight = 1
        detector.second_stage_localization_loss_weight = 1
        detector.first_stage_objectness_loss_weight = ratio
        detector.second_stage_classification_loss_weight = ratio


def _merge(configs: Mapping[str, Any], key: str, value: Any) -> None:
    detector = pipeline.detector(configs["model"])
    optimizer = pipeline.oneof(configs["train_config"].optimizer)[1]
    blocks = {name: [one] for name, one in configs.items()}
    blocks |= {"detector": [detector], "optimizer": [optimizer], _EVAL: list(configs[_EVAL])}
    if key == "learning_rate":
        _set_learning_rate(optimizer, value)
    elif key == "classification_localization_weight_ratio":
        _set_loss_ratio(detector, value)
    elif key.count(":") == 2:
        block, name, field = key.split(":")
        _set({one.name: one for one in blocks[block]}[name], field, value)
    elif key in _SHORT_KEYS or key.partition(".")[0] in configs:
        is_focal = hasattr(detector, "loss") and detector.loss.classification_loss.HasField(
            "weighted_sigmoid_focal"
        )
        for path in _SHORT_KEYS.get(key, [key]) if is_focal or not key.startswith("focal") else ():
            block, _, field = path.partition(".")
            for one in blocks[block]:
                _set(one, field, _LIMITS[key](value) if key in _LIMITS else value)
    else:
        log.warning(f'"{key}" is no setting of a pipeline.config, and changes nothing.')


def merge_external_params_with_configs(
    configs: dict[str, Any], hparams: Any = None, kwargs_dict: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """Changes the configs in place, and returns them.

    Args:
        configs: What get_configs_from_pipeline_file returns.
        hparams: An object whose `values()` gives more keys, as TF1's HParams does.
        kwargs_dict: New values by key. A key is a short name such as `batch_size`, a path such as
            `model.ssd.num_classes`, or `eval_input_configs:NAME:FIELD`. None and "" are skipped.

    Raises:
        ValueError: If a key names a field that is not there, or a value does not fit its field.
    """
    for key, value in {**(hparams.values() if hparams else {}), **(kwargs_dict or {})}.items():
        try:
            if value is not None and value != "":
                _merge(configs, key, value)
        except (AttributeError, KeyError, TypeError, StopIteration) as error:
            raise ValueError(f"{key} cannot be set to {value!r} in this config: {error}") from None
    return configs
