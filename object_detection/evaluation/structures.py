"""What a model finds in an image, and what an evaluation gives."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from object_detection.arrays import Array
from object_detection.inputs.example import Instances
from object_detection.policy.scores import Score


@dataclass(frozen=True)
class Detections:
    """These are the D detections in one image, best first."""

    boxes: Array
    """It is [D, 4]: ymin, xmin, ymax and xmax, as shares of the image."""
    scores: Array
    classes: Array
    """These are ids of the label map, from 1."""
    masks: Array | None = None
    """It is [D, height, width], with probabilities within each box."""


@dataclass(frozen=True)
class EvaluatedImage:
    """It holds an image's ground truth and detections but no pixels, so that a large set fits."""

    size: tuple[int, int]
    source_id: str
    groundtruth: Instances
    detections: Detections
    groundtruth_masks: list[Any] = field(default_factory=list)
    """They are run-length encoded, and only there if a metric needs them."""
    detection_masks: list[Any] = field(default_factory=list)
    name: str = ""
    image_classes: tuple[int, ...] = ()
    """These are the record's image-level labels."""


@dataclass(frozen=True)
class EvaluationResult:
    """This is what one evaluation of one set gives."""

    score: Score
    seconds: float
    pictures: list[bytes]
    """These are records for an event file."""
    images: list[EvaluatedImage]

    @property
    def event_fields(self) -> dict[str, object]:
        """These are the fields of the history's eval event."""
        fields = {name: value for name, value in vars(self.score).items() if name != "step"}
        if not self.score.checkpoint:
            del fields["checkpoint"]
        return {"seconds": self.seconds, "images": len(self.images), **fields}
