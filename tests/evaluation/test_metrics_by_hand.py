"""Average precision on cases that are small enough to work out by hand."""

import dataclasses

import numpy as np
import pytest

from object_detection.config.metric_names import COCO, PASCAL, SETS, sets
from object_detection.evaluation import coco, pascal
from object_detection.protos.eval_pb2 import EvalConfig
from tests.support import evaluated_image

A, B, FAR = [0, 0, 0.5, 0.5], [0.5, 0, 1, 0.5], [0.6, 0.6, 0.9, 0.9]


def pascal_map(*images):
    return pascal.metrics(SETS[PASCAL], images, {1: "a"})[SETS[PASCAL].summary_tags[0]]


def coco_map(image, tag=""):
    metrics = coco.metrics(SETS[COCO], [image], {1: "a"}, per_class=False)
    return metrics[f"DetectionBoxes_Precision/mAP{tag}"]


def test_a_hit_counts_with_the_best_precision_at_its_recall_or_beyond():
    # The hits have the precisions 1/2 and 2/3.
    assert pascal_map(evaluated_image([A, B], [FAR, A, B])) == pytest.approx(2 / 3)


def test_detections_are_ranked_across_images():
    # The miss has the score 0.5, so it comes after the other image's hit.
    assert pascal_map(evaluated_image([A], [A, FAR]), evaluated_image([A], [A])) == 1


def test_coco_averages_over_ten_thresholds():
    # The IoU is 0.62, which passes 0.5, 0.55 and 0.6.
    image = evaluated_image([[0.5, 0.5, 1, 1]], [[0.5, 0.5, 1, 0.81]])
    assert coco_map(image) == pytest.approx(0.3)


def test_coco_sorts_an_object_by_its_stored_area_and_else_by_its_box():
    image = evaluated_image([A], [A])
    thin = dataclasses.replace(image.groundtruth, areas=np.array([100.0]))
    assert (coco_map(image, " (small)"), coco_map(image, " (medium)")) == pytest.approx((-1, 1))
    image = dataclasses.replace(image, groundtruth=thin)
    assert (coco_map(image, " (small)"), coco_map(image, " (medium)")) == pytest.approx((1, -1))


@pytest.mark.parametrize(("limit", "expected"), [(100, 67 / 101), (150, 1), (5, 4 / 101)])
def test_coco_counts_as_many_detections_as_the_config_says(limit, expected):
    boxes = [[n / 150, 0, (n + 1) / 150, 1] for n in range(150)]
    (kind,) = sets(EvalConfig(max_detections_per_image=limit), COCO)
    metrics = coco.metrics(kind, [evaluated_image(boxes, boxes)], {1: "a"}, per_class=False)
    assert metrics["DetectionBoxes_Precision/mAP"] == pytest.approx(expected)
    assert metrics["DetectionBoxes_Recall/AR@100"] == pytest.approx(limit / 150)
