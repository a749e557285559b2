"""Folders that can be read in more than one way, records as input, and the limits of size."""

import json
import sys
import zipfile

import numpy as np
import pytest
from PIL import Image, ImageDraw

from object_detection.common import console
from object_detection.common.errors import Findings, InputError
from object_detection.config import label_map
from object_detection.inputs import decoder
from object_detection.labelled import folder, pairing
from object_detection.labelled.dataset import Annotation
from tests import support
from tests.labelled.sets import BOX, TABLE, convert, make, picture, voc, voc_set, written
from tests.support import cli

ROW = "0 .35 .5 .5 .6"


def classes(found):
    return {name: [box[0] for box in boxes] for name, (_, boxes, _) in found.items()}


def parts(found):
    return {name: part for name, (part, _, _) in found.items()}


def test_labels_take_the_names_that_lie_with_them(tmp_path):
    contents = {"x/images/a.jpg": 0, "x/labels/a.txt": ROW, "x/data.yaml": "names: [cat]"}
    source = make(tmp_path / "set", contents | {"y/b.jpg": 1, "y/b.txt": ROW})
    assert "no list of classes lies with these" in convert(source, code=2)[0]
    make(source, {"y/classes.txt": "dog"})
    assert classes(convert(source)[0]) == {"a": ["cat"], "b": ["dog"]}
    assert classes(convert(source / "y")[0]) == {"b": ["dog"]}


def test_a_named_yaml_chooses_among_several(tmp_path):
    contents = {
        "images/a.jpg": 0,
        "labels/a.txt": ROW,
        "a.yaml": "names: [a]",
        "b.yml": "names: [b]",
    }
    assert classes(convert(make(tmp_path / "set", contents) / "b.yml")[0]) == {"a": ["b"]}


@pytest.mark.parametrize(
    "contents",
    [
        voc_set("train/a", "test/b") | {"train/b.xml": voc(box=(1, 1, 9, 9))},
        voc_set("train/a", "test/b") | {"train/b.xml": voc()},
        voc_set("test/b")
        | {"train/b.xml": voc(box=(1, 1, 9, 9)), "train/x/a.jpg": 1, "train/x/a.xml": voc()},
        {"train/a.jpg": 0, "test/b.jpg": 1, "test/l.csv": TABLE + "b.jpg,no,10,10,60,40"}
        | {"train/l.csv": TABLE + "a.jpg,no,10,10,60,40\nb.jpg,no,1,1,9,9"},
    ],
)
def test_a_deleted_photos_labels_do_not_go_to_its_namesake(tmp_path, contents):
    source = make(tmp_path / "set", contents)
    assert str(source / "test" / "b.jpg") in convert(source, code=2)[0]
    found, _ = convert(source, "--skip_bad")
    assert parts(found) == {"a": "train", "b": "test"}
    assert found["b"][1] == [["no", *map(pytest.approx, BOX)]]


def test_a_split_column_tells_namesakes_apart(tmp_path):
    rows = "filename,class,xmin,ymin,xmax,ymax,split\na.jpg,x,1,1,9,9,train\na.jpg,y,1,1,9,9,val"
    source = make(tmp_path / "set", {"train/a.jpg": 0, "valid/a.jpg": 1, "l.csv": rows})
    cli("make-records", source, "--output_dir", tmp_path)
    assert (source / "valid/a.jpg").read_bytes() in (tmp_path / "test.record").read_bytes()
    assert (source / "train/a.jpg").read_bytes() in (tmp_path / "train.record").read_bytes()


@pytest.mark.parametrize("layout", ["{}/f", "labels/{}/f", "{}/ann/f"])
def test_pairing_is_linear_when_every_clip_has_the_same_names(monkeypatch, layout):
    def work(clips):
        names = ["/s/" + layout.format(f"clip{number}") for number in range(clips)]
        images = [n.replace("labels", "images").replace("ann", "img") + ".jpg" for n in names]
        labels = [Annotation(name, f"{name}.xml", [name]) for name in names]
        calls, clean = [], folder.clean
        with monkeypatch.context() as patch:
            patch.setattr(folder, "clean", lambda text: calls.append(1) or clean(text))
            found = pairing.pairs(labels, folder.ImageIndex("/s", images), Findings())
        assert [pair.path for pair in found] == images
        return len(calls)

    assert work(400) <= 4.1 * work(100)


def test_a_class_folder_is_no_part(tmp_path):
    contents = voc_set("test tube/a", "test tube/b", "train/c", "train/d", "pipette/e")
    contents = {
        k: v.replace(">no<", f">{k.split('/')[0]}<") if k.endswith("l") else v
        for k, v in contents.items()
    }
    found, log = convert(make(tmp_path / "set", contents))
    trained = {boxes[0][0] for part, boxes, _ in found.values() if part == "train"}
    assert "has no split" in log and trained == {"test tube", "train", "pipette"}


