"""Runs the code of docs/deployment.md as a reader would, in a process without this package."""

from __future__ import annotations

import json
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from object_detection.evaluation.structures import Detections

PAGE = Path(__file__).resolve().parents[1] / "docs" / "deployment.md"
_BEFORE = "import json, sys\nsys.modules['object_detection'] = None\n"
_AFTER = "\nprint(json.dumps([[one.tolist() for one in detect(path)] for path in sys.argv[1:]]))"


def snippets() -> dict[str, str]:
    """Returns the code of each section that defines `detect`, by its heading."""
    return {heading: code for heading, code in sections().items() if "def detect(" in code}


def sections() -> dict[str, str]:
    sections = PAGE.read_text(encoding="utf-8").split("\n## ")[1:]
    return {
        one.partition("\n")[0]: re.findall(r"(?s)```python\n(.*?)```", one)[0] for one in sections
    }


def detect(heading: str, folder: Path, pictures: Sequence[Path], side: int) -> list[Detections]:
    """Runs a section's code on `folder`/export, whose model takes squares of this side."""
    code = _BEFORE + snippets()[heading].replace("(300, 300)", f"({side}, {side})") + _AFTER
    done = subprocess.run(
        [sys.executable, "-c", code, *map(str, pictures)],
        cwd=folder,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(done.stderr[-3000:])
    return [
        Detections(np.reshape(boxes, (-1, 4)), np.array(scores), np.array(classes, int))
        for boxes, scores, classes in json.loads(done.stdout.splitlines()[-1])
    ]
