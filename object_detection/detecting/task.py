"""What the photos and the videos of one run of `detect` have in common."""

from __future__ import annotations

from dataclasses import dataclass

from object_detection.detecting.crops import CropFolder
from object_detection.detecting.options import DetectOptions
from object_detection.exporting.detector import Detector


@dataclass(frozen=True)
class Task:
    """The model, the options, and where the results go."""

    detector: Detector
    threshold: float
    options: DetectOptions
    folder: str
    crops: CropFolder

    @property
    def classes(self) -> list[str]:
        """The names of the classes that are reported."""
        names, asked = self.detector.names, self.detector.classes
        return list(dict.fromkeys(names.get(n, str(n)) for n in asked or sorted(names)))
