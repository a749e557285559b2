"""The matcher beside pycocotools, and the sums that its outcomes must keep."""

import collections
import dataclasses

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from object_detection.config.metric_names import SETS
from object_detection.evaluation import analysis, coco, drawing, matching
from object_detection.evaluation.analysis import NOTHING, Kind
from tests.support import evaluated_image

NAMES = {1: "a", 2: "b", 3: "c"}
SIZE = (160, 160)


def random_image(rng, masks=False):
    """Boxes and scores lie on a coarse grid, so that overlaps, areas and scores tie."""
    corners = rng.integers(0, 3, (rng.integers(0, 7), 2)) / 10
    true = np.hstack([corners, corners + rng.integers(1, 8, corners.shape) / 10])
    found = np.vstack([true, true, true, [[0, 0, 0.3, 0.3]]])
    found = found + rng.integers(0, 2, found.shape) / 20
    classes = rng.integers(1, 4, len(true)).tolist()
    guesses = [*classes, *classes, *classes[::-1], 1]
    flags = {name: rng.random(len(true)) < 0.1 for name in ("crowd", "difficult", "group")}
    image = dataclasses.replace(evaluated_image(true, found, classes, guesses, **flags), size=SIZE)
    image.detections.scores[:] = rng.integers(1, 10, len(found)) / 10
    best_first = image.detections.select(np.argsort(-image.detections.scores))
    image = dataclasses.replace(image, detections=best_first)
    for boxes, encoded in (
        (true, image.groundtruth_masks),
        (best_first.boxes, image.detection_masks),
    ):
        shapes = (rng.random((4, 4)) + 0.4 for _ in boxes if masks)
        encoded += coco.encode(map(drawing.pasted_mask, shapes, boxes, [SIZE] * len(boxes)))
    return image


def pycocotools_figures(images, masks):
    entries = []
    for number, image in enumerate(images):
        objects = image.groundtruth
        for row, box in enumerate(matching.rectangles(objects.boxes, SIZE).tolist()):
            entries.append(
                {"id": len(entries) + 1, "image_id": number, "bbox": box, "area": box[2] * box[3]}
                | {"category_id": objects.classes[row], "iscrowd": int(objects.crowd[row])}
                | ({"segmentation": image.groundtruth_masks[row]} if masks else {})
            )
    truth, results = COCO(), coco.results(images)
    truth.dataset = {
        "info": {},
        "images": [{"id": n, "height": SIZE[0], "width": SIZE[1]} for n in range(len(images))],
        "categories": [{"id": n} for n in NAMES],
        "annotations": entries,
    }
    truth.createIndex()
    for result in results if masks else ():
        del result["bbox"]  # Or pycocotools would take the box's area for the mask's.
    evaluation = COCOeval(truth, truth.loadRes(results), "segm" if masks else "bbox")
    evaluation.evaluate(), evaluation.accumulate(), evaluation.summarize()
    return evaluation.stats


@pytest.mark.parametrize("name", ["coco_detection_metrics", "coco_mask_metrics"])
@pytest.mark.parametrize("seed", range(3))
def test_the_twelve_figures_are_those_of_pycocotools(name, seed):
    rng, kind = np.random.default_rng(seed), SETS[name]
    images = [random_image(rng, kind.masks) for _ in range(20)] + [evaluated_image([], [])]
    ours = list(coco.metrics(kind, images, NAMES, per_class=False).values())
    assert ours == pytest.approx(pycocotools_figures(images, kind.masks), abs=1e-12)
    assert 0.05 < ours[0] < 0.9


@pytest.mark.parametrize("threshold", [0.1, 0.35, 0.5, 0.9, 1])
def test_each_object_and_detection_has_one_outcome_at_any_threshold(threshold):
    rng = np.random.default_rng(0)
    images = [random_image(rng) for _ in range(50)]
    now = [one for one in analysis.outcomes(images, 0.1) if one.above < threshold <= one.up_to]
    surplus = (Kind.DUPLICATE, Kind.BACKGROUND)
    assert sorted((one.image, one.label) for one in now if one.kind not in surplus) == [
        (n, row) for n, image in enumerate(images) for row in np.flatnonzero(analysis.counts(image))
    ]
    detections = [(one.image, one.detection) for one in now if one.kind is not Kind.MISSED]
    found = sum(one.kind is Kind.FOUND for one in now)
    precision, _ = analysis.analyze(images, NAMES).overall.at(threshold)
    assert len(set(detections)) == len(detections)
    assert found / max(len(detections), 1) == pytest.approx(precision)


@pytest.mark.parametrize("seed", range(3))
def test_the_count_of_wrong_classes_is_that_of_the_matrix(seed):
    rng = np.random.default_rng(seed)
    result = analysis.analyze([random_image(rng) for _ in range(50)], NAMES)
    cells = [n for (a, b), n in result.confusion.items() if a != b and NOTHING not in (a, b)]
    assert sum(cells) == collections.Counter(e.kind for e in result.errors)[Kind.WRONG_CLASS] > 0
    for number, one in result.classes.items():
        assert sum(n for (a, _), n in result.confusion.items() if a == number) == one.objects
