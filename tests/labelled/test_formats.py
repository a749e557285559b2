"""Each labelling tool's files, on pictures that the tests draw, and the shared labelled cases."""

import base64
import io
import json
import os
import shutil
import struct
import zipfile

import numpy as np
import pytest
from PIL import Image

from object_detection.config import label_map
from object_detection.labelled import identity, random_split
from object_detection.storage import archives
from tests import support
from tests.labelled.sets import BOX, TABLE, convert, make, picture, voc, voc_set, written
from tests.support import SHARED, cli

CASES = SHARED / "cases/labelled"


def coco(name, **fields):
    return {
        "images": [{"id": 0, "file_name": name}],
        "categories": [{"id": 0, "name": "no"}, {"id": 1, "name": "no"}],
        "annotations": [{"image_id": 0, "category_id": 1, "bbox": [10, 10, 50, 30], **fields}],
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
    "createml": {
        "a.json": [
            {
                "image": "old.jpg",
                "annotations": [
                    {"label": "no", "coordinates": {"x": 35, "y": 25, "width": 50, "height": 30}}
                ],
            }
        ]
    },
    "via 1": {
        "v.json": {
            "a.jpg9": {
                "filename": "a.jpg",
                "regions": {
                    "0": {
                        "shape_attributes": {
                            "name": "rect",
                            "x": 10,
                            "y": 10,
                            "width": 50,
                            "height": 30,
                        },
                        "region_attributes": {"Kind": "no"},
                    }
                },
            }
        }
    },
    "via project": {
        "v.json": {
            "_via_settings": {},
            "_via_img_metadata": {
                "a": {
                    "filename": "a.jpg",
                    "regions": [
                        {
                            "shape_attributes": {
                                "name": "ellipse",
                                "cx": 35,
                                "cy": 25,
                                "rx": 25,
                                "ry": 15,
                            },
                            "region_attributes": {"type": {"no": True}, "quality": "good"},
                        }
                    ],
                }
            },
        }
    },
    "kitti": {
        "labels/a.txt": f"no 0 0 -1.5 10 10 60 40{' 0' * 7}\nDontCare -1 -1 -10 1 1 5 5{' -1' * 7}"
    },
    "open images": {
        "boxes.csv": "ImageID,Source,LabelName,XMin,XMax,YMin,YMax\na,x,/m/01,.1,.6,.2,.8\n"
        "b,x,/m/02,0,1,0,1",
        "class-descriptions.csv": "/m/01,no\n/m/02,yes",
    },
    "model maker": {"l.csv": "UNASSIGNED,bucket/a.jpg,no,0.1,0.2,,,0.6,0.8,,"},
    "model maker, four corners": {"l.csv": "a.jpg,no,0.1,0.2,0.6,0.2,0.6,0.8,0.1,0.8"},
    "retinanet": {"l.csv": "My boxes\n/data/a.jpg;10;10;60;40;no", "classes.csv": "no,0"},
    "keras": {"train.txt": "C:\\my pics\\a.jpg 10,10,60,40,1", "voc_classes.txt": "yes\nno"},
    "edge impulse": {
        "info.labels": {
            "files": [
                {
                    "path": "a.jpg",
                    "boundingBoxes": [{"label": "no", "x": 10, "y": 10, "width": 50, "height": 30}],
                }
            ]
        }
    },
    "blank class line": {"a.txt": "2 .35 .5 .5 .6", "classes.txt": "yes\n\nno\nmaybe\n"},
    "double-spaced classes": {"a.txt": "2 .35 .5 .5 .6", "classes.txt": "a\r\r\nb\r\r\nno\r\r\n"},
    "row written twice": {"a.txt": "0 .35 .5 .5 .6\n" * 2, "classes.txt": "no"},
    "score and track": {"a.txt": "0 .35 .5 .5 .6 .9 7", "classes.txt": "no"},
    "unnamed keypoints": {"a.txt": "0 .35 .5 .5 .6 .2 .3 1 0 0 0", "classes.txt": "no"},
    "cvat's coco": {"c.json": coco("a.jpg", bbox=[20, 0, 30, 50], attributes={"rotation": 90})},
    "cvat's voc": {
        "a.xml": voc(box=(20, 0, 50, 50)).replace(
            "</bndbox>",
            "</bndbox><attributes><attribute><name>rotation</name><value>90</value></attribute></attributes>",
        )
    },
    "box as outline": {"c.json": coco("a.jpg", segmentation=[[10, 10, 60, 40]])},
    "labelme mask": {
        "a.json": labelme(
            {
                "shape_type": "mask",
                "points": [[10, 10], [59, 39]],
                "mask": base64.b64encode(
                    support.encoded(Image.new("1", (50, 30), 1), "PNG")
                ).decode(),
            },
            {"label": "_background_", "points": [[0, 0], [5, 5], [0, 5]]},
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
    "notes.yml": "author: Jos\xe9".encode("cp1252"),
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
        ({"a.jpg.json": {"objects": [{"classTitle": "a"}]}}, "Supervisely labels are not read"),
        ({"a.txt": "gsd:0.1\n1 1 9 1 9 9 1 9 plane 0"}, "DOTA labels are not read"),
        ({"p.json": studio({"rle": [1], "brushlabels": ["a"]})}, '"Brush labels to COCO"'),
        ({"a.txt": "0 .3 .5 .5 .6 1.57"}, "may be an angle"),
        ({"a.txt": "".join(f"0 .5 .5 .2 .2 .9 .{n}\n" for n in (1, 2, 3))}, "`task: segment`"),
        ({"a.txt": "0 .3 .5 .5 .6", "a.yaml": "names: [a]", "b.yaml": "names: [b]"}, "b.yaml and"),
        ({"a.txt": "0 .5 .5 .5 .6", "classes.txt": "no", "a.xml": voc()}, "different boxes"),
        ({"a.xml": voc((50, 100), (10, 10, 40, 90))}, "turned after labelling"),
        ({"a.txt": "0 0 0 0 0"}, "a.txt: no box in the set has an area"),
        ({"l.csv": "a.jpg,n/a,1,9,9,no\na.jpg,1,1,9,9,no"}, 'l.csv:1: xmin is "n/a"'),
        ({"x/l.csv": "a.jpg,1,1,9,9,no", "y/l.csv": ""}, "l.csv: it is empty, or not RetinaNet"),
        ({"a.xml": voc(), "b.jpg": 1, "b.txt": "0 35 25 50 30"}, "b.txt:1: this is no YOLO row"),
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
        ({"size": [50, 100], "counts": "5o"}, "do not add up"),
        ({"size": [50, 100], "counts": [5000]}, "it is empty"),
        ({"size": [50, 100], "counts": [6000, -1000]}, "do not add up"),
    ],
)
def test_masks_are_checked_before_pycocotools_sees_them(tmp_path, segmentation, cause):
    content = coco("a.jpg")
    content["annotations"][0]["segmentation"] = segmentation
    assert cause in convert(make(tmp_path / "set", {"a.jpg": 0, "c.json": content}), code=2)[0]


@pytest.mark.parametrize(
    ("contents", "expected"),
    [
        (voc_set("my test/train/a", "my test/Test/b", "my test/extra/c"), "train test train"),
        (voc_set("train/a", "dev/b", "held-out/c"), "train test holdout"),
        (voc_set("cats_train/a", "cats_test/b"), "train test"),
        (voc_set("train/test tube/a", "val/test tube/b"), "train test"),
        (voc_set("a", "b") | {"train.txt": "a.jpg\nb.jpg", "test.txt": "b.jpg"}, "train test"),
        (
            {"images/a.jpg": 0, "images/b.jpg": 1, "d.yaml": "names: [a]\ntrain: x.txt\nval: y.txt"}
            | {"labels/a.txt": "0 .5 .5 .1 .1", "x.txt": "./images/b.jpg", "y.txt": "images/a.jpg"},
            "test train",
        ),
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


@pytest.mark.parametrize(
    ("usual", "other", "is_one_class"),
    [
        *(
            ("red cell", one, True)
            for one in ("Red cell", "red_cell", "red cell.", "\uff52ed-cell")
        ),
        ("t-shirt", "T-shirt", True),
        ("k", "K", False),
        ("white k", "white K", False),
        ("1.5", "15", False),
        ("c", "c-", False),
    ],
)
def test_a_class_typed_two_ways_is_one_class(tmp_path, usual, other, is_one_class):
    rows = "".join(f"a.jpg,{name},{n},1,9,9\n" for n, name in enumerate((other, usual, usual)))
    found, log = convert(make(tmp_path / "set", {"a.jpg": 0, "labels.csv": TABLE + rows}))
    assert [box[0] for box in found["a"][1]] == [usual if is_one_class else other, usual, usual]
    assert ("is taken for the class" in log) == is_one_class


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
    files = [support.encoded(one, "BMP") for one in originals + again]
    known = [identity.identify(data, "", read=lambda data=data: data) for data in files]
    groups = identity.groups(names, known)
    assert groups == [*range(399), 398, *range(100)]
    assert identity.matches(known[300:], known[:300]) == [None] * 100 + [*range(100)]
    parts = random_split.draw(groups, [{"a"}] * 500, [None] * 500, {"test": 100}, seed)
    assert parts.count("test") == 100 and parts == [parts[group] for group in groups]


@pytest.mark.parametrize("claimed", [(200, 100), (50, 20)])
def test_a_set_that_was_resized_after_labelling_is_scaled(tmp_path, claimed):
    contents = voc_set("a", "b", "c") | {
        f"{n}.xml": voc(claimed, np.multiply(BOX, claimed * 2)) for n in "abc"
    }
    found, log = convert(make(tmp_path / "set", contents))
    assert "resized after labelling" in log and found["a"][1] == [["no", *map(pytest.approx, BOX)]]


GREY = np.tile(np.linspace(20, 250, 100), (50, 1))


MISTYPED_EXIF = b"Exif\0\0II*\0" + struct.pack(
    "<IH" + "HHII" * 2 + "I", 8, 2, 274, 3, 1, 6, 282, 2, 2, 55, 0
)
"""Orientation 6, and a resolution that is text."""


def on_its_side(kind, **options):
    return support.encoded(Image.fromarray(np.rot90(GREY).astype(np.uint8)), kind, **options)


def deep_colour_png(values, alpha=(), colours=3):
    from object_detection.system.runtime import tf

    return tf.image.encode_png(np.dstack([*[values] * colours, *alpha]).astype(np.uint16)).numpy()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.png", lambda: support.encoded(Image.fromarray((GREY * 16).astype(np.uint16)), "PNG")),
        ("a.png", lambda: deep_colour_png(GREY * 16)),
        ("a.png", lambda: deep_colour_png(GREY * 257)),
        ("a.png", lambda: deep_colour_png(GREY * 16, [0 * GREY + 65535])),
        ("a.png", lambda: deep_colour_png(GREY * 16, [0 * GREY + 65535], colours=1)),
        ("a.ppm", lambda: b"P6 100 50 65535 " + np.dstack([GREY * 16] * 3).astype(">u2").tobytes()),
        ("a.png", lambda: support.encoded(Image.fromarray(GREY.astype(np.uint8)), "PNG")[:-12]),
        ("a.tif", lambda: on_its_side("TIFF", tiffinfo={274: 6})),
        ("a.jpg", lambda: on_its_side("JPEG", exif=MISTYPED_EXIF, quality=100)),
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
    assert found["a"][1] == [["no", *map(pytest.approx, BOX)]]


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
