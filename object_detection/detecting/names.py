"""The names of the files that `detect` writes for each source."""

from __future__ import annotations

import contextlib
import itertools
import os
import posixpath
from collections.abc import Sequence

from object_detection.detecting import sources
from object_detection.detecting.options import DetectOptions
from object_detection.detecting.sources import SUFFIX, Source
from object_detection.storage import files, outputs

DRAWN_PHOTO, DRAWN_VIDEO = f"{SUFFIX}.jpg", f"{SUFFIX}.mp4"
FRAMES, OBJECTS, COUNTS, TRACKS = f"{SUFFIX}.jsonl", f"{SUFFIX}.csv", "_counts.csv", "_tracks.csv"
_MOST_STEM_BYTES = 230
"""The room that the longest ending leaves in a file name of 255 bytes."""


def results(source: Source, stem: str, options: DetectOptions) -> list[str]:
    """Returns the names of one source's own files."""
    if not source.is_video:
        return [stem + DRAWN_PHOTO] * options.draw
    ends = [*[DRAWN_VIDEO] * options.draw, FRAMES, OBJECTS, COUNTS, *[TRACKS] * options.track]
    return [stem + end for end in ends]


def stems(given: Sequence[Source], folder: str, videos: dict[str, str]) -> list[str]:
    """Returns for each source the start of its files' names, which no other source has.

    Args:
        given: The sources.
        folder: The output folder.
        videos: The checksum of the video that each earlier result is of. New ones are added.
    """
    chosen, taken = [], set[str]()
    for source in given:
        name = os.fsencode(os.path.splitext(files.base_name(source.path))[0])
        base = posixpath.join(source.subfolder, name[:_MOST_STEM_BYTES].decode(errors="ignore"))
        choices = itertools.chain([base], (f"{base}-{n}" for n in itertools.count(2)))
        checksum = ""
        if sources.is_camera(source.path):  # A recording cannot be made again, so none is replaced.
            choices = itertools.chain(f"camera{source.path}-{n}" for n in itertools.count(1))
        elif source.is_video:
            with contextlib.suppress(OSError):  # Reading it will say why.
                checksum = outputs.checksum(source.path)
        for stem in (one for one in choices if one.lower() not in taken):
            key = (stem + SUFFIX).lower()
            is_same = checksum and videos.get(key, checksum) == checksum
            earlier = (files.join(folder, stem + end) for end in (DRAWN_VIDEO, FRAMES))
            if not source.is_video or is_same or not any(map(files.exists, earlier)):
                break
        chosen.append(stem)
        taken.add(stem.lower())
        if source.is_video:
            videos[key] = checksum
    return chosen
