"""Runs the TF1 trainer as a black box."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path


def environment() -> dict[str, str]:
    """Without what would make it find this project, or act as TensorFlow 2."""
    return {k: v for k, v in os.environ.items() if k != "PYTHONPATH" and not k.startswith("TF")}


def run(python: str, module: str, *flags: str, cwd: Path) -> str:
    """Gives its log. `cwd` must be outside the project."""
    command = [python, "-m", f"object_detection.{module}", *flags]
    done = subprocess.run(command, cwd=cwd, env=environment(), capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr[-3000:]}")
    return done.stderr
