import itertools
import json
import shutil

import numpy as np
import pytest
from PIL import Image

from object_detection.common.errors import InputError
from object_detection.exporting import detector, export_folder
from object_detection.inputs import decoder
from object_detection.storage import files, photos
from tests import support
from tests.support import cli

pytestmark = pytest.mark.usefixtures("shallow_backbone")

JPEG = support.features(101, (64, 64))["encoded"][0]


def export(project, *flags, source=None, code=0):
    return cli(
        "export",
        f"--trained_checkpoint_prefix={source or project.run}",
        f"--output_directory={project.folder / 'export'}",
        *flags,
        code=code,
    ).err


@pytest.mark.real_backbone
def test_a_run_folder_exports_its_best_and_detect_uses_it(trained):
    best, folder = trained.status()["best_step"], trained.folder
    flags = [
        f"--pipeline_config_path={trained.config}",
        f"--trained_checkpoint_prefix={trained.run}",
        f"--output_directory={folder / 'export'}",
    ]
    assert (
        f"the best checkpoint, step {best}"
        in support.script("object_detection/export_inference_graph.py", *flags).err
    )
    assert "save_interval_steps" not in (folder / "export/pipeline.config").read_text()
    turned = Image.Exif()
    turned[274] = 3
    Image.fromarray(decoder.decode_image(JPEG, "")).rotate(180).save(
        folder / "a b.png", exif=turned
    )
    (folder / "broken.jpg").write_bytes(b"junk")
    assert (
        "broken.jpg"
        in cli(
            "detect",
            folder / "export",
            folder / "*.??g",
            "--output_dir",
            folder / "found",
            "--min_score=0.1",
            code=2,
        ).err
    )
    (image,) = json.loads((folder / "found/detections.json").read_text())["images"]
    frozen = support.run_frozen(folder / "export", decoder.decode_image(JPEG, "")[None])
    first = image["detections"][0]
    assert first["name"] == ("square", "disc")[int(frozen["detection_classes"][0, 0]) - 1]
    assert first["box"] == pytest.approx(frozen["detection_boxes"][0, 0], abs=1e-5)
    assert Image.open(image["drawn"]).size == (64, 64)


def test_another_step_prints_the_command_for_the_best(trained):
    assert f"model.ckpt-{trained.status()['best_step']} " in export(
        trained, source=trained.run / "model.ckpt-0"
    )
    for name in ("ledger.jsonl", "history.jsonl"):
        (trained.run / name).unlink()
    assert "the newest checkpoint, step 200" in export(trained)


def test_every_input_type_gives_the_same(trained):
    pixels = decoder.decode_image(JPEG, "")
    feeds = {
        "image_tensor": pixels,
        "encoded_image_string_tensor": JPEG,
        "tf_example": support.example_bytes({"encoded": [JPEG]}),
    }
    scores = []
    for kind, feed in feeds.items():
        export(trained, f"--input_type={kind}")
        scores.append(
            support.run_frozen(trained.folder / "export", [feed] * 2, kind)["detection_scores"]
        )
        (trained.folder / "a.jpg").write_bytes(JPEG)
        cli(
            "detect",
            trained.folder / "export",
            trained.folder / "a.jpg",
            "--output_dir",
            trained.folder / "found",
        )
    assert scores[0].shape == (2, 10)
    np.testing.assert_allclose(scores[1:], [scores[0]] * 2, atol=1e-6)


def test_input_shape_and_config_override(trained):
    override = (
        "model { ssd { post_processing { batch_non_max_suppression { max_total_detections: 3 }"
        " } } }"
    )
    export(trained, "--input_shape=1,64,64,3", f"--config_override={override}")
    assert support.run_frozen(trained.folder / "export", np.zeros((1, 64, 64, 3)))[
        "detection_boxes"
    ].shape == (1, 3, 4)
    with pytest.raises(ValueError, match="shape"):
        support.run_frozen(trained.folder / "export", np.zeros((1, 65, 64, 3)))


