"""Each labelling tool's files, on pictures that the tests draw, and the shared labelled cases."""

import base64
import io
import json
import os
import shutil
import zipfile

import numpy as np
import pytest
from PIL import Image

from object_detection import archives, tfrecord
from object_detection.config import label_map
from object_detection.inputs import decoder
from object_detection.labelled import copies, splits
from tests import support
from tests.support import SHARED, cli

CASES = SHARED / "cases/labelled"
BOX = [0.1, 0.2, 0.6, 0.8]
"""In a picture of 100 x 50, this is from 10, 10 to 60, 40."""


def picture(seed, size=(100, 50)):
    return Image.fromarray(
        np.random.default_rng(seed).integers(0, 255, (5, 8, 3), np.uint8)
    ).resize(size)


def make(folder, contents):
    """Writes a set. A number stands for a picture, and a list or dict for JSON."""
    for name, content in contents.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, int):
            picture(content).save(path)
        else:
            text = json.dumps(content) if isinstance(content, list | dict) else content
            path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def written(folder):
    """Returns each image's record file, its boxes and its pixels, by its name without extension."""
    labels, found = label_map.load(str(folder / "label_map.pbtxt")), {}
    for path in folder.glob("*.record"):
        for data in tfrecord.read_all(io.BytesIO(path.read_bytes())):
            example = decoder.parse(data, "", labels).decode(False)
            pairs = zip(
                example.objects.classes,
                example.objects.boxes[:, [1, 0, 3, 2]].tolist(),
                strict=True,
            )
            name = os.path.splitext(example.place[2:-1])[0]
            assert name not in found
            found[name] = (path.stem, [[labels.names[n], *box] for n, box in pairs], example.image)
    return found


def convert(source, *flags, code=0):
    output = source.parent / f"out-{len(list(source.parent.iterdir()))}"
    log = cli("make-records", source, "--output_dir", output, *flags, code=code).err
    return (log if code else written(output)), log


def voc(size=(100, 50), box=(10, 10, 60, 40)):
    corners = "".join(
        f"<{k}>{v}</{k}>" for k, v in zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True)
    )
    return (
        f"<annotation><size><width>{size[0]}</width><height>{size[1]}</height></size>"
        f"<object><name>no</name><bndbox>{corners}</bndbox></object></annotation>"
    )


def coco(name):
    return {
        "images": [{"id": 0, "file_name": name}],
        "categories": [{"id": 0, "name": "no"}, {"id": 1, "name": "no"}],
        "annotations": [{"image_id": 0, "category_id": 1, "bbox": [10, 10, 50, 30]}],
    }


def cvat(shape):
    return (
        '<annotations><image name="a.jpg" width="100"'
        f' height="50">{shape}<tag/></image></annotations>'
    )


def labelme(*shapes, **rest):
    return {
        "shapes": [{"label": "no", **one} for one in shapes],
        "imagePath": "..\\old\\a.jpg",
        **rest,
    }


def studio(*values, image="/data/upload/3/0a1b2c3d-a.jpg"):
    sizes = {"id": "x", "from_name": "label", "original_width": 100, "original_height": 50}
    return [
        {
            "data": {"image": image},
            "annotations": [{"result": [sizes | {"value": v} for v in values]}],
        }
    ]


