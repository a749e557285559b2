"""Records and label maps that look like mistakes, and that TF1 trains on all the same."""

import zlib

import numpy as np
import pytest
from PIL import Image

from object_detection.common.errors import Findings, InputError
from object_detection.config import label_map, loader, sources
from object_detection.config.pipeline import Source
from object_detection.inputs import batches, decoder
from object_detection.inputs.dataset import RecordDataset
from tests import support

REAL, OTHER, ZERO = [0.25, 0.25, 0.5, 0.75], [0.5, 0.5, 1.0, 1.0], [0.0] * 4
BACKGROUND = 'item { id: 0 name: "background" }\n'
THIRD = 'item { id: 3 name: "star" }\n'


def record(boxes, **lists):
    columns = zip(decoder.CORNERS, zip(*boxes, strict=True), strict=True)
    return (
        {"encoded": support.features(0)["encoded"]}
        | {f"object/bbox/{corner}": list(values) for corner, values in columns}
        | {
            "object/" + ("class/" if k in ("text", "label") else "") + k: v
            for k, v in lists.items()
        }
    )


def png(kind, content, damage=0):
    """A record whose image has one more chunk after its header."""
    data = support.encoded(Image.new("RGB", (30, 20), "red"), "PNG")
    checksum = zlib.crc32(kind + content) ^ damage
    chunk = len(content).to_bytes(4, "big") + kind + content + checksum.to_bytes(4, "big")
    return record([REAL], label=[1]) | {"encoded": [data[:33] + chunk + data[33:]]}


def opened(project, records=None):
    if records:
        support.write_records(project.folder / "train.record", records)
    pipeline, findings = loader.load(Source(str(project.config))), Findings()
    source = sources.training_set(pipeline, findings)
    findings.report()
    dataset = RecordDataset(source)
    dataset.preview()
    return pipeline, dataset


ODD = {
    "no objects": (record([ZERO], label=[0]), [], "dropped 2 boxes with no area"),
    "no objects or class": (record([ZERO]), [], "dropped 2 boxes with no area"),
    "padding": (record([REAL, ZERO], text=["disc", ""], label=[2, 0]), [2], "dropped 2 boxes"),
    "padded boxes alone": (record([ZERO, REAL], text=["disc"]), [2], "dropped 2 boxes"),
    "background by name": (
        record([OTHER, REAL], text=["background", "disc"]),
        [2],
        "dropped 2 boxes of the background class",
    ),
    "background by id": (record([OTHER, REAL], label=[0, 1]), [1], "2 boxes of the background"),
    **{
        name: (
            record([REAL, REAL], text=["disc", "square"], **{name: [1]}),
            [2, 1],
            "ignored 2 lists of the wrong length in image/object/",
        )
        for name in ("difficult", "area", "is_crowd", "group_of", "weight", "label")
    },
    "text": (record([REAL, REAL], text=["disc"], label=[1, 2]), [1, 2], "ignored 2 lists"),
    "huge text": (png(b"zTXt", b"k\0\0" + zlib.compress(bytes(3 * 10**6))), [1], "read 2 PNGs"),
    "bad checksum": (png(b"tEXt", b"k\0v", damage=1), [1], "read 2 PNGs"),
}


@pytest.mark.parametrize("name", ODD)
def test_an_odd_record_is_read_with_one_counted_warning(project, capsys, name):
    odd, classes, warning = ODD[name]
    project.labels.write_text(BACKGROUND + support.LABELS)
    objects = opened(project, [support.features(0), odd, odd])[1].example(1).objects
    assert objects.classes.tolist() == classes and objects.boxes.tolist() == [REAL] * len(classes)
    assert objects.weights.all() and not (objects.difficult.any() or objects.areas.any())
    (line,) = support.warnings(capsys.readouterr().err)
    assert warning in line and "train.record, record 2" in line


def test_all_of_them_train_and_evaluate_among_empty_shards(project):
    project.labels.write_text((BACKGROUND + support.LABELS + THIRD) * 2)
    for shard, rows in enumerate(([], [odd for odd, *_ in ODD.values()], [])):
        support.write_records(project.folder / f"part-0000{shard}-of-00003", rows)
    project.configure("num_steps: 4 keep_best {}")
    log = project.edit("train.record", "part@3").edit("test.record", "part@3").train().err
    assert "Skipped 2 empty record files of 3" in log and f"on {len(ODD)} of {len(ODD)}" in log
    assert project.steps()[-1] == 4


