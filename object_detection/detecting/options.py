"""What the user asks of `detect`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from object_detection.common.errors import InputError
from object_detection.detecting import sources
from object_detection.detecting.sources import Source
from object_detection.exporting import extras


@dataclass(frozen=True)
class DetectOptions:
    """The flags of the `detect` command, which docs/commands.md explains."""

    output_dir: str | None = None
    labels: str | None = None
    min_score: float | str | None = None
    label_map: str | None = None
    tile: int | None = None
    classes: Sequence[str] | None = None
    draw: bool = True
    crops: bool = False
    stride: int = 1
    track: bool = False

    def check(self, given: Sequence[Source]) -> None:
        """Refuses options that do not suit the sources, or that need a package which is missing."""
        videos = [one.path for one in given if one.is_video]
        if self.labels and videos:
            raise InputError(
                f"{videos[0]}: --labels is for photos. Save the frames that you want as photos."
            )
        if self.labels and self.crops:
            raise InputError("--labels writes only labels. Run --crops as a command of its own.")
        if not videos and (self.track or self.stride > 1):
            flag = "--track" if self.track else "--stride"
            raise InputError(f"{flag} is for a video or a camera. Name one, or leave {flag} out.")
        if videos:
            modules = ["av", *["cv2"] * any(map(sources.is_camera, videos))]
            purpose = "--track" if self.track else "A video or a camera"
            extras.require(modules + ["supervision", "trackers"] * self.track, purpose)
