"""Pre-labels on their way out to a tool and back, beside the labels that a set already has."""

import collections
import json
import re
import shlex
import shutil

import numpy as np
import pytest

import object_detection as od
from object_detection.common import console
from object_detection.common.errors import Findings
from object_detection.labelled import conversion, discovery, masks
from object_detection.labelled.writers import WRITERS
from object_detection.scoring import scoring_set
from tests import support
from tests.labelled import sets
from tests.labelled.sets import (
    BOX,
    COLOURS,
    TABLE,
    Detector,
    animal,
    convert,
    cvat_export,
    make,
    prelabel,
    studio_export,
    voc,
)

ROW = "{} .35 .5 .5 .6\n".format


def photo(seed, name="cat", kind="JPEG", **options):
    return support.encoded(animal(seed, name), kind, **options)


def reading(folder):
    """Returns each photo's classes, with a question mark for an unedited pre-label."""
    findings = Findings()
    with console.logged:
        found = discovery.discover(str(folder), None, None, findings)
    findings.raise_errors()
    return {
        pair.path[len(str(folder)) + 1 :].replace("\\", "/"): " ".join(
            box.name + "?" * pair.annotation.is_prelabel for box in pair.annotation.boxes
        )
        for pair in found.pairs
    }


def visible(folder):
    paths = (path.relative_to(folder) for path in support.contents(folder))
    return {path.as_posix() for path in paths if not path.name.startswith(".")}


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize("is_apart", [False, True])
def test_written_labels_are_read_back_and_replace_none(tmp_path, kind, is_apart):
    names = ["a é.jpg", "in/c.jpg", "5.JPG", "classes.jpg", "train.jpg", "d.jpg"]
    source = make(tmp_path / "set", {name: photo(seed) for seed, name in enumerate(names)})
    make(source, {"5.png": photo(7, "dog", "PNG"), "b.jpg": photo(8, None)})
    output = make(tmp_path / "out" if is_apart else source, {"d.xml": voc()})
    log = prelabel(source, kind, output=output if is_apart else None)
    assert "Left 1 photo alone" in log and "Found nothing in 1 photo" in log
    before, detector = support.contents(output), Detector("cat", "dog")
    prelabel(make(source, {"e.jpg": photo(9)}), kind, detector, output if is_apart else None)
    assert detector.calls == 2
    assert all(path.read_bytes() == data for path, data in before.items() if path.name[0] != ".")
    records = od.make_records(output, tmp_path / "data", images=source)
    assert records.left_out == [str(source / "b.jpg")]
    counts = sum(records.class_boxes.values(), collections.Counter())
    assert {records.classes[n]: count for n, count in counts.items()} == {
        "cat": 6,
        "dog": 1,
        "no": 1,
    }
    for boxes in records.training_boxes:
        assert boxes[0, 1:5] == pytest.approx(BOX, abs=1e-6)  # YOLO has six decimals.


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("classes.txt", "owl\nDog", "owl\nDog\ncat\n"),
        ("obj.names", "\ufeffowl\r\ndog\r\n\r\n", "\ufeffowl\r\ndog\r\ncat\r\n"),
        (
            "data.yaml",
            "nc: 2 # n\nnames: ['owl', dog]\n",
            "nc: 3 # n\nnames: ['owl', dog, \"cat\"]\n",
        ),
        (
            "data.yaml",
            "names:\n- owl\n- dog # d\nnc: 2",
            'names:\n- owl\n- dog # d\n- "cat"\nnc: 3',
        ),
        ("d.yml", "names:\r\n  0: owl\r\n  1: dog", 'names:\r\n  0: owl\r\n  1: dog\r\n  2: "cat"'),
        ("data.yaml", "\ufeffnames: {0: owl, 1: dog}", '\ufeffnames: {0: owl, 1: dog, 2: "cat"}'),
    ],
)
def test_the_list_that_governs_a_folder_grows_at_its_end(tmp_path, name, before, after):
    contents = {
        "p/a.jpg": photo(0),
        "p/a.txt": ROW(0),
        "p/b.jpg": photo(1),
        "p/c.jpg": photo(2, "dog"),
    }
    source = make(tmp_path / "set", contents | {name: before})
    log = prelabel(source / "p", "yolo")
    found = {path: names.lower() for path, names in reading(source).items()}
    assert found == {"p/a.jpg": "owl", "p/b.jpg": "cat?", "p/c.jpg": "dog?"}
    assert (source / name).read_bytes() == after.encode()
    command = shlex.split(re.search(r"(?m)^  (labelImg .*)", log)[1].replace("\\", "/"))
    assert command[1:] == [(source / one).as_posix() for one in ("p", "p/classes.txt", "p")]
    assert (source / "p/classes.txt").read_text().lower().split() == ["owl", "dog", "cat"]


