"""Overlaps and box coding."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from object_detection.boxes import geometry

BOXES = st.tuples(*[st.floats(0, 1)] * 2, *[st.floats(0.01, 1)] * 2).map(
    lambda b: np.float32([b[0], b[1], b[0] + b[2], b[1] + b[3]])
)
SCALES = (10.0, 8.0, 5.0, 4.0)


@pytest.mark.parametrize(
    ("other", "iou"),
    [
        ([0, 0, 2, 4], 1),
        ([1, 2, 3, 6], 2 / 14),
        ([0, 0, 1, 1], 1 / 8),
        ([2, 0, 3, 4], 0),
        ([5, 6, 7, 8], 0),
        ([1, 1, 1, 1], 0),
    ],
)
def test_iou(other, iou):
    assert float(geometry.iou(np.float32([0, 0, 2, 4]), np.float32(other))) == pytest.approx(iou)


def test_an_encoding_is_the_shift_in_anchor_sides_and_the_log_of_the_growth():
    encoding = geometry.encode(np.float32([1, 0, 5, 2]), np.float32([0, 0, 2, 4]), SCALES)
    assert np.asarray(encoding) == pytest.approx([10, -2, 5 * math.log(2), -4 * math.log(2)])


@given(BOXES, BOXES)
def test_decoding_undoes_encoding(box, anchor):
    decoded = geometry.decode(geometry.encode(box, anchor, SCALES), anchor, SCALES)
    assert np.asarray(decoded) == pytest.approx(box, abs=1e-4)


@given(BOXES, BOXES)
def test_iou_is_symmetric_and_does_not_depend_on_the_scale(first, second):
    value = float(geometry.iou(first, second))
    assert 0 <= value <= 1 + 1e-5
    assert float(geometry.iou(second * 4, first * 4)) == pytest.approx(value, abs=1e-5)
