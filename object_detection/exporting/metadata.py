"""What a program must know to use a model, which export.json and each exported file carry."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal

import msgspec

from object_detection.common.errors import InputError
from object_detection.evaluation.tiling import Tiling
from object_detection.protos.image_resizer_pb2 import ImageResizer
from object_detection.storage import versioned_json

VERSION = 1
FILE = "metadata.json"
"""Its name inside a .tflite, and in a SavedModel's assets.extra."""


class Metadata(msgspec.Struct, frozen=True, kw_only=True):
    """A model's input, thresholds and classes. docs/deployment.md explains each key."""

    metadata_version: int = 0
    """0 for a file that has none, or only some of these keys."""
    class_names: dict[int, str] = msgspec.field(default_factory=dict)
    input_height: int | None = None
    input_width: int | None = None
    resizing: Literal["stretch", "pad"] | None = None
    """None for any other resizer, which only the files that resize by themselves can have."""
    resize_method: Literal["BILINEAR", "NEAREST_NEIGHBOR", "BICUBIC", "AREA"] = "BILINEAR"
    pad_color: tuple[float, ...] = (0, 0, 0)
    pixel_mapping: str = "bits"
    tiling: Tiling | None = None
    best_threshold: float | None = None
    score_threshold: float = 0
    iou_threshold: float = 0.6
    max_detections_per_class: int = 100
    max_total_detections: int = 100
    one_class_per_object: bool = False
    has_masks: bool = False

    def as_dict(self) -> dict[str, Any]:
        return dict(msgspec.to_builtins(self, str_keys=True))

    def as_json(self) -> bytes:
        return msgspec.json.encode(self)

    def updated(self, entries: Mapping[str, Any], place: str) -> Metadata:
        """Returns a copy with those of the entries that are keys of the metadata.

        Raises:
            InputError: An entry is of the wrong type, or from a newer release.
        """
        version = entries.get("metadata_version")
        versioned_json.check_version(place, version if isinstance(version, int) else 0, VERSION)
        try:
            return msgspec.convert({**self.as_dict(), **entries}, Metadata, str_keys=True)
        except msgspec.ValidationError as error:
            raise InputError(f"{place}: damaged metadata ({error}). Export it again.") from None


def resizing_of(resizer: ImageResizer) -> str | None:
    """Returns the metadata's `resizing` for a config's resizer."""
    if resizer.HasField("fixed_shape_resizer"):
        return "stretch"
    block = resizer.keep_aspect_ratio_resizer
    fills_a_side = block.pad_to_max_dimension and block.min_dimension == block.max_dimension
    return "pad" if fills_a_side else None


def parse(text: bytes, place: str) -> Metadata:
    """Returns the metadata that a file holds as JSON."""
    try:
        return Metadata().updated(msgspec.json.decode(text, type=dict), place)
    except msgspec.DecodeError as error:
        raise InputError(f"{place}: damaged metadata ({error}). Export it again.") from None
