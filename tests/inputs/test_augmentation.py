import numpy as np
import pytest
from google.protobuf import text_format
from hypothesis import given, settings
from hypothesis import strategies as st

from object_detection.inputs import batches, colour
from object_detection.inputs.example import Example, Instances
from object_detection.protos.preprocessor_pb2 import PreprocessingStep

NAMES = [field.name for field in PreprocessingStep.DESCRIPTOR.fields]
OPTIONS = {
    "normalize_image": (
        "original_minval: 0 original_maxval: 255 target_minval: 0 target_maxval: 255"
    ),
    "resize_image": "new_height: 90 new_width: 70",
    "random_resize_method": "target_height: 90 target_width: 70",
    "random_crop_to_aspect_ratio": "aspect_ratio: 0.6",
    "subtract_channel_mean": "means: [0, 0, 0]",
}


def example(top, left, height, width):
    """A white object on black, which is also its mask."""
    image = np.zeros((60, 80, 3), np.uint8)
    image[top : top + height, left : left + width] = 255
    boxes = np.array([[top / 60, left / 80, (top + height) / 60, (left + width) / 80]], np.float32)
    no = np.zeros(1, bool)
    return Example(
        image,
        Instances(
            boxes, np.array([1]), np.ones(1), no, no, no, np.zeros(1), image[None, :, :, 0] // 255
        ),
    )


def augmented(name, start, seed, options=None):
    step = text_format.Parse(
        f"{name} {{ {options or OPTIONS.get(name, '')} }}", PreprocessingStep()
    )
    return batches.augment(start, [step], np.random.default_rng(seed))


def test_all_27_are_there():
    assert sorted(field.number for field in PreprocessingStep.DESCRIPTOR.fields) == list(
        range(1, 28)
    )


@pytest.mark.parametrize("name", NAMES)
@settings(max_examples=20)
@given(
    st.integers(0, 30),
    st.integers(0, 40),
    st.integers(15, 30),
    st.integers(15, 40),
    st.integers(0, 999),
)
def test_boxes_and_masks_stay_on_their_objects(name, top, left, height, width, seed):
    start = example(top, left, height, width)
    result, again = (augmented(name, start, seed) for _ in range(2))
    assert (result.image == again.image).all() and (
        start.image == example(top, left, height, width).image
    ).all()
    assert result.image.shape[2] == 3 and result.objects.masks.shape[1:] == result.image.shape[:2]
    if hasattr(colour, name):
        assert (result.objects.boxes == start.objects.boxes).all()
        assert result.image.min() >= 0 and result.image.max() <= 255
        return
    for box, mask in zip(result.objects.boxes, result.objects.masks, strict=True):
        pixels = box * np.tile(result.size, 2)
        for shape in (mask > 0, result.image[..., 0] > 200):
            rows, columns = np.nonzero(shape)
            if len(rows):
                np.testing.assert_allclose(
                    [rows.min(), columns.min(), rows.max() + 1, columns.max() + 1], pixels, atol=2.5
                )
            else:
                assert (pixels[2:] - pixels[:2]).min() < 2.5


@pytest.mark.parametrize(
    "name",
    sorted(
        set(NAMES)
        - {"normalize_image", "subtract_channel_mean", "scale_boxes_to_pixel_coordinates"}
    ),
)
def test_each_one_changes_something(name):
    start = example(5, 10, 20, 30).with_image(
        np.random.default_rng(0).integers(0, 256, (60, 80, 3), np.uint8)
    )
    results = (augmented(name, start, seed) for seed in range(40))
    assert any(
        not (
            np.array_equal(one.image, start.image)
            and np.array_equal(one.objects.boxes, start.objects.boxes)
        )
        for one in results
    )


def test_values():
    grey = example(0, 0, 60, 80).with_image(np.full((60, 80, 3), 102, np.uint8))
    assert augmented("subtract_channel_mean", grey, 0, "means: [2, 3, 4]").image[0, 0].tolist() == [
        100,
        99,
        98,
    ]
    normalized = augmented(
        "normalize_image",
        grey,
        0,
        "original_minval: 0 original_maxval: 255 target_minval: -1 target_maxval: 1",
    )
    assert normalized.image[0, 0, 0] == pytest.approx(-0.2)
    shifts = [
        augmented("random_adjust_brightness", grey, seed, "max_delta: 0.2").image[0, 0, 0] - 102
        for seed in range(60)
    ]
    assert 45 < np.abs(shifts).max() <= 51
