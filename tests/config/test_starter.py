"""The recipe that init chooses, and the config that it writes."""

import numpy as np
import pytest

from object_detection.config import loader
from object_detection.config.checks import schedule_checks
from object_detection.config.fitting import anchor_fit, input_fit, recipe, starter
from object_detection.config.pipeline import Source, blocks, detector, oneof
from object_detection.engine import schedules
from object_detection.protos.image_resizer_pb2 import ImageResizer
from object_detection.protos.optimizer_pb2 import LearningRate
from object_detection.zoo import catalog

ZOO = recipe.StartingWeights("zoo:x")
PARTIAL = recipe.StartingWeights("a", "classification", False)
PATH = 'a "b"/é.record'


def starting(name):
    return loader.load(Source(str(catalog.starting_configs()[name]))).message.model


def boxes_of(side=300, photos=((1000, 1000),)):
    """Squares of about `side` pixels, in photos of these widths and heights."""
    return np.array(
        [[1, 0, 0, n * side / w, n * side / h, w, h] for w, h in photos for n in (0.8, 1, 1.3)]
    )


@pytest.fixture
def written(tmp_path):
    def write(name, boxes=None, weights=ZOO, classes=("cat", "dog"), most=1, **options):
        boxes = boxes_of() if boxes is None else boxes
        facts = recipe.DataFacts(PATH, "b", "c", dict(enumerate(classes, 1)), 2000, boxes, most)
        chosen = recipe.choose(
            starting(name), weights, facts, flags := recipe.InitOptions(**options)
        )
        text = starter.text(chosen, weights, facts, flags)
        (tmp_path / "a.config").write_text(text, encoding="utf-8")
        return loader.load(Source(str(tmp_path / "a.config"))).message

    return write


@pytest.mark.parametrize("name", ["yolox_nano", "ssdlite_mobilenet_v2", "faster_rcnn_inception_v2"])
@pytest.mark.parametrize(("most", "limit"), [(66, 100), (67, 150), (150, 250), (700, 1050)])
def test_limits_lie_above_the_most_objects_in_a_photo(written, name, most, limit):
    message = written(name, most=most)
    (nms,) = (one for _, one in blocks(message) if hasattr(one, "max_total_detections"))
    assert min(nms.max_total_detections, nms.max_detections_per_class) >= limit
    assert message.eval_config.max_detections_per_image == limit
    assert message.train_input_reader.max_number_of_boxes == limit
    assert message.eval_input_reader[0].max_number_of_boxes == limit
    if message.model.HasField("faster_rcnn"):
        assert message.model.faster_rcnn.first_stage_max_proposals >= limit


@pytest.mark.parametrize(
    ("name", "weights", "is_frozen"),
    [
        ("ssdlite_mobilenet_v2", ZOO, False),
        ("ssd_mobilenet_v1", ZOO, False),
        ("yolox_nano", ZOO, False),
        ("ssd_resnet50_v1_fpn", ZOO, True),
        ("ssd_resnet50_v1_fpn", PARTIAL, False),
        ("ssd_resnet50_v1_fpn", None, False),
    ],
)
def test_batch_norm_is_frozen_only_where_it_would_lag(written, name, weights, is_frozen):
    ssd = written(name, weights=weights).model.ssd
    norms = [block for _, block in blocks(ssd) if block.DESCRIPTOR.name == "BatchNorm"]
    assert ssd.freeze_batchnorm == is_frozen and {one.train for one in norms} == {not is_frozen}


@pytest.mark.parametrize(("weights", "freezes"), [(ZOO, True), (PARTIAL, False), (None, False)])
def test_only_trained_stages_are_frozen(written, weights, freezes):
    extractor = written("yolox_nano", weights=weights).model.ssd.feature_extractor
    assert bool(extractor.frozen_stages) == freezes


