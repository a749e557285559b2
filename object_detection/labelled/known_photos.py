"""Answers for any photo, by its content: which split is it in, and was it trained on?

Records, `init`, training and `score` all ask here. `identity` says what counts as the same photo.
"""

from __future__ import annotations

import base64
import contextlib
import functools
import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from object_detection.common import console
from object_detection.common.arrays import Array
from object_detection.common.errors import InputError
from object_detection.common.parallel import prefetch
from object_detection.labelled import identity
from object_detection.labelled.dataset import CORNERS, HOLDOUT, TEST, TRAIN
from object_detection.labelled.formats import records
from object_detection.labelled.identity import Identity
from object_detection.storage import files, versioned_json
from object_detection.storage.photos import PixelMapping

FILE = ".photos.json"
VERSION = 2
RECORD_FILE = re.compile(r"(train|test|holdout)\.record(-\d{5}-of-\d{5})?")


@dataclass(frozen=True)
class KnownPhoto:
    """One photo of a project."""

    identity: Identity
    split: str
    current: bool = True
    """Whether it is in the records now."""
    origin: tuple[str, ...] = ()
    """The paths of its image file and of its label file, as they were read."""


@dataclass(frozen=True)
class TrainedPhotos:
    """The photos that some weights have been trained on."""

    photos: list[Identity] = field(default_factory=list)
    sketches: Array = field(default_factory=lambda: identity.sketches([]))
    """The sketches of those that an export named, which gives no thumbnails."""
    held_out: frozenset[str] = frozenset()
    """The digests of test photos that were compared closely with them all, and are no copies."""

    def contains(self, wanted: Sequence[Identity]) -> list[bool]:
        """Says for each photo whether it, or a copy of it, was trained on."""
        digests = {one.digest for one in self.photos}
        found = identity.matches(wanted, self.photos)
        sketched = identity.among_sketches(wanted, self.sketches) if len(self.sketches) else None
        return [
            one.digest in digests
            or (
                one.digest not in self.held_out
                and (found[row] is not None or bool(sketched and sketched[row]))
            )
            for row, one in enumerate(wanted)
        ]

    def added(self, photos: Sequence[Identity], held_out: Sequence[Identity]) -> TrainedPhotos:
        """Adds a training set, given with the test photos that are known to be no copies of it."""
        clear = itertools.compress(held_out, (not one for one in self.contains(held_out)))
        every = {one.digest: one for one in (*self.photos, *photos)}
        return TrainedPhotos(
            list(every.values()), self.sketches, frozenset(one.digest for one in clear)
        )


@dataclass(frozen=True)
class KnownPhotos:
    """The content of the file beside a project's records."""

    photos: list[KnownPhoto] = field(default_factory=list)
    test_fraction: float | None = None
    """The fraction that the user asked for when the split was drawn."""
    seed: int | None = None
    training_set: str = ""
    """The `set_key` of the training records that the list was written with."""
    pixel_mapping: PixelMapping = PixelMapping.CONTRAST
    """How the records' images of over 8 bits were mapped."""
    has_deep_images: bool = False
    version: int = VERSION
    """From version 2 on, no training photo is a copy of one in another split."""

    def current(self, *splits: str) -> list[Identity]:
        return [one.identity for one in self.photos if one.current and one.split in splits]

    def splits_of(self, identities: Sequence[Identity]) -> list[str | None]:
        """Returns the split that each photo or a copy of it has had, or None for a new photo."""
        return [one.split if one else None for one in self._find(identities)]

    def _find(self, identities: Sequence[Identity]) -> list[KnownPhoto | None]:
        found = identity.matches(identities, [one.identity for one in self.photos])
        return [None if index is None else self.photos[index] for index in found]

    def updated(self, newer: Sequence[KnownPhoto]) -> KnownPhotos:
        """Gives photos their newer splits, adds new ones, and forgets none."""
        later = replace(self, photos=list(newer))._find([one.identity for one in self.photos])
        kept = [
            replace(old, split=new.split if new else old.split, current=bool(new))
            for old, new in zip(self.photos, later, strict=True)
        ]
        by_digest = {one.identity.digest: one for one in (*kept, *newer)}
        return replace(self, photos=list(by_digest.values()))


