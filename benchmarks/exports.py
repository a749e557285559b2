"""Exports a run's best checkpoint in every format, and scores each file in its own runtime.

python -m benchmarks.exports RUN
"""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

import object_detection as od
from object_detection.common import console


def _size(path: Path) -> str:
    return console.size(
        sum(one.stat().st_size for one in (path, *path.rglob("*")) if one.is_file())
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    run = parser.parse_args().run
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(od.export(run, Path(temporary, "float"), onnx=True, opencv=True, tflite=True))
        paths = [folder / n for n in ("saved_model", "model.onnx", "opencv.onnx", "model.tflite")]
        for kind in ("int8", "uint8"):
            paths.append(Path(od.export(run, Path(temporary, kind), tflite=kind), "model.tflite"))
        files = [("checkpoint", ""), *((f"{p.name} ({p.parent.name})", _size(p)) for p in paths)]
        rows = [
            (*file, f"{one['mAP']:.4f}", f"{one['mAP50']:.4f}", f"{one['milliseconds']:.0f}")
            for file, one in zip(files, od.score(run, paths)["models"], strict=True)
        ]
    print(console.table(("file", "size", "COCO mAP", "at IoU 0.5", "ms an image"), rows))


if __name__ == "__main__":
    main()
