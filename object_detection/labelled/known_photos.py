"""The photos that a project has ever had, each with its split."""

from __future__ import annotations

import base64
import contextlib
import functools
import itertools
import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from object_detection.common import console
from object_detection.common.errors import InputError
from object_detection.common.parallel import prefetch
from object_detection.labelled import identity
from object_detection.labelled.dataset import CORNERS, HOLDOUT, TEST, TRAIN
from object_detection.labelled.formats import records
from object_detection.labelled.identity import Identity
from object_detection.storage import atomic, files

FILE = ".photos.json"
VERSION = 1
RECORD_FILE = re.compile(r"(train|test|holdout)\.record(-\d{5}-of-\d{5})?")


@dataclass(frozen=True)
class KnownPhoto:
    """One photo of a project."""

    identity: Identity
    split: str
    current: bool = True
    """Whether it is in the records now."""


@dataclass(frozen=True)
class KnownPhotos:
    """The content of the file beside a project's records."""

    photos: list[KnownPhoto] = field(default_factory=list)
    test_fraction: float | None = None
    """The fraction that the user asked for when the split was drawn."""
    seed: int | None = None
    training_set: str = ""
    """The `set_key` of the training records that the list was written with."""

    def find(self, identities: Sequence[Identity]) -> list[KnownPhoto | None]:
        found = identity.matches(identities, [one.identity for one in self.photos])
        return [None if index is None else self.photos[index] for index in found]

    def updated(self, newer: Sequence[KnownPhoto]) -> KnownPhotos:
        """Gives photos their newer splits, adds new ones, and forgets none."""
        later = replace(self, photos=list(newer)).find([one.identity for one in self.photos])
        kept = [
            KnownPhoto(old.identity, new.split if new else old.split, current=bool(new))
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


def read(folder: str) -> KnownPhotos:
    """Reads the file beside some records. Records of earlier releases have none."""
    path = files.join(folder, FILE)
    if not files.exists(path):
        return KnownPhotos()
    try:
        content = json.loads(files.read(path))
        if content["version"] > VERSION:
            raise InputError(f"{path}: written by a newer release. Upgrade to use this folder.")
        photos = [KnownPhoto(from_json(r), r["part"], r["current"]) for r in content["photos"]]
        return KnownPhotos(
            photos, content["test_fraction"], content["seed"], content["training_set"]
        )
    except (ValueError, LookupError, TypeError, RecursionError):
        raise InputError(
            f"{path}: this list of the project's photos is damaged. Copy it again, or remove it to"
            " go by the records alone."
        ) from None


def write(folder: str, known: KnownPhotos) -> None:
    rows = [to_json(p.identity) | {"part": p.split, "current": p.current} for p in known.photos]
    content = {
        "version": VERSION,
        "test_fraction": known.test_fraction,
        "seed": known.seed,
        "training_set": set_key(record_files(folder, TRAIN)),
    }
    atomic.write_atomically(
        files.join(folder, FILE), json.dumps(content | {"photos": rows}).encode()
    )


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
    return stored.updated(found)
