"""Nothing is deleted, or called safe to delete, on a guess."""

import json
import os
import shutil

import pytest

from object_detection.storage import files, google_drive
from tests import support
from tests.support import cli

pytestmark = [pytest.mark.usefixtures("shallow_backbone"), pytest.mark.on_toy]

needs_links = pytest.mark.skipif(os.name == "nt", reason="makes symbolic links")


def rules(project, text):
    (project.run / "pipeline.config").write_text(project.text(text))


@pytest.mark.parametrize(
    ("suffix", "damage"),
    [
        ("index", lambda path: os.truncate(path, 0)),
        ("data-00000-of-00001", lambda path: os.truncate(path, 10)),
        ("data-00000-of-00001", support.flip_a_byte),
    ],
)
def test_prune_leaves_a_checkpoint_that_it_has_verified(trained, suffix, damage):
    rules(trained, "max_to_keep: 1 keep_best { count: 0 }")
    for step in (150, 200):
        damage(trained.run / f"model.ckpt-{step}.{suffix}")
    cli("prune", trained.run, "--apply")
    assert trained.steps() == [100, 150, 200]


def test_prune_keeps_the_first_checkpoint_at_or_past_each_multiple(trained):
    old = trained.folder / "old"
    old.mkdir()
    for step in (0, 520, 1043, 1570, 2107, 2640, 2900):
        for path in trained.run.glob("model.ckpt-50.*"):
            shutil.copy(path, old / path.name.replace("-50.", f"-{step}."))
    (old / "pipeline.config").write_text(
        trained.text("max_to_keep: 1 keep_checkpoint_every_n_steps: 1000")
    )
    for _ in range(2):
        cli("prune", old, "--apply")
        assert support.steps(old) == [1043, 2107, 2900]


def export(project, folder):
    flags = [f"--trained_checkpoint_prefix={project.run}/model.ckpt-50"]
    return cli("export", *flags, f"--output_directory={folder}")


def test_status_calls_safe_only_what_it_knows(trained):
    export(trained, trained.run / "export")
    for name in ("edited", "added", "orphan"):
        shutil.copytree(trained.run / "export", trained.run / name)
    manifest = json.loads((trained.run / "orphan/export.json").read_text())
    (trained.run / "orphan/export.json").write_text(
        json.dumps(manifest | {"step": 7, "checkpoint": "gone"})
    )
    mine = [
        "model.ckpt-5000.zip",
        "model.ckpt-7.data-00000-of-00001",
        "labels/export.json",
        "labels/media/events.out.tfevents.1.host",
        ".thesis.partial",
        "report.html",
        "eval.pbtxt",
        "edited/label_map.pbtxt",
        "added/notes.txt",
        "set_aside/1/pipeline.config",
    ]
    for name in mine:
        (trained.run / name).parent.mkdir(parents=True, exist_ok=True)
        (trained.run / name).write_text("{}")
    safe = [one["path"] for one in trained.status()["other_files"] if one["safe_to_delete"]]
    assert "export/" in safe
    for name in (*mine, "orphan/"):
        assert not [path for path in safe if name.startswith(path.rstrip("*"))], name


@needs_links
def test_deleting_a_link_on_drive_leaves_its_target(tmp_path, monkeypatch):
    monkeypatch.setattr(google_drive, "holds", lambda path: True)
    (tmp_path / "target").write_text("weights")
    (tmp_path / "link").symlink_to(tmp_path / "target")
    os.link(tmp_path / "target", tmp_path / "twin")
    for name in ("link", "twin"):
        files.remove(str(tmp_path / name))
    assert support.contents(tmp_path) == {tmp_path / "target": b"weights"}


def test_a_second_export_keeps_a_file_that_the_user_edited(trained):
    folder = trained.folder / "export"
    export(trained, folder)
    assert not support.warnings(export(trained, folder).err)
    (folder / "label_map.pbtxt").write_text("# mine")
    assert "label_map.pbtxt" in support.warnings(export(trained, folder).err)[0]
    assert support.contents(folder / "set_aside") == {
        folder / "set_aside/1/label_map.pbtxt": b"# mine"
    }


@needs_links
def test_the_report_is_written_through_a_link(trained):
    link, target = trained.folder / "link.html", trained.folder / "site.html"
    link.symlink_to(target)
    cli("report", trained.run, "--output", link)
    assert link.is_symlink() and "Training report" in target.read_text(encoding="utf-8")


def test_detect_leaves_an_export_that_is_under_way(trained, monkeypatch):
    folder, picture = trained.folder / "export", trained.folder / "a.jpg"
    picture.write_bytes(support.features(0)["encoded"][0])
    export(trained, folder)
    whole = json.loads((folder / "export.json").read_text())["files"]
    replace, interruptions = files.replace, []

    def interrupted(source, target):
        replace(source, target)
        if target.endswith("frozen_inference_graph.pb"):
            with monkeypatch.context() as patch:
                patch.setattr(files, "replace", replace)
                interruptions.append(cli("detect", folder, picture, "--output_dir", trained.folder))

    monkeypatch.setattr(files, "replace", interrupted)
    export(trained, folder)
    assert len(interruptions) == 2
    names = json.loads((folder / "export.json").read_text())["files"]
    assert names == whole and all((folder / name).exists() for name in names)
