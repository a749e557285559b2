"""The usual names in a project's folder, which spare the commands their flags."""

from __future__ import annotations

import re

from object_detection.common.errors import InputError
from object_detection.runs import layout
from object_detection.storage import files

_RUN = re.compile(r"run([2-9]|[1-9]\d+)?")


def default_run() -> str:
    """Returns the run of the project in the working folder, for a command that names none.

    Raises:
        InputError: The folder has several runs.
    """
    names = [name for name in sorted(files.names(".")) if _RUN.fullmatch(name)]
    runs = [name for name in names if files.is_folder(name)]
    if len(runs) > 1:
        raise InputError(
            f"This folder has several runs ({', '.join(runs)}). Name the one that you mean."
        )
    return runs[0] if runs else "run"


def default_config() -> str | None:
    """Returns the config of the project in the working folder, if it is one."""
    return layout.CONFIG if files.exists(layout.CONFIG) else None
