import numpy as np
import pytest
from google.protobuf import text_format
from hypothesis import given, settings
from hypothesis import strategies as st

from object_detection.inputs import augmentation, autoaugment, colour
from object_detection.inputs.autoaugment_policies import POLICIES
from object_detection.inputs.context import Context
from object_detection.inputs.example import Example, Instances
from object_detection.inputs.instance_masks import InstanceMasks
from object_detection.protos.preprocessor_pb2 import PreprocessingStep

NAMES = [field.name for field in PreprocessingStep.DESCRIPTOR.oneofs[0].fields]
OPTIONS = {
    "normalize_image": (
        "original_minval: 0 original_maxval: 255 target_minval: 0 target_maxval: 255"
    ),
    "resize_image": "new_height: 90 new_width: 70",
    "random_resize_method": "target_height: 90 target_width: 70",
    "random_crop_to_aspect_ratio": "aspect_ratio: 0.6",
    "subtract_channel_mean": "means: [0, 0, 0]",
    "random_absolute_pad_image": "max_height_padding: 9 max_width_padding: 30 pad_color: [0, 0, 0]",
    "random_self_concat_image": "concat_vertical_probability: 0.5",
    "random_downscale_to_target_pixels": "min_target_pixels: 2000 max_target_pixels: 6000",
    "random_scale_crop_and_pad_to_square": "output_size: 64",
    "adjust_gamma": "gamma: 2",
}
NO_EFFECT = {"scale_boxes_to_pixel_coordinates", "convert_class_logits_to_softmax"}
ONLY_CLASSES = {"drop_label_probabilistically", "remap_labels"}


def example(top, left, height, width):
    """A white object on black, which is also its mask."""
    image = np.zeros((60, 80, 3), np.uint8)
    image[top : top + height, left : left + width] = 255
    boxes = np.array([[top / 60, left / 80, (top + height) / 60, (left + width) / 80]], np.float32)
    no = np.zeros(1, bool)
    return Example(
        image,
        Instances(
            boxes,
            np.array([1]),
            np.ones(1),
            no,
            no,
            no,
            np.zeros(1),
            InstanceMasks.of([image[:, :, 0]], (60, 80)),
        ),
    )


def augmented(name, start, seed, options=None):
    step = text_format.Parse(
        f"{name} {{ {options or OPTIONS.get(name, '')} }}", PreprocessingStep()
    )
    context = Context(np.random.default_rng(seed), 0, lambda: start, lambda one: one)
    return augmentation.augment(start, [step], context)


def noisy():
    pixels = np.random.default_rng(0).integers(30, 200, (60, 80, 3), np.uint8)
    return example(5, 10, 20, 30).with_image(pixels)


def test_all_39_are_there():
    numbers = [field.number for field in PreprocessingStep.DESCRIPTOR.fields]
    assert sorted(numbers)[:39] == list(range(1, 40)) and set(NAMES) == set(
        augmentation.AUGMENTATIONS
    )


@pytest.mark.parametrize("name", sorted(set(NAMES) - {"autoaugment_image"}))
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
        is_white = result.image[..., 0] > 200
        if name == "random_self_concat_image":
            assert (is_white == np.asarray(result.objects.masks).any(axis=0)).all()
        # A crop within the object is padded with its own mean, which is white too.
        if name in ("random_self_concat_image", "mosaic") or is_white.all():
            is_white &= mask > 0
        for shape in (mask > 0, is_white):
            rows, columns = np.nonzero(shape)
            if len(rows):
                np.testing.assert_allclose(
                    [rows.min(), columns.min(), rows.max() + 1, columns.max() + 1], pixels, atol=2.5
                )
            else:
                assert (pixels[2:] - pixels[:2]).min() < 2.5


@pytest.mark.parametrize(
    "name",
    sorted(set(NAMES) - {"normalize_image", "subtract_channel_mean", *NO_EFFECT, *ONLY_CLASSES}),
)
def test_each_one_changes_something(name):
    start = noisy()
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


@pytest.mark.parametrize("name", NAMES)
def test_each_one_takes_an_image_with_no_objects_and_float_pixels(name):
    start = noisy()
    start = start.with_objects(start.objects.select(np.array([False])))
    for seed in range(6):
        result = augmented(name, start.with_image(start.image.astype(np.float32)), seed)
        assert result.objects.masks.shape == (0, *result.size)


@pytest.mark.parametrize(
    ("mode", "least", "most", "kinds"),
    [
        ("DEFAULT", -0.1, 0.1, 4),
        ("EXPAND", 0, 0.1, 4),
        ("SHRINK", -0.1, 0, 4),
        ("EXPAND_SYMMETRIC", 0, 0.1, 2),
        ("SHRINK_SYMMETRIC", -0.1, 0, 2),
        ("EXPAND_SYMMETRIC_XY", 0, 0.1, 1),
        ("SHRINK_SYMMETRIC_XY", -0.1, 0, 1),
    ],
)
def test_jitter_moves_each_side_by_half_the_ratio_at_most(mode, least, most, kinds):
    start = example(15, 20, 30, 40)
    start = start.with_objects(start.objects.select(np.zeros(200, int)))
    moved = augmented("random_jitter_boxes", start, 0, f"ratio: 0.2 jitter_mode: {mode}")
    outwards = (moved.objects.boxes - start.objects.boxes) * (-2, -2, 2, 2)
    assert (outwards.min(), outwards.max()) == pytest.approx((least, most), abs=0.003)
    assert np.linalg.matrix_rank(outwards, tol=1e-4) == kinds


