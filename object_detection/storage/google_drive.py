"""Google Drive as a mounted folder, as on Colab."""

from __future__ import annotations

import os
import pathlib
import re
import sys

from object_detection.common.errors import InputError

_DRIVE_FOLDERS = {"MyDrive", "My Drive", "Shareddrives", "Shared drives"}


def _is_named_like_it(path: str) -> bool:
    parts = () if "://" in path else pathlib.Path(os.path.realpath(path)).parts
    return not _DRIVE_FOLDERS.isdisjoint(parts)


def holds(path: str) -> bool:
    """Whether a folder is on Google Drive, by its name and on Linux by a FUSE mount too."""
    if not _is_named_like_it(path):
        return False
    if sys.platform != "linux":
        return True
    import psutil

    real = pathlib.Path(os.path.realpath(path))
    mounts = psutil.disk_partitions(all=True)
    return any(
        one.fstype.startswith("fuse") and real.is_relative_to(one.mountpoint) for one in mounts
    )


def refuse_unmounted(folder: str) -> None:
    """Refuses a folder that is meant to be on Colab's Drive but would vanish with the machine."""
    if sys.platform != "linux" or not _is_named_like_it(folder) or holds(folder):
        return
    is_colabs = re.search("^/content/|/g?drive/(My|Shared)", os.path.realpath(folder))
    if is_colabs or "COLAB_RELEASE_TAG" in os.environ:
        raise InputError(
            f"{folder} is named like Google Drive, but no Drive is mounted there, so on Colab it "
            "would vanish with the machine. Nothing was created. Mount Drive first, with "
            'google.colab.drive.mount("/content/drive"), or name another folder.'
        )
