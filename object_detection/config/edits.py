"""Which changes to a config a running trainer can take up."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from google.protobuf import json_format

from object_detection.config import document
from object_detection.config.pipeline import Message, copy_of

LIVE_TRAIN_FIELDS = tuple(
    """num_steps max_to_keep save_interval_secs save_interval_steps save_interval_epochs keep_spread
    keep_steps keep_checkpoint_every_n_steps keep_checkpoint_every_n_hours keep_best
    max_checkpoint_disk_mb keep_optimizer_state eval_interval_fraction eval_sample_size
    eval_interval_steps eval_interval_secs eval_interval_epochs eval_start_delay_secs
    eval_max_time_fraction early_stopping reduce_on_plateau stop_after_secs save_summaries_secs
    save_summaries_steps histogram_interval_steps save_graph max_event_disk_mb
    log_interval_steps""".split()
)


def _live_fields(message: Message) -> Iterator[tuple[str, Any, str]]:
    """Yields each live field's name for the log, its block, and its name in that block."""
    for name in LIVE_TRAIN_FIELDS:
        yield name, message.train_config, name
    yield "num_examples", message.eval_config, "num_examples"
    for index, reader in enumerate(message.eval_input_reader):
        prefix = f"eval_input_reader[{index}]." if index else ""
        yield f"{prefix}sample_1_of_n_examples", reader, "sample_1_of_n_examples"


def _differs(old: Any, new: Any, name: str) -> bool:
    if getattr(old, name) != getattr(new, name):
        return True
    return not document.is_repeated(old, name) and old.HasField(name) != new.HasField(name)


def _differences(old: Any, new: Any, prefix: str = "") -> Iterator[str]:
    for field in old.DESCRIPTOR.fields:
        name = field.name
        if not _differs(old, new, name):
            continue
        is_block = field.message_type and not document.is_repeated(old, name)
        if is_block and old.HasField(name) and new.HasField(name):
            yield from _differences(getattr(old, name), getattr(new, name), f"{prefix}{name}.")
        else:
            yield prefix + name


def _fixed_part(message: Message) -> Message:
    copy = copy_of(message)
    copy.eval_config.SetInParent()
    copy.eval_config.ClearField("eval_all_checkpoints")  # It is for eval.py, which shares the file.
    for _, block, name in _live_fields(copy):
        block.ClearField(name)
    return copy


def fixed_fields_changed(old: Message, new: Message) -> list[str]:
    """Returns the keys of the changed fields that only a restart can take up."""
    return list(_differences(_fixed_part(old), _fixed_part(new)))


def _as_json(block: Any, name: str) -> Any:
    value = getattr(block, name)
    if block.DESCRIPTOR.fields_by_name[name].message_type:
        return json_format.MessageToDict(block, preserving_proto_field_name=True).get(
            name, [] if document.is_repeated(block, name) else None
        )
    if document.is_repeated(block, name):
        return list(value)
    return float(f"{value:.7g}") if name == "keep_checkpoint_every_n_hours" else value  # A float32.


def live_changes(old: Message, new: Message) -> dict[str, tuple[Any, Any]]:
    """Returns each changed live field's old and new value, as JSON can hold them."""
    pairs = zip(_live_fields(old), _live_fields(new), strict=True)
    return {
        label: (_as_json(before, name), _as_json(after, name))
        for (label, before, name), (_, after, _) in pairs
        if _differs(before, after, name)
    }