@pytest.mark.parametrize(
    "contents",
    [
        {"new/a.jpg": 0, "new/a.txt": ROW(0)},
        {"new/a.jpg": 0, "new/a.txt": ROW(1), "classes.txt": "owl"},
        {"train/a.jpg": 0, "train/a.txt": ROW(0)},
        {"new/a.jpg": 0, "new/a.txt": ROW(0), "classes.txt": "owl", "data.yaml": "names: [dog]"},
        {"train/a.jpg": 0, "train/a.txt": ROW(0), "export/labels.txt": "cat\ndog"}
        | {"export/export.json": {"version": 2, "files": [], "checksums": {}}},
    ],
    ids=["no list", "a short list", "a neighbour without a list", "two lists", "an export's list"],
)
def test_yolo_labels_are_refused_where_the_old_ones_classes_are_not_known(tmp_path, contents):
    source = make(tmp_path / "set", contents | {"new/b.jpg": photo(1)})
    before = support.contents(source)
    with pytest.raises(od.InputError, match=r"no list of classes says|number the classes differ"):
        prelabel(source / "new", "yolo")
    assert support.contents(source) == before
    assert "Labelled 1 photo" in prelabel(source / "new", "voc")


def test_a_model_whose_classes_are_numbers_needs_no_list(tmp_path, monkeypatch):
    monkeypatch.setitem(COLOURS, "2", (255, 0, 0))
    source = make(tmp_path / "set", {"a.jpg": 0, "a.txt": ROW(3), "b.jpg": photo(1)})
    prelabel(source, "yolo", Detector("2"))
    assert reading(source) == {"a.jpg": "3", "b.jpg": "2?"}


@pytest.mark.parametrize(
    ("old", "label", "new", "kind", "expected"),
    [
        ("images/train/a", "labels/train/a.txt", "images/train/b", "yolo", "labels/train/b.txt"),
        ("images/train/a", "labels/train/a.txt", "images/new/a", "yolo", "labels/new/a.txt"),
        ("train/images/a", "train/labels/a.txt", "new/images/b", "yolo", "new/labels/b.txt"),
        ("JPEGImages/a", "Annotations/a.xml", "JPEGImages/b", "voc", "Annotations/b.xml"),
        ("p/a", "p/xml/a.xml", "p/b", "voc", "p/xml/b.xml"),
        ("p/old/a", "l.csv", "p/new/a", "voc", "p/new/a.xml"),
    ],
)
def test_new_labels_go_where_the_layout_keeps_them(tmp_path, old, label, new, kind, expected):
    text = {"txt": ROW(0), "xml": voc(), "csv": f"{TABLE}{old}.jpg,no,10,10,60,40"}[label[-3:]]
    contents = {f"{old}.jpg": photo(0), label: text, f"{new}.jpg": photo(1)}
    source = make(tmp_path / "set", contents | ({"classes.txt": "no"} if kind == "yolo" else {}))
    before = visible(source)
    for name in (new, old):
        prelabel((source / name).parent, kind)
    assert {n for n in visible(source) - before if "classes" not in n} == {expected}
    assert reading(source) == {f"{old}.jpg": "no", f"{new}.jpg": "cat?"}


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize("folder", ["images/train", "images/new"])
def test_a_photo_in_which_nothing_was_found_is_no_background(tmp_path, kind, folder):
    contents = {"images/train/a.jpg": 0, "labels/train/a.txt": ROW(0), "classes.txt": "no"}
    contents |= {f"{folder}/b.jpg": photo(1), f"{folder}/c.jpg": photo(2, "owl")}
    source = make(tmp_path / "set", contents | {"images/train/backgrounds/d.jpg": photo(3, None)})
    prelabel(source / folder, kind)
    (source / folder / "c.jpg").rename(source / "images/train/e.jpg")
    expected = {"images/train/a.jpg": "no", f"{folder}/b.jpg": "cat?"}
    assert reading(source) == expected | {"images/train/backgrounds/d.jpg": ""}
    assert reading(make(source, {"labels/train/e.txt": ""}))["images/train/e.jpg"] == ""


@pytest.mark.parametrize("kind", WRITERS)
def test_ctrl_c_keeps_what_is_done_and_the_command_goes_on(tmp_path, kind):
    source = make(tmp_path / "set", {f"{name}.jpg": photo(n) for n, name in enumerate("abcde")})
    with pytest.raises(KeyboardInterrupt):
        prelabel(source, kind, Detector("cat", stop_after=3))
    assert list(reading(source)) == ["a.jpg", "b.jpg", "c.jpg"]
    prelabel(source, kind, detector := Detector("cat"))
    assert detector.calls == 2 and list(reading(source).values()) == ["cat?"] * 5


CORRECTIONS = {
    "CVAT": lambda *names: {
        "cvat/annotations/instances_default.json": cvat_export("a.jpg", *names)
    },
    "Label Studio": lambda *names: {"project-1.json": studio_export("set/a.jpg", *names)},
    "YOLO": lambda *names: {"cvat/obj.names": "owl", "cvat/data/a.txt": ROW(0) * len(names)},
    "a copy of the photo": lambda *names: {
        "rf/a_jpg.rf.1.jpg": photo(0, quality=50),
        "rf/_annotations.coco.json": cvat_export("a_jpg.rf.1.jpg", *names),
    },
}


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize("tool", CORRECTIONS)
@pytest.mark.parametrize("names", [["owl"], []], ids=["another class", "no object"])
def test_prelabels_yield_to_any_other_label(tmp_path, kind, tool, names):
    source = make(tmp_path / "set", {"a.jpg": photo(0), "b.jpg": photo(1)})
    prelabel(source, kind)
    found, log = convert(make(source, CORRECTIONS[tool](*names)), "--test_fraction=0")
    assert {n[0]: [box[0] for box in one[1]] for n, one in found.items()} == {
        "a": names,
        "b": ["cat"],
    }
    assert len(found) == 2 and "unedited pre-labels: 1 (b.jpg)" in log