SETS = {
    "voc": {"a.xml": voc()},
    "coco": {
        "annotations/instances.json": coco("C:\\pics\\a.jpg"),
        "annotations/captions.json": {"images": []},
    },
    "corners": {"l.csv": "Image Path;Label;x1;y1;x2;y2\n/home/x/a.jpg;no;10;10;60;40"},
    "sides": {"l.csv": "file,class,x,y,width,height\na.jpg,no,10,10,50,30"},
    "centres": {"l.tsv": "image\tname\tcx\tcy\tw\th\na\tno\t35\t25\t50\t30"},
    "darknet": {"a.txt": "1 .35 .5 .5 .6 0.9\r\n", "obj.names": "yes\r\nno\r\n"},
    "ultralytics": {"labels/a.txt": "0 .1 .2 .6 .2 .3 .8", "data.yaml": "names: [no]"},
    "pose": {
        "labels/a.txt": "3 .35 .5 .5 .6 .2 .2 2 .3 .3 2",
        "d.yml": "kpt_shape: [2, 3]\nnames:\n  3: no",
    },
    "cvat box": {
        "annotations.xml": cvat(
            '<box label="no" xtl="20" ytl="0" xbr="50" ybr="50" rotation="90"/>'
        )
    },
    "cvat ellipse": {
        "annotations.xml": cvat('<ellipse label="no" cx="35" cy="25" rx="25" ry="15"/>')
    },
    "cvat mask": {
        "annotations.xml": cvat(
            '<mask label="no" rle="3, 1497" left="10" top="10" width="50" height="30"/>'
        )
    },
    "labelme": {
        "a.json": labelme(
            {"shape_type": "rectangle", "points": [[60, 10], [10, 40]]},
            {"shape_type": "point", "points": [[1, 1]]},
        )
    },
    "labelme parts": {
        "a.json": labelme(
            {"group_id": 1, "points": [[10, 10], [20, 10], [9 + 1, 20]]},
            {"group_id": 1, "points": [[60, 40], [50, 40], [60, 30]]},
        )
    },
    "studio turned": {
        "p.json": studio(
            {
                "x": 60,
                "y": 20,
                "width": 30,
                "height": 100,
                "rotation": 90,
                "rectanglelabels": ["no"],
            }
        )
    },
    "studio in two": {
        "p.json": studio(
            {"points": [[10, 20], [60, 20], [30, 80]]},
            {"labels": ["no"]},
            image="/data/local-files/?d=my%20set/a.jpg",
        )
    },
    "studio min": {
        "p.json": [
            {
                "image": "s3://b/a.jpg",
                "label": [{"x": 10, "y": 20, "width": 50, "height": 60, "rectanglelabels": ["no"]}],
            }
        ]
    },
}
STRAYS = {
    "README.txt": "Exported on 3 May",
    "Thumbs.db": b"\xd0\xcf",
    "notes.json": {"categories": []},
    "pom.xml": "<project/>",
    "results.csv": "epoch,loss\n1,2",
    "__MACOSX/._a.xml": b"\0\5",
}


@pytest.mark.parametrize("name", SETS)
def test_each_format_gives_the_same_box_among_stray_files(tmp_path, name):
    found, log = convert(make(tmp_path / "set", {"images/a.jpg": 0, **SETS[name], **STRAYS}))
    assert "Found " in log and list(found) == ["a"]
    assert found["a"][1] == [["no", *map(pytest.approx, BOX)]]


def test_labelme_gives_its_own_copy_of_a_missing_image(tmp_path):
    data = base64.b64encode(support.encoded(picture(0))).decode()
    content = labelme({"shape_type": "circle", "points": [[30, 25], [36, 33]]}, imageData=data)
    found, _ = convert(make(tmp_path / "set", {"a.json": content}))
    assert found["a"][1] == [["no", *map(pytest.approx, (0.2, 0.3, 0.4, 0.7))]]


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        ({"a.txt": "2 .3 .5 .5 .6", "classes.txt": "a\nb"}, "a.txt:1: class 2 is not among"),
        ({"a.txt": "0 35 25 50 30"}, "a.txt:1: this is no YOLO row"),
        ({"a.txt": "0 .3 .5 .5 .6", "data.yaml": "names: [a"}, "data.yaml: not valid YAML"),
        ({"a.xml": ""}, "a.xml: not well-formed"),
        ({"a.json": '{"shapes": [{"label": "a", "points": 3}]}'}, "a.json, shape 1"),
        ({"c.xml": "<annotations><track/></annotations>"}, "CVAT for images"),
        ({"notes.txt": "hello"}, "there are no labels"),
        ({"labels.csv": ""}, "labels.csv. The formats are"),
        ({"a.txt": "0 .3 .5 .5 .6", "data.yaml": "names:\n  0:"}, "class 0 has an empty name"),
    ],
)
def test_a_wrong_file_is_named(tmp_path, contents, cause):
    assert cause in convert(make(tmp_path / "set", {"a.jpg": 0, **contents}), code=2)[0]


@pytest.mark.parametrize(
    ("segmentation", "cause"),
    [
        ([[10, 10, float("nan"), 10, 60, 40]], "not a finite number"),
        ({"size": [50, 100], "counts": "5:"}, "do not add up"),
        ({"size": [50, 100], "counts": [6000, -1000]}, "do not add up"),
    ],
)
def test_masks_are_checked_before_pycocotools_sees_them(tmp_path, segmentation, cause):
    content = coco("a.jpg")
    content["annotations"][0]["segmentation"] = segmentation
    assert cause in convert(make(tmp_path / "set", {"a.jpg": 0, "c.json": content}), code=2)[0]


def voc_set(*names):
    return {
        k: v
        for n, name in enumerate(names)
        for k, v in ((f"{name}.jpg", n), (f"{name}.xml", voc()))
    }


