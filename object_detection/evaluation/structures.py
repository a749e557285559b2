"""What a model finds in an image, and what an evaluation gives."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from object_detection.common.arrays import Array
from object_detection.policy.scores import Score

if TYPE_CHECKING:
    from object_detection.inputs.example import Instances


@dataclass(frozen=True)
class Detections:
    """The D detections in one image, best first."""

    boxes: Array
    """[D, 4] normalized (ymin, xmin, ymax, xmax)."""
    scores: Array
    classes: Array
    """[D] ids of the label map, from 1."""
    masks: Array | None = None
    """[D, height, width] probabilities within each box."""

    def select(self, rows: Array | slice) -> Detections:
        masks = None if self.masks is None else self.masks[rows]
        return Detections(self.boxes[rows], self.scores[rows], self.classes[rows], masks)


class Predictor(Protocol):
    """A trained model that finds objects, from a checkpoint or an export."""

    def predict(self, images: Sequence[Array]) -> list[Detections]:
        """Takes RGB uint8 images of any sizes. Several threads may call it at once."""


@dataclass(frozen=True)
class EvaluatedImage:
    """An image's ground truth and detections without its pixels, so that a large set fits."""

    size: tuple[int, int]
    source_id: str
    groundtruth: Instances
    detections: Detections
    groundtruth_masks: list[Any] = field(default_factory=list)
    """Run-length encoded masks, which are only there if a metric needs them."""
    detection_masks: list[Any] = field(default_factory=list)
    name: str = ""
    image_classes: tuple[int, ...] = ()
    """The record's image-level labels."""


@dataclass(frozen=True)
class EvaluationResult:
    """The result of one evaluation of one set."""

    score: Score
    seconds: float
    pictures: list[bytes]
    """Records for an event file."""
    images: list[EvaluatedImage]

    @property
    def event_fields(self) -> dict[str, object]:
        """The fields of the history's eval event."""
        fields = {name: value for name, value in vars(self.score).items() if name != "step"}
        if not self.score.checkpoint:
            del fields["checkpoint"]
        return {"seconds": self.seconds, "images": len(self.images), **fields}
