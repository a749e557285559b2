"""What the user asks of an export."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from object_detection.config.label_map import LabelMap
from object_detection.config.sources import DataSource
from object_detection.exporting.formats import Format


@dataclass(frozen=True)
class PostProcessing:
    """These are the settings of TFLite's detection op that the config does not decide."""

    max_detections: int
    detections_per_class: int
    max_classes_per_detection: int = 1
    use_regular_nms: bool = True


@dataclass(frozen=True)
class ExportOptions:
    """These say what to export, where to, and in which forms."""

    prefix: str
    folder: str
    formats: Sequence[Format] = ()
    input_type: str = "image_tensor"
    input_shape: Sequence[int | None] = (None, None, None, 3)
    labels: LabelMap | None = None
    tflite: str = "float"
    max_detections: int | None = None
    """It limits the .tflite alone. None leaves that to the config."""
    images: DataSource | None = None
    """The export calibrates and checks itself on these."""
    best_threshold: float | None = None
    self_check: bool = True
    tf2_layout: bool = False
    """The SavedModel and the checkpoint are in the forms that TF2's exporter gives them."""
