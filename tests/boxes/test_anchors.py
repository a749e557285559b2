"""Anchors, worked out by hand."""

import numpy as np
import pytest
from google.protobuf import text_format

from object_detection.boxes import anchors
from object_detection.config import catalog
from object_detection.protos.anchor_generator_pb2 import AnchorGenerator
from object_detection.system.runtime import tf


def maps(*sizes):
    return [tf.zeros((1, *size, 1)) for size in sizes]


def for_ssd(text, sizes, image):
    config, by_stride = text_format.Parse(text, AnchorGenerator()), dict(enumerate(maps(*sizes)))
    generate = catalog.ANCHORS[catalog.chosen(config)].load()
    found = generate(config, by_stride, tf.constant(image), False)
    return np.asarray(found.boxes), found.per_cell


def centres_and_sides(boxes):
    return np.hstack([(boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]])


def test_a_grid_goes_by_row_then_column_then_ratio_then_scale():
    config = text_format.Parse(
        "grid_anchor_generator { height: 10 width: 20 height_stride: 16 width_stride: 8"
        " height_offset: 3 width_offset: 1 scales: [1, 2] aspect_ratios: [1, 4] }",
        AnchorGenerator(),
    )
    found = anchors.grid(config.grid_anchor_generator, *maps((2, 2)))
    sides = [(10, 20), (20, 40), (5, 40), (10, 80)]
    expected = [(y, x, *one) for y in (3, 19) for x in (1, 9) for one in sides]
    assert found.per_cell == [4]
    np.testing.assert_allclose(centres_and_sides(np.asarray(found.boxes)), expected)


def test_ssd_anchors_have_a_reduced_first_layer_and_an_interpolated_scale():
    text = (
        "ssd_anchor_generator { num_layers: 2 min_scale: 0.2 max_scale: 0.64 aspect_ratios: [1,"
        " 4] }"
    )
    boxes, per_cell = for_ssd(text, [(1, 2), (1, 1)], (100, 100))
    root = 2**0.5
    first = [(0.1, 0.1), (0.2 / root, 0.2 * root), (0.2 * root, 0.2 / root)]
    last = [(0.64, 0.64), (0.32, 1.28), (0.8, 0.8)]
    expected = [(0.5, x, *one) for x in (0.25, 0.75) for one in first] + [
        (0.5, 0.5, *one) for one in last
    ]
    assert per_cell == [3, 3]
    np.testing.assert_allclose(centres_and_sides(boxes), expected, rtol=1e-5)


def test_ssd_anchors_stay_square_on_a_wide_image_and_obey_strides_and_offsets():
    text = (
        "ssd_anchor_generator { scales: 0.5 aspect_ratios: 1 reduce_boxes_in_lowest_layer: false"
        " interpolated_scale_aspect_ratio: 0 height_stride: 30 width_stride: 40"
        " height_offset: 10 width_offset: 60 }"
    )
    boxes, _ = for_ssd(text, [(1, 2)], (100, 200))
    pixels = centres_and_sides(boxes * [100, 200, 100, 200])
    np.testing.assert_allclose(pixels, [(10, 60, 50, 50), (10, 100, 50, 50)], rtol=1e-5)


@pytest.mark.parametrize(("image", "centre"), [((16, 16), (4, 4)), ((16, 13), (4, 0))])
def test_multiscale_anchors_double_with_each_level(image, centre):
    text = (
        "multiscale_anchor_generator { min_level: 3 max_level: 4 anchor_scale: 3"
        " aspect_ratios: 1 scales_per_octave: 2 }"
    )
    boxes, per_cell = for_ssd(text, [(2, 2), (1, 1)], image)
    pixels = centres_and_sides(boxes * np.tile(image, 2))
    assert per_cell == [2, 2]
    np.testing.assert_allclose(pixels[:3, :2], [centre, centre, (4, centre[1] + 8)], atol=1e-4)
    np.testing.assert_allclose(
        pixels[[0, 1, 8, 9], 2], np.array([24, 24, 48, 48]) * [1, 2**0.5, 1, 2**0.5], rtol=1e-5
    )


def test_ssd_anchors_are_multiples_of_the_base_height_and_width():
    text = (
        "ssd_anchor_generator { scales: 0.5 aspect_ratios: 1 reduce_boxes_in_lowest_layer: false"
        " interpolated_scale_aspect_ratio: 0 base_anchor_height: 0.5 base_anchor_width: 2 }"
    )
    boxes, _ = for_ssd(text, [(1, 1)], (100, 100))
    np.testing.assert_allclose(centres_and_sides(boxes), [(0.5, 0.5, 0.25, 1)])
