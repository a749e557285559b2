"""Splits that last, new splits, and the photos that a model was trained on."""

import collections
import json
import os
import shutil

import numpy as np
import pytest
from PIL import Image, ImageDraw

import object_detection as od
from object_detection.labelled import identity, known_photos, random_split, trained_photos
from object_detection.labelled.known_photos import TrainedPhotos
from object_detection.storage import atomic
from tests import support
from tests.labelled.sets import BOX, convert, make, picture, voc, voc_set, written
from tests.support import cli


def parts(folder):
    return {name: part for name, (part, _, _) in written(folder).items()}


def letters(count):
    return [f"{chr(97 + number // 26)}{chr(97 + number % 26)}" for number in range(count)]


@pytest.mark.parametrize("has_list", [True, False], ids=["this release", "an earlier release"])
def test_a_photo_keeps_its_split_through_every_change(tmp_path, has_list):
    names, out = letters(40), tmp_path / "out"
    every, exif = voc_set(*names), Image.Exif()
    exif[274] = 6
    for number in range(0, 20, 3):  # These are converted, so the records hold other bytes.
        stored = picture(number).transpose(Image.Transpose.ROTATE_90)
        every[f"{names[number]}.jpg"] = support.encoded(stored, exif=exif)
    first = make(tmp_path / "first", dict(list(every.items())[:40]))
    cli("make-records", first, "--output_dir", out, "--test_fraction=0.4")
    before = parts(out)
    if not has_list:
        (out / known_photos.FILE).unlink()
    changed = {
        f"x{k}": v.replace(">no<", ">yes<") if k.endswith("l") else v for k, v in every.items()
    }
    line = ["make-records", tmp_path / "second", "--output_dir", out, "--overwrite"]
    for start in (16, 0):  # Eight photos go, and come back.
        make(tmp_path / "second", dict(list(changed.items())[start:]))
        cli(*line)
        after = parts(out)
        if start:  # The fraction that was asked for is remembered in the list.
            assert list(after.values()).count("test") == round(32 * (0.4 if has_list else 0.2))
    assert {name: after[f"x{name}"] for name in before} == before
    cli(*line, "--seed=1")
    assert parts(out) != after


@pytest.mark.parametrize("seed", range(20))
def test_a_new_split_has_every_class_on_both_sides(seed):
    classes = [{"common"}] * 43 + [{"rare"}] * 2 + [{"common", "few"}] * 4 + [{"once"}]
    drawn = random_split.draw(range(50), classes, [None] * 50, {"test": 10}, seed)
    train, test = (
        {name for names, one in zip(classes, drawn, strict=True) if one == part for name in names}
        for part in ("train", "test")
    )
    assert test == {"common", "rare", "few"} == train - {"once"} and drawn.count("test") == 10


@pytest.mark.parametrize("pattern", ["{0}/frame_{0}{1}", "{0}_{1:03}", "{0}_mp4-{1}_jpg.rf.{1}"])
def test_clips_stay_on_one_side_unless_the_flag_says_otherwise(tmp_path, pattern):
    clips = ("beach", "park", "road", "yard", "lake")
    source = make(
        tmp_path / "set", voc_set(*(pattern.format(c, n) for c in clips for n in range(5)))
    )

    def tested(*flags):
        found = convert(source, *flags)[0]
        return [c for name in found for c in clips if c in name and found[name][0] == "test"]

    assert len(tested()) == 5 and len(set(tested())) == 1 < len(set(tested("--nokeep_clips")))


def test_names_by_class_are_no_clips(tmp_path):
    contents = voc_set(
        *(f"{name}_{number}" for name in ("cat", "dog", "owl") for number in range(5))
    )
    contents |= {k: voc().replace(">no<", f">{k[:3]}<") for k in contents if k.endswith(".xml")}
    found, _ = convert(make(tmp_path / "set", contents))
    assert sorted(name[:3] for name in found if found[name][0] == "test") == ["cat", "dog", "owl"]


def test_init_names_a_fresh_run_and_accepts_what_a_killed_init_left(tmp_path, monkeypatch):
    monkeypatch.chdir(
        make(tmp_path, {"run/checkpoint": "", **voc_set(*(f"set/{n}" for n in letters(10)))})
    )
    line, write = ["init", "set", "--weights=none", "--test_fraction=0.3"], atomic.write_atomically

    def die_at_the_config(path, data):
        if path.endswith("pipeline.config"):
            shutil.copytree(tmp_path, tmp_path.with_name(tmp_path.name + "-killed"))
        write(path, data)

    with monkeypatch.context() as patch:
        patch.setattr(atomic, "write_atomically", die_at_the_config)
        assert "run2" in cli(*line).out
    os.remove("pipeline.config")
    assert "overwrites nothing" in cli(*line, code=2).err
    monkeypatch.chdir(tmp_path.with_name(tmp_path.name + "-killed"))
    assert os.path.exists("data/train.record") and "test.record   3" in cli(*line).out


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    make(tmp_path, voc_set("set/a", "set/b") | {"map.pbtxt": 'item { id: 4 name: "no" }'})
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    project = od.init("~/set", "~/project", weights="none", label_map="~/map.pbtxt")
    assert project.config == str(tmp_path / "project/pipeline.config")
    assert od.make_records("~/project/data", "~/again").classes == {4: "no"}


