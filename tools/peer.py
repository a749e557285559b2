"""Runs one of the old trainers as a black box."""

from __future__ import annotations

import os
import re
import subprocess
from pathlib import Path


class Failed(SystemExit):
    """The peer ended with an error. Uncaught, this ends the tool with the peer's log."""

    @property
    def cause(self) -> str:
        errors = re.findall(r"^[\w.]*(?:Error|Exception)\b.*", str(self), re.MULTILINE)
        return str(errors[-1][:300]) if errors else "no error was named"


def environment() -> dict[str, str]:
    """Leaves out what would make the peer find this project, or act as TensorFlow 2."""
    return {k: v for k, v in os.environ.items() if k != "PYTHONPATH" and not k.startswith("TF")}


def run(python: str, module: str, *flags: str, cwd: Path) -> str:
    """Returns its log. `cwd` must be outside the project."""
    command = [python, "-m", f"object_detection.{module}", *flags]
    done = subprocess.run(command, cwd=cwd, env=environment(), capture_output=True, text=True)
    if done.returncode:
        raise Failed(f"{' '.join(command)} failed:\n{done.stderr[-12000:]}")
    return done.stderr
