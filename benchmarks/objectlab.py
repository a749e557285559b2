"""Ranks boxes by cleanlab's ObjectLab. It runs in a Python of its own, which has cleanlab.

It reads a JSON list of photos on standard input, with boxes as xmin, ymin, xmax, ymax in pixels.
For each of several thresholds it prints a line of JSON: [photo, label, detection] for each box,
worst first, with -1 for no label or no detection.
"""

from __future__ import annotations

import json
import sys
from typing import Any

import numpy as np
from cleanlab.object_detection import rank

THRESHOLDS = (None, 0.5, 0.3)
"""The scores from which a detection counts as sure. None is ObjectLab's own default."""


def _ranking(labels: list[Any], predictions: list[Any], threshold: float | None) -> list[Any]:
    data = {"labels": labels, "predictions": predictions}
    low = threshold and min(threshold, 0.5)
    overlooked = rank.compute_overlooked_box_scores(**data, high_probability_threshold=threshold)
    swapped = rank.compute_swap_box_scores(**data, high_probability_threshold=threshold)
    misplaced = rank.compute_badloc_box_scores(**data, low_probability_threshold=low)
    rows = []
    for photo, (first, second, third) in enumerate(
        zip(overlooked, swapped, misplaced, strict=True)
    ):
        rows += [(quality, photo, -1, row) for row, quality in enumerate(first)]
        rows += [(quality, photo, row, -1) for row, quality in enumerate(np.fmin(second, third))]
    return [row[1:] for row in sorted(row for row in rows if not np.isnan(row[0]))]


def main() -> None:
    photos = json.load(sys.stdin)
    classes = max(n for one in photos for n in (*one["classes"], *one["detected"], 0)) + 1
    labels, predictions = [], []
    for photo in photos:
        boxes, found = np.reshape(photo["boxes"], (-1, 4)), np.reshape(photo["found"], (-1, 5))
        labels.append({"bboxes": boxes, "labels": np.array(photo["classes"], int)})
        predictions.append(np.empty(classes, object))
        for number in range(classes):
            predictions[-1][number] = found[np.equal(photo["detected"], number)]
    for threshold in THRESHOLDS:
        print(json.dumps([threshold, _ranking(labels, predictions, threshold)]))


if __name__ == "__main__":
    main()
