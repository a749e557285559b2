"""What an edit to the config must not do to a run."""

import pytest

import object_detection as od
from object_detection.config import loader, model_settings
from object_detection.config.pipeline import Source
from object_detection.protos import model_pb2
from object_detection.runs.run_folder import RunFolder
from tests import support
from tests.support import cli

pytestmark = [pytest.mark.usefixtures("shallow_backbone"), pytest.mark.on_toy]
SIZE, OTHER_SIZE = "height: 64 width: 64", "height: 96 width: 96"


class EditAt(od.Hook):
    """Changes the config just before a step is saved, so that the watcher cannot have seen it."""

    def __init__(self, step, change):
        self.step, self.change = step, change

    def after_step(self, step, losses):
        if step == self.step:
            self.change()


@pytest.mark.parametrize(
    ("old", "new", "kept"),
    [
        ("max_to_keep: 2", "max_to_keep: 0", [1, 2, 3, 4, 5, 6]),
        ("max_to_keep: 2", "max_to_kep: 0", [1, 2, 3, 4, 5, 6]),
        ("max_to_keep: 2", "max_to_keep: 0 seed: 9", [1, 2, 3, 4, 5, 6]),
        ("train_config {", "train_config { {", [1, 2, 3, 4, 5, 6]),
        ("max_to_keep: 2", "max_to_keep: 2 seed: 9", [1, 2, 3, 5, 6]),
    ],
)
def test_no_deletion_follows_rules_that_the_file_no_longer_has(project, old, new, kept):
    def edit():
        support.wait_for(lambda: project.steps() == [1, 2])
        project.edit(old, new)

    project.configure("num_steps: 6 save_interval_steps: 1 max_to_keep: 2")
    od.train(project.config, project.run, [EditAt(3, edit)])
    assert project.steps() == kept


def exported_size(project, *flags):
    export = project.folder / "export"
    log = cli("export", *flags, f"--output_directory={export}", "--noself_check").err
    config = loader.load(Source(str(export / "pipeline.config")), loader.Use.MODEL)
    return config.detector.image_resizer.fixed_shape_resizer.height, log


def test_a_checkpoint_keeps_the_settings_that_it_was_trained_with(project):
    project.configure("num_steps: 2 eval_interval_steps: 2 max_to_keep: 0").train()
    before, second = project.status(), f"--trained_checkpoint_prefix={project.run}/model.ckpt-2"
    assert "no effect until the run trains on" in project.edit(SIZE, OTHER_SIZE).train().err
    assert project.status()["checkpoints"] == before["checkpoints"]
    assert exported_size(project, f"--trained_checkpoint_prefix={project.run}")[0] == 64
    size, log = exported_size(project, second, project.flags()[0])
    assert size == 96 and "WARNING: Step 2 was trained with another" in log

    project.edit("num_steps: 2", "num_steps: 4").train()
    assert [event["step"] for event in project.events("eval")] == [2, 4]
    copy = f"--pipeline_config_path={project.run}/pipeline.config"
    assert exported_size(project, second, copy)[0] == 64
    assert exported_size(project, f"--trained_checkpoint_prefix={project.run}")[0] == 96
    cli("eval", *project.eval_flags()[1:], copy, "--eval_all_checkpoints")
    own, again = (
        {event["step"]: event["metrics"]["loss"] for event in support.events(folder, "eval")}
        for folder in (project.run, project.folder / "eval")
    )
    assert again.keys() == {0, 2, 4} and own.items() <= again.items()


@pytest.mark.on_ssd
def test_freezing_other_stages_is_no_new_measurement(project):
    project.configure("num_steps: 1 eval_interval_steps: 1").train()
    project.edit("min_depth: 8", "min_depth: 8 frozen_stages: 1")
    assert "afresh" not in project.edit("num_steps: 1", "num_steps: 2").train().err
    assert project.status()["other_scores"] == {}


def test_no_field_that_has_no_effect_counts_as_a_setting():
    page = (support.ROOT / "docs/fields.md").read_text(encoding="utf-8")
    sections = {part.partition("\n")[0]: part for part in page.split("\n## ")}

    def counted(model, block):
        for field in block.DESCRIPTOR.fields:
            row = sections[block.DESCRIPTOR.name].partition(f"| `{field.name}` |")[2]
            if field.message_type:
                getattr(block, field.name).SetInParent()
                yield from counted(model, getattr(block, field.name))
                block.ClearField(field.name)
            elif "No effect" in row.partition("\n")[0] and not field.is_repeated:
                before, default = model_settings.of(model)[0], field.default_value
                setattr(block, field.name, not default if type(default) is bool else default + 1)
                if model_settings.of(model)[0] != before:
                    yield field.full_name

    model = model_pb2.DetectionModel()
    assert list(counted(model, model)) == []


@pytest.mark.parametrize(("schedule", "last"), [("scale_to_num_steps: true", 12), ("", 5)])
def test_the_dip_after_a_raised_rate_does_not_stop_the_run(project, schedule, last):
    cosine = f"cosine_decay_learning_rate {{ total_steps: 3 warmup_steps: 0 {schedule} }}"
    rule = 'early_stopping { metric: "loss" patience: 4 min_delta: 1000 }'
    project.configure(
        f"num_steps: 3 eval_interval_steps: 1 {rule}",
        optimizer=f"adam_optimizer {{ learning_rate {{ {cosine} }} }}",
    ).train()
    project.edit("num_steps: 3", "num_steps: 12").train()
    assert project.steps()[-1] == last


def test_status_marks_the_step_that_a_run_goes_back_to_as_its_newest(project):
    project.configure("num_steps: 3 save_interval_steps: 1").train()
    cli("rewind", project.run, 1)
    newest = [one.step for one in od.Run(project.run).checkpoints if "newest" in one.kept_because]
    assert newest == [1]
    assert RunFolder.read(str(project.run)).editable_config == str(project.config)
