"""Renames a trained model's classes, and refuses names that would mix them up."""

from __future__ import annotations

from collections.abc import Mapping

from object_detection.common.console import listed, log
from object_detection.common.errors import InputError
from object_detection.config import label_map
from object_detection.config.label_map import LabelMap
from object_detection.protos.string_int_label_map_pb2 import StringIntLabelMap


def as_label_map(names: Mapping[int, str]) -> LabelMap:
    items = [{"id": number, "name": name} for number, name in names.items()]
    return LabelMap.of(StringIntLabelMap(item=items))


def renamed(trained: LabelMap | None, path: str) -> LabelMap:
    """Returns the label map at `path`, and warns of each trained class that it renames.

    Raises:
        InputError: It gives a trained class's name to another id.
    """
    labels = label_map.load(path)
    if trained and (moved := label_map.moved_classes(trained, labels)):
        raise InputError(
            f"{path}: it moves {listed(moved)}, but the model has learnt the old ids, so its "
            "detections would get the wrong names. Restore those ids, or leave --label_map out."
        )
    if trained:
        warn_of_renames(trained, labels)
    return labels


def warn_of_renames(trained: LabelMap, labels: LabelMap) -> None:
    if labels.path and (changes := label_map.renamed_classes(trained, labels)):
        log.warning(
            f"{labels.path} renames {listed(changes)}. The model still finds what it has learnt."
        )
