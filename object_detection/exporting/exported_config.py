"""The pipeline.config that an export holds, which names none of the user's folders."""

from __future__ import annotations

import hashlib
import os
import pathlib
from collections.abc import Callable, Sequence

from object_detection.config.document import PATH_FIELDS
from object_detection.config.pipeline import Message, blocks, copy_of
from object_detection.protos import optimizer_pb2
from object_detection.storage import files

_FIRST_CONTROL = 101
"""The number of the first field of a message that TF1 does not have."""


def without_controls(message: Message) -> Message:
    """Returns a copy without our controls of training, which the old trainers cannot parse."""
    copy = copy_of(message)
    for _, block in blocks(copy.train_config):
        if isinstance(block, optimizer_pb2.CosineDecayLearningRate):
            if block.scale_to_num_steps:
                total = block.total_steps
                factor = (copy.train_config.num_steps or total) / max(total, 1)
                for name in ("total_steps", "warmup_steps", "hold_base_rate_steps"):
                    setattr(block, name, round(getattr(block, name) * factor))
            block.ClearField("scale_to_num_steps")
    for field, _ in copy.train_config.ListFields():
        if field.number >= _FIRST_CONTROL:
            copy.train_config.ClearField(field.name)
    steps = copy.train_config.data_augmentation_options
    for step in steps:
        step.ClearField("end_step")
    for step in [
        one for one in steps if any(f.number >= _FIRST_CONTROL for f, _ in one.ListFields())
    ]:
        steps.remove(step)
    if copy.HasField("eval_config"):
        copy.eval_config.ClearField("eval_all_checkpoints")
        if copy.eval_config.max_detections_per_image == 100:
            copy.eval_config.ClearField("max_detections_per_image")
    if copy.model.ssd.feature_extractor.HasField("batch_norm_trainable"):
        copy.model.ssd.feature_extractor.ClearField("batch_norm_trainable")
    return copy


def change_paths(message: Message, change: Callable[[str], str]) -> None:
    """Replaces each path in a config with what `change` returns for it."""
    for _, block in blocks(message):
        for field, value in block.ListFields():
            if field.name in PATH_FIELDS and isinstance(value, str):
                setattr(block, field.name, value and change(value))
            elif field.name in PATH_FIELDS:
                value[:] = map(change, list(value))


def private_path(path: str, project: str | None) -> str:
    """Returns a path relative to the project's folder, or a placeholder if it leads elsewhere."""
    if project and os.path.isabs(path):
        path = files.relative(path, project)
    is_rooted = files.is_remote(path) or bool(pathlib.PureWindowsPath(path).anchor)
    return f"PATH_TO_BE_CONFIGURED/{files.foreign_base_name(path)}" if is_rooted else path


def _digest(name: str) -> str:
    return hashlib.sha256(os.fsencode(name)).hexdigest()[:8]


def route(export: str, project: str | None) -> list[str] | None:
    """Returns the relative path from an export to its project, with each name hashed."""
    if project is None or files.is_remote(export):
        return None
    try:
        steps = pathlib.Path(os.path.relpath(*map(os.path.realpath, (project, export)))).parts
    except ValueError:  # They are on different drives.
        return None
    return [step if step == os.pardir else _digest(step) for step in steps]


def follow(export: str, steps: Sequence[str]) -> str | None:
    """Returns the project's folder from the result of `route`, or None if the export has moved."""
    folder = pathlib.Path(export).resolve()
    for step in steps:
        if step == os.pardir:
            folder = folder.parent
        elif found := [name for name in files.names(str(folder)) if _digest(name) == step]:
            folder /= found[0]
        else:
            return None
    return str(folder)
