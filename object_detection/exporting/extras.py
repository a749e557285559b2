"""The converters and runtimes that are installed only on request."""

from __future__ import annotations

import importlib.util
import sys
from collections.abc import Sequence
from pathlib import Path

from object_detection.common.console import listed
from object_detection.common.errors import InputError

_EXTRA_OF_MODULE = {
    **dict.fromkeys(("onnx", "onnxruntime", "tf2onnx"), "onnx"),
    **dict.fromkeys(("av", "cv2"), "video"),
    **dict.fromkeys(("supervision", "trackers"), "track"),
}


def _install_line(extras: Sequence[str]) -> str:
    clone, wanted = Path(__file__).resolve().parents[2], f"[{','.join(extras)}]"
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    if not (clone / "pyproject.toml").exists():
        return f'{python} -m pip install "object-detection-trainer{wanted}"'
    return f'{python} -m pip install -e "{"." if clone == Path.cwd() else clone}{wanted}"'


def missing(modules: Sequence[str]) -> list[str]:
    return sorted({name for name in modules if importlib.util.find_spec(name) is None})


def require(modules: Sequence[str], purpose: str) -> None:
    """Raises InputError, with the pip command, if a module that `purpose` needs is missing."""
    if absent := missing(modules):
        extras = sorted({_EXTRA_OF_MODULE[name] for name in absent})
        raise InputError(
            f"{purpose} needs {listed(absent)}, which this Python lacks. Run: "
            + _install_line(extras)
        )
