"""Errors by kind, the confusion matrix and the best threshold, worked out by hand."""

import collections

import numpy as np
import pytest

from object_detection.evaluation import analysis, counting
from object_detection.reports import metric_labels
from tests.support import evaluated_image


def cell(number, height=0.4):
    return [0, number / 10, height, number / 10 + 0.09]


def test_each_kind_of_error():
    objects = [cell(n) for n in range(9)] + [cell(9, 0.05)]
    found = [
        cell(0),
        cell(0),
        cell(1),
        cell(2, 0.1),
        [0.8, 0, 1, 1],
        *map(cell, range(3, 9)),
        cell(4),
    ]
    image = evaluated_image(objects, found, [1] * 10, [1, 1, 2, 1, 2, *[1] * 7])
    result = analysis.analyze([image], {1: "a", 2: "b"})
    scores = image.detections.scores
    assert result.threshold == pytest.approx(scores[-2:].mean()) == analysis.best_threshold([image])
    assert result.overall.at(result.threshold) == pytest.approx((7 / 11, 0.7))
    assert [(error.kind.value, error.size) for error in result.errors] == [
        ("duplicate", "medium"),
        ("wrong class", "medium"),
        ("loose box", "medium"),
        ("background", "large"),
        ("missed", "small"),
    ]
    assert result.confusion == collections.Counter({(1, 1): 7, (1, 2): 1, (1, 0): 2, (0, 2): 1})
    assert (result.found_by_size["medium"], result.objects_by_size["small"]) == (7, 1)


def test_difficult_objects_and_empty_images_are_no_errors():
    images = [
        evaluated_image([cell(0), cell(1)], [cell(1)], difficult=[1, 0]),
        evaluated_image([], []),
        evaluated_image([cell(2)], [cell(2)], crowd=[1]),
    ]
    assert not analysis.analyze(images, {1: "a"}).errors
    assert analysis.best_threshold([evaluated_image([cell(0)], [])]) is None
    assert np.isnan(
        analysis.analyze([evaluated_image([], [cell(0)])], {1: "a"}).classes[1].average_precision
    )


@pytest.mark.parametrize(
    ("tag", "value", "shown"),
    [
        ("PascalBoxes_Precision/mAP@0.5IOU", 0.5, ("Pascal mAP at IoU 0.5", "0.5000")),
        ("DetectionBoxes_Precision/mAP@.75IOU", 0, ("COCO mAP at IoU 0.75", "0.0000")),
        (
            "DetectionBoxes_Recall/AR@100 (small)",
            -1,
            (
                "COCO recall with up to 100 detections, objects under 32 x 32 pixels",
                "no objects of this size",
            ),
        ),
        (
            "PascalBoxes_PerformanceByCategory/AP@0.5IOU/a/b",
            None,
            ("Pascal AP of a/b", "no objects"),
        ),
        ("Losses/Loss/RPNLoss/objectness_loss", None, ("proposal objectness loss", "not finite")),
    ],
)
def test_tags_get_plain_names(tag, value, shown):
    assert (metric_labels.name(tag), metric_labels.value(tag, value)) == shown


@pytest.mark.parametrize(
    ("threshold", "errors"), [(0.5, {1: 1, 2: 0.5}), (0.8, {1: 1 / 3, 2: 0.5})]
)
def test_count_errors_do_not_cancel_between_images(threshold, errors):
    images = [
        evaluated_image([cell(0)], [cell(5), cell(6), cell(7)]),
        evaluated_image([cell(0), cell(1), cell(2)], [cell(0)], [1, 1, 2]),
        evaluated_image([cell(0)], [cell(0), cell(0)], [2], [2, 2], crowd=[1]),
    ]
    assert counting.count_errors(images, threshold) == pytest.approx(errors)
