"""A validated pipeline.config, and plain questions about it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from google.protobuf import text_format
from google.protobuf.message import Message as ProtobufMessage

from object_detection.common.console import counted
from object_detection.config import catalog, document
from object_detection.config.dialects import Dialect
from object_detection.protos import faster_rcnn_pb2, model_pb2, pipeline_pb2, ssd_pb2

Message = pipeline_pb2.TrainEvalPipelineConfig
AnyMessage = TypeVar("AnyMessage", bound=ProtobufMessage)
DetectorConfig = ssd_pb2.Ssd | faster_rcnn_pb2.FasterRcnn


@dataclass(frozen=True)
class Source:
    """Where a config comes from: one whole file, or a file for each block."""

    path: str = ""
    blocks: Mapping[str, str] | None = None
    working_folder: str = ""
    """Stand-in for the process's working folder, which a calling program may change."""

    @property
    def watched(self) -> str:
        """The file that holds the controls."""
        if self.blocks:
            return self.blocks.get("train_config") or self.blocks["eval_config"]
        return self.path


@dataclass(frozen=True)
class Pipeline:
    source: Source
    message: Message
    text: str
    """The whole config, as the user wrote it where it was one file."""
    place: document.Places
    watched_bytes: bytes
    """What source.watched held."""

    @property
    def detector(self) -> DetectorConfig:
        return detector(self.message.model)

    @property
    def summary(self) -> str:
        kind, classes = self.detector.feature_extractor.type, self.detector.num_classes
        title = catalog.family(self.message.model).title(self.detector)
        return f"{title} ({kind}) for {counted(classes, 'class')}"


def oneof(message: Any) -> tuple[str, Any]:
    """Returns the name and value of the member that is set in a message's one oneof."""
    name = message.WhichOneof(message.DESCRIPTOR.oneofs[0].name)
    return (name, getattr(message, name)) if name else ("", None)


def detector(model: model_pb2.DetectionModel) -> DetectorConfig:
    """Returns the family's block, with num_classes, an image_resizer and a feature_extractor."""
    block: DetectorConfig = getattr(model, catalog.chosen(model, "faster_rcnn"))
    return block


def dialect(model: model_pb2.DetectionModel) -> Dialect:
    return catalog.extractor(detector(model)).dialect


def predicts_masks(model: model_pb2.DetectionModel) -> bool:
    return catalog.family(model).predicts_masks(detector(model))


def to_text(message: Any) -> str:
    return text_format.MessageToString(message, as_utf8=True)


def copy_of(message: AnyMessage) -> AnyMessage:
    copy = type(message)()
    copy.CopyFrom(message)
    return copy


def changed_fields(message: Any) -> list[tuple[Any, Any]]:
    """Returns the descriptor and value of each field that is written, and not with its default."""
    return [
        (field, value)
        for field, value in message.ListFields()
        if field.message_type or value != field.default_value
    ]


def blocks(message: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yields a message and every block that is written in it, each with the prefix of its keys."""
    yield prefix, message
    for field, value in message.ListFields():
        if field.message_type and document.is_repeated(message, field.name):
            for index, child in enumerate(value):
                yield from blocks(child, f"{prefix}{field.name}[{index}].")
        elif field.message_type:
            yield from blocks(value, f"{prefix}{field.name}.")
