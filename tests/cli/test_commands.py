import os
import re

import pytest

from object_detection.cli import main
from object_detection.reports import charts
from tests import support
from tests.support import cli

pytestmark = pytest.mark.usefixtures("shallow_backbone")


def rules(project, text):
    (project.run / "pipeline.config").write_text(project.text(text))


def test_quick_commands_do_not_load_tensorflow(trained):
    rules(trained, "max_to_keep: 1")
    lines = [
        ["--help"],
        ["status", str(trained.run)],
        ["prune", str(trained.run), "--apply"],
        ["check", str(trained.config), "--config_only"],
    ]
    lines += [[command, "--help"] for command in main.COMMANDS]
    code = f"""
import sys
from object_detection.cli.main import main
for line in {lines!r}:
    try:
        assert main(line) == 0
    except SystemExit as end:
        assert end.code == 0
assert "tensorflow" not in sys.modules
"""
    support.script("-c", code)


@pytest.mark.parametrize(
    "line",
    [
        [],
        ["stats"],
        ["status"],
        ["status", "nowhere"],
        ["status", ".", "--jsn"],
        ["report", "docs"],
        ["detect", "docs", "a.jpg"],
        ["train"],
        ["export"],
    ],
)
def test_bad_usage_exits_2_with_a_message(line):
    assert support.script("-m", "object_detection", *line, code=2).err.startswith("ERROR: ")


def test_status_explains_every_file(trained):
    (trained.run / "events.out.tfevents.1500000000.old").write_bytes(b"x" * 2000)
    (trained.run / "notes.txt").write_text("mine")
    status = trained.status()
    assert status["checkpoints"][-1]["kept_because"] == ["newest", "max_to_keep"]
    listed = sum(one["bytes"] for one in status["checkpoints"] + status["other_files"])
    assert listed == sum(map(len, support.contents(trained.run).values()))
    assert [one["path"] for one in status["other_files"] if one["note"] == "unknown"] == [
        "notes.txt"
    ]
    assert re.search(
        r"1500000000.old +2.0 kB .* no: .*curves would be lost.*shrink-events",
        cli("status", trained.run).out,
    )


def test_prune_needs_a_rule_and_spares_what_it_must(trained):
    assert "does not say what to keep" in cli("prune", trained.run, "--apply", code=2).err
    rules(
        trained,
        "max_to_keep: 1 keep_best { metric: 'loss' mode: MAX } fine_tune_checkpoint:"
        " 'elsewhere/model.ckpt-150.index'",
    )
    losses = {event["step"]: event["metrics"]["loss"] for event in trained.events("eval")}
    cli("prune", trained.run, "--apply")
    assert (
        trained.steps() == sorted({0, max(losses, key=losses.get), 150, 200})
        and len(trained.steps()) < 5
    )
    assert (trained.run / "checkpoint").read_text().count("all_model") == len(trained.steps())


def test_prune_keeps_the_one_before_a_newest_that_is_cut_off(trained):
    rules(trained, "max_to_keep: 1 keep_best { count: 0 }")
    os.truncate(trained.run / "model.ckpt-200.data-00000-of-00001", 10)
    cli("prune", trained.run, "--apply")
    assert trained.steps() == [150, 200]


def test_prune_beside_a_trainer(project, launch):
    trainer = launch(
        "legacy/train.py",
        *project.configure("num_steps: 0 save_interval_steps: 2 max_to_keep: 0").flags(),
    )
    trainer.expect("Saved .*ckpt-10 ")
    (project.folder / "tight.config").write_text(project.text("max_to_keep: 1"))
    cli("prune", project.run, "--apply", "--pipeline_config_path", project.folder / "tight.config")
    assert (
        project.status()["training"]
        and "left alone" in cli("shrink-events", project.run, "--apply").out
    )
    project.edit("num_steps: 0", "num_steps: 1")
    trainer.end()
    listed = list(
        map(int, re.findall(r'paths: "model.ckpt-(\d+)', (project.run / "checkpoint").read_text()))
    )
    assert listed == project.steps() and listed[0] >= 10
    assert not support.warnings(trainer.text)


def test_the_report_is_self_contained_and_names_stay_text(project):
    name = "<script>alert(1)</script> $x$ a/b"
    project.labels.write_text(
        f'item {{ id: 1 name: "square" display_name: "{name}" }} item {{ id: 2 name: "disc" }}'
    )
    project.configure("num_steps: 3 eval_interval_steps: 1").train()
    cli("report", project.run)
    page = (project.run / "report.html").read_text(encoding="utf-8")
    assert "<script>" not in page and "&lt;script&gt;alert(1)&lt;/script&gt; $x$ a/b" in page
    assert set(re.findall(r'src="([^;]*)', page)) == {"data:image/svg+xml"}
    assert "://" not in page and "default-src 'none'" in page
    assert (
        f"model.ckpt-{project.status()['best_step']}<" in page
        and "overfit" in page
        and "evaluating" in page
    )


@pytest.mark.parametrize(
    ("training", "evaluation"),
    [([300, 0.2, 0.1, 0.1, 0.1], [8, 20]), ([3, 2], [2.5]), ([5, 0, 0], [40]), ([1], [])],
)
def test_the_loss_chart_shows_every_point(training, evaluation):
    lines = {"training": dict(enumerate(training)), "evaluation": dict(enumerate(evaluation))}
    low, high = charts.curves("Loss", lines, [0], 0).axes[0].get_ylim()
    assert low <= min(training + evaluation) and max(training + evaluation) <= high