@pytest.mark.parametrize(("objects", "rate"), [(3, 0.002), (4, 0.004)])
def test_photos_with_many_objects_get_a_higher_rate(written, objects, rate):
    boxes = np.resize(boxes_of(), (2000 * objects, 7))
    muon = written("yolox_nano", boxes).train_config.optimizer.muon_optimizer
    base = muon.learning_rate.power_decay_learning_rate.learning_rate_base
    assert base * muon.adam_rate_factor == pytest.approx(rate)
    assert written("yolox_nano", boxes, None).train_config.optimizer.HasField("adam_optimizer")


@pytest.mark.parametrize("name", catalog.starting_configs())
def test_anchors_change_only_for_boxes_that_need_it(written, name):
    model, message = starting(name), written(name)
    assert anchor_fit.generator(message.model) == anchor_fit.generator(model)
    assert message.train_input_reader.tf_record_input_reader.input_path == [PATH]
    if anchor_fit.has_anchors(model):
        assert detector(message.model).image_resizer == detector(model).image_resizer
        small = boxes_of(20)
        fitted = written(name, small, tile=0).model
        assert anchor_fit.coverage(model, small) < 0.5 < anchor_fit.coverage(fitted, small)


@pytest.mark.parametrize(
    ("side", "photos", "options", "width", "height", "tile"),
    [
        (300, [(1000, 1000)], {}, 416, 416, 0),
        (60, [(1024, 686)], {}, 480, 352, 0),
        (60, [(480, 640)], {}, 352, 480, 0),
        (60, [(480, 640), (640, 480)], {}, 416, 416, 0),
        (60, [(1024, 686)], {"size": 320}, 320, 224, 0),
        (10, [(200, 200)], {}, 416, 416, 0),
        (16, [(600, 600)], {}, 608, 608, 0),
        (36, [(1920, 1080), (4000, 2250)], {}, 416, 416, 640),
        (10, [(4000, 3000)], {}, 416, 416, 416),
        (36, [(1920, 1080)], {"tile": 0}, 832, 480, 0),
        (300, [(1920, 1080)], {"tile": 800, "size": 512}, 512, 512, 800),
    ],
)
def test_the_input_suits_the_photos_and_objects(
    written, side, photos, options, width, height, tile
):
    resizer = written("yolox_nano", boxes_of(side, photos), **options).model.ssd.image_resizer
    fixed, tiling = resizer.fixed_shape_resizer, resizer.tiling
    assert (fixed.width, fixed.height, tiling.size) == (width, height, tile)
    assert min(1.3 * side, tile // 3) <= tiling.overlap <= tile // 3


def test_photos_of_very_different_shapes_are_padded(written):
    boxes = boxes_of(100, [(1500, 500), (500, 1500)])
    padded = written("yolox_nano", boxes).model.ssd.image_resizer.keep_aspect_ratio_resizer
    assert padded.pad_to_max_dimension and padded.max_dimension == 416


@pytest.mark.parametrize("name", ["ssdlite_mobilenet_v2", "faster_rcnn_inception_v2"])
def test_a_size_overrules_the_fit_of_a_model_with_anchors(written, name):
    _, resizer = oneof(detector(written(name, boxes_of(20), size=256, tile=0).model).image_resizer)
    assert resizer.ListFields()[0][1] == 256


@pytest.mark.parametrize(
    ("classes", "flips"),
    [
        (("cat", "dog"), True),
        (("leftHand", "foot"), False),
        (("turn_right",), False),
        (tuple("0123456789"), False),
        (("beast", "a"), True),
        (("bright spot", "copyright", "Upright piano", "cleft", "leftovers", "LHASA"), True),
        (("bright_right_eye",), False),
        (("turnright",), False),
        (("anticlockwise",), False),
        (("RH glove",), False),
    ],
)
def test_classes_that_depend_on_direction_are_not_flipped(written, classes, flips):
    steps = written("yolox_nano", classes=classes).train_config.data_augmentation_options
    assert any(step.HasField("random_horizontal_flip") for step in steps) == flips


@pytest.mark.parametrize("name", catalog.starting_configs())
def test_the_length_changes_nothing_but_its_own_field(written, name):
    endless, limited = written(name), written(name, steps=300, minutes=2.5)
    config = limited.train_config
    assert (config.num_steps, config.stop_after_secs) == (300, 150)
    config.num_steps = config.stop_after_secs = 0
    assert limited == endless
    rate = oneof(config.optimizer)[1].learning_rate
    assert schedules.learning_rate(rate, 200, 300) == schedules.learning_rate(rate, 200, 0) > 0


@pytest.mark.parametrize(
    ("photo", "side", "interval", "images"),
    [((640, 480), 90, 60, 134), ((4000, 3000), 900, 60, 28), ((1920, 1080), 26, 60, 7)],
)
def test_costly_photos_get_a_smaller_sample(written, photo, side, interval, images):
    config = written("yolox_nano", boxes_of(side, [photo])).train_config
    assert (config.eval_interval_steps, config.eval_sample_size) == (interval, images)
    assert not config.HasField("eval_max_time_fraction")


@pytest.mark.parametrize(
    ("flags", "width", "tile"), [({}, 640, 900), ({"size": 320}, 320, 900), ({"tile": 0}, 640, 0)]
)
def test_a_second_round_keeps_its_input_unless_a_flag_says_otherwise(written, flags, width, tile):
    earlier = ImageResizer(fixed_shape_resizer={"height": 320, "width": 640}, tiling={"size": 900})
    weights = recipe.StartingWeights("run", resizer=earlier)
    resizer = written("yolox_nano", weights=weights, **flags).model.ssd.image_resizer
    fixed = resizer.fixed_shape_resizer
    assert (fixed.width, 2 * fixed.height, resizer.tiling.size) == (width, width, tile)


@pytest.mark.parametrize(("tile", "is_named"), [(0, True), (416, False)])
def test_boxes_that_are_too_thin_to_learn_are_named(tile, is_named):
    boxes = np.array([[1, 0, 0, 0.5, 0.5, 2000, 2000], [2, 0, 0, 0.5, 0.002, 2000, 2000]])
    resizer = ImageResizer(fixed_shape_resizer={"height": 416, "width": 416}, tiling={"size": tile})
    notes = input_fit.thin_boxes(resizer, boxes, {1: "plate", 2: "scratch"})
    assert ["1 of 2" in note and "scratch (1)" in note for note in notes] == [True] * is_named


def test_a_cosine_can_follow_num_steps():
    cosine = {"total_steps": 200, "warmup_steps": 20, "scale_to_num_steps": True}
    rate = LearningRate(cosine_decay_learning_rate=cosine)
    for step in (0, 10, 20, 110, 200):
        assert schedules.learning_rate(rate, 5 * step, 1000) == pytest.approx(
            schedules.learning_rate(rate, step, 200)
        )
    assert schedules.learning_rate(rate, 1000, 1000) == 0 and not schedule_checks.misfit(rate, 1000)
    rate.cosine_decay_learning_rate.scale_to_num_steps = False
    assert not schedule_checks.misfit(rate, 200)
    for steps, cause in {
        1000: "is 0 from step 200",
        30: "warm-up lasts",
        100: "still high",
    }.items():
        assert cause in schedule_checks.misfit(rate, steps)


@pytest.mark.parametrize(("classes", "expected"), [([1, 2], False), ([1, 1], True)])
def test_an_object_gets_one_class_unless_the_labels_give_it_two(classes, expected):
    photo = np.array([[number, 0.1, 0.1, 0.5, 0.5, 640, 480] for number in classes])
    facts = recipe.DataFacts("a", "b", "c", {1: "x", 2: "y"}, 1, photo, by_image=[photo])
    model = recipe.choose(starting("yolox_nano"), ZOO, facts, recipe.InitOptions()).model
    assert model.ssd.post_processing.batch_non_max_suppression.one_class_per_object == expected
