"""The fields in which several runs' configs differ, as a table."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from google.protobuf import text_format

from object_detection.config import document
from object_detection.config.pipeline import Message

NOT_SET = "not set"


def _text(block: Any, field: Any) -> str:
    """Returns a field's value as a config spells it. An unwritten field counts as its default."""
    is_repeated, value = document.is_repeated(block, field.name), getattr(block, field.name)
    if not (is_repeated or block.HasField(field.name) or field.has_default_value):
        return NOT_SET
    values = list(value) if is_repeated else [value]
    if field.enum_type:
        values = [field.enum_type.values_by_number[one].name for one in values]
    words = (f"{v:.7g}" if isinstance(v, float) else str(v) for v in values)
    return ", ".join(w.lower() if field.type == field.TYPE_BOOL else w for w in words) or NOT_SET


def _named(items: Sequence[Any], key: str) -> dict[str, Any]:
    """Returns a list of blocks by key. An augmentation goes by its kind, and not by its place."""
    named: dict[str, Any] = {}
    for index, item in enumerate(items):
        kind = next((item.WhichOneof(one.name) for one in item.DESCRIPTOR.oneofs), None)
        name = f"{key}[{kind or index}]"
        named[f"{key}[{index}]" if name in named else name] = item
    return named


def _of_blocks(blocks: Sequence[Any], key: str) -> Iterator[list[object]]:
    """Yields the rows for a block, which is None in the configs that lack it."""
    if None not in blocks:
        for field in blocks[0].DESCRIPTOR.fields:
            yield from _of_field(blocks, field, f"{key}.{field.name}".lstrip("."))
    elif any(one is not None for one in blocks):
        texts = (
            NOT_SET
            if one is None
            else f"{{ {text_format.MessageToString(one, as_one_line=True, as_utf8=True)} }}"
            for one in blocks
        )
        yield [key, *texts]


def _of_field(blocks: Sequence[Any], field: Any, key: str) -> Iterator[list[object]]:
    if not field.message_type:
        texts = [_text(block, field) for block in blocks]
        if len(set(texts)) > 1:
            yield [key, *texts]
    elif document.is_repeated(blocks[0], field.name):
        lists = [_named(getattr(block, field.name), key) for block in blocks]
        for name in dict.fromkeys(name for named in lists for name in named):
            yield from _of_blocks([named.get(name) for named in lists], name)
        orders = [[name for name in named if all(name in one for one in lists)] for named in lists]
        if any(order != orders[0] for order in orders):
            yield [f"the order of {key}", *(", ".join(o).replace(key, "") for o in orders)]
    else:
        children = [getattr(b, field.name) if b.HasField(field.name) else None for b in blocks]
        yield from _of_blocks(children, key)


def table(configs: Mapping[str, Message]) -> tuple[list[str], list[list[object]]]:
    """Returns a header, and a row with each config's value for each field that differs."""
    return ["field", *configs], list(_of_blocks(list(configs.values()), ""))
