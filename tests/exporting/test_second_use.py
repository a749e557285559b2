"""`export` and `detect` the second time round, and beside the user's own files."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image

import object_detection as od
from object_detection.exporting import exported_config
from tests import shallow_backbones, support
from tests.support import cli
from tools import deployment_page

JPEG = support.features(101, (64, 64))["encoded"][0]
SWAPPED = 'item { id: 2 name: "square" }\nitem { id: 1 name: "disc" }\n'
pytestmark = pytest.mark.usefixtures("shallow_backbone")


@pytest.fixture(scope="module")
def _export(_trained_shallow, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        shallow_backbones.install(patch)
        folder = tmp_path_factory.mktemp("export")
        return od.export(_trained_shallow.run, folder, self_check=False)


@pytest.fixture
def folder(_export, trained, monkeypatch):
    """The working folder, with run/, its export/ and a.jpg."""
    shutil.copytree(_export, trained.folder / "export")
    (trained.folder / "a.jpg").write_bytes(JPEG)
    monkeypatch.chdir(trained.folder)
    return trained.folder


def manifest(folder):
    return json.loads((folder / "export.json").read_text())


def test_only_an_export_of_the_same_run_is_replaced(folder, trained):
    for path in trained.run.glob(f"model.ckpt-{manifest(folder / 'export')['step']}.*"):
        path.unlink()
    cli("export", "--noself_check")
    before = support.contents(folder / "export")
    assert not (folder / "export/set_aside").exists()
    trained.configure("num_steps: 1").train(run=folder / "other")
    assert "only copy" in cli("export", "other", "--noself_check").err
    aside = folder / "export/set_aside/1"
    assert support.contents(aside) == {
        aside / path.relative_to(folder / "export"): data for path, data in before.items()
    }
    assert manifest(folder / "export")["step"] == 1


def test_the_two_layouts_replace_each_other_and_keep_the_threshold(folder):
    threshold = manifest(folder / "export")["best_threshold"]
    cli(
        "old_scripts.exporter_main_v2",
        "--trained_checkpoint_dir=export",
        "--output_directory=export",
    )
    assert (folder / "export/checkpoint/ckpt-0.index").exists()
    od.export("export", "export", input_shape=[1, 64, 64, 3], self_check=False)
    assert (folder / "export/checkpoint").is_file() and not (folder / "export/set_aside").exists()
    assert threshold and manifest(folder / "export")["best_threshold"] == threshold


@pytest.mark.parametrize(
    "words", [("export", "run"), ("export", "export"), ("detect", "export", "a.jpg")]
)
def test_a_label_map_that_swaps_classes_is_refused(folder, words):
    (folder / "swapped.pbtxt").write_text(SWAPPED)
    before = support.contents(folder)
    assert '"square" from id 1 to 2' in cli(*words, "--label_map=swapped.pbtxt", code=2).err
    assert support.contents(folder) == before


def test_a_label_map_may_rename_classes_and_says_so(folder):
    (folder / "new.pbtxt").write_text(support.LABELS.replace("disc", "coin"))
    assert (
        'renames "disc" to "coin"' in cli("detect", "export", "a.jpg", "--label_map=new.pbtxt").err
    )
    assert '"coin"' in (folder / "detections/detections.json").read_text()


@pytest.mark.parametrize(("stored", "used"), [(0.001, 0.001), (0.999, 0.999), (None, 0.5)])
def test_the_default_threshold_is_the_exports(folder, stored, used):
    changed = manifest(folder / "export") | {"best_threshold": stored}
    (folder / "export/export.json").write_text(json.dumps(changed))
    assert f"threshold {used:.2f}" in cli("detect", "export", "a.jpg").err
    (image,) = json.loads((folder / "detections/detections.json").read_text())["images"]
    detector = od.Detector("export")
    expected = (detector(JPEG, 0).scores >= used).sum()
    assert len(image["detections"]) == len(detector(JPEG)) == expected


def test_a_detector_refuses_what_is_no_picture_or_no_score(folder):
    detector = od.Detector("export")
    for arguments in ([b"junk"], [None], [[3]], [JPEG, [0.5]], [JPEG, np.nan], [JPEG, "x"]):
        with pytest.raises(od.InputError):
            detector(*arguments)


def test_detect_replaces_only_its_own_files(folder):
    results = folder / "detections/detections.json"
    results.parent.mkdir()
    results.write_text('{"images": [{"id": 1}]}')
    assert "is there already" in cli("detect", "export", "a.jpg", code=2).err
    assert support.contents(results.parent) == {results: b'{"images": [{"id": 1}]}'}
    results.write_bytes(earlier := b'{"version": 1, "images": [{"drawn": "a_detections.jpg"}]}')
    for _ in range(2):
        cli("detect", "export", "a.jpg")
    results.write_text("edited")
    cli("detect", "export", "a.jpg")
    assert sorted(support.contents(results.parent / "set_aside").values()) == [b"edited", earlier]


def test_the_longest_file_names_are_drawn_under_shorter_ones(folder):
    for end in "ab":
        (folder / f"{'x' * 250}{end}.jpg").write_bytes(JPEG)
    cli("detect", "export", folder)
    images = json.loads((folder / "detections/detections.json").read_text())["images"]
    assert len({one["drawn"] for one in images if (folder / one["drawn"]).exists()}) == 3


def test_the_manuals_code_turns_phone_photos_upright(folder):
    turned, names = Image.Exif(), {}
    turned[274] = 6
    Image.new("RGB", (30, 20)).save("phone.jpg", exif=turned)
    exec(deployment_page.sections()[deployment_page.START], names)
    assert names["load"]("phone.jpg").size == (20, 30)
    for path in (support.SHARED / "cases/using").glob("*.jpg"):  # Pillow cannot write its EXIF.
        assert names["load"](path).size == od.Detector("export")(path).size


def test_an_export_names_no_folder_of_the_user_and_still_finds_its_data(trained, tmp_path_factory):
    start = f'fine_tune_checkpoint: "{tmp_path_factory.getbasetemp().as_posix()}/model.ckpt"'
    trained.edit("train_config {", "train_config { " + start)
    export = tmp_path_factory.mktemp("elsewhere")
    od.export(trained.run, export, config=trained.config, self_check=False)
    config = (export / "pipeline.config").read_text()
    assert '"test.record"' in config and '"PATH_TO_BE_CONFIGURED/model.ckpt"' in config
    for name in (trained.folder.name, trained.folder.parent.name):
        assert not any(name.encode() in data for data in support.contents(export).values())
    scores = cli("eval", f"--export={export / 'frozen_inference_graph.pb'}", "--json").out
    assert next(iter(json.loads(scores).values()))["mAP"] > 0.5


@pytest.mark.parametrize(
    "path",
    ["C:\\Users\\ann\\a.record", "/home/ann/a.record", "gs://ann/a.record", "//ann/x/a.record"],
)
def test_a_path_outside_the_project_becomes_a_placeholder(path):
    assert exported_config.private_path(path, None) == "PATH_TO_BE_CONFIGURED/a.record"


def test_a_run_is_exported_on_its_own_data_from_another_project_and_after_a_move(
    trained, tmp_path_factory, monkeypatch
):
    trained.edit(trained.folder.as_posix() + "/", "").edit("num_steps: 200", "num_steps: 201")
    monkeypatch.chdir(trained.folder)
    trained.train()
    other = support.Project(tmp_path_factory.mktemp("other"))
    other.labels.write_text(support.LABELS.replace("disc", "bus").replace("square", "car"))
    monkeypatch.chdir(other.folder)
    moved = shutil.copytree(trained.folder, tmp_path_factory.mktemp("moved") / "project")
    (trained.folder / "test.record").unlink()
    assert "6 evaluation images" in cli("export", moved / "run").err
    scores = cli("eval", "--export=export/frozen_inference_graph.pb", "--json")
    assert next(iter(json.loads(scores.out).values()))["mAP"] > 0.5 and "WARNING" not in scores.err
    assert od.Detector("export").names == {1: "square", 2: "disc"}
