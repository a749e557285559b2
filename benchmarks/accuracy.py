"""Trains ssd_small.config from scratch, and scores the checkpoint and each kind of export.

python -m benchmarks.accuracy [FIELD=VALUE ...]    (fields of train_config, such as seed=1)
"""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from PIL import Image

from benchmarks import measuring
from object_detection.config import loader, metric_names, sources
from object_detection.config.pipeline import Pipeline, Source
from object_detection.errors import Findings
from object_detection.evaluation import pascal
from object_detection.evaluation.structures import Detections, EvaluatedImage
from object_detection.exporting.frozen_graph import Runner
from object_detection.inputs import batches
from object_detection.inputs.dataset import RecordDataset
from object_detection.inputs.example import Example
from object_detection.reports import diagnosis
from object_detection.runs import history

Finder = Callable[[Example], Detections]
PASCAL = metric_names.SETS[metric_names.PASCAL]


def _frozen(export: Path) -> Finder:
    path = export / "frozen_inference_graph.pb"
    runner = Runner(str(path), path.read_bytes())
    return lambda example: runner.run(Image.fromarray(example.image))


def _lite(export: Path, pipeline: Pipeline) -> Finder:
    interpreter = Interpreter(str(export / "model.tflite"))
    interpreter.allocate_tensors()

    def find(example: Example) -> Detections:
        image = batches.resize(example, pipeline.detector.image_resizer, np.zeros(2)).example.image
        interpreter.set_tensor(interpreter.get_input_details()[0]["index"], image[None] / 127.5 - 1)
        interpreter.invoke()
        boxes, classes, scores, count = (
            interpreter.get_tensor(one["index"])[0] for one in interpreter.get_output_details()
        )
        real = slice(int(count))
        return Detections(boxes[real].clip(0, 1), scores[real], classes[real].astype(int) + 1)

    return find


def _gap(first: Detections, second: Detections) -> float:
    """The largest difference in class, score or corner among the ten best."""
    pairs = zip(vars(first).values(), vars(second).values(), strict=True)
    return max(float(np.abs(a[:10] - b[:10]).max()) for a, b in pairs if a is not None)


def _score_exports(folder: Path) -> None:
    pipeline = loader.load(Source(str(folder / "train.config")))
    reader = RecordDataset(sources.evaluation_sets(pipeline, Findings())[0])
    examples = [reader.example(number) for number in range(len(reader))]
    for kind in ("float", "int8"):
        flags = ["--trained_checkpoint_prefix=run", f"--output_directory={kind}"]
        measuring.run(
            sys.executable, "object_detection", ["export", *flags, f"--tflite={kind}"], folder
        )
    finders = {
        "frozen graph": _frozen(folder / "float"),
        "float .tflite": _lite(folder / "float", pipeline),
        "int8 .tflite": _lite(folder / "int8", pipeline),
    }
    found = {name: list(map(find, examples)) for name, find in finders.items()}
    for name, detections in found.items():
        scenes = [
            EvaluatedImage(example.image.shape[:2], "", example.objects, one, [], [])
            for example, one in zip(examples, detections, strict=True)
        ]
        metrics = pascal.metrics(PASCAL, scenes, reader.source.labels.unique_names)
        print(f"{name}: mAP {metrics[PASCAL.summary_tags[0]]:.4f}")
    gap = max(map(_gap, found["frozen graph"], found["float .tflite"]))
    print(f"float .tflite against the frozen graph, each image's ten best: within {gap:.1e}")


def main() -> None:
    fields = {"eval_interval_steps": "1500"} | dict(word.split("=") for word in sys.argv[1:])
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        text = measuring.config_text("ssd_small", num_steps=1500, **fields)
        measuring.train(sys.executable, text, folder)
        events = list(history.read(str(folder / "run")))
        scores = [event["metrics"]["mAP"] for event in events if event["event"] == "eval"]
        spent = diagnosis.time_spent(events)
        share = spent["evaluating"] / sum(spent.values())
        print(f"step 1500: mAP {scores[-1]:.4f}; {len(scores)} evaluations took {share:.1%}")
        _score_exports(folder)


if __name__ == "__main__":
    main()
