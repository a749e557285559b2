"""Finds the image that an annotation means, whatever folder, letter case or extension it names."""

from __future__ import annotations

import collections
import itertools
import os

from object_detection import files, photos
from object_detection.errors import InputError
from object_detection.labelled.dataset import Annotation, clean


def _parts(path: str) -> list[str]:
    return clean(path).casefold().replace("\\", "/").split("/")


def _stem(name: str) -> str:
    stem, extension = os.path.splitext(name)
    return stem if extension in photos.EXTENSIONS else name


def default_folders(annotations: str) -> list[str]:
    """Beside the annotations, or where Pascal VOC and most tutorials keep them."""
    folder = annotations if files.is_folder(annotations) else files.parent(annotations)
    above = files.parent(folder.rstrip("/") if files.is_remote(folder) else os.path.abspath(folder))
    return [folder, files.join(above, "JPEGImages"), files.join(above, "images")]


class Images:
    def __init__(self, folders: list[str]) -> None:
        """Uses the first of the folders that has any images."""
        self._by_stem: dict[str, list[str]] = collections.defaultdict(list)
        for self.folder in folders:
            for name in sorted(files.walk(self.folder)):
                if name.lower().endswith(photos.EXTENSIONS) and not files.is_hidden(name):
                    self._by_stem[_stem(_parts(name)[-1])].append(files.join(self.folder, name))
            if self._by_stem:
                return
        raise InputError(
            f"{folders[0]}: there are no images here. Name their folder with --images."
        )

    def __len__(self) -> int:
        return sum(map(len, self._by_stem.values()))

    def find(self, annotation: Annotation) -> str:
        base_names = [files.foreign_base_name(name) for name in annotation.file_names]
        for name in annotation.file_names:
            wanted = _parts(name)

            def likeness(path: str, wanted: list[str] = wanted) -> tuple[object, ...]:
                parts = _parts(path)
                folders = list(
                    itertools.takewhile(bool, map(str.__eq__, parts[-2::-1], wanted[-2::-1]))
                )
                return len(folders), files.base_name(path) in base_names, parts[-1] == wanted[-1]

            best, *others = sorted(
                self._by_stem.get(_stem(wanted[-1]), [""]), key=likeness, reverse=True
            )
            if others and likeness(others[0]) == likeness(best):
                raise InputError(
                    f"{annotation.place}: both {best} and {others[0]} could be its image. Rename "
                    "one, or name the right folder with --images."
                )
            if best:
                return best
        raise InputError(
            f'{annotation.place}: its image "{base_names[-1]}" is not in {self.folder}. Put it '
            "there, or name the right folder with --images."
        )
