"""What the user asks of an export."""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field

from object_detection.config.label_map import LabelMap
from object_detection.config.sources import DataSource


@dataclass(frozen=True)
class PostProcessing:
    """The settings of TFLite's detection op that the config does not decide."""

    max_detections: int
    detections_per_class: int
    max_classes_per_detection: int = 1
    use_regular_nms: bool = True
    blank_classes: int = 0


@dataclass(frozen=True)
class ExportOptions:
    """What to export, where to, and in which formats."""

    prefix: str
    folder: str
    formats: Mapping[str, str] = field(default_factory=dict)
    """Each format's variant by its name. The variant is empty for a format that has none."""
    input_type: str = "image_tensor"
    input_shape: Sequence[int | None] = (None, None, None, 3)
    labels: LabelMap | None = None
    max_detections: int | None = None
    """A limit for the .tflite alone. None leaves that to the config."""
    images: DataSource | None = None
    """The records on which the export calibrates and checks itself."""
    facts: Mapping[str, object] = field(default_factory=dict)
    """What the manifest says of the checkpoint, such as its best threshold."""
    project: str | None = None
    """The folder that the paths in the export's config are relative to."""
    same_run: Container[str] = ()
    """The fingerprints of the checkpoints whose export this one may replace."""
    self_check: bool = True
    allow_loss: bool = False
    """Whether an 8-bit file is delivered however much of its score it loses."""
    tf2_layout: bool = False
    """Whether the SavedModel and the checkpoint are in the forms that TF2's exporter gives."""

    @property
    def tflite(self) -> str:
        return self.formats.get("tflite", "float")
