"""COCO's metrics, by pycocotools, and its format for results."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from pycocotools import coco, cocoeval
from pycocotools import mask as run_lengths

from object_detection.config.metric_names import MetricSet
from object_detection.evaluation.scene import Scene
from object_detection.inputs.example import Array

# pycocotools prints its progress and tables. Redirecting stdout would silence other threads too.
for _module in (coco, cocoeval):
    _module.print = lambda *words, **options: None


def encode(masks: Iterable[Array]) -> list[Any]:
    return [run_lengths.encode(np.asfortranarray(mask)) for mask in masks]


def _in_pixels(boxes: Array, size: tuple[int, int]) -> list[list[float]]:
    """x, y, width, height."""
    top, left, bottom, right = (boxes * np.tile(size, 2)).T
    return np.stack([left, top, right - left, bottom - top], axis=1).tolist()  # type: ignore[no-any-return]


def _annotations(image: int | str, scene: Scene, true: bool, masks: bool) -> list[dict[str, Any]]:
    source = scene.truth if true else scene.found
    entries = []
    for row, box in enumerate(_in_pixels(source.boxes, scene.size)):
        entry: dict[str, Any] = {
            "image_id": image,
            "category_id": int(source.classes[row]),
            "bbox": box,
        }
        area = box[2] * box[3]
        if masks:
            entry["segmentation"] = (scene.true_masks if true else scene.found_masks)[row]
            area = area if true else float(run_lengths.area(entry["segmentation"]))
        if true:
            entry["iscrowd"] = int(scene.truth.crowd[row])
            area = float(scene.truth.areas[row]) if scene.truth.areas[row] > 0 else area
        else:
            entry["score"] = float(scene.found.scores[row])
        entries.append(entry | {"area": area})
    return entries


def _data_set(scenes: Sequence[Scene], classes: Iterable[int], true: bool, masks: bool) -> Any:
    entries = [one for n, scene in enumerate(scenes) for one in _annotations(n, scene, true, masks)]
    data = coco.COCO()
    data.dataset = {
        "images": [
            {"id": n, "height": s.size[0], "width": s.size[1]} for n, s in enumerate(scenes)
        ],
        "categories": [{"id": number} for number in classes],
        "annotations": [entry | {"id": number} for number, entry in enumerate(entries, 1)],
    }
    data.createIndex()
    return data


def metrics(
    kind: MetricSet, scenes: Sequence[Scene], names: Mapping[int, str], per_class: bool
) -> dict[str, float]:
    """As in pycocotools, -1 means that there was nothing to measure."""
    truth, found = (_data_set(scenes, names, true, kind.masks) for true in (True, False))
    evaluation = cocoeval.COCOeval(truth, found, "segm" if kind.masks else "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    result = dict(zip(kind.summary_tags, map(float, evaluation.stats), strict=True))
    for index, number in enumerate(evaluation.params.catIds if per_class else ()):
        # By overlap, recall, class, size (all) and most detections (100).
        result[kind.class_tag(names[number])] = float(
            evaluation.eval["precision"][:, :, index, 0, -1].mean()
        )
    return result


def results(scenes: Sequence[Scene]) -> list[dict[str, Any]]:
    """Images go by their source_id, or by their number where those are missing or repeat."""
    ids = [scene.source_id for scene in scenes]
    if not all(ids) or len(set(ids)) < len(ids):
        ids = list(map(str, range(len(ids))))
    entries = []
    for name, scene in zip(ids, scenes, strict=True):
        entries += _annotations(
            int(name) if name.isdecimal() else name, scene, False, bool(scene.found_masks)
        )
    for entry in entries:
        if mask := entry.get("segmentation"):
            entry["segmentation"] = mask | {"counts": mask["counts"].decode()}
    return entries
