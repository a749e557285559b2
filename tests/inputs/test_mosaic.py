"""Mosaic, scale and shift, and what an augmentation's context gives them."""

import numpy as np
import pytest
from google.protobuf import text_format

from object_detection.inputs import augmentation, batches
from object_detection.inputs.context import Context
from object_detection.inputs.image_cache import ImageCache
from object_detection.protos.train_pb2 import TrainConfig
from tests.inputs.test_augmentation import example
from tests.inputs.test_records import opened


def options(*steps):
    return " ".join(f"data_augmentation_options {{ {step} }}" for step in steps)


def augmented(steps, seed=0, step=0, start=None):
    """The image's class is 1, and the drawn ones have 2, 3 and 4. Each fills its image."""
    photos = (example(0, 0, 60, 80).with_objects(classes=np.array([n])) for n in range(1, 99))
    context = Context(np.random.default_rng(seed), step, photos.__next__, lambda one: one)
    config = text_format.Parse(options(*steps), TrainConfig())
    return augmentation.augment(start or next(photos), config.data_augmentation_options, context)


@pytest.mark.parametrize("seed", range(5))
def test_four_images_tile_the_canvas(seed):
    result = augmented(["mosaic { min_scale: 1 overlap_thresh: 0 }"], seed)
    boxes = result.objects.boxes
    assert result.objects.classes.tolist() == [1, 2, 3, 4] and (result.image == 255).all()
    assert (np.asarray(result.objects.masks).sum(axis=0) == 1).all()
    assert (boxes[:, 2:] - boxes[:, :2]).prod(axis=1).sum() == pytest.approx(1)


def test_drawn_images_pass_through_the_earlier_steps_only():
    steps = ["remap_labels { original_labels: [2, 3] new_label: 7 }", "mosaic {overlap_thresh: 0}"]
    steps.append("remap_labels { original_labels: [4] new_label: 2 }")
    assert augmented(steps).objects.classes.tolist() == [1, 7, 7, 2]


@pytest.mark.parametrize(("done", "objects"), [(0, 4), (9, 4), (10, 1), (11, 1)])
def test_end_step_is_the_last_step_with_the_augmentation(done, objects):
    assert len(augmented(["mosaic {overlap_thresh: 0} end_step: 10"], step=done).objects) == objects


@pytest.mark.parametrize(
    ("fields", "boxes"),
    [
        ("min_scale: 0.5 max_scale: 0.5", [[15, 20, 25, 30]]),
        ("min_scale: 2 max_scale: 2 overlap_thresh: 0.1", []),
        ("min_scale: 1.25 max_scale: 1.25 overlap_thresh: 0.3", [[0, 0, 17.5, 15]]),
        ("min_scale: 1.25 max_scale: 1.25 overlap_thresh: 0.5", []),
    ],
)
def test_scaling_is_about_the_centre_and_drops_what_hardly_shows(fields, boxes):
    steps = [f"random_scale_and_shift {{ max_shift: 0 {fields} }}"]
    result = augmented(steps, start=example(0, 0, 20, 20))
    assert (result.objects.boxes * (60, 80, 60, 80)).round(3).tolist() == boxes
    assert (result.image[-1, -1] == (114 if "min_scale: 0.5" in fields else 0)).all()


@pytest.mark.parametrize(
    "resizer",
    [
        "fixed_shape_resizer { height: 64 width: 64 }",
        "keep_aspect_ratio_resizer { min_dimension: 48 max_dimension: 48 }",
    ],
)
def test_a_batch_does_not_depend_on_what_is_cached(project, monkeypatch, resizer):
    steps = options("random_horizontal_flip {}", "mosaic {} end_step: 3")
    project.configure(steps).edit("fixed_shape_resizer { height: 64 width: 64 }", resizer)
    pipeline, reader = opened(project)

    def source():
        return batches.TrainingBatches(pipeline.detector, pipeline.message.train_config, reader, 4)

    cold = source().after(1, 2)
    monkeypatch.setattr(batches, "_QUICK_PIXELS", 0)  # So that these small photos are cached.
    warm = source()
    made = [warm.after(1, step) for step in range(4)]
    assert (cold.images == made[2].images).all() and (cold.boxes == made[2].boxes).all()
    assert made[2].boxes.shape[1] > 1 == made[3].boxes.shape[1]
    assert made[2].images.shape == made[3].images.shape


def test_the_cache_stays_within_its_limit():
    cache, made = ImageCache(250), []
    for key in [*range(4), *range(4)]:
        cache.get(key, lambda key=key: made.append(key) or np.zeros(100, np.uint8))
    assert made == [0, 1, 2, 3, 2, 3]
