"""A validated pipeline.config, and plain questions about it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from google.protobuf import text_format

from object_detection.config import document
from object_detection.console import counted
from object_detection.protos import model_pb2, pipeline_pb2

Message = pipeline_pb2.TrainEvalPipelineConfig
FIRST_NEW_FIELD = 101
"""Fields that TF1 does not have are numbered from here."""


@dataclass(frozen=True)
class Source:
    """Where a config comes from: one whole file, or a file for each block."""

    path: str = ""
    blocks: Mapping[str, str] | None = None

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
    def detector(self) -> Any:
        return detector(self.message.model)

    @property
    def summary(self) -> str:
        kind, classes = self.detector.feature_extractor.type, self.detector.num_classes
        return f"{family(self.message.model)} ({kind}) for {counted(classes, 'class')}"


def chosen(message: Any) -> tuple[str, Any]:
    """The name and value of the member that is set in a message's one oneof."""
    name = message.WhichOneof(message.DESCRIPTOR.oneofs[0].name)
    return (name, getattr(message, name)) if name else ("", None)


def detector(model: model_pb2.DetectionModel) -> Any:
    """The Ssd or FasterRcnn message. Both have num_classes, image_resizer, feature_extractor."""
    return chosen(model)[1]


def predicts_masks(model: model_pb2.DetectionModel) -> bool:
    return model.faster_rcnn.number_of_stages == 3


def family(model: model_pb2.DetectionModel) -> str:
    if model.HasField("ssd"):
        return "SSD"
    if model.faster_rcnn.second_stage_box_predictor.HasField("rfcn_box_predictor"):
        return "R-FCN"
    return "Mask R-CNN" if predicts_masks(model) else "Faster R-CNN"


def to_text(message: Any) -> str:
    return text_format.MessageToString(message, as_utf8=True)


def without_new_fields(message: Message) -> Message:
    """A copy that TF1's tools can read."""
    copy = Message()
    copy.CopyFrom(message)
    for block in (copy.train_config, copy.eval_config):
        for field, _ in block.ListFields():
            if field.number >= FIRST_NEW_FIELD:
                block.ClearField(field.name)
    if copy.model.ssd.feature_extractor.HasField("batch_norm_trainable"):
        copy.model.ssd.feature_extractor.ClearField("batch_norm_trainable")
    return copy
