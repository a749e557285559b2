"""Which files in an output folder may be replaced."""

import json
import shutil

import pytest

from object_detection.common.errors import InputError
from object_detection.storage import files, outputs
from tests import support


def write(folder, names, content=b"new", **options):
    with outputs.writing(str(folder), "record.json", names, "Name another.", **options):
        for name in names:
            files.make_folder(files.parent(files.join(str(folder), name)))
            files.write(files.join(str(folder), name), content)


@pytest.mark.parametrize("remote", [False, True])
def test_our_files_are_replaced_and_edited_ones_set_aside(tmp_path, remote):
    folder = f"ram://{tmp_path.name}" if remote else str(tmp_path)
    write(folder, ["a", "sub/b"], b"old")
    write(folder, ["c"], b"old")
    files.write(files.join(folder, "sub/b"), b"odd")
    write(folder, ["a", "sub/b"])
    found = {name: files.read(files.join(folder, name)) for name in files.walk(folder)}
    del found["record.json"]
    assert found == {"a": b"new", "sub/b": b"new", "c": b"old", "set_aside/1/sub/b": b"odd"}


@pytest.mark.parametrize("mine", ["a", "sub", "sub/b", "a/inner", "record.json"])
def test_a_file_of_the_user_is_refused_and_nothing_changes(tmp_path, mine):
    (tmp_path / mine).parent.mkdir(exist_ok=True)
    (tmp_path / mine).write_bytes(b"mine")
    with pytest.raises(InputError, match=r"is there already.*Name another\."):
        write(tmp_path, ["a", "sub/b"])
    assert support.contents(tmp_path) == {tmp_path / mine: b"mine"}


def test_leftovers_and_movable_files_are_set_aside(tmp_path):
    with outputs.writing(str(tmp_path / "first"), "record.json", ["a"], ""):
        (tmp_path / "first/a").write_bytes(b"half")
        killed = shutil.copytree(tmp_path / "first", tmp_path / "killed")
    (killed / "b").write_bytes(b"earlier")
    write(killed, ["a", "b"], movable=["b"])
    assert sorted(support.contents(killed / "set_aside").values()) == [b"earlier", b"half"]


def test_a_json_result_replaces_only_one_of_its_own_kind(tmp_path):
    path = tmp_path / "scores.json"
    for version in (1, 2):
        outputs.write_json(str(path), {"version": version}, "")
    with pytest.raises(InputError, match="is there already"):
        outputs.write_json(str(path), {"other": 1}, "")
    assert json.loads(path.read_text()) == {"version": 2}
