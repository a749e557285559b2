"""The photos, videos and cameras that a command line names."""

from __future__ import annotations

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass

from object_detection.common.console import counted, log
from object_detection.common.errors import InputError
from object_detection.config.sources import not_found
from object_detection.storage import files, photos

SUFFIX = "_detections"
"""The end of the name of a drawn photo or video."""
CROPS_RECORD = ".crops.json"
"""The file that lists our crops, and so marks their folder."""
_VIDEO_EXTENSIONS = tuple(".mp4 .m4v .mov .avi .mkv .webm .mpg .mpeg .wmv .flv .mts .3gp".split())


@dataclass(frozen=True, slots=True)
class Source:
    """A photo, a video, or a camera's number."""

    path: str
    subfolder: str = ""
    """Where it lies below the folder that was named, with forward slashes."""

    @property
    def is_video(self) -> bool:
        return is_camera(self.path) or self.path.lower().endswith(_VIDEO_EXTENSIONS)


def is_camera(path: str) -> bool:
    return path.isascii() and path.isdecimal() and len(path) < 4 and not files.exists(path)


def _is_drawn(path: str) -> bool:
    return path.endswith((f"{SUFFIX}.jpg", f"{SUFFIX}.mp4"))


def _photos_in(folder: str) -> list[Source]:
    """Returns the photos in a folder and its subfolders, without those that `detect` wrote."""
    names = sorted(files.walk(folder, follow_links=True))
    crops = tuple(n.removesuffix(CROPS_RECORD) for n in names if n.endswith(f"/{CROPS_RECORD}"))
    names = [n for n in names if not (files.is_hidden(n) or _is_drawn(n) or n.startswith(crops))]
    found = [name for name in names if name.lower().endswith(photos.EXTENSIONS)]
    if not found:
        raise InputError(f"{folder}: no pictures in this folder. Name videos one by one.")
    if videos := sum(name.lower().endswith(_VIDEO_EXTENSIONS) for name in names):
        log.info(f"Leaving out {counted(videos, 'video')} in {folder}. Name videos one by one.")
    return [Source(files.join(folder, name), posixpath.dirname(name)) for name in found]


def expand(patterns: Sequence[str]) -> list[Source]:
    """Returns each source once. It expands patterns, which Windows' shells leave to the program."""
    found: list[Source] = []
    for pattern in patterns:
        if not (paths := [pattern] if is_camera(pattern) else files.glob(pattern)):
            raise InputError(not_found(pattern))
        for path in [one for one in paths if not _is_drawn(one)] or paths:
            found += _photos_in(path) if files.is_folder(path) else [Source(path)]
    return list({files.absolute(one.path): one for one in found}.values())
