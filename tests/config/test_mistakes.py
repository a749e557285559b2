"""Configs and label maps as people save them, and as they get them wrong."""

import re

import pytest

from object_detection.common.errors import InputError
from object_detection.config import label_map, loader
from object_detection.config.pipeline import Source
from tests import support
from tests.support import cli


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("  ", "\t"),
        lambda text: text.replace(" {", ": {"),
        lambda text: re.sub(r"(\d)\n", r"\1;\n", text).replace("}\n", "},\n"),
        lambda text: "# “größe” isn't {\n" + text.rstrip(),
    ],
)
def test_a_config_saved_another_way_is_the_same(project, saved):
    clean = loader.load(Source(str(project.config))).message
    project.config.write_bytes(saved(project.text()).encode())
    assert loader.load(Source(str(project.config))).message == clean


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("num_steps: 2", "num_step: 2", 'Did you mean "num_steps"'),
        ("eval_config {", "eval_config { max_to_keep: 3", "goes in train_config"),
        ("num_steps: 2", "keep_checkpoint_max: 2", "Write max_to_keep in train_config"),
        ("num_steps: 2", "num_steps: -2", "whole number"),
        ("num_steps: 2", "eval_max_time_fraction: 2", "out of range"),
        ("batch_size: 4", "batch_size: 0", "out of range"),
        ("num_steps: 2", "fine_tune_checkpoint: “a”", "curly"),
        ("num_steps: 2", r'fine_tune_checkpoint: "C:\tf\new\model.ckpt"', "backslashes"),
        ("num_steps: 2", r'fine_tune_checkpoint: "C:\Users\me\model.ckpt"', "backslashes"),
        ("num_steps: 2", 'fine_tune_checkpoint: "PATH_TO_BE_CONFIGURED/model.ckpt"', "placeholder"),
        ("eval_config { ", "} eval_config { ", "brace|closes"),
        ('"ssd_mobilenet_v1"', '"ssd_mobilenet_v3_keras"', "not supported"),
        ('"ssd_mobilenet_v1"', '"ssd_spaghettinet"', "The models are: .*ssd_mobilenet_v1, "),
        ("train.record", "train-*.record", "no file matches"),
        ("train_input_reader {", "train_input_reader { num_keypoints: 3", "keypoints"),
    ],
)
def test_a_mistake_is_named_with_its_line(project, old, new, cause):
    line = project.text()[: project.text().index(old)].count("\n") + 1
    project.config.write_text(project.text().replace(old, new), encoding="utf-8")
    log = project.train(code=2).err
    assert re.search(cause, log) and f"pipeline.config:{line}" in log
    assert not project.run.exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"model { ssd {", "brace|closed"),
        ("model {}".encode("utf-16"), "UTF-16"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (b"# caf\xe9\n", "UTF-8"),
        (b"", "model is missing"),
        (b"model {" * 10**4, "more than 32 deep"),
        (b"#" * 5_000_000, "limit of 4 MB"),
    ],
    ids=range(7),
)
def test_a_file_that_is_no_config(project, content, cause):
    project.config.write_bytes(content)
    assert re.search(cause, cli("check", project.config, "--config_only", code=2).err)


def test_what_is_only_unwise_is_a_warning(project):
    project.configure("num_steps: 2 num_steps: 3 save_interval_secs: 0").edit("0.003", "50")
    log = cli("check", project.config, "--config_only").err
    assert log.count("WARNING") == 3 and "also written" in log and "no periodic save" in log


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ('\ufeffitem: {\r\n\tid: 1,\r\n\tname: "żółw";\r\n}', {1: "żółw"}),
        ("item{name:'b' id:7} item{id:2 name:'/m/a' display_name:'a'}", {2: "a", 7: "b"}),
        ("item { id: 0 name: 'background' } item { id: 1 name: 'a' }", {1: "a"}),
    ],
)
def test_label_maps(tmp_path, text, names):
    (tmp_path / "größe.pbtxt").write_bytes(text.encode())
    assert label_map.load(str(tmp_path / "größe.pbtxt")).names == names


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("item { id: 0 name: 'a' }", "id 0 is reserved"),
        ("item { id: 1 name: 'a' id: 2 name: 'b' }", "its own item"),
        ("", "no classes"),
    ],
)
def test_bad_label_maps(tmp_path, text, cause):
    (tmp_path / "map.pbtxt").write_text(text)
    with pytest.raises(InputError, match=cause):
        label_map.load(str(tmp_path / "map.pbtxt"))


@pytest.mark.parametrize(
    "path", sorted((support.ROOT / "configs").rglob("*.config")), ids=lambda path: path.stem
)
def test_our_configs_are_sound(path):
    assert not cli("check", path, "--config_only").err


def test_of_two_choices_in_one_block_the_last_counts_as_in_tf1(project, capsys):
    project.configure("data_augmentation_options { random_adjust_hue {} random_vertical_flip {} }")
    (step,) = loader.load(
        Source(str(project.config))
    ).message.train_config.data_augmentation_options
    assert (
        step.HasField("random_vertical_flip")
        and "its own data_augmentation_options" in capsys.readouterr().err
    )
