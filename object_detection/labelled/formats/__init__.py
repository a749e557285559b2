"""One module for each labelling format, and the table of them."""

from __future__ import annotations

from typing import Protocol

from object_detection.common.errors import Findings
from object_detection.labelled.dataset import LabelledSet
from object_detection.labelled.folder import LabelFile, SetFolder
from object_detection.labelled.formats import (
    coco,
    createml,
    csv_table,
    cvat,
    edge_impulse,
    keras_yolo,
    kitti,
    label_studio,
    labelme,
    model_maker,
    open_images,
    records,
    retinanet,
    unread,
    via,
    voc,
    yolo,
)


class Format(Protocol):
    """What each format's module has."""

    NAME: str

    def recognizes(self, file: LabelFile) -> bool:
        """Says whether a file holds labels in this format, even if it is damaged."""

    def read(self, paths: list[str], folder: SetFolder, findings: Findings) -> LabelledSet:
        """Reads the files that it recognized. What is wrong with single ones goes to `findings`."""


FORMATS: tuple[Format, ...] = (
    *(unread, records, edge_impulse),
    *(cvat, voc),
    *(label_studio, createml, via, labelme, coco),
    *(open_images, model_maker, retinanet, keras_yolo, kitti, csv_table, yolo),
)
"""A file belongs to the first that recognizes it, so the stricter of two alike comes first."""