def test_sizes():
    def sizes(name, options=None):
        return {tuple(augmented(name, noisy(), n, options).size.tolist()) for n in range(60)}

    padding = "max_height_padding: 3 max_width_padding: 1"
    assert sizes("random_absolute_pad_image", padding) == {(60, 80), (61, 80), (62, 80)}
    assert sizes("random_self_concat_image") == {(60, 80), (120, 80), (60, 160), (120, 160)}
    scales = "scale_min: 0.5 scale_max: 1.5 num_scales: 3"
    assert sizes("random_square_crop_by_scale", scales) == {(40, 40), (80, 80), (120, 120)}
    assert sizes("random_scale_crop_and_pad_to_square") == {(64, 64)}
    for target, size in ((1200, (30, 40)), (9000, (60, 80))):
        options = f"min_target_pixels: {target} max_target_pixels: {target}"
        assert sizes("random_downscale_to_target_pixels", options) == {size}
    half = "output_size: 80 scale_min: 0.5 scale_max: 0.5"
    image = augmented("random_scale_crop_and_pad_to_square", noisy(), 0, half).image
    assert image[:30, :40].all() and np.count_nonzero(image) == 30 * 40 * 3


def test_gamma_and_noise():
    ramp = noisy().with_image(np.array([[[0, 100, 255]]], np.uint8))
    result = augmented("adjust_gamma", ramp, 0, "gamma: 2 gain: 2").image
    assert result.ravel() == pytest.approx([0, 78.431, 255], abs=1e-3)
    grey = noisy().with_image(np.full((60, 80, 3), 128, np.uint8))
    options = (
        "min_patch_size: 20 max_patch_size: 21 min_gaussian_stddev: .1 max_gaussian_stddev: .1"
    )
    noise = np.array([augmented("random_patch_gaussian", grey, n, options).image for n in range(9)])
    assert (noise != 128).any(axis=3).sum(axis=(1, 2)).max() == 400
    assert noise[noise != 128].std() == pytest.approx(25.5, rel=0.05)


def test_classes_are_dropped_and_remapped():
    start = noisy().with_objects(noisy().objects.select(np.zeros(300, int)))
    start = start.with_objects(classes=np.tile([1, 2, 3], 100))
    for name, options, counts in (
        ("drop_label_probabilistically", "label: 2", [100, 0, 100]),
        ("drop_label_probabilistically", "label: 2 drop_probability: 0.3", [100, 70, 100]),
        ("remap_labels", "original_labels: [1, 2] new_label: 3", [0, 0, 300]),
    ):
        classes = augmented(name, start, 0, options).objects.classes
        assert np.bincount(classes)[1:] == pytest.approx(counts, rel=0.15)


@pytest.mark.parametrize("policy", POLICIES)
def test_autoaugment_is_repeatable_and_keeps_masks_in_their_boxes(policy):
    start = example(15, 20, 30, 40)
    names = {name for row in POLICIES[policy] for name, *_ in row}
    assert names <= {*autoaugment.ON_THE_IMAGE, *autoaugment.INSIDE_BOXES}
    for seed in range(60):
        result, again = (
            augmented("autoaugment_image", start, seed, f'policy_name: "{policy}"') for _ in "12"
        )
        assert (result.image == again.image).all() and result.image.shape == (60, 80, 3)
        for box, mask in zip(result.objects.boxes, result.objects.masks, strict=True):
            inside = (np.argwhere(mask) + 0.5 - box[:2] * result.size) / (box[2:] - box[:2])
            assert ((inside > -3) & (inside < result.size + 3)).all()


@pytest.mark.parametrize("name", [name for name in autoaugment.ON_THE_IMAGE if "_BBox" in name])
@pytest.mark.parametrize("seed", range(3))
def test_autoaugment_moves_pixels_masks_and_boxes_together(name, seed):
    start, level = example(20, 30, 15, 20), 0.04 if "Translate" in name else 0.5
    result = autoaugment.ON_THE_IMAGE[name](start, level, np.random.default_rng(seed))
    white = np.argwhere(result.image[..., 0] == 255)
    assert np.array_equal(white, np.argwhere(np.asarray(result.objects.masks)[0]))
    pixels = result.objects.boxes[0] * np.tile(result.size, 2)
    assert pixels == pytest.approx([*white.min(axis=0), *white.max(axis=0) + 1], abs=1.2)
    assert np.abs(pixels - (20, 30, 35, 50)).max() > 1.5 and (result.image == 128).any()


@pytest.mark.parametrize("name", autoaugment.INSIDE_BOXES)
def test_autoaugment_inside_boxes_leaves_the_rest_alone(name, monkeypatch):
    monkeypatch.setitem(POLICIES, "v0", [[(name, 3.0, 6)]])
    start = noisy()
    result = augmented("autoaugment_image", start, 0)
    changed = (result.image != start.image).any(axis=2)
    assert changed.sum() == changed[5:26, 10:41].sum() > 0
    assert (result.objects.boxes == start.objects.boxes).all()
