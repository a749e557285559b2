"""Runs the examples of docs/api.md, in the folder that the page describes."""

import re

import pytest

import object_detection as od
from tests import support

pytestmark = pytest.mark.usefixtures("shallow_backbone")

PAGE = (support.ROOT / "docs/api.md").read_text(encoding="utf-8")


def write_labelled_photos(folder):
    folder.mkdir()
    rows = ["filename,class,xmin,ymin,xmax,ymax"]
    for seed in range(20):
        example = support.features(seed, (64, 64))
        (folder / f"{seed}.jpg").write_bytes(example["encoded"][0])
        box = (example[f"object/bbox/{key}"][0] * 64 for key in ("xmin", "ymin", "xmax", "ymax"))
        rows.append(",".join([f"{seed}.jpg", *example["object/class/text"], *map(str, box)]))
    (folder / "labels.csv").write_text("\n".join(rows))


def test_the_examples_run(project, monkeypatch, capsys):
    folder = project.folder
    write_labelled_photos(folder / "images")
    (folder / "photo.jpg").write_bytes(support.features(99)["encoded"][0])
    project.configure("num_steps: 2 seed: 1 keep_best {}")
    project.edit(folder.as_posix(), "data").edit("labels.pbtxt", "label_map.pbtxt")
    monkeypatch.chdir(folder)
    names = {}
    for example in re.findall(r"(?s)```python\n(.*?)```", PAGE):
        exec(example, names)
    printed = capsys.readouterr().out
    for promised in re.findall(r"such as (\{.*\})\.", PAGE):
        assert promised in printed
    assert names["run"].best_step == 2 and support.steps("backup") == [0, 2]
    assert names["metrics"]["loss"] != names["untrained"]["loss"]
    assert printed.count(") to (") == len(names["found"]) > 0 and (folder / "drawn.jpg").exists()
    assert "misspelt.config" in printed and (folder / "my_project/pipeline.config").exists()


def test_the_page_lists_exactly_the_public_names():
    table = PAGE.partition("## The public names")[2]
    assert set(re.findall(r"`od\.(\w+)", table)) == set(od.__all__)
