"""Takes curves and pictures back out of event files."""

from __future__ import annotations

from object_detection.runs.event_files import events
from object_detection.runs.event_files.writer import MEDIA
from object_detection.storage import files


def _paths(folder: str) -> list[str]:
    return [files.join(folder, name) for name in sorted(files.names(folder)) if "tfevents" in name]


def curve(folder: str, tags: tuple[str, ...]) -> dict[int, float]:
    """Returns a scalar by step, under any of its tags."""
    return {
        event.step: value.simple_value
        for path in _paths(folder)
        for event in events.read(path)
        for value in event.summary.value
        if value.tag in tags
    }


def pictures(folder: str, wanted_step: int | None) -> tuple[int, list[bytes]]:
    """Returns the JPEG files of that step if they are still there, or else of the last."""
    step, found = -1, list[bytes]()
    for path in _paths(files.join(folder, MEDIA)):
        for event in events.read(path):
            for value in event.summary.value:
                if not value.HasField("image"):
                    continue
                if event.step != step or value.tag.endswith("/0"):
                    if step == wanted_step != event.step:
                        return step, found
                    step, found = event.step, []
                found.append(value.image.encoded_image_string)
    return step, found
