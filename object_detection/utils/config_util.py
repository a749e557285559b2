"""pipeline.config as a dict of messages."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from object_detection import files
from object_detection.config import loader, pipeline
from object_detection.errors import Findings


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
    files.write_atomically(path, pipeline.to_text(pipeline_config).encode())
