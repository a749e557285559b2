"""Which changes to a config a running trainer can take up."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from google.protobuf import json_format

from object_detection.config import document
from object_detection.config.pipeline import FIRST_NEW_FIELD, Message
from object_detection.protos import train_pb2

LIVE = (
    "num_steps",
    "keep_checkpoint_every_n_hours",
    *(
        field.name
        for field in train_pb2.TrainConfig.DESCRIPTOR.fields
        if field.number >= FIRST_NEW_FIELD and field.name != "seed"
    ),
)


def _differences(old: Any, new: Any, prefix: str = "") -> Iterator[str]:
    for field in old.DESCRIPTOR.fields:
        name = field.name
        before, after = getattr(old, name), getattr(new, name)
        if document.is_repeated(old, name):
            if before != after:
                yield prefix + name
        elif old.HasField(name) != new.HasField(name):
            yield prefix + name
        elif before != after:
            live = prefix == "train_config." and name in LIVE
            yield from (
                _differences(before, after, f"{prefix}{name}.")
                if field.message_type and not live
                else [prefix + name]
            )


def fixed_fields_changed(old: Message, new: Message) -> list[str]:
    # legacy/eval.py shares the file, and this field is its alone.
    free = {"eval_config.eval_all_checkpoints", *(f"train_config.{name}" for name in LIVE)}
    return [key for key in _differences(old, new) if key not in free]


def _plain(config: train_pb2.TrainConfig, name: str) -> Any:
    value = getattr(config, name)
    if name == "keep_best":
        return [json_format.MessageToDict(one, preserving_proto_field_name=True) for one in value]
    if name == "early_stopping":
        written = config.HasField("early_stopping")
        return (
            json_format.MessageToDict(value, preserving_proto_field_name=True) if written else None
        )
    return float(f"{value:.7g}") if name == "keep_checkpoint_every_n_hours" else value


def live_changes(old: Message, new: Message) -> dict[str, tuple[Any, Any]]:
    """Each changed field's old and new value, as JSON can hold them."""
    names = (key.removeprefix("train_config.") for key in _differences(old, new))
    return {
        n: (_plain(old.train_config, n), _plain(new.train_config, n)) for n in names if n in LIVE
    }
