import json

import numpy as np
import pytest
from PIL import Image, ImageOps
from pycocotools import mask as run_lengths

from object_detection.config import label_map
from object_detection.inputs import decoder
from object_detection.storage import tfrecord
from tests import support
from tests.support import SHARED, cli

HEADER = "filename,width,height,class,xmin,ymin,xmax,ymax\n"
CSV = HEADER + "été.jpg,100,50,café,10.5,5,60,25\n"
XML = (
    "<annotation><filename>old.jpg</filename><size><width>{}</width><height>{}</height></size>"
    "<object><name>café</name>"
    "<bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox>"
    "</object></annotation>"
).format


def coco(**fields):
    annotation = {"image_id": 7, "category_id": 1, "bbox": [10.5, 5, 49.5, 20], **fields}
    return json.dumps(
        {
            "images": [{"id": 7, "file_name": "été.jpg"}],
            "categories": [{"id": 1, "name": "café"}],
            "annotations": [annotation],
        }
    )


def records(paths, labels, masks=False):
    found = []
    for path in paths:
        with open(path, "rb") as file:
            found += [
                decoder.parse(data, "", label_map.load(str(labels))).decode(masks)
                for data in tfrecord.read_all(file)
            ]
    return found


@pytest.fixture
def convert(tmp_path):
    Image.new("RGB", (100, 50)).save(tmp_path / "été.jpg", "PNG")

    def run(name, content, code=0, masks=False):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        log = cli(
            "make-records",
            tmp_path / name,
            "--output_dir",
            tmp_path / "out",
            "--overwrite",
            code=code,
        ).err
        return (
            log
            if code
            else records([tmp_path / "out/train.record"], tmp_path / "out/label_map.pbtxt", masks)[
                0
            ]
        )

    return run


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", CSV),
        ("A.CSV", CSV.replace("café", "\x1b[32mcafé\x1b[0m\0")),
        (
            "a.csv",
            "\ufeffsep=;\r\nMy labels;;\r\n\r\n"
            + CSV.replace(",", ";").replace("10.5", "10,5").replace("\n", "\r\n;;;\r\n"),
        ),
        (
            "a.csv",
            (
                "XMax, YMAX ,Class,File Name,x_min,ymin,note\n60,25, café"
                ' ,"C:\\pics\\ÉTÉ.JPG","10,5",5,hi\n'
            ),
        ),
        ("a.tsv", CSV.replace(",", "\t").replace("é", "e\u0301").replace("100", "999")),
        ("été.xml", XML(100, 50, 10.5, 5, 60, 25)),
        ("été.xml", "\ufeff" + XML(0, 0, " 10,5 ", 5, 60, 25).replace("bndbox", "BndBox")),
        (
            "été.xml",
            ('<?xml version="1.0" encoding="ISO-8859-1"?>' + XML(9, 9, 10.5, 5, 60, 25)).encode(
                "latin-1"
            ),
        ),
        ("a.csv", HEADER + "été.jpg,100,50,café,10.500,5.000,60.000,25.000\n"),
        ("a.csv", CSV.replace("10.5", "\uff11\uff10\uff0e\uff15")),
        ("a.json", coco()),
        (
            "a.json",
            "\ufeff" + coco(image_id="7", bbox=["10,5", 5, 49.5, 20]).replace("images", "Images"),
        ),
    ],
)
def test_every_way_of_saving_gives_the_same_box(convert, tmp_path, name, content):
    np.testing.assert_allclose(convert(name, content).objects.boxes, [[0.1, 0.105, 0.5, 0.6]])
    assert label_map.load(str(tmp_path / "out/label_map.pbtxt")).names == {1: "café"}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", CSV.encode("cp1252"), "a.csv:2: this is not UTF-8"),
        ("a.csv", CSV.replace("class", "sort"), "lacks class"),
        ("a.csv", CSV.replace("10.5", "ten"), 'a.csv:2: xmin is "ten"'),
        ("a.csv", CSV.replace("10.5", "10,5"), "more cells than the header"),
        ("a.csv", CSV.replace("10.5", "70"), "swapped corners"),
        ("a.csv", CSV.replace("10.5", "1.050"), 'a.csv:2: "1.050" could have a thousands'),
        ("a.csv", CSV.replace("10.5", '"1,050"'), 'a.csv:2: "1,050" could have a thousands'),
        ("a.csv", CSV.replace("60", "600"), "far outside"),
        ("a.csv", HEADER + "été.jpg,100,50,a,0.1,0.1,0.5,0.5\n", "Write pixels"),
        ("a.csv", CSV.replace("été", "hiver"), '"hiver.jpg" is not in'),
        ("été.xml", "<annotation><object>", "not well-formed"),
        ("a.json", "[" * 10**5, "not valid JSON"),
        ("a.json", coco(category_id=5), "category_id 5"),
        ("a.json", coco(segmentation={"size": [5, 5], "counts": [25]}), "its size is"),
        ("a.xlsx", "PK", "CSV UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_a_mistake_is_named_and_nothing_is_written(convert, tmp_path, name, content, cause):
    assert cause in convert(name, content, code=2)
    assert not list(tmp_path.glob("out/*")) and not list(tmp_path.glob("out/.*"))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("tool_turns", [True, False])
def test_boxes_stay_on_their_objects_in_turned_photos(convert, tmp_path, orientation, tool_turns):
    pixels = np.zeros((50, 100, 3), np.uint8)
    pixels[5:25, 10:40] = 255
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(pixels).save(tmp_path / "été.jpg", exif=exif, quality=95)
    shown = Image.open(tmp_path / "été.jpg")
    if tool_turns or orientation < 5:  # Without a swap of the sides, nothing tells the two apart.
        shown = ImageOps.exif_transpose(shown)

    def bounds(image):
        rows, columns = np.nonzero(np.asarray(image)[..., 0] > 128)
        return [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]

    example = convert("été.xml", XML(*shown.size, *bounds(shown)))
    assert tuple(example.size) == ((100, 50) if orientation > 4 else (50, 100))
    np.testing.assert_allclose(
        (example.objects.boxes[0] * np.tile(example.size, 2))[[1, 0, 3, 2]],
        bounds(example.image),
        atol=0.01,
    )


def test_polygons_and_both_kinds_of_run_lengths(convert):
    mask = np.zeros((50, 100), np.uint8)
    mask[5:25, 10:60] = 1
    packed = run_lengths.encode(np.asfortranarray(mask))["counts"].decode()
    counts = [505, *[20, 30] * 49, 20, 2025]
    for shape in (
        [[10, 5, 60, 5, 60, 25, 10, 25]],
        *({"size": [50, 100], "counts": one} for one in (packed, counts)),
    ):
        masks = convert("a.json", coco(segmentation=shape), masks=True).objects.masks
        assert (np.asarray(masks)[0] == mask).all()


def test_the_split_is_seeded_sharded_and_never_overwrites(tmp_path):
    for number in range(20):
        Image.new("RGB", (100, 50)).save(tmp_path / f"{number}.png")
    (tmp_path / "a.csv").write_text(
        HEADER
        + "".join(f"{n}.png,100,50,a,1,2,30,40\n" for n in range(19))
        + "19.png,100,50,,,,,\n"
    )

    def split(folder, *flags):
        cli("make-records", tmp_path / "a.csv", "--output_dir", tmp_path / folder, *flags)
        labels = tmp_path / folder / "label_map.pbtxt"
        return [
            {one.source_id for one in records((tmp_path / folder).glob(f"{part}*"), labels)}
            for part in ("train", "test")
        ]

    train, test = split("a")
    assert (len(train), len(test), len(train | test)) == (16, 4, 20)
    assert split("b", "--shards=3") == [train, test] != split("c", "--seed=1")
    assert (tmp_path / "b/train.record-00002-of-00003").exists()
    assert (
        "--overwrite"
        in cli("make-records", tmp_path / "a.csv", "--output_dir", tmp_path / "a", code=2).err
    )


@support.needs_shared
@pytest.mark.parametrize(
    "source", ["bccd/Annotations", "raccoon/annotations", "raccoon/raccoon_labels.csv"]
)
def test_real_sets_convert_to_the_boxes_in_their_records(tmp_path, source):
    folder = (SHARED / "data" / source).parent
    cli(
        "make-records",
        SHARED / "data" / source,
        "--output_dir",
        tmp_path,
        "--label_map",
        folder / "label_map.pbtxt",
    )
    ours, theirs = (
        {
            one.place: one.objects
            for one in records(
                [place / "train.record", place / "test.record"], place / "label_map.pbtxt"
            )
        }
        for place in (tmp_path, folder)
    )
    assert ours.keys() == theirs.keys()
    for name, objects in theirs.items():
        np.testing.assert_allclose(ours[name].boxes, objects.boxes, atol=1e-6, err_msg=name)
        assert ours[name].classes.tolist() == objects.classes.tolist()
