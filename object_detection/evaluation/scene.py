"""What a model found in one image, beside what is there."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from object_detection.inputs.example import Array, Objects


@dataclass(frozen=True)
class Found:
    """Best first."""

    boxes: Array
    """[D, 4] as shares of the image."""
    scores: Array
    classes: Array
    """Ids, from 1."""
    masks: Array | None = None
    """[D, height, width] probabilities, each within its box."""


@dataclass(frozen=True)
class Scene:
    """Holds no pixels, so that a large set fits in memory."""

    size: tuple[int, int]
    source_id: str
    truth: Objects
    found: Found
    true_masks: list[Any]
    """Run-length encoded, where a metric needs them."""
    found_masks: list[Any]