def test_two_formats_add_up_and_backgrounds_may_lie_apart(tmp_path):
    contents = voc_set("a", "b") | {"b.txt": ROW, "c.jpg": 2, "c.txt": ROW, "d.jpg": 3}
    source = make(tmp_path / "set", contents | {"e.jpg": 4, "e.xml": voc()})
    assert "Put a classes.txt" in convert(source, code=2)[0]
    assert classes(convert(make(source, {"classes.txt": "no"}))[0]) == {n: ["no"] for n in "abce"}
    contents = {
        "images/a.jpg": 0,
        "labels/a.txt": ROW,
        "images/none/b.jpg": 1,
        "images/test/c.jpg": 2,
    }
    assert classes(convert(make(tmp_path / "yolo", contents))[0]) == {"a": ["0"], "b": []}


def test_label_studios_unfinished_renamed_and_repeated_tasks(tmp_path):
    def row(number, name, label=None, **rest):
        region = {"x": 10, "y": 20, "width": 50, "height": 60, "rectanglelabels": [label]}
        regions = {"label": [region]} if label else {}
        return {"id": number, "image": f"/data/upload/1/0a1b2c3d-{name}.jpg", **regions, **rest}

    rows = [
        row(1, "my_photo_1", "new", updated_at="2026-02"),
        row(1, "my_photo_1", "old", updated_at="2026-01"),
        row(2, "empty", annotation_id=5),
        row(3, "waiting"),
    ]
    contents = {"my photo (1).jpg": 0, "empty.jpg": 1, "waiting.jpg": 2, "export.json": rows}
    found, _ = convert(make(tmp_path / "set", contents))
    assert classes(found) == {"my photo (1)": ["new"], "empty": []}


def test_cvats_masks_are_no_crowds_and_ids_from_0_are_raised(tmp_path):
    mask = {"segmentation": {"size": [50, 100], "counts": [600, 20, 4380]}, "iscrowd": 1}
    shapes = [
        {"category_id": 0, "bbox": [12, 0, 1, 20], "attributes": {"occluded": False}},
        {"category_id": 4, "bbox": [12, 0, 2, 20]},
    ]
    content = {
        "images": [{"id": 1, "file_name": "a.jpg"}],
        "categories": [{"id": 4, "name": "crowd"}, {"id": 0, "name": "pen"}],
        "annotations": [{"image_id": 1, **mask, **one} for one in shapes],
    }
    source = make(tmp_path / "set", {"a.jpg": 0, "c.json": content})
    assert "each is raised by 1" in cli("make-records", source, "--output_dir", tmp_path).err
    labels = label_map.load(str(tmp_path / "label_map.pbtxt"))
    objects = decoder.parse((tmp_path / "train.record").read_bytes()[12:-4], "", labels).objects
    assert labels.names == {1: "pen", 5: "crowd"} and objects.crowd.tolist() == [False, True]


def test_a_few_resized_photos_are_scaled_and_a_stale_size_is_not(tmp_path):
    contents = voc_set(*"abcdefg") | {
        "a.xml": voc((50, 25), (5, 5, 30, 20)),
        "b.xml": voc((200, 100), (20, 20, 120, 80)),
        "c.xml": voc((70, 90)),
        "d.xml": voc(box=(0, 0, 0, 0)),
    }
    found, log = convert(make(tmp_path / "set", contents))
    assert found.keys() == set("abcefg") and "not taught as background" in log
    assert all(boxes == [["no", *map(pytest.approx, BOX)]] for _, boxes, _ in found.values())


def test_a_test_photos_copy_is_left_out_of_training(tmp_path):
    contents = voc_set("train/a", "train/b", "test/c") | {
        "train/b.jpg": support.encoded(picture(2), quality=95)
    }
    found, log = convert(make(tmp_path / "set", contents))
    assert parts(found) == {"a": "train", "c": "test"} and "left out of training: 1" in log


@pytest.mark.parametrize("side", [2, 12])
def test_a_fixed_cameras_frames_are_no_copies(tmp_path, side):
    contents = {}
    for number in range(20):
        frame, box = picture(0, (640, 480)), np.add((0, 0, side, side), 20 * number + 20)
        ImageDraw.Draw(frame).rectangle(box.tolist(), "white")
        contents |= {f"{number}.jpg": support.encoded(frame), f"{number}.xml": voc((0, 0), box)}
    found, log = convert(make(tmp_path / "set", contents))
    assert list(parts(found).values()).count("test") == 4 and "opies" not in log


def test_two_small_objects_in_one_place_are_no_copies(tmp_path):
    contents = {}
    for name, stripes in (("train/a", (300, 308)), ("test/b", (304, 312))):
        frame = picture(0, (640, 480))
        for left in stripes:
            ImageDraw.Draw(frame).rectangle((left, 200, left + 3, 206), "white")
        contents |= {f"{name}.png": support.encoded(frame, "PNG"), f"{name}.xml": voc((0, 0))}
    assert parts(convert(make(tmp_path / "set", contents))[0]) == {"a": "train", "b": "test"}


