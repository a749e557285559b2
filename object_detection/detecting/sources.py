"""The photos, videos and cameras that a command line names."""

from __future__ import annotations

from collections.abc import Sequence

from object_detection.common.errors import InputError
from object_detection.config.sources import not_found
from object_detection.storage import files, photos

SUFFIX = "_detections"
"""The end of the name of each file that `detect` writes for one source."""
_VIDEO_EXTENSIONS = tuple(".mp4 .m4v .mov .avi .mkv .webm .mpg .mpeg .wmv .flv .mts .3gp".split())


def is_camera(source: str) -> bool:
    return source.isascii() and source.isdecimal() and len(source) < 4 and not files.exists(source)


def is_video(source: str) -> bool:
    return is_camera(source) or source.lower().endswith(_VIDEO_EXTENSIONS)


def _is_drawn(path: str) -> bool:
    return path.endswith((f"{SUFFIX}.jpg", f"{SUFFIX}.mp4"))


def expand(patterns: Sequence[str]) -> list[str]:
    """Expands folders and patterns, which Windows shells leave to the program."""
    paths = []
    for pattern in patterns:
        if is_camera(pattern):
            paths.append(pattern)
        elif files.is_folder(pattern):
            names = [
                n for n in sorted(files.names(pattern)) if n.lower().endswith(photos.EXTENSIONS)
            ]
            names = [n for n in names if not files.is_hidden(n) and not _is_drawn(n)]
            if not names:
                raise InputError(f"{pattern}: no pictures in this folder. Name videos one by one.")
            paths += [files.join(pattern, name) for name in names]
        elif found := files.glob(pattern):
            paths += [one for one in found if found == [pattern] or not _is_drawn(one)] or found
        else:
            raise InputError(not_found(pattern))
    return list(dict.fromkeys(paths))
