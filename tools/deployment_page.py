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
START, TILES = "Preparing a photo", "Tiles"
_BEFORE = "import sys\nsys.modules['object_detection'] = None\n"
_AFTER = """
def rows(photo):
    return detect_tiled(photo) if info["tiling"] else zip(*detect(photo))

print(json.dumps([[np.hstack(row).tolist() for row in rows(load(path))] for path in sys.argv[1:]]))
"""


def sections(page: Path = PAGE) -> dict[str, str]:
    """Returns the Python code of each section that has some, by its heading."""
    texts = page.read_text(encoding="utf-8").split("\n## ")[1:]
    found = {one.partition("\n")[0]: re.findall(r"(?s)```python\n(.*?)```", one) for one in texts}
    return {heading: blocks[0] for heading, blocks in found.items() if blocks}


def runtimes() -> list[str]:
    """Returns the headings of the sections that define `detect`."""
    return [heading for heading, code in sections().items() if "def detect(" in code]


def detect(heading: str, folder: Path, pictures: Sequence[Path]) -> list[Detections]:
    """Runs a section's code on `folder`/export, on tiles if the export has them."""
    code = _BEFORE + "".join(sections()[one] for one in (START, heading, TILES)) + _AFTER
    done = subprocess.run(
        [sys.executable, "-c", code, *map(str, pictures)],
        cwd=folder,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(done.stderr[-3000:])
    tables = (np.reshape(rows, (-1, 6)) for rows in json.loads(done.stdout.splitlines()[-1]))
    return [Detections(one[:, :4], one[:, 4], one[:, 5].astype(int)) for one in tables]