def test_overwriting_leaves_no_record_of_the_old_split(tmp_path):
    source = make(tmp_path / "set", voc_set("train/a", "val/b", "test/c"))
    line = ["make-records", source, "--output_dir", tmp_path / "out", "--overwrite"]
    cli(*line)
    cli(*line, "--test_fraction=0.3")
    assert sorted(parts(written(tmp_path / "out")).values()) == ["test", "train", "train"]
    assert (tmp_path / "out/set_aside/1/holdout.record").exists()


def test_records_keep_their_ids_parts_pixels_and_flags(tmp_path):
    source = make(tmp_path / "set", {"map.pbtxt": 'item { id: 7 name: "square" }'})
    odd = {"object/class/text": [], "object/class/label": [7], "object/weight": [0.5]}
    support.write_records(source / "train.tfrecord", [support.features(0) | odd])
    support.write_records(source / "val-00000-of-00001", [support.features(2)])
    found, _ = convert(source)
    assert parts(found) == {"0": "train", "2": "test"}
    labels = label_map.load(str(tmp_path / "out-1/label_map.pbtxt"))
    record = decoder.parse((tmp_path / "out-1/train.record").read_bytes()[12:-4], "", labels)
    assert record.encoded == support.features(0)["encoded"][0] and labels.names == {7: "square"}
    assert record.objects.weights.tolist() == [0.5]
    (source / "map.pbtxt").unlink()
    assert "--label_map" in convert(source, code=2)[0]


@pytest.mark.parametrize("divisor", [(100, 50), (50, 100)], ids=["upright size", "stored size"])
def test_sideways_records_are_refused_by_training_and_turned_by_make_records(tmp_path, divisor):
    exif, examples = Image.Exif(), []
    exif[274] = 6
    for number, box in enumerate(
        [(10, 10, 60, 40), (10, 10, 40, 40)]
    ):  # The second fits both ways.
        stored = picture(number).transpose(Image.Transpose.ROTATE_90)
        corners = zip(("xmin", "ymin", "xmax", "ymax"), np.divide(box, divisor * 2), strict=True)
        examples.append(
            support.features(number)
            | {
                "encoded": [support.encoded(stored, exif=exif)],
                "width": [divisor[0]],
                "height": [divisor[1]],
            }
            | {f"object/bbox/{key}": [float(value)] for key, value in corners}
        )
    with pytest.raises(InputError, match="stored on its side"):
        decoder.parse(support.example_bytes(examples[0]), "", label_map.from_names(["square"]))
    support.write_records(make(tmp_path / "set", {"notes.md": ""}) / "a.record", examples)
    found, _ = convert(tmp_path / "set")
    assert found["0"][1] == [["square", *map(pytest.approx, BOX)]]
    assert found["1"][1] == [["disc", *map(pytest.approx, (0.1, 0.2, 0.4, 0.8))]]
    assert np.abs(found["1"][2] - np.asarray(picture(1), float)).mean() < 6


def test_a_zips_garbled_names_are_named_as_the_cause(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as file:
        file.writestr("set\\QQ.jpg", support.encoded(picture(0)))
        file.writestr("set\\l.csv", TABLE + "é.jpg,no,10,10,60,40")
    data = (tmp_path / "a.zip").read_bytes().replace(b"QQ.jpg", "é.jpg".encode())
    (tmp_path / "a.zip").write_bytes(data)
    assert "how its accented names are encoded" in convert(tmp_path / "a.zip", code=2)[0]


@pytest.mark.skipif(sys.platform != "linux", reason="caps the memory with setrlimit")
def test_huge_images_and_yaml_aliases_are_refused_within_little_memory(tmp_path):
    bomb = "".join(f"k{n + 1}: &k{n + 1} [{f'*k{n},' * 9}]\n" for n in range(10))
    sets = {
        "limit of 200 MB": voc_set("a"),
        "nested list": {"data.yaml": f"k0: &k0 [a]\n{bomb}names: *k10"},
        "100 aliases": {"data.yaml": f"k: &k {'a' * 10**4}\nnames: [{'*k,' * 200}]"},
    }
    sources = [
        str(make(tmp_path / str(number), one if number == 0 else {"a.jpg": 0, "a.txt": ROW, **one}))
        for number, one in enumerate(sets.values())
    ]
    with open(tmp_path / "0/a.jpg", "ab") as file:
        file.truncate(1_500_000_000)
    script = f"""
import os, resource
os.environ["OPENBLAS_NUM_THREADS"] = "1"
resource.setrlimit(resource.RLIMIT_DATA, (500_000_000,) * 2)
from object_detection.cli import main
for source in {json.dumps(sources)}:
    assert main.run("make-records", [source, "--output_dir", source + "-out"]) == 2
"""
    log = support.script("-c", script).err
    assert all(cause in log for cause in sets)


def test_a_slow_start_does_not_count_towards_the_time_left(monkeypatch, caplog):
    now = [0.0]
    monkeypatch.setattr(console.time, "monotonic", lambda: now[0])
    with caplog.at_level("INFO"), console.progress("Writing", 1001) as show:
        for now[0], done in ((12, 1), (22, 501)):
            show(done)
    assert caplog.messages == ["Writing: 1 of 1001", "Writing: 501 of 1001, 10 s left"]
