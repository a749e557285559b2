"""`detect` and `Detector` on photos: tables, crops, subfolders and many pictures."""

import _thread
import csv
import gc
import json
import threading
import weakref
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import object_detection as od
from object_detection.detecting import crops
from object_detection.evaluation import drawing, fonts
from object_detection.evaluation.structures import Detections
from object_detection.exporting import detector as detector_module
from object_detection.storage import files
from tests import support
from tests.support import cli

pytestmark = pytest.mark.usefixtures("model")
BOXES = {"r": (10, 20, 30, 50), "g": (40, 5, 70, 25), "b": (50, 40, 75, 55)}


def pixels(colours):
    image = np.zeros((60, 80, 3), np.uint8)
    for colour in colours:
        left, top, right, bottom = BOXES[colour]
        image[top:bottom, left:right, "rgb".index(colour)] = 255
    return image


def save(path, colours):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels(colours)).save(path)


def table(name):
    with open(f"detections/{name}.csv", encoding="utf-8-sig", newline="") as file:
        return [[cell.replace("\\", "/") for cell in row] for row in csv.reader(file)]


def written(pattern="*.jpg", folder="detections"):
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).rglob(pattern))


@pytest.fixture
def photos(model):
    for path, colours in {
        "a.png": "rg",
        "empty.png": "",
        "day 2/a.png": "r",
        ".x/a.png": "b",
    }.items():
        save(f"photos/{path}", colours)


def test_tables_of_a_folder_and_its_subfolders(photos):
    log = cli("detect", "export", "photos").err
    assert table("counts") == [
        ["image", "red", "green", "blue"],
        ["photos/a.png", "1", "1", "0"],
        ["photos/day 2/a.png", "1", "0", "0"],
        ["photos/empty.png", "0", "0", "0"],
    ]
    assert table("detections")[:3] == [
        ["image", "name", "class_id", "score", "xmin", "ymin", "xmax", "ymax"],
        ["photos/a.png", "red", "1", "0.9", "10", "20", "30", "50"],
        ["photos/a.png", "green", "2", "0.8", "40", "5", "70", "25"],
    ]
    assert written() == ["a_detections.jpg", "day 2/a_detections.jpg", "empty_detections.jpg"]
    totals = [line.split() for line in log.splitlines()[-3:]]
    assert totals == [["red", "2", "2"], ["green", "1", "1"], ["blue", "0", "0"]]


@pytest.mark.parametrize("flags", [["--classes=blue, red"], ["--classes=3", "--classes=red"]])
def test_classes_and_nodraw(photos, flags):
    cli("detect", "export", "--nodraw", "photos", *flags)
    assert table("counts")[:2] == [["image", "blue", "red"], ["photos/a.png", "0", "1"]]
    images = json.loads(Path("detections/detections.json").read_text())["images"]
    assert not written() and [one["drawn"] for one in images] == [None] * 3


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--classes=gren", 'no class "gren". Did you mean "green"?'),
        ("--classes=9", 'no class "9"'),
        ("--track", "--track is for a video"),
        ("--stride=2", "--stride is for a video"),
    ],
)
def test_flags_that_do_not_fit_are_refused(photos, flag, message):
    assert message in cli("detect", "export", "photos", flag, code=2).err
    assert not Path("detections").exists()


def test_names_stay_text_in_excel(model):
    model.names.update({1: "=1+1", 2: 'a,"b";@c', 3: "魚"})
    save("-a.png", "rgb")
    cli("detect", "export", "./-a.png", "--nodraw")
    assert Path("detections/counts.csv").read_bytes().startswith(b"\xef\xbb\xbfimage,")
    assert table("counts")[0][1:] == ["'=1+1", 'a,"b";\'@c', "魚"]
    assert [row[1] for row in table("detections")[1:]] == table("counts")[0][1:]


def test_classes_without_names_get_columns_too(photos, model):
    model.names.clear()
    cli("detect", "export", "photos/empty.png", "photos/a.png")
    assert [row[1:] for row in table("counts")] == [["1", "2"], ["0", "0"], ["1", "1"]]


def test_a_second_run_replaces_its_crops_and_takes_none_for_a_photo(photos):
    cli("detect", "export", ".", "--crops")
    folder = Path("detections/crops")
    assert written(folder=folder) == [
        "green/photos/a_2.jpg",
        "red/photos/a_1.jpg",
        "red/photos/day 2/a_1.jpg",
    ]
    crop = Image.open(folder / "red/photos/a_1.jpg")
    assert crop.size == (20, 30) and np.asarray(crop)[:, :, 0].min() > 240
    (folder / "red/mine.jpg").write_bytes(b"mine")
    (folder / "red/photos/a_1.jpg").write_bytes(b"edited")
    cli("detect", "export", ".", "--crops", "--min_score=0.85")
    assert len(table("counts")) == 4
    assert written(folder=folder) == [
        "red/mine.jpg",
        "red/photos/a_1.jpg",
        "red/photos/day 2/a_1.jpg",
        "set_aside/1/red/photos/a_1.jpg",
    ]


def test_any_class_name_gives_a_folder_of_its_own():
    names = dict(enumerate(["../up", "..", "Cat", "cat", "NUL", "", "a:b", "魚" * 99], 1))
    expected = ["_._up", "__", "Cat", "4_cat", "5_NUL", "6_", "a_b", "魚" * 33]
    assert list(crops.folder_names(names).values()) == expected


