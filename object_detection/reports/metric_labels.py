"""Plain names and values for the metrics' tags."""

from __future__ import annotations

import re

from object_detection.common import console

_FAMILIES = {
    "PascalBoxes": "Pascal",
    "WeightedPascalBoxes": "pooled Pascal",
    "PascalMasks": "Pascal mask",
    "WeightedPascalMasks": "pooled Pascal mask",
    "DetectionBoxes": "COCO",
    "DetectionMasks": "COCO mask",
    "OpenImagesV2": "Open Images",
    "OpenImagesDetectionChallenge": "Open Images challenge",
    "PrecisionAtRecallBoxes": "Pascal",
}
_REWRITES = (
    (r"^Precision/", ""),
    (r"^Recall/AR@(\d+)", r"recall with up to \1 detections"),
    (r"^PerformanceByCategory/m?AP[^/]*/", "AP of "),
    (r"@0?\.(\d+?)0?IOU", r" at IoU 0.\1"),
    (r"@\[(.*),(.*)\]Recall", r", for recall from \1 to \2"),
    # The analysis has sizes of its own, so COCO's go by their pixels.
    (r" \(small\)$", ", objects under 32 x 32 pixels"),
    (r" \(medium\)$", ", objects of 32 x 32 to 96 x 96 pixels"),
    (r" \(large\)$", ", objects over 96 x 96 pixels"),
)


def name(tag: str) -> str:
    if tag.startswith(("Losses/", "Loss/")):
        words = re.sub(r"^(Losses/)?(Loss/)?", "", tag).replace("TotalLoss", "total loss")
        return (
            words.replace("RPNLoss/", "proposal ")
            .replace("BoxClassifierLoss/", "")
            .replace("_", " ")
        )
    family, _, rest = tag.partition("_")
    if family not in _FAMILIES:
        return tag
    for pattern, replacement in _REWRITES:
        rest = re.sub(pattern, replacement, rest)
    return f"{_FAMILIES[family]} {rest}"


def value(tag: str, number: float | None) -> str:
    """Returns a metric as text. COCO's -1 and Pascal's NaN mean that nothing was measured."""
    if number is None and tag.startswith(("Losses/", "Loss/", "loss")):
        return "not finite"
    if number in (None, -1):
        return "no objects of this size" if tag.endswith(")") else "no objects"
    return console.score(number)