@pytest.mark.parametrize(
    ("kind", "name", "old", "new"),
    [
        ("voc", "a.xml", "<xmin>10", "<xmin>11"),
        ("yolo", "a.txt", "0 0.35", "1 0.35"),
        ("labelme", "a.json", '"5.0.0"', '"5.8.1"'),
        (
            "coco",
            "_annotations.coco.json",
            '"image_id": 1, "category_id": 1',
            '"image_id": 1, "category_id": 2',
        ),
    ],
)
def test_a_prelabel_is_ours_wherever_it_goes_until_it_is_edited(tmp_path, kind, name, old, new):
    prelabel(make(tmp_path / "new", {"a.jpg": photo(0), "b.jpg": photo(1)}), kind)
    source = shutil.copytree(
        tmp_path / "new", tmp_path / "set", ignore=shutil.ignore_patterns(".*")
    )
    text = (source / name).read_text()
    make(source, {name: text.replace("\n", "\r\n")})
    assert reading(source) == {"a.jpg": "cat?", "b.jpg": "cat?"}
    found = reading(make(source, {name: text.replace(old, new)}))
    assert "?" not in found["a.jpg"] and found["b.jpg"] == "cat?"
    (source / "b.jpg").unlink()
    assert list(reading(source)) == ["a.jpg"]


def test_unedited_prelabels_are_never_scored(tmp_path):
    names = ["train/a", "valid/b", "valid/c", *(f"new/{letter}" for letter in "defghijk")]
    source = make(tmp_path / "set", {f"{n}.jpg": photo(seed) for seed, n in enumerate(names)})
    prelabel(make(source, {"train/a.xml": voc(), "valid/b.xml": voc()}), "voc")
    found, log = convert(source)
    assert [n for n in found if found[n][0] == "test"] == ["b"] and "c" not in found
    assert "unedited pre-labels: 8" in log
    with scoring_set.at(str(source), None) as images:
        assert [images.record(n).name for n in range(images.count)] == ["a.jpg", "b.jpg"]


def test_label_studio_gets_predictions_and_its_set_up(tmp_path):
    source = make(tmp_path / "my set", {"in/a b.jpg": photo(0), "z.jpg": photo(1, None)})
    log = prelabel(source, "label-studio")
    first, second = json.loads((source / "label_studio.json").read_text())
    assert first["data"]["image"] == "/data/local-files/?d=my%20set/in/a%20b.jpg"
    assert first.keys() == {"data", "predictions"} and second["predictions"] == []
    assert "LOCAL_FILES_DOCUMENT_ROOT" in log and f"the path {source}." in log
    assert '<Label value="dog" />' in (source / "label_studio_interface.xml").read_text()


def test_a_damaged_label_is_not_replaced_and_masks_are_not_labelled(tmp_path):
    contents = {"a.jpg": photo(0), "a.xml": "<annotation>", "b.jpg": photo(1)}
    source = make(tmp_path / "set", contents | {"SegmentationClass/b.png": photo(1, kind="PNG")})
    assert "a.xml: not well-formed" in prelabel(source, "labelme")
    assert {name for name in visible(source) if name.endswith(".json")} == {"b.json"}


def test_the_name_inside_a_voc_file_tells_two_photos_of_one_stem_apart(tmp_path):
    text = voc().replace("<size>", "<filename>5.png</filename><size>")
    source = make(tmp_path / "set", {"5.JPG": photo(0), "5.png": 1, "5.xml": text})
    prelabel(source, "voc")
    assert reading(source) == {"5.JPG": "cat?", "5.png": "no"}


@pytest.mark.parametrize("kind", ["coco", "yolo", "labelme"])
def test_masks_become_polygons_that_are_read_back_as_ours(tmp_path, kind):
    folder = tmp_path / "set"
    folder.mkdir()
    (photo := sets.animal(0, "cat")).save(folder / "a.jpg")
    mask = np.zeros(photo.size[::-1], bool)
    mask[5:35, 5:35], mask[10:30, 45:60] = np.tri(30), True
    sets.prelabel(folder, kind, sets.Detector("cat", mask=mask))
    with conversion.prepared(str(folder), conversion.Options(split=None)) as found:
        ((box,),) = [image.annotation.boxes for image in found.images]
        read = masks.decode(box, photo.size, found.images[0].drawn_at) > 0
        assert found.masks and found.images[0].annotation.is_prelabel
    assert (read & mask).sum() / (read | mask).sum() > 0.9
