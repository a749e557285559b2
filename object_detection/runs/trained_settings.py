"""The model block that each checkpoint was trained with, which a later edit must not change."""

from __future__ import annotations

import dataclasses
import sys

from google.protobuf import text_format

from object_detection.common.console import listed, log
from object_detection.common.errors import Findings
from object_detection.config import document, model_settings
from object_detection.config.pipeline import Message, Pipeline, copy_of, detector
from object_detection.protos.model_pb2 import DetectionModel
from object_detection.runs import layout
from object_detection.runs.run_folder import RunFolder
from object_detection.storage import files


def model_at(run: RunFolder, step: int) -> DetectionModel | None:
    """Returns the model that trained a step, or None if the run has no record of it."""
    if not (models := run.ledger.models):
        return None
    start = max((one for one in models if one < step), default=min(models))
    return text_format.Parse(models[start], DetectionModel())


def note(run: RunFolder, step: int | None, model: DetectionModel) -> None:
    """Notes that `model` trains the steps after `step`, which is None in a new run."""
    ledger, text = run.ledger, text_format.MessageToString(model, as_one_line=True)
    before = earlier_model(run, step) if step else None
    if not step or before is None:
        ledger.models = {0: text}
        return
    ledger.models = {start: one for start, one in ledger.models.items() if start < step} or {
        0: text_format.MessageToString(before, as_one_line=True)
    }
    if model_settings.network_differences(before, model):
        ledger.models[step] = text


def earlier_model(run: RunFolder, step: int) -> DetectionModel | None:
    """Returns the model that trained a step, by the record or else by our copy of the config."""
    return model_at(run, step) or (
        run.config.message.model if has_our_copy(run) and run.config else None
    )


def has_our_copy(run: RunFolder) -> bool:
    """Whether the folder's config is as the trainer copied it."""
    return bool(run.config and layout.digest(run.config.watched_bytes) == run.ledger.config)


def with_model(pipeline: Pipeline, trained: DetectionModel) -> Pipeline:
    """Returns the config with a trained model's input and network, and its own post-processing."""
    message, written = copy_of(pipeline.message), pipeline.detector
    message.model.CopyFrom(trained)
    block = detector(message.model)
    for name in model_settings.AFTER_THE_NETWORK if type(block) is type(written) else ():
        if field := block.DESCRIPTOR.fields_by_name.get(name):
            if field.message_type:
                getattr(block, name).CopyFrom(getattr(written, name))
            else:
                setattr(block, name, getattr(written, name))
    return dataclasses.replace(pipeline, message=message)


def stands_for_run(pipeline: Pipeline, run: RunFolder, is_named: bool) -> bool:
    """Whether a config is only the run's own, and not the user's wish for other settings."""
    is_in_run = files.same(pipeline.source.watched, run.file(layout.CONFIG))
    return is_in_run and (not is_named or has_our_copy(run))


def applied(pipeline: Pipeline, prefix: str, is_named: bool, override: str = "") -> Pipeline:
    """Returns the config with which to export or score a checkpoint.

    Args:
        is_named: Whether a flag named the config. It is then obeyed, unless it is our own copy.
        override: The text of --config_override, which is obeyed in any case.
    """
    if (step := layout.step_at(prefix)) is None:
        return pipeline
    run = RunFolder.read(files.parent(prefix))
    if (trained := model_at(run, step)) is None:
        return pipeline
    wanted = Message(model=trained)
    document.merge("--config_override", override, wanted, document.Places(""), Findings())
    if not (keys := model_settings.network_differences(wanted.model, pipeline.message.model)):
        return pipeline
    names, path = listed([key.partition(".")[2] or key for key in keys]), pipeline.source.watched
    if stands_for_run(pipeline, run, is_named):
        log.info(
            f"Step {step} was trained with another {names} than {path} has now, and keeps its own. "
            "To use other settings, name a config of your own with --pipeline_config_path."
        )
        return with_model(pipeline, wanted.model)
    log.warning(
        f"Step {step} was trained with another {names} than {path} has, so it may score lower. "
        f"To use its own, leave out --pipeline_config_path or name {run.file(layout.CONFIG)}."
    )
    return pipeline


def spans(pipeline: Pipeline, run: RunFolder) -> list[tuple[range, Pipeline]]:
    """Returns the steps that each of a run's models trained, with the config for scoring them."""
    starts = sorted(run.ledger.models) if stands_for_run(pipeline, run, is_named=True) else []
    ends = [*starts[1:], sys.maxsize - 1]
    return [
        (range(start + bool(start), end + 1), with_model(pipeline, model))
        for start, end in zip(starts, ends, strict=False)
        if (model := model_at(run, start + 1))
    ]
