"""COCO's metrics, by pycocotools, and its format for results."""

from __future__ import annotations

import collections
import contextvars
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from pycocotools import coco, cocoeval
from pycocotools import mask as run_lengths

from object_detection.common.arrays import Array
from object_detection.config.metric_names import MetricSet
from object_detection.evaluation.structures import EvaluatedImage

Annotation = dict[str, Any]

_IS_OUR_CALL = contextvars.ContextVar("is_our_call", default=False)


def _print_for_others(*words: object, **options: Any) -> None:
    if not _IS_OUR_CALL.get():
        print(*words, **options)


# pycocotools prints its progress and tables. Redirecting stdout would silence other threads too.
coco.print = cocoeval.print = _print_for_others


def encode(masks: Iterable[Array]) -> list[Any]:
    """Returns the run-length encoding of each mask."""
    return [run_lengths.encode(np.asfortranarray(mask)) for mask in masks]


def _annotations(
    image_id: int | str, size: tuple[int, int], boxes: Array, classes: Array, masks: list[Any]
) -> list[Annotation]:
    top, left, bottom, right = (boxes * np.tile(size, 2)).T
    pixels = np.stack([left, top, right - left, bottom - top], axis=1).tolist()
    return [
        {"image_id": image_id, "category_id": number, "bbox": box, "area": box[2] * box[3]}
        | ({"segmentation": masks[row]} if masks else {})
        for row, (box, number) in enumerate(zip(pixels, classes.tolist(), strict=True))
    ]


def _groundtruth(image_id: int, image: EvaluatedImage, masks: bool) -> list[Annotation]:
    objects, encoded = image.groundtruth, image.groundtruth_masks if masks else []
    entries = _annotations(image_id, image.size, objects.boxes, objects.classes, encoded)
    for entry, crowd, area in zip(entries, objects.crowd, objects.areas.tolist(), strict=True):
        entry |= {"iscrowd": int(crowd), "area": area if area > 0 else entry["area"]}
    return entries


def _detections(image_id: int | str, image: EvaluatedImage, masks: bool) -> list[Annotation]:
    found, encoded = image.detections, image.detection_masks if masks else []
    entries = _annotations(image_id, image.size, found.boxes, found.classes, encoded)
    for entry, score in zip(entries, found.scores.tolist(), strict=True):
        entry["score"] = score
        if masks:
            entry["area"] = float(run_lengths.area(entry["segmentation"]))
    return entries


def _class_stats(
    groundtruth: list[Annotation],
    detections: list[Annotation],
    images: Sequence[EvaluatedImage],
    kind: MetricSet,
) -> Array:
    """Returns pycocotools' twelve figures for one class."""
    numbers = sorted({entry["image_id"] for entry in (*groundtruth, *detections)})
    sets = []
    for entries in (groundtruth, detections):
        sets.append(coco.COCO())
        sets[-1].dataset = {
            "images": [
                {"id": n, "height": images[n].size[0], "width": images[n].size[1]} for n in numbers
            ],
            "categories": [{"id": groundtruth[0]["category_id"]}],
            "annotations": [entry | {"id": number} for number, entry in enumerate(entries, 1)],
        }
        sets[-1].createIndex()
    evaluation = cocoeval.COCOeval(*sets, "segm" if kind.masks else "bbox")
    evaluation.params.maxDets = [min(n, kind.max_detections) for n in (1, 10, kind.max_detections)]
    evaluation.evaluate()
    evaluation.accumulate()
    # Its summarize() knows no limit but 100. The axes left are IoU, (recall,) size and limit.
    precision, recall = evaluation.eval["precision"][:, :, 0], evaluation.eval["recall"][:, 0]
    by_size = precision[..., -1].mean(axis=(0, 1))
    at_50_and_75 = precision[[0, 5], :, 0, -1].mean(axis=1)
    recalls = recall.mean(axis=0)
    return np.concatenate([by_size[:1], at_50_and_75, by_size[1:], recalls[0], recalls[1:, -1]])


def metrics(
    kind: MetricSet, images: Sequence[EvaluatedImage], names: Mapping[int, str], per_class: bool
) -> dict[str, float]:
    """Returns the set's figures. As in pycocotools, -1 means that there was nothing to measure.

    Each figure is a mean over the classes that have objects. pycocotools takes 200 kB for each
    class that it is given, so it gets one at a time.
    """
    groundtruth, detections = collections.defaultdict(list), collections.defaultdict(list)
    for number, image in enumerate(images):
        for entry in _groundtruth(number, image, kind.masks):
            groundtruth[entry["category_id"]].append(entry)
        for entry in _detections(number, image, kind.masks):
            detections[entry["category_id"]].append(entry)
    token = _IS_OUR_CALL.set(True)
    try:
        present = sorted(groundtruth.keys() & names.keys())
        stats = {n: _class_stats(groundtruth[n], detections[n], images, kind) for n in present}
    finally:
        _IS_OUR_CALL.reset(token)
    table = np.reshape(list(stats.values()), (-1, len(kind.summary_tags)))
    means = (column[column > -1].mean() if (column > -1).any() else -1 for column in table.T)
    result = dict(zip(kind.summary_tags, map(float, means), strict=True))
    for number, name in names.items() if per_class else ():
        result[kind.class_tag(name)] = float(stats[number][0]) if number in stats else -1.0
    return result


def results(images: Sequence[EvaluatedImage]) -> list[Annotation]:
    """Returns COCO's results list. Images go by source_id, or by number if those do not serve."""
    ids = [image.source_id for image in images]
    if not all(ids) or len(set(ids)) < len(ids):
        ids = list(map(str, range(len(ids))))
    entries = []
    for name, image in zip(ids, images, strict=True):
        image_id = int(name) if name.isdecimal() else name
        entries += _detections(image_id, image, bool(image.detection_masks))
    for entry in entries:
        if mask := entry.get("segmentation"):
            entry["segmentation"] = mask | {"counts": mask["counts"].decode()}
    return entries
