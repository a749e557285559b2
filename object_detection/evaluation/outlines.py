"""Traces a mask's outline as polygons that a person can edit."""

from __future__ import annotations

from typing import Any

import contourpy
import numpy as np

from object_detection.common.arrays import Array

_LEAST_ERROR, _RELATIVE_ERROR = 0.6, 0.005
"""How far a polygon may lie from the outline: in pixels, or as a fraction of the mask's extent."""


def _simplified(points: Array, error: float) -> Array:
    """Returns a closed line's corners, by the method of Ramer, Douglas and Peucker."""
    far = int(np.square(points - points[0]).sum(axis=1).argmax())
    kept, spans = [0, far], [(0, far), (far, len(points) - 1)]
    while spans:
        start, end = spans.pop()
        (x, y), offsets = points[end] - points[start], points[start : end + 1] - points[start]
        distances = abs(offsets @ (y, -x))
        if distances.max() > error * np.hypot(x, y):
            kept.append(middle := start + int(distances.argmax()))
            spans += [(start, middle), (middle, end)]
    return np.asarray(points[sorted(kept)])


def _area(points: Array) -> float:
    """Returns a polygon's area, which is negative for a hole."""
    x, y = points.T
    return float(x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2


def polygons(mask: Array) -> list[Array]:
    """Returns [N, 2] (x, y) pixels for each piece of a mask, largest first. Holes are filled."""
    rows = np.flatnonzero(mask.any(axis=1))
    if not len(rows):
        return []
    mask = mask[rows[0] : rows[-1] + 1]
    columns = np.flatnonzero(mask.any(axis=0))
    inside = np.pad(mask[:, columns[0] : columns[-1] + 1], 1)
    lines: Any = contourpy.contour_generator(z=inside).lines(0.5)
    error = max(_LEAST_ERROR, _RELATIVE_ERROR * max(inside.shape))
    pieces = [_simplified(line, error) + np.array([columns[0], rows[0]]) - 0.5 for line in lines]
    return sorted((one for one in pieces if _area(one) > 0), key=_area, reverse=True)
