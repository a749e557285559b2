import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from object_detection.config import label_map
from object_detection.inputs import decoder
from object_detection.inputs.image_view import ImageView
from object_detection.storage import photos
from tests import support

PIXELS = np.random.default_rng(0).integers(0, 256, (19, 23, 3), np.uint8)


def viewed(encoded):
    data = support.example_bytes({"encoded": [encoded]})
    return decoder.parse(data, "here", label_map.from_names(["a"])).as_view(with_masks=False)


@given(st.lists(st.sampled_from([0, 1, "crop"]), max_size=6), st.integers(0, 999))
def test_a_view_gives_what_numpy_does_step_by_step(steps, seed):
    rng, expected = np.random.default_rng(seed), PIXELS
    view = ImageView(lambda: PIXELS, PIXELS.shape[:2])
    for step in steps:
        if step == "crop":
            top, left = rng.integers(view.size)
            height, width = rng.integers(1, np.subtract(view.size, (top, left)), endpoint=True)
            view = view.cropped(top, left, height, width)
            expected = expected[top : top + height, left : left + width]
        else:
            view, expected = view.mirrored(step), np.flip(expected, step)
    assert view.size == expected.shape[:2] and np.array_equal(view.to_array(), expected)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "BMP", "GIF"])
def test_the_size_is_the_decoders_even_where_exif_turns_the_photo(kind):
    turned = Image.Exif()
    turned[274] = 6
    example = viewed(support.encoded(Image.fromarray(PIXELS), kind, exif=turned))
    assert example.view.size == example.image.shape[:2] == (19, 23)


def test_a_cut_off_image_is_named_when_its_pixels_are_needed():
    example = viewed(support.features(0)["encoded"][0][:700])
    with pytest.raises(photos.Undecodable, match="here"):
        example.rendered()
