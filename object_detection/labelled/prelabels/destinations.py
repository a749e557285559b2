"""Decides which photos get a pre-label, and where it goes, by reading the sets that they are in."""

from __future__ import annotations

import collections
import itertools
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from object_detection.common.errors import Findings
from object_detection.labelled import discovery, own_split
from object_detection.labelled.discovery import Discovery
from object_detection.labelled.folder import ImageIndex, SetFolder, listing, shared_start, stem
from object_detection.labelled.formats import Format, class_lists, yolo
from object_detection.storage import files


@dataclass(eq=False)
class Destination:
    """A folder of photos, and the folder that takes their labels."""

    photos: str
    labels: str
    photo_set: Discovery
    """The set that the photos are in."""
    label_set: Discovery
    """The set that the labels go to, which is another only under --output_dir."""
    targets: dict[str, str] = field(default_factory=dict)
    """Each photo to label, with the file that its labels go to."""
    classes: list[str] = field(default_factory=list)
    """The names that the labels may use, in the order of their numbers."""


def inner_path(path: str, folder: str) -> str | None:
    """Returns a path from a folder that holds it, with forward slashes, or else None."""
    names, start = _names(path), _names(folder)
    return "/".join(names[len(start) :]) if names[: len(start)] == start else None


def _below(folder: str, inner: str | None) -> str:
    return files.join(folder, inner) if inner else folder


def _names(path: str) -> list[str]:
    return path.replace(os.sep, "/").rstrip("/").split("/")


def _usual_folder(home: str, found: Discovery, kind: Format) -> str:
    """Returns where a set keeps the labels of the photos in `home`, given a file for each."""
    pairs = (p for r in found.readings if r.format is kind for p in (*r.pairs, *r.prelabels))
    known = collections.Counter(
        (files.parent(one.path), files.parent(one.annotation.source))
        for one in pairs
        if one.has_labels and not one.is_embedded
    )
    ours = _names(home)
    nearest = sorted(known, key=lambda k: (-shared_start(_names(k[0]), ours), -known[k], k))
    for photos, labels in nearest:
        if photos == home:
            return labels
        steps = list(zip(_names(photos), _names(labels), ours, strict=False))
        differing = [n for n, (a, b, _) in enumerate(steps) if a != b]
        # As images/train is to labels/train, or JPEGImages to Annotations.
        if len(differing) == 1 and len(_names(photos)) == len(_names(labels)):
            theirs, label_name, own = steps[level := differing[0]]
            if theirs == own:
                return files.absolute("/".join([*ours[:level], label_name, *ours[level + 1 :]]))
    match = re.fullmatch(r"(.*/)images(/.*)?", "/".join(ours)) if kind is yolo else None
    if match and files.is_folder(match[1] + "labels"):
        return files.absolute(f"{match[1]}labels{match[2] or ''}")
    return home


def _labelled(found: Discovery) -> tuple[set[str], set[tuple[str, str]]]:
    """Returns the labelled photos, and the folder and stem of each label file that was unusable."""
    pairs = [pair for one in found.readings for pair in (*one.pairs, *one.prelabels)]
    used = {one.source for pair in pairs for one in (pair.annotation, *pair.repeats)}
    unusable = {path for one in found.readings for path in one.paths} - used
    return (
        {pair.path for pair in pairs if pair.has_labels or yolo.is_named_background(pair.path)},
        {(files.parent(path), stem(os.path.splitext(path)[0])) for path in unusable},
    )


class Planner:
    """Reads each set once, and gives the photos that have no label their label files.

    Args:
        kind: The format that is written.
        extension: That of each photo's own file, or empty if one file holds many photos' labels.
        file_name: The start and the end of the name of such a file.
        output_dir: Where the labels go, in subfolders like the photos'. None follows their set.
    """

    def __init__(
        self, kind: Format, extension: str, file_name: Sequence[str], output_dir: str | None
    ) -> None:
        self._kind, self._extension, self._file_name = kind, extension, file_name
        self._output_dir = output_dir and files.absolute(output_dir)
        self._sets: dict[tuple[str, ImageIndex | None], Discovery] = {}
        self.findings = Findings()
        """What `make-records` would find wrong with the sets."""
        self.twins: list[str] = []
        """The photos whose names differ from another's only in the extension or the case."""

    def _set(self, folder: str, images: ImageIndex | None = None) -> Discovery:
        key = (top := discovery.set_around(folder), images)
        if key not in self._sets:
            paths = listing(top)
            whole = SetFolder(top, paths, images or ImageIndex(top, paths))
            self._sets[key] = discovery.read(whole, self.findings, with_records=False)
        return self._sets[key]

    def _own_file(self, photo: str, folder: str, is_twin: bool) -> str:
        """Returns a photo's label file, with the photo's extension if the name is taken."""
        whole = files.base_name(photo)
        name = os.path.splitext(whole)[0] + self._extension
        is_reserved = class_lists.FILE_NAMES.fullmatch(name.lower()) or own_split.is_list(name)
        return files.join(folder, whole + self._extension if is_twin or is_reserved else name)

    def _shared_file(self, folder: str) -> str:
        start, end = self._file_name
        names = (f"{start}{f'_{number}' * (number > 1)}{end}" for number in itertools.count(1))
        return next(path for name in names if not files.exists(path := files.join(folder, name)))

    def _of_root(self, root: str, photos: Sequence[str], output: str | None) -> list[Destination]:
        photo_set = label_set = self._set(root)
        if output and inner_path(output, photo_set.folder.top) is None:
            label_set = self._set(output, photo_set.folder.images)
        (done, unusable), (also_done, also_unusable) = _labelled(photo_set), _labelled(label_set)
        done, unusable = done | also_done, unusable | also_unusable
        every = {*photo_set.folder.images.paths, *photos}
        stems = collections.Counter((files.parent(path), stem(path)) for path in every)
        shared = "" if self._extension else self._shared_file(output or root)
        found: dict[str, Destination] = {}
        for photo in photos:
            key = files.parent(photo), stem(photo)
            home = key[0] if self._extension else root
            if home not in found:
                folder = _below(output or root, inner_path(home, root))
                if self._extension and not output:
                    folder = _usual_folder(home, photo_set, self._kind)
                found[home] = Destination(home, folder, photo_set, label_set)
            folder, is_twin = found[home].labels, stems[key] > 1
            target = shared or self._own_file(photo, folder, is_twin)
            is_taken = key in unusable or (folder, key[1]) in unusable or files.exists(target)
            if photo not in done and not is_taken:
                found[home].targets[photo] = target
                self.twins += [photo] * (is_twin and not shared)
        return [one for one in found.values() if one.targets]

    def destinations(self, photos: Sequence[str], named: Sequence[str]) -> list[Destination]:
        """Returns where the unlabelled photos' labels go. All paths are absolute.

        Args:
            photos: The photos that may be labelled.
            named: The folders that the user named, each of which is one batch with its subfolders.
        """
        by_root = collections.defaultdict(list)
        for photo in photos:
            holders = (folder for folder in named if inner_path(photo, folder))
            by_root[min(holders, key=len, default=files.parent(photo))].append(photo)
        names = list(map(_names, by_root))
        shared = shared_start(min(names), max(names)) if names else 0
        found = []
        for (root, members), own in zip(by_root.items(), names, strict=True):
            inner = "/".join(filter(None, own[shared:])).replace(":", "")
            output = self._output_dir and _below(self._output_dir, inner)
            found += self._of_root(root, members, output)
        return found
