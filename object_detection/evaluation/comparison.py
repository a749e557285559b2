"""The figures that `score` gives for several models on the same images."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypedDict

import numpy as np

from object_detection.config import metric_names
from object_detection.evaluation import analysis, bootstrap, coco, counting, matching
from object_detection.evaluation.bootstrap import Difference
from object_detection.evaluation.structures import EvaluatedImage

VERSION = 1
_COCO_LIMIT = 100


class _Compared(TypedDict, total=False):
    difference: Difference
    mask_mAP: float
    """COCO's for masks, if the model and the labels have them."""


class Figures(_Compared):
    """One model's average precision. Each model but the first also has a `difference`."""

    mAP: float
    """COCO's, over the classes that have objects."""
    mAP50: float
    classes: dict[str, float]
    """Each of those classes' AP at IoU 0.5."""
    threshold: float
    """The score threshold with the best F1 on these images."""
    count_errors: dict[str, float]
    """Each class's mean absolute error in the count per image, at that threshold."""


class ModelScore(Figures):
    """One model's entry in `Scores`."""

    model: str
    trained_on: int | None
    """How many of the data's photos it was trained on, or None if that is not known."""
    milliseconds: float
    classes_without_objects: list[str]
    """Its classes that the images have no object of, and that no AP covers."""


class Scores(TypedDict):
    """The result of `score`."""

    version: int
    data: str
    images: int
    """How many images were scored."""
    left_out: int
    models: list[ModelScore]


def figures(models: Sequence[Sequence[EvaluatedImage]], names: Mapping[int, str]) -> list[Figures]:
    """Returns the figures of each model's detections, or none if the images have no objects."""
    most = max(len(image.groundtruth) for image in models[0])
    limit = _COCO_LIMIT if most <= _COCO_LIMIT else 2 * most
    matches = [[matching.match(image, limit) for image in images] for images in models]
    classes = np.unique(np.concatenate([one.objects for one in matches[0]])).tolist()
    if not classes:
        return []
    result: list[Figures] = []
    for one, images in zip(matches, models, strict=True):
        (table,) = matching.accumulate(one, classes, np.ones((1, len(one)), int))
        by_class = {names[n]: float(row[0]) for n, row in zip(classes, table, strict=True)}
        threshold = analysis.best_threshold(images) or 0.5
        errors = counting.count_errors(images, threshold)
        result.append(
            {
                "mAP": float(table.mean()),
                "mAP50": float(table[:, 0].mean()),
                "classes": by_class,
                "threshold": threshold,
                "count_errors": {names[n]: error for n, error in errors.items()},
            }
        )
        if any(image.groundtruth_masks for image in images):
            kind = replace(metric_names.SETS[metric_names.COCO_MASKS], max_detections=limit)
            result[-1]["mask_mAP"] = coco.metrics(kind, images, names, False)[kind.summary_tags[0]]
    if len(models) > 1:
        for later, difference in zip(
            result[1:], bootstrap.differences(matches, classes), strict=True
        ):
            later["difference"] = difference
    return result
