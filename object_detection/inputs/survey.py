"""Reads every record of a set, to count its boxes and to find what training would not notice."""

from __future__ import annotations

import collections
import contextlib
from dataclasses import dataclass

import numpy as np
from PIL import Image

from object_detection.common import console
from object_detection.common.arrays import Array
from object_detection.common.errors import Findings
from object_detection.common.parallel import prefetch
from object_detection.config.sources import DataSource
from object_detection.inputs.dataset import RecordDataset
from object_detection.labelled import identity
from object_detection.storage import files, photos

_MOST_ERRORS = 100


@dataclass(frozen=True)
class Survey:
    """What the records of one set hold."""

    dataset: RecordDataset
    names: list[str]
    identities: list[identity.Identity]
    boxes: Array
    """[N, 7], as anchor_fit takes it."""
    images_by_class: collections.Counter[int]
    boxes_by_class: collections.Counter[int]
    boxes_per_image: list[int]
    """How many rows of `boxes` each image has, in their order."""

    @property
    def source(self) -> DataSource:
        return self.dataset.source


def read(dataset: RecordDataset, findings: Findings) -> Survey:
    def look(number: int) -> tuple[str, identity.Identity, Array] | None:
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
            try:
                known = identity.identify(
                    record.encoded,
                    record.place,
                    rows[:, 1:5],
                    lambda: dataset.record(number).encoded,
                )
            except photos.Undecodable:  # TensorFlow forgives some faults that Pillow does not.
                again = photos.encoded(Image.fromarray(example.image), "PNG")
                known = identity.identify(again, record.place, rows[:, 1:5])
            return record.name, known, rows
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
    boxes = np.concatenate([np.zeros((0, 7)), *(rows for _, _, rows in seen)])
    per_image = (int(number) for _, _, rows in seen for number in set(rows[:, 0]))
    counts = collections.Counter(per_image), collections.Counter(map(int, boxes[:, 0]))
    return Survey(
        dataset,
        [one[0] for one in seen],
        [one[1] for one in seen],
        boxes,
        *counts,
        [len(one[2]) for one in seen],
    )


def warn_of_copies(training: Survey, other: Survey, findings: Findings) -> None:
    groups = identity.groups(other.names + training.names, other.identities + training.identities)
    trained = dict(zip(groups[len(other.names) :], training.names, strict=True))
    shared = [(n, trained[g]) for n, g in zip(other.names, groups, strict=False) if g in trained]
    if shared:
        first, second = shared[0]
        example = f', such as "{first}", a copy of "{second}"' if first and second else ""
        findings.warn(
            other.source.paths[0],
            f"training and evaluation share {console.counted(len(shared), 'image')} of the"
            f" {len(other.names)} here{example}, so the scores will look better than they are."
            " Evaluate on photos that training never sees.",
        )
