"""The photos that a run and its ancestors were trained on."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field

from object_detection.common.errors import Findings, InputError
from object_detection.config import sources
from object_detection.labelled import identity, known_photos
from object_detection.labelled.dataset import TRAIN
from object_detection.labelled.identity import Identity, by_digest
from object_detection.runs.run_folder import RunFolder
from object_detection.storage import atomic, files, outputs
from object_detection.zoo import catalog

FILE = "trained_photos.json"
VERSION = 1
_MOST_BYTES_AT_START = 10**8
"""The most of another program's records that are read for their photos as training starts."""


@dataclass
class _Content:
    photos: list[Identity] = field(default_factory=list)
    sets: dict[str, bool] = field(default_factory=dict)
    """Each training set that the run has had, and whether its photos are listed."""


def _read(folder: str) -> _Content | None:
    path = files.join(folder, FILE)
    try:
        content = json.loads(files.read(path))
        if content["version"] > VERSION:
            raise InputError(f"{path}: written by a newer release. Upgrade to open this run.")
        return _Content(list(map(known_photos.from_json, content["photos"])), dict(content["sets"]))
    except (FileNotFoundError, NotADirectoryError, ValueError, LookupError, TypeError):
        return None


def write(folder: str, photos: Sequence[Identity], sets: dict[str, bool] | None = None) -> None:
    rows = list(map(known_photos.to_json, {one.digest: one for one in photos}.values()))
    content = {"version": VERSION, "sets": sets or {}, "photos": rows}
    atomic.write_atomically(files.join(folder, FILE), json.dumps(content).encode())


def _listed(paths: Sequence[str]) -> list[Identity] | None:
    """Returns the photos of training records that we made, without reading the records."""
    folder = files.parent(paths[0])
    known = known_photos.read(folder)
    if known.training_set != known_photos.set_key(paths):
        return None
    return [one.identity for one in known.photos if one.current and one.split == TRAIN]


def note(run: str, training_records: Sequence[str], starting_weights: str) -> None:
    """Adds a training set's photos to a run's list, and at first those of its starting weights.

    Args:
        run: The run's folder.
        training_records: The record files that it is about to train on.
        starting_weights: Its fine_tune_checkpoint, which may be empty.
    """
    content, key = _read(run), known_photos.set_key(training_records)
    if content and key in content.sets:
        return
    if content is None:
        content = _Content()
        if starting_weights and not starting_weights.startswith(catalog.SCHEME):
            is_folder = files.is_folder(starting_weights)
            with contextlib.suppress(InputError):
                content.photos += (
                    of(starting_weights if is_folder else files.parent(starting_weights)) or ()
                )
    photos = None
    with contextlib.suppress(InputError):  # Training itself reports a damaged record.
        photos = _listed(training_records)
        is_quick = sum(map(files.size, training_records)) <= _MOST_BYTES_AT_START
        if photos is None and is_quick and not any(map(files.is_remote, training_records)):
            photos = known_photos.in_records(training_records)
    write(run, content.photos + (photos or []), content.sets | {key: photos is not None})


def count_among(run: str, records: Sequence[str]) -> int:
    """Returns how many photos of some records that we made are in a run's list."""
    content, name = _read(run), known_photos.RECORD_FILE.fullmatch(files.base_name(records[0]))
    known = known_photos.read(files.parent(records[0])).photos if content and name else []
    photos = [one.identity for one in known if one.current and name and one.split == name[1]]
    found = identity.matches(photos, content.photos if content else [])
    return len(found) - found.count(None)


def training_set(run: RunFolder) -> sources.DataSource | None:
    """Returns a run's training records, if they are at hand. Another trainer's may be far away."""
    if not (run.config and run.checkpoints):
        return None
    reader = run.config.message.train_input_reader
    paths = (*reader.tf_record_input_reader.input_path, reader.label_map_path)
    if any(map(files.is_remote, paths)) and not (run.labels or files.is_remote(run.path)):
        return None
    with contextlib.suppress(InputError):
        return sources.training_set(run.config, Findings())
    return None


def of(folder: str) -> list[Identity] | None:
    """Returns the photos that the weights in a folder have learnt, or None if that is not known.

    A run of an earlier release has no list, so its training records stand for it.
    """
    content = _read(folder)
    if content and all(content.sets.values()):
        return content.photos
    if digests := outputs.read_record(folder, "export.json").get("trained_on"):
        return list(map(by_digest, str(digests).split()))
    run = RunFolder.read(folder)
    if not (data := training_set(run)):
        return None
    earlier = known_photos.read(files.parent(data.paths[0])).photos
    return [
        *(content.photos if content else ()),
        *known_photos.in_records(data.paths),
        *(one.identity for one in earlier if one.split == TRAIN),
    ]