def test_records_are_numbered_across_empty_shards_and_all_empty_is_an_error(project):
    for shard in range(4):
        support.write_records(
            project.folder / f"part-{shard}", [support.features(shard)][: shard % 2]
        )
    dataset = opened(project.edit("train.record", "part-?"))[1]
    places = [dataset.example(n).place.rpartition("part-")[2] for n in range(len(dataset))]
    assert places == ["1, record 1 (1.jpg)", "3, record 1 (3.jpg)"]
    with pytest.raises(InputError, match="part-0: the file is empty, like all the others"):
        opened(project.edit("part-?", "part-[02]"))


def test_classes_numbered_from_0_are_still_refused(project):
    with pytest.raises(InputError, match=r"class id 0 is not in .* Number the classes from 1"):
        opened(project, [record([REAL], label=[0])])


@pytest.mark.parametrize("rows", [[0, 1, 2], [1, 2]])
def test_masks_follow_the_boxes_that_stay(rows):
    masks = np.zeros((3, 64, 80), np.uint8)
    masks[[0, 1, 2], [0, 1, 2]] = 1
    pngs = [support.encoded(Image.fromarray(mask), "PNG") for mask in masks[rows]]
    for stored in (pngs, masks[rows].ravel().astype(float).tolist()):
        odd = record([ZERO, OTHER, REAL], text=["", "background", "a"], mask=stored)
        parsed = decoder.parse(support.example_bytes(odd), "", label_map.from_names(["a"]))
        assert np.array_equal(parsed.decode(with_masks=True).objects.masks, masks[2:])


@pytest.mark.parametrize(
    ("written", "classes"),
    [({"class/text": ["b", "indoors"], "class/label": [1]}, (2,)), ({"class/label": [1, 9]}, (1,))],
)
def test_image_level_labels_are_read_where_they_name_classes(written, classes):
    data = support.example_bytes(record([REAL], label=[1]) | written)
    assert decoder.parse(data, "", label_map.from_names(["a", "b"])).image_classes == classes


@pytest.mark.parametrize(
    ("more", "names", "ids", "warning"),
    [
        (support.LABELS, {}, {}, ':3: "square" is listed again, which changes nothing (2 such'),
        ('item { id: 2 name: "circle" }', {}, {"circle": 2}, '"disc" and "circle" share id 2'),
        ('item { id: 3 name: "disc" }', {3: "disc"}, {"disc": 3}, '"disc" has the ids 2 and 3'),
        ('item { id: 1 name: "disc" }', {}, {"disc": 1}, '"disc" has the ids 2 and 1'),
    ],
)
def test_label_maps_that_repeat_themselves(project, more, names, ids, warning):
    project.labels.write_text(support.LABELS + more)
    findings = Findings()
    labels = label_map.load(str(project.labels), findings)
    assert labels.names == {1: "square", 2: "disc"} | names
    assert labels.ids == {"square": 1, "disc": 2} | ids
    assert len(findings.warnings) == 1 and warning in findings.warnings[0]


def test_ids_above_num_classes_are_an_error_only_where_a_record_uses_them(project, capsys):
    project.labels.write_text(support.LABELS + THIRD)
    opened(project)
    assert "num_classes is 2, but the highest id" in capsys.readouterr().err
    with pytest.raises(InputError, match=r'record 1: the class "star" .* Write num_classes: 3'):
        opened(project, [record([REAL, OTHER], text=["star", "square"])])
    for step, classes in (
        ("remap_labels { original_labels: 3 new_label: 2 }", [[0, 1], [1, 0]]),
        ("drop_label_probabilistically { label: 3 }", [[1, 0]]),
    ):
        pipeline, dataset = opened(project.configure(f"data_augmentation_options {{ {step} }}"))
        source = batches.TrainingBatches(
            pipeline.detector, pipeline.message.train_config, dataset, 1
        )
        assert source.after(0, 0).classes[0].tolist() == classes
    project.configure("data_augmentation_options { remap_labels { original_labels: 3 } }")
    with pytest.raises(InputError, match=r"config:\d+: new_label is 0, .* from 1 to 2"):
        opened(project)


def test_a_mask_model_reads_masks_even_if_its_training_reader_says_not_to(project):
    project.configure(model=support.FASTER_RCNN.replace("{", "{ number_of_stages: 3", 1))
    project.edit("train_input_reader {", "train_input_reader { load_instance_masks: false")
    findings = Findings()
    source = sources.training_set(loader.parse(Source(str(project.config)), findings), findings)
    assert source.masks and not findings.errors and "read all the same" in findings.warnings[0]
