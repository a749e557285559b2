"""What differs between operating systems in files and locks. `make test-windows` runs these too."""

import errno
import os
import sys

import pytest

from object_detection.common.errors import InputError
from object_detection.runs import lock
from object_detection.storage import atomic, files
from tests import support

windows_only = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows")


@pytest.mark.parametrize(
    ("code", "is_full"),
    [(errno.ENOSPC, True), (errno.EDQUOT, True), (errno.EIO, False), (errno.EACCES, False)],
)
def test_a_full_disk_is_told_from_other_errors(code, is_full):
    assert files.is_disk_full(OSError(code, os.strerror(code))) is is_full


@windows_only
@pytest.mark.parametrize(("code", "is_full"), [(39, True), (112, True), (5, False), (32, False)])
def test_windows_codes_for_a_full_disk_count_also_as_tensorflows_text(code, is_full):
    import ctypes

    from object_detection.system.runtime import tf

    assert files.is_disk_full(ctypes.WinError(code)) is is_full
    text = f"Failed to WriteFile: run/.saving-1 : {ctypes.FormatError(code)}\r\n; Unknown error"
    with pytest.raises(OSError) as raised, files.tensorflow_io():
        raise tf.errors.UnknownError(None, None, text)
    assert files.is_disk_full(raised.value) is is_full


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_device_that_is_really_full_is_recognized_from_python_and_from_tensorflow():
    path, data = os.path.abspath("/dev/full"), bytes(2**20)
    with pytest.raises(OSError) as raised:
        files.write(path, data)
    assert files.is_disk_full(raised.value)
    with pytest.raises(OSError) as raised, files.tensorflow_io() as gfile:
        gfile.GFile(path, "wb").write(data)
    assert files.is_disk_full(raised.value), raised.value


def test_the_lock_file_stays_and_keeps_out_only_while_it_is_held(tmp_path):
    with lock.FolderLock(str(tmp_path)) as held:
        held.acquire()
        assert lock.has_trainer(str(tmp_path))
        with pytest.raises(InputError, match="another trainer"):
            lock.FolderLock(str(tmp_path)).acquire()
    assert not lock.has_trainer(str(tmp_path))
    assert support.contents(tmp_path) == {tmp_path / lock.NAME: b""}


def test_the_lock_of_a_killed_process_does_not_block(tmp_path, launch):
    code = (
        "import sys, time; from object_detection.runs.lock import FolderLock\n"
        "lock = FolderLock(sys.argv[1]); lock.acquire(); print('held', flush=True); time.sleep(600)"
    )
    holder = launch("-c", code, tmp_path)
    holder.expect("held")
    assert lock.has_trainer(str(tmp_path))
    holder.kill()
    with lock.FolderLock(str(tmp_path)) as again:
        again.acquire()
        assert lock.has_trainer(str(tmp_path))


@windows_only
def test_a_rename_waits_for_a_program_that_holds_the_file(tmp_path, monkeypatch):
    path = tmp_path / "checkpoint"
    path.write_bytes(b"old")
    with path.open("rb") as reader:
        monkeypatch.setattr(files.time, "sleep", lambda seconds: reader.close())
        atomic.write_atomically(str(path), b"new")
        assert reader.closed
    assert support.contents(tmp_path) == {path: b"new"}