@pytest.mark.parametrize(("kind", "tolerance"), [("float", 1e-4), ("int8", 0.1)])
def test_tflite_agrees_with_the_frozen_graph(trained, kind, tolerance):
    runner = pytest.importorskip("ai_edge_litert.interpreter")
    export(trained, f"--tflite={kind}", "--allow_loss")
    pixels = decoder.decode_image(JPEG, "")[None]
    interpreter = runner.Interpreter(str(trained.folder / "export/model.tflite"))
    interpreter.allocate_tensors()
    interpreter.set_tensor(
        interpreter.get_input_details()[0]["index"], pixels.astype(np.float32) / 127.5 - 1
    )
    interpreter.invoke()
    boxes, classes, scores, _ = (
        interpreter.get_tensor(one["index"])[0] for one in interpreter.get_output_details()
    )
    frozen = support.run_frozen(trained.folder / "export", pixels)
    assert classes[0] + 1 == frozen["detection_classes"][0, 0]
    assert [scores[0], *boxes[0].clip(0, 1)] == pytest.approx(
        [frozen["detection_scores"][0, 0], *frozen["detection_boxes"][0, 0]], abs=tolerance
    )
    assert (np.int8 in {one["dtype"] for one in interpreter.get_tensor_details()}) == (
        kind == "int8"
    )


def test_files_that_are_not_ours_are_never_replaced(trained):
    before = support.contents(trained.run)
    assert "new folder" in export(trained, f"--output_directory={trained.run}", code=2)
    assert support.contents(trained.run) == before
    assert "SSD" in export(
        trained,
        "--tflite",
        f"--pipeline_config_path={trained.configure(model=support.FASTER_RCNN).config}",
        code=2,
    )


def stage(folder, names, content, same_run=()):
    with export_folder.staging(str(folder), same_run, checkpoint="first") as staged:
        for name in names:
            files.write(files.join(staged, name), content)


@pytest.mark.parametrize("same_run", [["first"], []], ids=["same run", "another run"])
def test_a_cut_at_any_point_leaves_one_whole_export(tmp_path, monkeypatch, same_run):
    old, new = ["a", "b", export_folder.SAVED_MODEL], ["b", "c", export_folder.SAVED_MODEL]
    folder, copies, replace = tmp_path / "export", itertools.count(), files.replace
    stage(folder, old, b"old")
    (folder / "notes.txt").write_text("mine")

    def replace_and_copy(source, target):
        replace(source, target)
        shutil.copytree(folder, tmp_path / f"cut-{next(copies)}")

    with monkeypatch.context() as patch:
        patch.setattr(files, "replace", replace_and_copy)
        stage(folder, new, b"new", same_run)
    seen = []
    for cut in [*tmp_path.glob("cut-*"), folder]:
        export_folder.recover(str(cut))
        found = {
            path.relative_to(cut).as_posix(): data for path, data in support.contents(cut).items()
        }
        assert found.pop("notes.txt") and found.pop(export_folder.MANIFEST)
        after = dict.fromkeys(new, b"new")
        if not same_run:
            after |= {f"set_aside/1/{name}": b"old" for name in old}
            assert bool(found.pop("set_aside/1/export.json", None)) == ("c" in found)
        seen.append([dict.fromkeys(old, b"old"), after].index(found))
    assert seen.count(0) > 5 and seen[-1] == 1


def test_one_unreadable_picture_does_not_stop_the_rest(trained, monkeypatch):
    export(trained)
    for name in "abc":
        (trained.folder / f"{name}.jpg").write_bytes(JPEG)
    read = files.read
    monkeypatch.setattr(
        files, "read", lambda p, *rest: read(p + "/x" if p.endswith("b.jpg") else p, *rest)
    )
    output = trained.folder / "found"
    log = support.cli(
        "detect", trained.folder / "export", trained.folder, "--output_dir", output, code=2
    ).err
    assert "b.jpg: cannot be read" in log and len(list(output.glob("*.jpg"))) == 2


def test_a_picture_above_the_limit_is_refused_unread(tmp_path, monkeypatch):
    (tmp_path / "huge.jpg").write_bytes(JPEG)
    monkeypatch.setattr(photos, "MAX_BYTES", len(JPEG) - 1)
    with pytest.raises(InputError, match=r"huge\.jpg: the image file is above the limit"):
        detector.pixels_of(tmp_path / "huge.jpg", photos.PixelMapping.CONTRAST)
