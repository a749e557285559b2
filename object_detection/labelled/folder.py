"""The files of a labelled set, and the index that finds an image among them."""

from __future__ import annotations

import collections
import functools
import itertools
import os
import re
import urllib.parse
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from object_detection.config.label_map import LabelMap
from object_detection.labelled.dataset import MAX_JSON_BYTES, clean
from object_detection.storage import files, photos

UNLABELLED = ".unlabelled.json"
"""Our list of the photos that are still to be labelled, which is the one hidden file of a set."""
_OUR_OUTPUT = ("_detections.jpg",)
_MASK_FOLDERS = {"segmentationclass", "segmentationobject", "masks"}
IMAGE_NAME = "(?i:" + "|".join(map(re.escape, photos.EXTENSIONS)) + ")"
"""A pattern for the end of an image file's name."""


def path_names(path: str) -> list[str]:
    """Splits a path from any system into names that compare whatever their case and accents."""
    return clean(path).casefold().replace("\\", "/").split("/")


def stem(path: str) -> str:
    """Returns a file's name as `path_names` has it, without an image's extension."""
    name = path_names(path)[-1]
    start, extension = os.path.splitext(name)
    return start if extension in photos.EXTENSIONS else name


def listing(folder: str) -> list[str]:
    """Returns the paths of the visible files below a folder, also through symbolic links."""
    names = sorted(files.walk(folder, follow_links=True))
    return [
        files.join(folder, name)
        for name in names
        if not files.is_hidden(name.removesuffix(UNLABELLED))
    ]


def is_image(path: str) -> bool:
    return path.lower().endswith(photos.EXTENSIONS) and not path.endswith(_OUR_OUTPUT)


def is_mask(path: str) -> bool:
    """Whether an image lies in a folder where sets keep their segmentation masks."""
    return not _MASK_FOLDERS.isdisjoint(path_names(path)[-3:-1])


def usual_image_folders(labels: str) -> list[str]:
    """Returns the labels' folder, and those where Pascal VOC, COCO and YOLO keep images."""
    folder = labels if files.is_folder(labels) else files.parent(labels)
    above = files.parent(files.absolute(folder))
    return [folder, files.join(above, "JPEGImages"), files.join(above, "images")]


def shared_start(first: Sequence[str], second: Sequence[str]) -> int:
    """Counts the names with which two paths both start."""
    return sum(itertools.takewhile(bool, map(str.__eq__, first, second)))


def _as_uploaded(name: str) -> str:
    """Returns a stem as Label Studio stores an upload: without most punctuation."""
    return re.sub(r"[^-\w.]", "", urllib.parse.unquote(name).replace(" ", "_"))


def _ends(folders: Sequence[str]) -> Iterator[tuple[str, ...]]:
    return (("end", *folders[start:]) for start in range(len(folders)))


def _starts(folders: Sequence[str]) -> Iterator[tuple[str, ...]]:
    return (("start", *folders[:end]) for end in range(len(folders), 0, -1))


class ImageIndex:
    """Finds an image whatever folder, letter case or extension its labels name."""

    def __init__(self, folder: str, paths: list[str]) -> None:
        self.folder = folder
        self.paths = list(filter(is_image, paths))
        self._by_stem: dict[str, list[str]] = collections.defaultdict(list)
        self._by_upload: dict[str, list[str]] = collections.defaultdict(list)
        self._by_trait: dict[tuple[str, ...], dict[tuple[str, ...], set[str]]] = {}
        for path in self.paths:
            self._by_stem[name := stem(path)].append(path)
            self._by_upload[_as_uploaded(name)].append(path)

    def has(self, name: str) -> bool:
        return stem(name) in self._by_stem

    def _traits(self, key: tuple[str, ...], paths: list[str]) -> dict[tuple[str, ...], set[str]]:
        """Indexes the images of one name by their folders, so that no search visits them all."""
        if key not in self._by_trait:
            index = self._by_trait[key] = collections.defaultdict(set)
            for path in paths:
                *folders, name = path_names(path)
                traits = [*_ends(folders), *_starts(folders), *(("in", one) for one in folders)]
                traits += [("folder", *folders), ("name", files.base_name(path)), ("as", name)]
                for trait in traits + [("photo",)] * (not is_mask(path)):
                    index[trait].add(path)
        return self._by_trait[key]

    def nearest(self, name: str, source: str, hints: Sequence[str] = ()) -> list[str]:
        """Returns the images that a name in the file `source` most likely means, at most two.

        The folders in the name count first, then nearness to `source`, and then folders that are
        called like those of `source`, like a word of its name, or like one of the `hints`.
        """
        key, found = ("stem", stem(name)), self._by_stem.get(stem(name))
        if not found:  # Web tools put a random prefix before an upload's name.
            key = ("upload", _as_uploaded(re.sub(r"^[0-9a-f]{8}(-|__)", "", stem(name))))
            found = self._by_upload.get(key[1], [])
        if len(found) < 2:
            return found
        index, (*wanted, file), (*home, own) = (
            self._traits(key, found),
            path_names(name),
            path_names(source),
        )
        own = os.path.splitext(own)[0]
        words = [own, *re.split(r"[\W_]+", own)] if own != stem(name) else []

        def rarest_first(names: Sequence[str]) -> list[tuple[str, ...]]:
            return sorted((("in", one) for one in names), key=lambda t: len(index.get(t, ())))

        pool: set[str] | None = None
        for trait in (
            *(("folder", *wanted), ("folder", *home, *(one for one in wanted if one != "."))),
            *_ends(wanted),
            *_starts(home),
            *rarest_first([*home, *wanted]),
            *rarest_first([*hints, *words]),
            *(("name", files.foreign_base_name(name)), ("as", file), ("photo",)),
        ):
            matching = index.get(trait)
            if matching and len(matching) < len(found):
                pool = matching if pool is None else (pool & matching or pool)
                if len(pool) == 1:
                    break
        return sorted(itertools.islice(pool or found, 2))


@dataclass(frozen=True)
class SetFolder:
    """A set's folder with all its files and images, as each format's reader sees it."""

    top: str
    paths: list[str]
    """All the files below `top`."""
    images: ImageIndex
    named: str | None = None
    """The file that the user named in place of a folder."""
    label_map: LabelMap | None = None
    """The label map that the user named."""


class LabelFile:
    """A file that may hold labels, as each format's `recognizes` sees it."""

    def __init__(self, path: str, folder: SetFolder) -> None:
        self.path, self.name = path, files.base_name(path).lower()
        start, self.extension = os.path.splitext(self.name)
        self.is_named = path == folder.named
        self.has_image = folder.images.has(start)

    @functools.cached_property
    def start(self) -> str:
        """The first text in lower case, in whatever encoding, well enough to recognize it."""
        data = files.read(self.path, 20_000).replace(b"\0", b"")
        return data.decode("utf-8-sig", errors="ignore").lower()

    @functools.cached_property
    def json(self) -> bytes:
        """The content of a .json file in lower case, and nothing for any other file."""
        if self.extension != ".json":
            return b""
        size = min(files.size(self.path), MAX_JSON_BYTES)
        return files.read(self.path, size).replace(b"\0", b"").lower()
