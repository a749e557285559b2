"""Thermal and other images of over 8 bits, on their way to 8."""

import numpy as np
import pytest

from object_detection.storage import photos
from object_detection.storage.photos import PixelMapping


def scene(low, high, kind=np.uint16):
    return np.random.default_rng(0).uniform(low, high, (60, 80)).astype(kind)


def mapped(pixels, mapping=PixelMapping.CONTRAST):
    return photos.in_8_bits(pixels, mapping).astype(int)


SCENES = [
    scene(29000, 29600),
    scene(1400, 2500),
    scene(3900, 4090),
    scene(-300, 400, np.int32),
    scene(20, 37, np.float32),
    scene(290, 310, np.float32),
    scene(0.5, 0.51, np.float32),
]


@pytest.mark.parametrize("pixels", SCENES)
@pytest.mark.parametrize("outlier", [65535, 60000, 1])
def test_a_narrow_band_keeps_its_contrast_and_outliers_change_nothing(pixels, outlier):
    spoilt = pixels.copy()
    spoilt[0, :3] = outlier
    assert np.ptp(mapped(pixels)) >= 100
    assert np.abs(mapped(spoilt) - mapped(pixels))[1:].max() <= 1


@pytest.mark.parametrize("empty", [0, np.nan])
def test_a_border_without_data_has_no_say(empty):
    pixels = scene(290, 310, np.float32)
    framed = mapped(np.pad(pixels, 20, constant_values=empty))
    assert (framed[20:-20, 20:-20] == mapped(pixels)).all() and not framed[:20].any()


def test_a_small_hot_object_stands_out_from_a_flat_scene():
    pixels = scene(29000, 29020)
    pixels[:2, :2] = 30000
    assert mapped(pixels)[0, 0] == 255 and mapped(pixels)[2:].max() < 140


def test_a_scene_that_warms_up_slowly_does_not_flicker():
    means = [mapped(scene(1400, high)).mean() for high in range(1700, 4000, 10)]
    assert np.abs(np.diff(means)).max() < 2


@pytest.mark.parametrize(
    ("values", "expected"),
    [([29000, 29600], [113, 115]), ([2000, 4095], [125, 255]), ([-1.0, 0.0, 3.0], [0, 64, 255])],
)
def test_what_records_no_mapping_keeps_that_of_earlier_releases(values, expected):
    assert mapped(np.array(values), PixelMapping.of({})).tolist() == expected
