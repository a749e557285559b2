"""A field that is written with its default value is accepted, whether or not we obey it."""

import csv

import pytest
from google.protobuf import text_format

from object_detection.common.errors import Findings
from object_detection.config import loader
from object_detection.config.pipeline import Message, Source, to_text
from tests import support

ZEROS = {"bool": "false", "string": '""'} | dict.fromkeys(
    ("float", "double", "int32", "uint32", "int64", "uint64"), "0"
)


def homes(message, trail=()):
    """Yields each kind of block that we have, with a chain of fields that leads to it."""
    yield message.full_name.split(".", 2)[2], trail
    for field in message.fields:
        if field.message_type:
            yield from homes(field.message_type, (*trail, field.name))


def errors(text):
    findings = Findings()
    loader.examine(Source("drawn"), findings, watched=text.encode())
    return {error.partition(": ")[2] for error in findings.errors}


@support.needs_shared
def test_every_field_of_the_schema(project):
    with open(support.SHARED / "spec/schema.tsv") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    trails, refused, count = dict(homes(Message.DESCRIPTOR)), {}, 0
    for row in rows:
        value, trail = row["default"] or ZEROS.get(row["type"]), trails.get(row["message"])
        if value is None or trail is None or row["label"] == "repeated":
            continue
        model = support.FASTER_RCNN if "faster_rcnn" in trail else support.SSD
        base = loader.parse(Source(""), Findings(), watched=project.text(model=model).encode())
        block = base.message
        for name in trail:
            block = getattr(block, name)
            block = (block[0] if len(block) else block.add()) if hasattr(block, "add") else block
            block.SetInParent()
        if row["field"] in block.DESCRIPTOR.fields_by_name:
            block.ClearField(row["field"])
        before = errors(to_text(base.message))
        if row["field"] in block.DESCRIPTOR.fields_by_name:
            text_format.Merge(f"{row['field']}: {value}", block)
            new = errors(to_text(base.message)) - before
        else:
            new = {"we lack the field"}
        refused |= {f"{row['message']}.{row['field']}": new} if new else {}
        count += 1
    assert count > 400 and not refused


@pytest.mark.parametrize(
    ("field", "ours"),
    [("max_checkpoints_to_keep", "max_to_keep"), ("checkpoint_every_n", "save_interval_steps")],
)
def test_another_trainers_field_gets_the_name_of_ours(project, field, ours):
    assert f"Write {ours} in train_config" in project.configure(f"{field}: 3").train(code=2).err
