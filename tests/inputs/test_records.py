import numpy as np
import pytest
from PIL import Image

from object_detection.common.errors import Findings
from object_detection.config import loader, sources
from object_detection.config.pipeline import Source
from object_detection.inputs import batches, decoder
from object_detection.inputs.dataset import RecordDataset
from object_detection.protos import image_resizer_pb2
from object_detection.storage import photos, tfrecord
from tests import support
from tests.support import cli, features


def box(*corners):
    return {
        f"object/bbox/{key}": [float(value)]
        for key, value in zip(decoder.CORNERS, corners, strict=True)
    }


def opened(project):
    pipeline = loader.load(Source(str(project.config)))
    return pipeline, RecordDataset(sources.training_set(pipeline, Findings()))


FAULTS = {
    "pixel coordinates": box(10, 10, 50, 50),
    "swapped corners": box(0.6, 0.1, 0.2, 0.5),
    "not finite": box(0.1, 0.1, np.nan, 0.5),
    "unequal length": {"object/bbox/xmin": [0.1, 0.2]},
    'class "Disc" is not in': {"object/class/text": ["Disc"]},
    "class id 7": {"object/class/text": [], "object/class/label": [7]},
    "does not decode": {"encoded": [features(0)["encoded"][0][:700]]},
    "limit of 5000": {key: value * 5001 for key, value in box(0, 0, 1, 1).items()},
    "limit of 100 megapixels": {
        "encoded": [support.encoded(Image.new("1", (11000, 10000)), "PNG")]
    },
}


def test_check_names_every_bad_record_and_the_configs_faults_at_once(project):
    support.write_records(
        project.folder / "train.record",
        [features(n) | fault for n, fault in enumerate(FAULTS.values())],
    )
    lines = cli("check", project.configure("max_to_kep: 1").config, code=2).err.splitlines()
    assert any("max_to_kep" in line for line in lines)
    for number, cause in enumerate(FAULTS):
        assert any(
            f"train.record, record {number + 1} ({number}.jpg)" in line and cause in line
            for line in lines
        ), cause


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: b"", "is empty"),
        (lambda data: data[:-9], "record 24: the file is cut off"),
        (lambda data: b"filename,width,height\n", "not a TFRecord"),
        (lambda data: data[:99] + b"?" + data[100:], "record 1: the record is damaged"),
        (lambda data: tfrecord.frame(b"\xff\xff"), "not a tf.train.Example"),
    ],
)
def test_training_refuses_a_bad_file_before_it_starts(project, damage, cause):
    path = project.folder / "train.record"
    path.write_bytes(damage(path.read_bytes()))
    assert cause in project.train(code=2).err and not project.run.exists()


def test_odd_but_sound_records_train_and_evaluate(project):
    empty = {key: [] for key in features(0) if key.startswith("object")}
    pictures = [
        {"encoded": [support.encoded(Image.new(mode, (30, 20)), "PNG")]}
        for mode in ("L", "RGBA", "P", "I;16")
    ]
    odd = [
        box(-0.05, 0, 0.5, 1.02),
        box(0.5, 0.1, 0.5, 0.9),
        box(0.5, 0.1, 0.5, 0.2),
        empty,
        *pictures,
    ]
    for shard in range(2):
        support.write_records(
            project.folder / f"part-0000{shard}-of-00002",
            [features(n) | one for n, one in enumerate(odd)][shard::2],
        )
    project.configure("num_steps: 8 keep_best {}", batch=1).edit(
        "train.record", "part-?????-of-00002"
    ).edit("test.record", "part@2")
    log = project.train().err
    assert (
        "clipped 1 box that stuck out of the image and dropped 2 boxes" in log
        and "on 8 of 8 images" in log
    )
    assert "Training and evaluation share" in log


def test_check_counts_the_classes_and_draws_samples(project):
    result = cli("check", project.config, "--pictures", project.folder / "samples")
    rows = [line.split() for line in result.out.splitlines()]
    assert ["1", "square", "12", "12", "3", "3", "100%"] in [
        row[:7] for row in rows
    ] and "A checkpoint is" in result.out
    assert Image.open(project.folder / "samples/sample-16.jpg").size == (64, 64)


def test_a_batch_depends_only_on_the_seed_and_the_step(project):
    pipeline, reader = opened(project.configure("data_augmentation_options { ssd_random_crop {} }"))
    first, second = (
        batches.TrainingBatches(pipeline.detector, pipeline.message.train_config, reader, 4)
        for _ in range(2)
    )
    epoch = [first.after(1, step) for step in range(6)]
    assert len({place for batch in epoch for place in batch.places}) == 24
    for step in (10**9, 5):
        assert (first.after(1, step).images == second.after(1, step).images).all()
        assert first.after(1, step).places != first.after(2, step).places
    assert first.after(1, 6).places != epoch[0].places


def test_text_wins_over_the_label_and_masks_are_read_in_both_forms(project):
    mask = np.zeros((64, 80), np.uint8)
    mask[5:9, 2:30] = 1
    labels = opened(project)[1].source.labels
    for stored in (
        [support.encoded(Image.fromarray(mask), "PNG")],
        mask.ravel().astype(float).tolist(),
    ):
        data = support.example_bytes(
            features(1) | {"object/class/label": [1], "object/mask": stored}
        )
        objects = decoder.parse(data, "here", labels).decode(with_masks=True).objects
        assert objects.classes.tolist() == [2] and (np.asarray(objects.masks)[0] == mask).all()


@pytest.mark.parametrize(
    ("resizer", "canvas", "size"),
    [
        ({"fixed_shape_resizer": {"height": 10, "width": 30}}, (10, 30), (10, 30)),
        (
            {"keep_aspect_ratio_resizer": {"min_dimension": 32, "max_dimension": 99}},
            (32, 40),
            (32, 40),
        ),
        (
            {
                "keep_aspect_ratio_resizer": {
                    "min_dimension": 99,
                    "max_dimension": 100,
                    "pad_to_max_dimension": True,
                }
            },
            (100, 100),
            (80, 100),
        ),
        ({"identity_resizer": {}}, (64, 80), (64, 80)),
    ],
)
def test_resizers_keep_boxes_on_their_objects(project, resizer, canvas, size):
    example = opened(project)[1].example(0)
    batch = batches.collate(
        [batches.resize(example, image_resizer_pb2.ImageResizer(**resizer), np.zeros(2))], 2
    )
    assert batch.images.shape[1:3] == canvas and tuple(batch.sizes[0]) == size
    np.testing.assert_allclose(
        batch.boxes[0] * np.tile(canvas, 2), example.objects.boxes * np.tile(size, 2), rtol=1e-5
    )


def test_sixteen_bit_photos_are_scaled_not_clipped():
    image = Image.fromarray(np.full((2, 2), 32768, np.uint16))
    assert photos.upright(image, "here").getpixel((0, 0)) == (128, 128, 128)


@pytest.mark.parametrize(
    ("side", "cores", "threads"), [(64, 32, 32), (1024, 32, 5), (4096, 32, 2), (4096, 1, 1)]
)
def test_batches_are_made_on_every_core_that_the_memory_allows(project, side, cores, threads):
    pipeline, dataset = opened(
        project.edit("height: 64 width: 64", f"height: {side} width: {side}")
    )
    source = batches.TrainingBatches(pipeline.detector, pipeline.message.train_config, dataset, 8)
    assert source.threads(cores) == threads
