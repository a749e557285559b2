"""Reads every record of a set, to count its boxes and to find what training would not notice."""

from __future__ import annotations

import collections
import contextlib
from dataclasses import dataclass

import numpy as np
from PIL import Image

from object_detection import console, files
from object_detection.arrays import Array
from object_detection.config.sources import DataSource
from object_detection.errors import Findings
from object_detection.inputs.dataset import RecordDataset
from object_detection.inputs.decoder import Record
from object_detection.labelled import copies
from object_detection.parallel import prefetch

_MOST_ERRORS = 100


@dataclass(frozen=True)
class Survey:
    """This is what the records of one set hold."""

    dataset: RecordDataset
    names: list[str]
    thumbnails: list[Array]
    boxes: Array
    """It is [N, 7], as anchor_fit takes it."""
    images_by_class: collections.Counter[int]
    boxes_by_class: collections.Counter[int]

    @property
    def source(self) -> DataSource:
        return self.dataset.source


def _is_sideways(record: Record, height: int, width: int) -> bool:
    """Says whether the boxes were drawn on the photo turned by a quarter, as EXIF asks."""
    if height != width and record.claimed_size == (height, width):
        return True
    reach = record.reach * (height, width)
    return bool((record.reach > 1.02).any() and (reach <= (width + 1, height + 1)).all())


def read(dataset: RecordDataset, findings: Findings) -> Survey:
    def look(number: int) -> tuple[str, Array, Array, str] | None:
        with findings.collecting():
            record = dataset.record(number)
            example = record.decode(dataset.source.masks)
            objects, (height, width) = example.objects, example.size
            rows = np.column_stack(
                [
                    objects.classes,
                    objects.boxes[:, [1, 0, 3, 2]],
                    np.tile((width, height), (len(objects), 1)),
                ]
            )
            sideways = record.place if _is_sideways(record, height, width) else ""
            return record.name, copies.thumbnail(Image.fromarray(example.image)), rows, sideways
        return None

    seen = []
    with (
        console.progress(
            f"Reading {files.base_name(dataset.source.paths[0])}", len(dataset)
        ) as show,
        contextlib.closing(prefetch(look, range(len(dataset)))) as results,
    ):
        for done, result in enumerate(results, 1):
            seen += [result] if result else []
            show(done)
            if len(findings.errors) > _MOST_ERRORS:
                break
    dataset.report(final=True)
    if sideways := [place for *_, place in seen if place]:
        findings.warn(
            sideways[0],
            f"the boxes of {console.counted(len(sideways), 'record')}, such as this, fit only the"
            " photo turned on its side. TensorFlow ignores a photo's EXIF rotation, so they are"
            " off their objects. Make the records again with `object-detection make-records`.",
        )
    boxes = np.concatenate([np.zeros((0, 7)), *(rows for _, _, rows, _ in seen)])
    per_image = (int(number) for _, _, rows, _ in seen for number in set(rows[:, 0]))
    counts = collections.Counter(per_image), collections.Counter(map(int, boxes[:, 0]))
    return Survey(dataset, [one[0] for one in seen], [one[1] for one in seen], boxes, *counts)


def warn_of_copies(training: Survey, other: Survey, findings: Findings) -> None:
    names = training.names + other.names
    parts = ["train"] * len(training.names) + ["other"] * len(other.names)
    if shared := copies.shared(
        copies.groups(names, training.thumbnails + other.thumbnails), parts, "train"
    ):
        first, second = (names[index] for index in shared[0])
        example = f', such as "{first}", a copy of "{second}"' if first and second else ""
        findings.warn(
            other.source.paths[0],
            f"training and evaluation share {console.counted(len(shared), 'image')} of the"
            f" {len(other.names)} here{example}, so the scores will look better than they are."
            " Evaluate on photos that training never sees.",
        )
