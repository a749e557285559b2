"""COCO's metrics, and its format for results."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from pycocotools import mask as run_lengths

from object_detection.common.arrays import Array
from object_detection.config.metric_names import MetricSet
from object_detection.evaluation import drawing, matching
from object_detection.evaluation.structures import EvaluatedImage

_AREAS = (matching.ANY_AREA, (0, 32**2), (32**2, 96**2), (96**2, 1e10))
"""The areas in pixels of all objects, and of small, medium and large ones."""


def encode(masks: Iterable[Array]) -> list[Any]:
    """Returns the run-length encoding of each mask."""
    return [run_lengths.encode(np.asfortranarray(mask)) for mask in masks]


def encode_in_box(mask: Array, box: Sequence[float], size: Sequence[int]) -> Any:
    """Returns the run-length encoding of a box's mask, without going through the whole image."""
    pixels, (rows, columns) = drawing.mask_in_box(mask, box, size)
    across, down = np.nonzero(np.diff(pixels.T, prepend=False, append=False))
    changes = (across + columns.start) * size[0] + down + rows.start
    counts = np.diff(changes, prepend=0, append=size[0] * size[1]).tolist()
    return run_lengths.frPyObjects({"size": list(size), "counts": counts}, *size)


def _recall(matches: Sequence[matching.Matches], classes: list[int], is_counted: Array) -> Array:
    """Returns each class's recall by some detections, averaged over the IoUs, or else NaN."""
    detected, verdicts, labelled = (
        np.concatenate([getattr(one, name) for one in matches])
        for name in ("classes", "verdicts", "objects")
    )
    hits, length = (verdicts == matching.HIT).mean(axis=1) * is_counted, max(classes) + 1
    found = np.bincount(detected.astype(int), hits, length)[classes]
    objects = np.bincount(labelled.astype(int), minlength=length)[classes]
    return np.asarray(found / np.where(objects, objects, np.nan))


def _class_figures(kind: MetricSet, images: Sequence[EvaluatedImage], classes: list[int]) -> Array:
    """Returns [12, len(classes)] in the order of the summary tags, with NaN for no objects."""
    matches = (matching.match_by_area(i, kind.max_detections, kind.masks, _AREAS) for i in images)
    by_area, once = list(zip(*matches, strict=True)), np.ones((1, len(images)), int)
    precisions = [matching.accumulate(one, classes, once)[0] for one in by_area]
    ranks = np.concatenate([matching.class_ranks(one.classes) for one in by_area[0]])
    return np.array(
        [
            precisions[0].mean(axis=1),
            precisions[0][:, 0],
            precisions[0][:, 5],
            *(one.mean(axis=1) for one in precisions[1:]),
            *(_recall(by_area[0], classes, ranks < limit) for limit in (1, 10)),
            *(_recall(one, classes, ranks < kind.max_detections) for one in by_area),
        ]
    )


def metrics(
    kind: MetricSet, images: Sequence[EvaluatedImage], names: Mapping[int, str], per_class: bool
) -> dict[str, float]:
    """Returns the set's figures by tag, each a mean over the classes that have objects.

    As in pycocotools, -1 means that there was nothing to measure.
    """
    classes = sorted(names.keys() & {n for one in images for n in one.groundtruth.classes.tolist()})
    table = _class_figures(kind, images, classes) if classes else np.zeros((12, 0))
    means = (-1 if np.isnan(row).all() else np.nanmean(row) for row in table)
    result = dict(zip(kind.summary_tags, map(float, means), strict=True))
    by_class = dict(zip(classes, np.nan_to_num(table[0], nan=-1).tolist(), strict=True))
    for number, name in names.items() if per_class else ():
        result[kind.class_tag(name)] = by_class.get(number, -1.0)
    return result


def results(images: Sequence[EvaluatedImage]) -> list[dict[str, Any]]:
    """Returns COCO's results list. Images go by source_id, or by number if those do not serve."""
    ids = [image.source_id for image in images]
    if not all(ids) or len(set(ids)) < len(ids):
        ids = list(map(str, range(len(ids))))
    entries = []
    for name, image in zip(ids, images, strict=True):
        found = image.detections
        for row, box in enumerate(matching.rectangles(found.boxes, image.size).tolist()):
            entry = {
                "image_id": int(name) if name.isdecimal() else name,
                "category_id": int(found.classes[row]),
                "bbox": box,
                "area": box[2] * box[3],
                "score": float(found.scores[row]),
            }
            if image.detection_masks:
                mask = image.detection_masks[row]
                entry["area"] = float(run_lengths.area(mask))
                entry["segmentation"] = mask | {"counts": mask["counts"].decode()}
            entries.append(entry)
    return entries
