"""A run remembers which id each class was trained under."""

import pytest

from tests import support
from tests.support import cli

pytestmark = [pytest.mark.usefixtures("shallow_backbone"), pytest.mark.on_toy]

SWAPPED = 'item { id: 2 name: "square" }\nitem { id: 1 name: "disc" }\n'


def exported_labels(project):
    export = project.folder / "export"
    cli("export", f"--trained_checkpoint_prefix={project.run}", f"--output_directory={export}")
    return " ".join((export / "label_map.pbtxt").read_text().split())


def test_a_restart_that_moves_a_class_is_refused_and_exports_keep_the_runs_names(project):
    project.train()
    before = support.contents(project.run)
    project.labels.write_text(SWAPPED)
    log = project.edit("num_steps: 2", "num_steps: 3").train(code=2).err
    assert '"square" from id 1 to 2' in log and '"disc" from id 2 to 1' in log
    assert support.contents(project.run) == before
    assert 'name: "square" id: 1' in exported_labels(project)
    project.labels.unlink()
    (project.run / "ledger.jsonl").unlink()
    assert 'name: "square" id: 1' in exported_labels(project)


def test_a_rename_is_warned_of_once_and_keeps_the_scores(project):
    project.configure("num_steps: 2 keep_best {}").train()
    project.labels.write_text(support.LABELS.replace('"disc"', '"disc" display_name: "circle"'))
    log = project.edit("num_steps: 2", "num_steps: 3").train().err
    assert '"disc" to "circle"' in support.warnings(log)[0] and "afresh" not in log
    assert "circle" in exported_labels(project)
    assert not support.warnings(project.train().err)


def test_another_set_does_not_lend_its_names_to_a_trained_run(project):
    project.train()
    before = support.contents(project.run)
    project.labels.write_text(support.LABELS.replace("square", "bus").replace("disc", "car"))
    for seeds, code in ((range(50, 60), 2), (range(24), 0)):
        names = [{"object/class/text": [("bus", "car")[seed % 2]]} for seed in seeds]
        examples = map(dict.__or__, map(support.features, seeds), names)
        support.write_records(project.folder / "train.record", examples)
        assert '"square" to "bus"' in project.train(code=code).err
        assert code == 0 or support.contents(project.run) == before
