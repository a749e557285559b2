"""The files of a labelled set, and the image that each annotation means."""

from __future__ import annotations

import collections
import itertools
import os
import re
from collections.abc import Sequence

from object_detection import files, photos
from object_detection.errors import InputError
from object_detection.labelled.dataset import Annotation, clean

_OUR_OUTPUT = ("_detections.jpg",)


def parts(path: str) -> list[str]:
    """Splits a path from any system into names that compare whatever their case and accents."""
    return clean(path).casefold().replace("\\", "/").split("/")


def stem(path: str) -> str:
    name = parts(path)[-1]
    start, extension = os.path.splitext(name)
    return start if extension in photos.EXTENSIONS else name


def listing(folder: str) -> list[str]:
    """Returns the paths of the visible files below a folder, also through symbolic links."""
    names = sorted(files.walk(folder, follow_links=True))
    return [files.join(folder, name) for name in names if not files.is_hidden(name)]


def is_image(path: str) -> bool:
    return path.lower().endswith(photos.EXTENSIONS) and not path.endswith(_OUR_OUTPUT)


def usual_image_folders(labels: str) -> list[str]:
    """Images are beside the annotations, or where Pascal VOC, COCO and YOLO keep them."""
    folder = labels if files.is_folder(labels) else files.parent(labels)
    above = files.parent(files.absolute(folder))
    return [folder, files.join(above, "JPEGImages"), files.join(above, "images")]


def shared_start(first: Sequence[str], second: Sequence[str]) -> int:
    """Counts the names with which two paths both start."""
    return sum(itertools.takewhile(bool, map(str.__eq__, first, second)))


class ImageIndex:
    """It finds an image whatever folder, letter case or extension an annotation names."""

    def __init__(self, folder: str, paths: list[str]) -> None:
        self.folder = folder
        self.paths = list(filter(is_image, paths))
        self._by_stem: dict[str, list[str]] = collections.defaultdict(list)
        self._by_folder: dict[tuple[str, str], list[str]] = collections.defaultdict(list)
        for path in self.paths:
            self._by_stem[stem(path)].append(path)
            self._by_folder[files.parent(path), stem(path)].append(path)

    def has(self, name: str) -> bool:
        return stem(name) in self._by_stem

    def find(self, annotation: Annotation) -> str:
        """Prefers the folders that the annotation names, and then those near its own file."""
        source, names = (
            parts(annotation.source),
            list(map(files.foreign_base_name, annotation.file_names)),
        )
        # Label Studio and other web tools put a random prefix before an upload's name.
        uploads = [re.sub(r"^[0-9a-f]{8}-", "", name) for name in names]
        for name in (*annotation.file_names, *uploads):
            wanted, here = parts(name), (files.parent(annotation.source), stem(name))

            def likeness(path: str, wanted: list[str] = wanted) -> tuple[object, ...]:
                found = parts(path)
                return (
                    shared_start(found[-2::-1], wanted[-2::-1]),
                    shared_start(found, source),
                    len(set(found[:-1]).intersection(source[:-1])),
                    any(len(word) > 2 and word in source[-1] for word in found[-3:-1]),
                    files.base_name(path) in names,
                    found[-1] == wanted[-1],
                    not {"segmentationclass", "segmentationobject", "masks"}.intersection(found),
                )

            is_beside = here in self._by_folder and (len(wanted) == 1 or wanted[:-1] == source[:-1])
            candidates = self._by_folder[here] if is_beside else self._by_stem.get(stem(name), [])
            if len(candidates) > 1:
                candidates = sorted(candidates, key=likeness, reverse=True)
                if likeness(candidates[0]) == likeness(candidates[1]):
                    raise InputError(
                        f"{annotation.place}: both {candidates[0]} and {candidates[1]} could be its"
                        " image. Rename one, or name the right folder with --images."
                    )
            if candidates:
                return candidates[0]
        if annotation.holds_image:
            return annotation.source
        raise InputError(
            f'{annotation.place}: its image "{names[-1]}" is not in {self.folder}. Put it there, or'
            " name the right folder with --images."
        )