TABLE = "filename,class,xmin,ymin,xmax,ymax\n"


@pytest.mark.parametrize(
    ("contents", "expected"),
    [
        (voc_set("my test/train/a", "my test/Test/b", "my test/extra/c"), "train test train"),
        (voc_set("train2017/a", "val2017/b", "test/c"), "train test holdout"),
        (
            voc_set("a", "b", "c")
            | {
                "Main/trainval.txt": "a\nb",
                "Main/val.txt": "b",
                "Main/test.txt": "c",
            },
            "train test holdout",
        ),
        (
            voc_set("a", "b")
            | {
                f"{k}.csv": TABLE + "".join(f"{n}.jpg,no,10,10,60,40\n" for n in v)
                for k, v in {"all": "ab", "test_labels": "a", "train_labels": "b"}.items()
            },
            "test train",
        ),
        (
            {
                "images/x/a.jpg": 0,
                "images/y/b.jpg": 1,
                "labels/x/a.txt": "0 .5 .5 .1 .1",
                "labels/y/b.txt": "",
                "d.yaml": "names: [a]\ntrain: /old/images/y\nval: [images/x]",
            },
            "test train",
        ),
    ],
)
def test_the_sets_own_split_is_kept_unless_a_fraction_is_written(tmp_path, contents, expected):
    source = make(tmp_path / "set", contents)
    assert [part for _, (part, *_) in sorted(convert(source)[0].items())] == expected.split()
    assert {part for part, *_ in convert(source, "--test_fraction=0")[0].values()} == {"train"}


@pytest.mark.parametrize("other", ["Red cell", "red_cell", "red cell.", "\uff52ed cell"])
def test_classes_that_are_spelt_nearly_alike_get_a_warning(tmp_path, other):
    rows = f"filename,class,xmin,ymin,xmax,ymax\na.jpg,red cell,1,1,9,9\na.jpg,{other},1,1,9,9"
    _, log = convert(make(tmp_path / "set", {"a.jpg": 0, "labels.csv": rows}))
    assert "are two classes" in log


def test_photos_of_trains_are_no_split(tmp_path):
    _, log = convert(make(tmp_path / "set", voc_set("train/a", "bus/b", "test_tube", "bus/test_1")))
    assert "has no split" in log


def test_the_second_half_of_a_set_is_not_told_to_overwrite_the_first(tmp_path):
    source, flags = (
        make(tmp_path / "set", voc_set("train/a", "train/b", "test/c")),
        ["--output_dir", tmp_path / "out"],
    )
    cli("make-records", source / "train", *flags)
    log = cli("make-records", source / "test", *flags, code=2).err
    assert "--overwrite" not in log and "the folder that holds both" in log


@pytest.mark.parametrize("seed", range(3))
def test_copies_are_found_among_many_and_stay_together(seed):
    rng = np.random.default_rng(seed)
    originals = [picture(n, (160, 120)) for n in range(400)]
    again = [
        Image.open(
            io.BytesIO(support.encoded(one.resize((int(rng.integers(80, 300)), 100)), quality=40))
        )
        for one in originals[:100]
    ]
    names = [f"{n}.jpg" for n in range(500)]
    names[398:400] = ["x_jpg.rf.1.jpg", "x_jpg.rf.2.jpg"]
    groups = copies.groups(names, list(map(copies.thumbnail, originals + again)))
    assert groups == [*range(399), 398, *range(100)]
    parts = splits.draw(groups, 0.2, seed)
    assert parts.count("test") == 100 and not copies.shared(groups, parts, "train")


@pytest.mark.parametrize("claimed", [(200, 100), (50, 20)])
def test_a_set_that_was_resized_after_labelling_is_scaled(tmp_path, claimed):
    contents = voc_set("a", "b", "c") | {
        f"{n}.xml": voc(claimed, np.multiply(BOX, claimed * 2)) for n in "abc"
    }
    found, log = convert(make(tmp_path / "set", contents))
    assert "resized after labelling" in log and found["a"][1] == [["no", *map(pytest.approx, BOX)]]


GREY = np.tile(np.linspace(20, 250, 100), (50, 1))