def labelled(folder, classes, start):
    """Returns VOC files of photos with one object each, whose names form no series."""
    contents = {}
    for number, name in enumerate(classes, start):
        stem = f"{folder}/{letters(number + 1)[-1]}"
        contents |= {f"{stem}.jpg": number, f"{stem}.xml": voc().replace(">no<", f">{name}<")}
    return contents


def tally(found):
    return collections.Counter((split, boxes[0][0]) for split, boxes, _ in found.values())


@pytest.mark.parametrize("has_holdout", [False, True])
def test_new_photos_beside_a_sets_own_split_are_drawn(tmp_path, has_holdout):
    contents = labelled("train", ["cat"] * 14, 0) | labelled("valid", ["cat"] * 4, 20)
    contents |= labelled("test", ["cat"] * 2 * has_holdout, 30) | labelled("new", ["owl"] * 10, 40)
    assert tally(convert(make(tmp_path / "set", contents))[0]) == collections.Counter(
        {("train", "cat"): 14, ("test", "cat"): 4, ("holdout", "cat"): 2 * has_holdout}
        | {("train", "owl"): 8 - has_holdout, ("test", "owl"): 2, ("holdout", "owl"): has_holdout}
    )


def test_photos_that_come_one_by_one_also_reach_the_test_set(tmp_path):
    source = make(tmp_path / "set", voc_set("train/a", "train/b", "valid/c"))
    for number in range(10):
        od.make_records(
            make(source, labelled("new", ["no"], 10 + number)), tmp_path / "out", overwrite=True
        )
    assert list(parts(tmp_path / "out").values()).count("test") == 1 + 2


@pytest.mark.parametrize(("each", "common"), [(2, 40), (3, 400), (5, 0)])
def test_many_rare_classes_do_not_swamp_the_test_set(each, common):
    classes = [{f"rare {n}"} for n in range(200)] * each + [{"common"}] * common
    wanted = len(classes) // 5
    drawn = random_split.draw(
        range(len(classes)), classes, [None] * len(classes), {"test": wanted}, 0
    )
    test = [min(names) for names, one in zip(classes, drawn, strict=True) if one == "test"]
    assert len(test) == wanted and test.count("common") == common // 5
    assert len(set(test) - {"common"}) == wanted - common // 5


def test_a_copy_never_stays_in_training_beside_its_test_photo(tmp_path):
    source, out = make(tmp_path / "set", voc_set("train/a", "train/b", "test/c")), tmp_path / "out"
    od.make_records(source, out)
    again = {"train/c2.jpg": support.encoded(picture(2), quality=50), "train/c2.xml": voc()}
    back = {"test/a2.jpg": support.encoded(picture(0), quality=50), "test/a2.xml": voc()}
    for _ in range(2):
        records = od.make_records(make(source, again | back), out, overwrite=True)
        assert parts(out) == {"a2": "train", "b": "train", "c": "test"}
        assert sorted(map(os.path.basename, records.left_out)) == ["a.jpg", "c2.jpg"]


def test_look_alikes_that_the_records_told_apart_get_no_caveat(tmp_path):
    contents = {}
    for name, left in (("train/a", 300), ("test/b", 304)):
        frame = picture(0, (640, 480))
        ImageDraw.Draw(frame).rectangle((left, 200, left + 3, 206), "white")
        contents |= {f"{name}.bmp": support.encoded(frame, "BMP"), f"{name}.xml": voc((0, 0))}
    od.make_records(make(tmp_path / "set", contents), tmp_path)
    train, test = ([str(tmp_path / f"{split}.record")] for split in ("train", "test"))
    trained_photos.note(str(tmp_path), train, "")
    assert trained_photos.names_among(str(tmp_path), test) == []
    trained_photos.note(str(tmp_path), test, "")
    assert trained_photos.names_among(str(tmp_path), test) == ["b.bmp"]


def test_an_export_knows_copies_of_its_photos_and_holds_no_picture_of_them():
    def known(seed, size=(160, 120), quality=95, box=BOX):
        data = support.encoded(picture(seed, size), quality=quality)
        return identity.identify(data, "", np.array([box]))

    stored = trained_photos.for_manifest(TrainedPhotos(list(map(known, range(50)))))
    trained = trained_photos.of_manifest(json.loads(json.dumps(stored)))
    for change in ({"quality": 30}, {"size": (100, 75)}, {"box": np.add(BOX, 0.02), "quality": 80}):
        found = trained.contains([known(seed, **change) for seed in range(100)])
        assert found == [True] * 50 + [False] * 50
    assert len(json.dumps(stored)) < 50 * 120


def test_origins_name_each_records_photo_and_labels(tmp_path):
    source = make(tmp_path / "set", voc_set("a") | {"b.bmp": 1, "b.xml": voc()})
    packed = shutil.make_archive(str(source), "zip", source)
    od.make_records(packed, tmp_path, test_fraction=0)
    origins = known_photos.origins(str(tmp_path))
    found = {origins[one.digest] for one in known_photos.in_records([f"{tmp_path}/train.record"])}
    assert found == {
        (os.path.join(packed, photo), os.path.join(packed, f"{photo[0]}.xml"))
        for photo in ("a.jpg", "b.bmp")
    }
