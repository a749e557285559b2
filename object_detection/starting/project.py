"""Writes a new project: records under data/, and a pipeline.config that is fitted to them."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, replace

import numpy as np

from object_detection.common import console
from object_detection.common.errors import InputError
from object_detection.config import locations
from object_detection.config.fitting import recipe, starter
from object_detection.config.fitting.recipe import InitOptions, StartingWeights
from object_detection.labelled import conversion, known_photos
from object_detection.labelled.earlier_run import EarlierRun
from object_detection.labelled.record_writer import Records
from object_detection.protos import model_pb2
from object_detection.runs import layout
from object_detection.storage import atomic, files, outputs
from object_detection.zoo import catalog, download

_UNFINISHED = ".init.json"
"""The list of the files that `init` is writing, which is removed once they are all there."""
_DATA = [f"data/{name}" for name in ("train.record", "test.record", layout.LABEL_MAP)]
_FEWEST_TO_LEARN, _FEWEST_TO_SCORE = 10, 3


@dataclass(frozen=True)
class Project:
    """What `init` wrote. As a path, it stands for its config."""

    config: str
    records: Records
    run: str
    """A folder that holds no earlier run."""

    def __fspath__(self) -> str:
        return self.config


def _fresh_run(folder: str) -> str:
    """Returns a folder with no run in it, and makes it unless `train` takes it by default."""
    names = itertools.chain(["run"], (f"run{number}" for number in itertools.count(2)))
    run = next(path for name in names if not files.exists(path := files.join(folder, name)))
    if files.base_name(run) != "run":
        files.make_folder(run)
    return run


def refuse_overwriting(folder: str) -> None:
    leftovers = outputs.read_record(folder, _UNFINISHED).get("files", ())
    data = [f"data/{name}" for name in sorted(files.names(files.join(folder, "data")))]
    ours = [name for name in data if (".record" in name or name in _DATA) and "/." not in name]
    for name in (layout.CONFIG, *ours):
        if name not in leftovers and files.exists(files.join(folder, name)):
            raise InputError(
                f"{files.join(folder, name)} is there already, and init overwrites nothing. Name"
                " another --output_dir."
            )


def _name_scarce_classes(records: Records) -> None:
    for part, least, verb in (
        ("train", _FEWEST_TO_LEARN, "learn"),
        ("test", _FEWEST_TO_SCORE, "score"),
    ):
        counts = records.class_boxes[part]
        scarce = [
            f"{name} ({counts[n]})" for n, name in records.classes.items() if counts[n] < least
        ]
        if scarce:
            console.log.info(
                f"Too few boxes in {part}.record to {verb} well: {console.listed(scarce)}. Label"
                f" more, until each has at least {least}."
            )


def write(
    folder: str,
    labels: str,
    reading: conversion.Options,
    model: model_pb2.DetectionModel,
    start: StartingWeights | None,
    options: InitOptions,
) -> Project:
    """Writes the project for the labelled set at `labels`. A mistake in the set writes nothing."""
    is_clear = files.same(folder, ".") or not any(map(files.exists, _DATA))
    is_local = start and not catalog.find(start.path, "--weights")
    earlier = EarlierRun.of(start.path) if start and is_local else None
    if earlier and reading.split:
        split = replace(reading.split, known=earlier.known, trained=earlier.trained)
        reading = replace(reading, split=split, earlier_labels=earlier.labels)

    def for_config(path: str) -> str:
        """Returns a path from the project's folder, so that the project can move."""
        if path.startswith(catalog.SCHEME) or files.is_remote(path):
            return path
        return files.relative(path, folder)

    config = files.join(folder, layout.CONFIG)
    photo_list = f"data/{known_photos.FILE}"
    names = [*_DATA, "data/holdout.record", photo_list, layout.CONFIG]
    names += earlier.file_names() if earlier else []
    with (
        conversion.prepared(labels, reading) as prepared,
        outputs.writing(folder, _UNFINISHED, names, "Name another --output_dir.", [photo_list]),
    ):
        prepared.masks &= bool(reading.masks) or prepared.has_outlines
        records = prepared.write(files.join(folder, "data"))
        train, test, map_path = (for_config(files.join(folder, name)) for name in _DATA)
        boxes = np.concatenate(records.training_boxes)
        facts = recipe.DataFacts(
            train,
            test,
            map_path,
            records.classes,
            records.images["train"],
            boxes,
            records.most_boxes,
            records.masks,
            records.training_boxes,
        )
        if start:
            path = earlier.copy_into(folder) if earlier else start.path
            start = replace(start, path=for_config(path))
        chosen = recipe.choose(model, start, facts, options)
        if not is_clear:  # The same relative paths lead to other records from here.
            locations.mark_project(folder, folder)
        atomic.write_atomically(config, starter.text(chosen, start, facts, options).encode())
    files.remove(files.join(folder, _UNFINISHED))
    for note in chosen.notes:
        console.log.info(note)
    _name_scarce_classes(records)
    archive = catalog.find(start.path, "--weights") if start else None
    if archive and not files.is_folder(download.folder_of(archive)):
        length = f" ({console.size(archive.bytes)})" if archive.bytes else ""
        console.log.info(f"Training will first download {archive.name}{length}.")
    return Project(config, records, _fresh_run(folder))
