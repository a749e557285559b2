"""Where a run and an export store the photos that they were trained on."""

from __future__ import annotations

import base64
import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from object_detection.common.errors import Findings, InputError
from object_detection.config import sources
from object_detection.labelled import identity, known_photos
from object_detection.labelled.dataset import HOLDOUT, TEST, TRAIN
from object_detection.labelled.formats import records
from object_detection.labelled.identity import Identity, by_digest
from object_detection.labelled.known_photos import KnownPhotos, TrainedPhotos
from object_detection.runs import layout
from object_detection.runs.run_folder import RunFolder
from object_detection.storage import files, outputs, versioned_json
from object_detection.storage.photos import PixelMapping
from object_detection.zoo import catalog

FILE = "trained_photos.json"
VERSION = 2
_MOST_BYTES_AT_START = 10**8
"""The most of another program's records that are read for their photos as training starts."""


@dataclass(frozen=True)
class _Content:
    trained: TrainedPhotos
    pixel_mapping: PixelMapping
    sets: dict[str, bool] = field(default_factory=dict)
    """Each training set that the run has had, and whether its photos are listed."""


def _encoded(trained: TrainedPhotos) -> dict[str, str]:
    return {
        "trained_sketches": base64.b64encode(trained.sketches.tobytes()).decode(),
        "held_out": " ".join(sorted(trained.held_out)),
    }


def _decoded(photos: list[Identity], stored: Mapping[str, Any]) -> TrainedPhotos:
    sketches = np.frombuffer(base64.b64decode(stored.get("trained_sketches", "")), "<i2")
    held_out = frozenset(str(stored.get("held_out", "")).split())
    return TrainedPhotos(photos, sketches.reshape(-1, identity.SKETCH), held_out)


def for_manifest(trained: TrainedPhotos) -> dict[str, str]:
    """Returns an export's entries. Thumbnails would show the photos to whoever gets the model."""
    own = identity.sketches([one for one in trained.photos if one.thumbnail.any()])
    sketches = np.unique(np.concatenate([trained.sketches, own]), axis=0)
    digests = " ".join(sorted({one.digest for one in trained.photos}))
    return {"trained_on": digests, **_encoded(replace(trained, sketches=sketches))}


def of_manifest(manifest: Mapping[str, Any]) -> TrainedPhotos | None:
    """Returns the photos that an export was trained on, or None if it does not say."""
    with contextlib.suppress(ValueError, TypeError):
        if isinstance(digests := manifest.get("trained_on"), str):
            return _decoded(list(map(by_digest, digests.split())), manifest)
    return None


def _parsed(content: dict[str, Any]) -> _Content:
    trained = _decoded(list(map(known_photos.from_json, content["photos"])), content)
    return _Content(trained, PixelMapping.of(content), dict(content["sets"]))


def _read(folder: str) -> _Content | None:
    return versioned_json.read(files.join(folder, FILE), VERSION, _parsed)


def write(
    folder: str, trained: TrainedPhotos, mapping: PixelMapping, sets: dict[str, bool] | None = None
) -> None:
    content: dict[str, object] = {"sets": sets or {}, "pixel_mapping": mapping.value}
    content |= _encoded(trained) | {"photos": list(map(known_photos.to_json, trained.photos))}
    versioned_json.write(files.join(folder, FILE), VERSION, content)


def pixel_mapping(folder: str) -> PixelMapping:
    """Returns the mapping of deep images that the weights in a run or an export have learnt."""
    content = _read(folder)
    manifest = {} if content else outputs.read_record(folder, "export.json")
    return content.pixel_mapping if content else PixelMapping.of(manifest)


def _at_start(run: str, starting_weights: str) -> _Content:
    """Returns the list that a run starts with. One with checkpoints is an earlier release's."""
    trained = None
    if starting_weights and not starting_weights.startswith(catalog.SCHEME):
        is_folder = files.is_folder(starting_weights)
        with contextlib.suppress(InputError):
            trained = of(starting_weights if is_folder else files.parent(starting_weights))
    mapping = PixelMapping.BITS if layout.listing(run) else PixelMapping.CONTRAST
    return _Content(trained or TrainedPhotos(), mapping)


def _list_of(paths: Sequence[str]) -> KnownPhotos | None:
    """Returns the list that we wrote with some training records, if they still are those."""
    with contextlib.suppress(InputError):
        known = known_photos.read(files.parent(paths[0]))
        return known if known.training_set == known_photos.set_key(paths) else None
    return None


def note(run: str, training_records: Sequence[str], starting_weights: str) -> None:
    """Adds a training set's photos to a run's list, and at first those of its starting weights.

    Args:
        run: The run's folder.
        training_records: The record files that it is about to train on.
        starting_weights: Its fine_tune_checkpoint, which may be empty.
    """
    content = _read(run) or _at_start(run, starting_weights)
    if (key := known_photos.set_key(training_records)) in content.sets:
        return
    photos, held_out, mapping = None, [], content.pixel_mapping
    if known := _list_of(training_records):
        photos, mapping = known.current(TRAIN), known.pixel_mapping
        held_out = known.current(TEST, HOLDOUT) if known.version > 1 else []
    elif not any(map(files.is_remote, training_records)):
        with contextlib.suppress(InputError):  # Training itself reports a damaged record.
            if sum(map(files.size, training_records)) <= _MOST_BYTES_AT_START:
                photos = known_photos.in_records(training_records)
    trained = content.trained.added(photos or [], held_out)
    write(run, trained, mapping, content.sets | {key: photos is not None})


def names_among(run: str, paths: Sequence[str]) -> list[str]:
    """Returns the names of the images that a run was trained on, in test records that we made."""
    content, name = _read(run), known_photos.RECORD_FILE.fullmatch(files.base_name(paths[0]))
    if not (content and name):
        return []
    listed = known_photos.read(files.parent(paths[0])).current(name[1])
    digests = {
        one.digest
        for one, is_trained in zip(listed, content.trained.contains(listed), strict=True)
        if is_trained
    }
    examples = (one for path in paths if digests for one in records.examples(path))
    return [
        next(iter(features.get("filename", ())), b"").decode(errors="replace") or place
        for place, _, features in examples
        if identity.digest(features["encoded"][0]) in digests
    ]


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


def of(folder: str) -> TrainedPhotos | None:
    """Returns the photos that the weights in a folder have learnt, or None if that is not known.

    A run of an earlier release has no list, so its training records stand for it.
    """
    content = _read(folder)
    if content and content.trained.photos and all(content.sets.values()):
        return content.trained
    if exported := of_manifest(outputs.read_record(folder, "export.json")):
        return exported
    if not (data := training_set(RunFolder.read(folder))):
        return None
    earlier = known_photos.read(files.parent(data.paths[0])).photos
    photos = [one.identity for one in earlier if one.split == TRAIN]
    trained = content.trained if content else TrainedPhotos()
    return trained.added([*photos, *known_photos.in_records(data.paths)], [])
