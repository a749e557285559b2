"""An edit to the `checkpoint` file is obeyed or refused."""

import errno

import pytest

import object_detection as od
from object_detection.storage import files
from tests import support

pytestmark = [pytest.mark.usefixtures("shallow_backbone"), pytest.mark.on_toy]

LISTED = "".join(f'all_model_checkpoint_paths: "model.ckpt-{step}"\n' for step in (0, 50, 100))


def without_our_records(project):
    for name in ("ledger.jsonl", "history.jsonl"):
        (project.run / name).unlink()


@pytest.mark.parametrize("ours", [True, False], ids=["ours", "tf1"])
@pytest.mark.parametrize(
    "text",
    [
        f'model_checkpoint_path: "model.ckpt-100"\n{LISTED}',
        'model_checkpoint_path: "model.ckpt-100.index"\n',
        "\ufeffmodel_checkpoint_path: model.ckpt-100\r\n",
    ],
    ids=["later lines removed", "index", "no quotes"],
)
def test_it_goes_back(trained, text, ours):
    if not ours:
        without_our_records(trained)
    (trained.run / "checkpoint").write_text(text, encoding="utf-8")
    trained.edit("num_steps: 200", "num_steps: 101").train()
    assert trained.steps() == [0, 50, 100, 101]
    assert support.steps(trained.run / "set_aside/1") == [150, 200]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f'model_checkpoint_path: "model.ckpt-120"\n{LISTED}'.encode(), "50, 100, 150 and 200"),
        (b'model_checkpoint_path: "model.ckpt-1000"\n', "50, 100, 150 and 200"),
        (b'model_checkpoint_path: "model.ckpt100"\n', "50, 100, 150 and 200"),
        ('model_checkpoint_path: "model.ckpt-100"\n'.encode("utf-16"), "UTF-16"),
        (b'model_checkpoint_path: "model.ckpt-50"\n', "damaged"),
    ],
)
def test_what_cannot_be_obeyed_is_refused(trained, content, cause):
    (trained.run / "model.ckpt-50.data-00000-of-00001").write_bytes(b"cut")
    (trained.run / "checkpoint").write_bytes(content)
    before = support.contents(trained.run)
    assert cause in trained.train(code=2).err
    assert support.contents(trained.run) == before


def test_a_file_that_the_trainer_could_not_update_is_no_edit(project, monkeypatch):
    project.train()
    replace = files.replace

    def held_by_an_editor(source, target):
        if files.base_name(target) == "checkpoint":
            raise OSError(errno.EBUSY, "in use")
        replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(files, "replace", held_by_an_editor)
        project.edit("num_steps: 2", "num_steps: 3").train()
    assert 'path: "model.ckpt-2"' in (project.run / "checkpoint").read_text()
    assert "Resuming from" in project.train().err and project.steps() == [0, 2, 3]


def test_an_edit_under_a_running_trainer_is_answered_and_its_step_stays(project, capsys):
    def go_back(step, prefix):
        if step == 4:
            (project.run / "checkpoint").write_text('model_checkpoint_path: "model.ckpt-3"\n')

    hook = od.Hook()
    hook.after_save = go_back
    project.configure("num_steps: 8 save_interval_steps: 1 max_to_keep: 2")
    od.train(project.config, project.run, [hook])
    assert "Stop the trainer first" in capsys.readouterr().err and project.steps() == [3, 7, 8]
