"""The shared inputs on which a second round once went wrong, and their like from scratch."""

import shutil

import numpy as np
import pytest
from PIL import Image

import object_detection as od
from object_detection.labelled import known_photos, trained_photos
from object_detection.labelled.formats import table
from object_detection.storage.photos import PixelMapping
from tests import support
from tests.labelled.sets import BOX, convert, make, prelabel, voc, written
from tests.labelled.test_formats import coco

STORED = support.ROOT / "tests/stored"


@pytest.fixture
def case(tmp_path):
    if not (support.SHARED / "cases/second_round").is_dir():
        pytest.skip("needs the cases in ../shared")
    return lambda name: shutil.copytree(
        support.SHARED / "cases/second_round" / name, tmp_path / "set"
    )


def names(found):
    return {name: [box[0] for box in boxes] for name, (_, boxes, _) in found.items()}


def test_yolo_in_another_order(case):
    before = names(convert(source := case("yolo_in_another_order"))[0])
    prelabel(source / "photos", "yolo")
    after = names(convert(source)[0])
    assert after.items() > before.items() and after["p0400"] == after["p0406"] == ["cat"]


@pytest.mark.parametrize(
    ("name", "folder", "kind"),
    [
        ("labels_in_their_own_folder", "images/train", "yolo"),
        ("table_above_the_photos", "photos", "voc"),
    ],
)
def test_no_photo_is_labelled_again(case, name, folder, kind):
    before = support.contents(source := case(name))
    assert "Left 6 photos alone" in prelabel(source / folder, kind)
    assert support.contents(source) == before


def test_photos_in_subfolders(case):
    prelabel(source := case("photos_in_subfolders"), "voc")
    assert [path.with_suffix(".xml").exists() for path in source.rglob("*.jpg")] == [True] * 6


def test_new_photos_beside_a_split(case):
    found, _ = convert(case("new_photos_beside_a_split"))
    assert {split for split, boxes, _ in found.values() if boxes[0][0] == "bird"} == {
        "train",
        "test",
    }


def test_thermal_narrow_band(case):
    assert all(np.ptp(one[2]) >= 100 for one in convert(case("thermal_narrow_band"))[0].values())


def test_thermal_hot_pixel(case):
    source = case("thermal_hot_pixel")
    first, second = (convert(source / f"p000{n}.xml", "--test_fraction=0")[0] for n in (0, 1))
    assert first["p0000"][2].mean() == pytest.approx(second["p0001"][2].mean(), abs=0.5)


def test_retinanet_numbered_classes(case):
    found = names(convert(case("retinanet_numbered_classes"))[0])
    assert len(found) == 6 and set(map(tuple, found.values())) == {("3",), ("7",)}


def test_a_numbered_class_is_read_last_unless_it_could_be_first(tmp_path):
    source = make(
        tmp_path / "set", {"a.jpg": 0, "l.csv": "a.jpg,10,10,60,40,3\na.jpg,9,9,60,40,3.0"}
    )
    assert names(convert(source)[0]) == {"a": ["3", "3"]}
    assert (
        "could be the first" in convert(make(source, {"l.csv": "a.jpg,3,10,10,60,40"}), code=2)[0]
    )


def test_open_images_table_is_read_in_pieces_whatever_its_size(tmp_path, monkeypatch):
    monkeypatch.setattr(table, "MAX_BYTES", 1000)
    monkeypatch.setattr(table, "_PIECE_BYTES", 256)
    rows = [f"{name},xclick,é,1,.1,.6,.2,.8" for name in (*range(300), "a", *range(300, 600))]
    text = "\r\n".join(["ImageID,Source,LabelName,Confidence,XMin,XMax,YMin,YMax", *rows])
    found, log = convert(source := make(tmp_path / "set", {"a.jpg": 0, "boxes.csv": text}))
    assert found["a"][1] == [["é", *map(pytest.approx, BOX)]] and "folder: 600." in log
    make(source, {"boxes.csv": text.encode().replace(b"\n500,", b"\n\xff,")})
    assert "boxes.csv:503: this is not UTF-8" in convert(source, code=2)[0]


@pytest.mark.parametrize(
    ("category", "expected"), [(2, {2: "no"}), (1, {1: "_background_", 2: "no"})]
)
def test_an_unused_background_category_is_no_class(tmp_path, category, expected):
    content = coco("a.jpg", category_id=category)
    content["categories"] = [{"id": 1, "name": "_background_"}, {"id": 2, "name": "no"}]
    source = make(tmp_path / "set", {"a.jpg": 0, "c.json": content})
    assert od.make_records(source, tmp_path / "out").classes == expected


def test_records_and_runs_keep_the_mapping_that_a_model_has_learnt(tmp_path):
    thermal = Image.fromarray(np.random.default_rng(0).integers(29000, 29600, (50, 100), np.uint16))
    source = make(tmp_path / "set", {"a.png": support.encoded(thermal, "PNG"), "a.xml": voc()})
    for name, mapping, is_flat in (
        ("new", PixelMapping.CONTRAST, False),
        ("old", PixelMapping.BITS, True),
    ):
        od.make_records(source, folder := tmp_path / name)
        if is_flat:  # As an earlier release wrote the list.
            text = (folder / known_photos.FILE).read_text()
            (folder / known_photos.FILE).write_text(text.replace("pixel_mapping", "unknown"))
        od.make_records(source, folder, overwrite=True)
        assert (np.ptp(written(folder)["a"][2]) < 4) == is_flat
        trained_photos.note(str(folder), [str(folder / "train.record")], "")
        assert trained_photos.pixel_mapping(str(folder)) is mapping
    for stored in ("run_v1", "run_v3/run", "run_v3/export"):
        assert trained_photos.pixel_mapping(str(STORED / stored)) is PixelMapping.BITS


def test_the_stored_lists_of_photos_open(tmp_path):
    folder = STORED / "photo_lists_v2"
    known = known_photos.read(str(folder))
    photos = known.current("train") + known.current("test")
    assert known.splits_of(photos) == ["train", "test"] and known.photos[0].origin[1].endswith(
        ".xml"
    )
    assert trained_photos.of(str(folder)).contains(photos) == [True, False]
    assert trained_photos.pixel_mapping(str(folder)) is PixelMapping.CONTRAST
    contents = {
        "images/a.jpg": 0,
        "labels/a.txt": "0 .5 .5 .1 .1",
        "images/b.jpg": 1,
        "images/c.jpg": 2,
    }
    shutil.copy(folder / ".unlabelled.json", make(tmp_path / "set", contents) / "labels")
    assert convert(tmp_path / "set")[0].keys() == {"a", "c"}