def set_key(paths: Sequence[str]) -> str:
    """Returns a quick fingerprint of some record files, from their sizes and last bytes."""
    marks = [f"{files.size(path)}" for path in paths if files.is_remote(path)]
    for path in itertools.filterfalse(files.is_remote, paths):
        with files.opened(path) as file:
            file.seek(max(files.size(path) - 1024, 0))
            marks.append(f"{files.size(path)} {identity.digest(file.read())}")
    return identity.digest(str(sorted(marks)).encode())


def _identified(example: tuple[str, str, int, records.Features]) -> Identity:
    path, place, offset, features = example
    data, columns = features["encoded"][0], [features.get(f"object/bbox/{c}", ()) for c in CORNERS]
    boxes = np.array(list(zip(*columns, strict=False))).reshape(-1, 4)
    try:
        return identity.identify(
            data, place, boxes, functools.partial(records.image_at, path, offset)
        )
    except InputError:  # TensorFlow forgives some faults that Pillow does not.
        return identity.by_digest(identity.digest(data))


def in_records(paths: Iterable[str]) -> list[Identity]:
    """Returns the identity of each photo in some record files, in their order."""
    found: list[Identity] = []
    examples = ((path, *one) for path in paths for one in records.examples(path))
    with console.progress("Recognizing the photos in the records", None) as show:
        for one in prefetch(_identified, examples):
            found.append(one)
            show(len(found))
    return found


def to_json(one: Identity) -> dict[str, object]:
    boxes = None if one.boxes is None else one.boxes[:100].astype(float).round(4).tolist()
    thumbnail = base64.b64encode(one.thumbnail.tobytes() if one.thumbnail.any() else b"").decode()
    return {"digest": one.digest, "thumbnail": thumbnail, "boxes": boxes}


def from_json(row: dict[str, object]) -> Identity:
    if not row["thumbnail"]:
        return identity.by_digest(str(row["digest"]))
    thumbnail = np.frombuffer(base64.b64decode(str(row["thumbnail"])), np.uint8)
    boxes = None if row["boxes"] is None else np.array(row["boxes"], float).reshape(-1, 4)
    return Identity(str(row["digest"]), thumbnail.reshape(identity.SIDE**2), boxes)


def _parsed(content: dict[str, Any]) -> KnownPhotos:
    photos = [
        KnownPhoto(from_json(row), row["part"], row["current"], tuple(row.get("origin", ())))
        for row in content["photos"]
    ]
    facts = {key: content[key] for key in ("test_fraction", "seed", "training_set", "version")}
    mapping, is_deep = PixelMapping.of(content), content.get("has_deep_images", False)
    return KnownPhotos(photos, pixel_mapping=mapping, has_deep_images=is_deep, **facts)


def read(folder: str) -> KnownPhotos:
    """Reads the file beside some records. Records of earlier releases have none."""
    fix = "Copy it again, or remove it to go by the records alone."
    damage = f"this list of the project's photos is damaged. {fix}"
    return versioned_json.read(files.join(folder, FILE), VERSION, _parsed, damage) or KnownPhotos()


def write(folder: str, known: KnownPhotos) -> None:
    rows = [
        to_json(one.identity) | {"part": one.split, "current": one.current, "origin": one.origin}
        for one in known.photos
    ]
    content = vars(known) | {"version": VERSION, "pixel_mapping": known.pixel_mapping.value}
    content |= {"training_set": set_key(record_files(folder, TRAIN)), "photos": rows}
    versioned_json.write(files.join(folder, FILE), VERSION, content)


def origins(folder: str) -> dict[str, tuple[str, str]]:
    """Returns the paths of each photo and of its labels, by its digest in a folder's records."""
    photos = read(folder).photos
    return {one.identity.digest: (one.origin[0], one.origin[1]) for one in photos if one.origin}


def record_files(folder: str, split: str) -> list[str]:
    names = sorted(filter(RECORD_FILE.fullmatch, files.names(folder)))
    return [files.join(folder, name) for name in names if name.startswith(split)]


def of_folder(folder: str) -> KnownPhotos:
    """Returns a folder's list of photos, corrected by what its records now hold."""
    stored, found = read(folder), list[KnownPhoto]()
    for split in (HOLDOUT, TEST, TRAIN):
        for path in record_files(folder, split):
            with contextlib.suppress(InputError):  # Damaged records are there to be replaced.
                found += [KnownPhoto(one, split) for one in in_records([path])]
    if found and not stored.photos:  # The first release wrote no list.
        stored = KnownPhotos(pixel_mapping=PixelMapping.BITS)
    return stored.updated(found)