def test_a_table_that_is_not_ours_is_refused_and_an_edited_one_kept(photos):
    Path("detections").mkdir()
    Path("detections/counts.csv").write_text("mine")
    assert "is there already" in cli("detect", "export", "photos", code=2).err
    Path("detections/counts.csv").unlink()
    cli("detect", "export", "photos")
    Path("detections/counts.csv").write_text("edited")
    cli("detect", "export", "photos")
    assert list(support.contents("detections/set_aside").values()) == [b"edited"]


def test_ctrl_c_keeps_whole_tables_of_what_is_done(model):
    for number in range(40):
        save(f"photos/{number:02}.png", "r")
    once = threading.Lock()

    def interrupt():
        if model.runner.calls > 20 and once.acquire(blocking=False):
            _thread.interrupt_main()

    model.runner.after_call = interrupt
    log = cli("detect", "export", "photos", code=130).err
    done = len(json.loads(Path("detections/detections.json").read_text())["images"])
    assert 10 < done < 40 and f"{done} objects in {done} photos" in log
    assert len(table("counts")) == len(table("detections")) == len(written()) + 1 == done + 1
    assert "WARNING" not in cli("detect", "export", "photos").err


def test_photos_and_results_on_an_object_store(photos):
    files.make_folder("ram://counting/photos/inner")
    files.write("ram://counting/photos/inner/a.png", Path("photos/a.png").read_bytes())
    for _ in range(2):
        cli(
            "detect",
            "export",
            "ram://counting/photos",
            "--output_dir=ram://counting/out",
            "--crops",
        )
    assert files.read("ram://counting/out/counts.csv").endswith(b"inner/a.png,1,1,0\r\n")
    assert files.exists("ram://counting/out/crops/red/inner/a_1.jpg")


def test_a_list_gives_a_list_that_holds_no_decoded_photos(photos, monkeypatch):
    decode, decoded = detector_module.pixels_of, []

    def noting(*arguments):
        decoded.append(weakref.ref(result := decode(*arguments)))
        return result

    monkeypatch.setattr(detector_module, "pixels_of", noting)
    results = od.Detector("export")(["photos/a.png", Path("photos/empty.png").read_bytes()])
    gc.collect()
    assert [one.names for one in results] == [["red", "green"], []]
    assert [one() for one in decoded] == [None, None]
    monkeypatch.chdir("photos")
    assert results[0].draw().size == (80, 60)


def test_an_iterable_is_read_lazily_and_may_reuse_its_buffer(model):
    def frames():
        buffer = pixels("")
        while True:
            for colour in "rgb":
                buffer[:] = pixels(colour)
                yield buffer

    results = od.Detector("export")(frames())
    assert [next(results).names[0] for _ in range(6)] == ["red", "green", "blue"] * 2
    assert model.runner.calls <= 6 + detector_module.THREADS


def test_a_result_converts_to_rows_and_to_supervision():
    found, empty = od.Detector("export")([pixels("g"), pixels("")])
    row = {
        "name": "green",
        "class_id": 2,
        "score": 0.8,
        "xmin": 40,
        "ymin": 5,
        "xmax": 70,
        "ymax": 25,
    }
    assert json.loads(json.dumps(found.rows())) == [pytest.approx(row)] and empty.rows() == []
    pytest.importorskip("supervision")
    converted = found.to_supervision()
    assert converted.xyxy.tolist() == [[40, 5, 70, 25]] and len(empty.to_supervision()) == 0
    assert (converted.class_id[0], converted["class_name"][0]) == (2, "green")


@pytest.mark.parametrize(
    ("is_on", "names"), [(True, ["red", "blue"]), (False, ["red", "green", "blue"])]
)
def test_one_class_per_object_holds_at_any_threshold(model, is_on, names):
    boxes = np.array([[0, 0, 0.5, 0.5], [0, 0, 0.5, 0.52], [0, 0.3, 0.5, 0.8]])
    model.runner.run = lambda image: Detections(boxes, np.array([0.9, 0.09, 0.05]), np.arange(1, 4))
    model.manifest["one_class_per_object"] = is_on
    assert od.Detector("export")(pixels(""), 0).names == names
    assert len(od.Detector("export", classes="green")(pixels(""), 0)) == (not is_on)


@pytest.fixture
def fresh_fonts():
    yield
    for cached in (fonts._font_with, drawing.legible, drawing._stencil):
        cached.cache_clear()


@pytest.mark.parametrize("pair", ["魚鳥", "새말", "กข"])
def test_other_scripts_are_drawn_as_letters(pair, fresh_fonts):
    if fonts.runs(pair)[0][1] is None:
        pytest.skip("needs a font for this script")
    assert drawing.legible(pair, 1) == pair
    first, second = (drawing._stencil(f"{letter}: 90%", 20) for letter in pair)
    assert first.tobytes() != second.tobytes(), "empty boxes would be alike"


def test_without_a_font_the_id_is_drawn_and_a_font_is_named(model, monkeypatch, fresh_fonts):
    monkeypatch.setattr(fonts, "_installed", list)
    model.names[1] = "魚"
    save("a.png", "r")
    log = cli("detect", "export", "a.png").err
    assert f'"魚", so it is drawn as 1. {fonts.ADVICE}' in log
    drawn, model.names[1] = Path("detections/a_detections.jpg").read_bytes(), "1"
    cli("detect", "export", "a.png")
    assert Path("detections/a_detections.jpg").read_bytes() == drawn
