"""Follows objects from frame to frame with the `trackers` package's ByteTrack, and counts them."""

from __future__ import annotations

import collections
import dataclasses
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from object_detection.common.errors import RunError
from object_detection.evaluation import pascal
from object_detection.exporting.detector import DetectionResult

Key = TypeVar("Key")
_FRAMES_TO_CONFIRM = 3
"""An object gets an id once it is seen in this many frames in a row, so a flicker gets none."""
_LEAST_IOU = 0.1


def weak_threshold(threshold: float) -> float:
    """Returns the score from which a detection may keep a track alive, though it starts none."""
    return min(threshold, 0.1)


class Tracker:
    """Gives the objects in a video's frames their ids. It goes by boxes, and not by classes."""

    def __init__(self, threshold: float, frames_a_second: float) -> None:
        try:
            import trackers
        except ImportError as error:  # It installs the OpenCV that needs a desktop's libraries.
            raise RunError(
                f"--track cannot load its tracker: {error}. On a Linux server, run: sudo apt "
                "install libgl1 libglib2.0-0"
            ) from None
        self._threshold = threshold
        self._tracker = trackers.ByteTrackTracker(
            frame_rate=frames_a_second,
            track_activation_threshold=threshold,
            high_conf_det_threshold=threshold,
            minimum_consecutive_frames=_FRAMES_TO_CONFIRM,
            minimum_iou_threshold=_LEAST_IOU,
        )
        self._newest = 0

    def _with_ids(self, found: DetectionResult) -> DetectionResult:
        detections = dataclasses.replace(found, masks=None).to_supervision()
        detections.data["row"] = np.arange(len(found))
        tracked, ids = self._tracker.update(detections), np.zeros(len(found), int)
        if tracked.tracker_id is not None and len(tracked):
            ids[tracked.data["row"]] = tracked.tracker_id + 1
        return dataclasses.replace(found, track_ids=ids)

    def _name_backwards(self, frames: list[DetectionResult]) -> None:
        """Gives each id that is new in the last frame to its object in the frames before."""
        *earlier, last = frames
        assert last.track_ids is not None
        for row in np.flatnonzero(last.track_ids > self._newest):
            box = last.boxes[row]
            for found in reversed(earlier):
                assert found.track_ids is not None
                overlaps = pascal.iou(box[None], found.boxes)[0] * (found.track_ids == 0)
                if overlaps.max(initial=0) >= _LEAST_IOU:
                    found.track_ids[overlaps.argmax()] = last.track_ids[row]
                    box = found.boxes[overlaps.argmax()]
        self._newest = last.track_ids.max(initial=self._newest)

    def follow(
        self, frames: Iterable[tuple[Key, DetectionResult]]
    ) -> Iterator[tuple[Key, DetectionResult]]:
        """Yields each frame with `track_ids`, and without the detections below the threshold."""
        waiting = collections.deque[tuple[Key, DetectionResult]]()

        def oldest() -> tuple[Key, DetectionResult]:
            key, found = waiting.popleft()
            return key, found.select(found.scores >= self._threshold)

        for key, found in frames:
            waiting.append((key, self._with_ids(found)))
            self._name_backwards([one for _, one in waiting])
            if len(waiting) == _FRAMES_TO_CONFIRM:
                yield oldest()
        while waiting:
            yield oldest()


@dataclass(slots=True)
class Track:
    """One object's stay in a video."""

    first_second: float
    last_second: float = 0
    frames: int = 0
    votes: dict[str, float] = field(default_factory=dict)
    """The sum of its scores as each class."""

    @property
    def name(self) -> str:
        """The class that it had most, and most surely."""
        return max(self.votes, key=self.votes.__getitem__)


def note(tracks: dict[int, Track], found: DetectionResult, seconds: float) -> None:
    """Adds a frame's objects to the tracks, by id."""
    for row, number in enumerate([] if found.track_ids is None else found.track_ids.tolist()):
        if number:
            track, name = tracks.setdefault(number, Track(seconds)), found.names[row]
            track.last_second, track.frames = seconds, track.frames + 1
            track.votes[name] = track.votes.get(name, 0) + float(found.scores[row])
