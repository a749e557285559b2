"""Parts that last, new splits, going on from a run, and labels that a model writes."""

import os
import shutil

import pytest
from PIL import Image

import object_detection as od
from object_detection.labelled import known_photos, random_split, writers
from object_detection.storage import atomic
from tests import support
from tests.labelled.sets import BOX, convert, make, picture, voc, voc_set, written
from tests.support import cli


def parts(folder):
    return {name: part for name, (part, _, _) in written(folder).items()}


def letters(count):
    return [f"{chr(97 + number // 26)}{chr(97 + number % 26)}" for number in range(count)]


@pytest.mark.parametrize("has_list", [True, False], ids=["this release", "an earlier release"])
def test_a_photo_keeps_its_part_through_every_change(tmp_path, has_list):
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
    drawn = random_split.draw(range(50), classes, [None] * 50, 0.2, seed)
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


@pytest.mark.parametrize("kind", writers.WRITERS)
@pytest.mark.parametrize("is_apart", [False, True])
def test_written_labels_are_read_back_and_replace_none(tmp_path, kind, is_apart):
    source = make(
        tmp_path / "set", {"a é.jpg": 0, "b.jpg": 1, "in/c.jpg": 2, "d.jpg": 3, "e.jpg": 4}
    )
    output = tmp_path / "labels" if is_apart else source
    make(output, {"d.xml": voc(), "classes.txt": "other\n"})

    def write(*names):
        objects = [writers.Object("a <b>", 10, 10, 60, 40, 0.9)]
        photos = [writers.Photo(str(source / n), 100, 50, objects * (n != "b.jpg")) for n in names]
        return writers.write(kind, photos, ["x", "a <b>"], str(output) if is_apart else None)

    assert write("a é.jpg", "b.jpg", "in/c.jpg", "d.jpg").skipped == [str(source / "d.jpg")]
    before = support.contents(output)
    assert write("a é.jpg", "b.jpg", "e.jpg").labelled == [str(source / "e.jpg")]
    assert support.contents(output).items() > before.items()
    found, box = convert(output, "--images", source)[0], list(map(pytest.approx, BOX))
    assert {name: boxes for name, (_, boxes, _) in found.items()} == {
        **{name: [["a <b>", *box]] for name in ("a é", "c", "e")},
        "b": [],
        "d": [["no", *box]],
    }