def deep_colour_png(values):
    from object_detection.runtime import tf

    return tf.image.encode_png(np.stack([values] * 3, axis=2).astype(np.uint16)).numpy()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.png", lambda: support.encoded(Image.fromarray((GREY * 16).astype(np.uint16)), "PNG")),
        ("a.png", lambda: deep_colour_png(GREY * 16)),
        ("a.png", lambda: deep_colour_png(GREY * 257)),
        ("a.tif", lambda: support.encoded(Image.fromarray(np.float32(GREY / 255)), "TIFF")),
        (
            "a.png",
            lambda: support.encoded(
                Image.fromarray(np.dstack([0 * GREY, 255 - GREY]).astype(np.uint8)), "PNG"
            ),
        ),
        (
            "a.avif",
            lambda: support.encoded(Image.fromarray(GREY.astype(np.uint8)), "AVIF", quality=100),
        ),
    ],
)
def test_odd_pixels_look_as_in_a_viewer(tmp_path, name, content):
    found, _ = convert(make(tmp_path / "set", {name: content(), "a.xml": voc()}))
    assert np.abs(found["a"][2][..., 1] - GREY).max() < 4


@pytest.mark.skipif(os.name == "nt", reason="makes symbolic links")
def test_linked_folders_are_followed_once(tmp_path):
    source, elsewhere = make(tmp_path / "set", voc_set("a")), make(tmp_path / "more", voc_set("b"))
    (source / "more").symlink_to(elsewhere)
    (elsewhere / "back").symlink_to(source)
    assert convert(source)[0].keys() == {"a", "b"}


def test_a_zip_is_read_and_skip_bad_lists_what_it_skips(tmp_path):
    source = make(tmp_path / "set", voc_set("a", "b", "c", "d") | {"c.xml": voc(box=(60, 1, 2, 3))})
    (source / "d.jpg").write_bytes((source / "d.jpg").read_bytes()[:700])
    packed = tmp_path / "my set.zip"
    shutil.make_archive(str(tmp_path / "my set"), "zip", tmp_path, "set")
    log = convert(packed, code=2)[0]
    assert os.path.join(packed, "set", "d.jpg") in log and "c.xml" in log and "--skip_bad" in log
    found, log = convert(packed, "--skip_bad")
    assert found.keys() == {"a", "b"} and log.count("Skipped: ") == 2


@pytest.mark.parametrize(
    ("names", "size", "cause"),
    [
        (["../a.xml"], 1, "leaves its folder"),
        (["C:\\a.xml"], 1, "leaves its folder"),
        (["a"], 2 * 10**8, "The limits"),
        ("abcd", 1, "The limits"),
    ],
)
def test_a_zip_past_the_limits_is_refused(tmp_path, monkeypatch, names, size, cause):
    monkeypatch.setattr(archives, "MAX_FILES", 3)
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=2) as file:
        for name in names:
            file.writestr(name, bytes(size))
    assert cause in convert(tmp_path / "a.zip", code=2)[0]


def shared_cases():
    path = CASES / "CASES.json"
    cases = json.loads(path.read_text())["cases"] if path.exists() else {"none": None}
    return [pytest.param(case, id=name) for name, case in cases.items()]


@support.needs_shared
@pytest.mark.parametrize("case", shared_cases())
def test_the_shared_cases_give_their_answers(tmp_path, case):
    line = ["make-records", CASES / case["path"], "--output_dir", tmp_path, "--overwrite"]
    if "refused" in case:
        assert case["refused"] in cli(*line, code=2).err and not list(tmp_path.iterdir())
    for seed in range(3 if "groups" in case else 1):
        assert case.get("refused", "") in cli(*line, *case.get("flags", ()), f"--seed={seed}").err
        found = written(tmp_path)
        for group in case.get("groups", ()):
            assert len({found[os.path.splitext(name)[0]][0] for name in group}) == 1
    assert (
        sorted(label_map.load(str(tmp_path / "label_map.pbtxt")).names.values()) == case["classes"]
    )
    assert len(found) == len(case["images"])
    for name, answer in case["images"].items():
        part, boxes, pixels = found[os.path.splitext(name)[0]]
        assert len(boxes) == len(answer["boxes"])
        for box in answer["boxes"]:
            assert [box[0], *(pytest.approx(v, abs=0.01) for v in box[1:])] in boxes
        if answer["split"]:
            assert part == answer["split"]
        else:
            assert 0.1 <= [one[0] for one in found.values()].count("test") / len(found) <= 0.4
        if "looks_like" in answer:
            original = Image.open(SHARED / "data/bccd/JPEGImages" / answer["looks_like"])
            ours = Image.fromarray(pixels).convert("L")
            assert (
                np.abs(np.asarray(ours, float) - original.convert("L").resize(ours.size)).mean() < 6
            )
