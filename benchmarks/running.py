"""Times evaluation and `detect --nodraw` beside bare ONNX Runtime, on a run's test photos.

python -m benchmarks.running PROJECT [--count N]

PROJECT is a folder in which `init` and `train` have run. The bare runtime gets decoded photos. The
photos and the video's frames are the test photos, over and over.
"""

from __future__ import annotations

import argparse
import contextlib
import io
import itertools
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import av
import numpy as np
import onnxruntime
from PIL import Image

import object_detection as od
from object_detection.api import detection
from object_detection.common import console
from object_detection.detecting.options import DetectOptions
from object_detection.evaluation.evaluator import Evaluator
from object_detection.labelled.formats import records

_FRAME = (640, 480)


def _seconds(work: Callable[[], object]) -> float:
    started = time.monotonic()
    with contextlib.redirect_stderr(io.StringIO()):
        work()
    return time.monotonic() - started


def _evaluation(project: Path) -> float:
    """Returns the seconds an image of a second evaluation, which finds its graph built."""
    evaluate, seconds = Evaluator.evaluate, []

    def twice(*arguments: Any) -> Any:
        list(evaluate(*arguments))
        for result in evaluate(*arguments):
            seconds.append(result.seconds / len(result.images))
            yield result

    with mock.patch.object(Evaluator, "evaluate", twice):
        _seconds(partial(od.evaluate, project / "pipeline.config", project / "run"))
    return float(seconds[0])


def _bare(export: str, photos: Sequence[Image.Image]) -> float:
    session = onnxruntime.InferenceSession(f"{export}/model.onnx")
    outputs = ["detection_boxes", "detection_scores", "detection_classes"]
    feeds = [{"image_tensor": np.asarray(one)[None]} for one in photos]
    session.run(outputs, feeds[0])
    return _seconds(lambda: [session.run(outputs, one) for one in feeds]) / len(feeds)


def _write_video(path: Path, frames: Sequence[Image.Image], count: int) -> None:
    with av.open(path, "w") as video:
        stream = video.add_stream("libx264", 30, {"preset": "veryfast"})
        stream.width, stream.height = _FRAME
        for number in range(count):
            frame = av.VideoFrame.from_ndarray(np.asarray(frames[number // 10 % len(frames)]))
            video.mux(stream.encode(frame))
        video.mux(stream.encode())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("--count", type=int, default=1000, help="photos, and frames")
    flags = parser.parse_args()
    examples = records.examples(str(flags.project / "data/test.record"))
    contents = [features["encoded"][0] for _, _, features in examples]
    photos = [Image.open(io.BytesIO(one)).convert("RGB") for one in contents]
    frames = [one.resize(_FRAME) for one in photos]
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        export = od.export(flags.project / "run", folder / "export", onnx=True)
        (folder / "photos").mkdir()
        for number, content in zip(range(flags.count), itertools.cycle(contents)):
            (folder / f"photos/{number}.jpg").write_bytes(content)
        _write_video(folder / "video.mp4", frames, flags.count)
        rows = [("evaluation", _evaluation(flags.project), _bare(export, photos))]
        for name, images in (("photos", photos), ("video.mp4", frames)):
            options = DetectOptions(f"{folder}/found", draw=False)
            seconds = _seconds(partial(detection.detect, export, [str(folder / name)], options))
            rows.append((f"detect on {name}", seconds / flags.count, _bare(export, images)))
    cells = [(name, f"{1e3 * a:.1f}", f"{1e3 * b:.1f}", f"{b / a:.0%}") for name, a, b in rows]
    print(console.table(("work", "ms an image", "the bare runtime's", "of its rate"), cells))


if __name__ == "__main__":
    main()
