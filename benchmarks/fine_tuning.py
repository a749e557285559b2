"""Fine-tunes real weights as `init` sets it up, and scores each export in its own runtime.

python -m benchmarks.fine_tuning [--python PYTHON] [--opencv PYTHON ...] [--folder FOLDER]

--python runs the commands in another installation, such as one from a wheel. Each --opencv names a
Python with another version of OpenCV. A run that is already in --folder is not trained again.
"""

from __future__ import annotations

import argparse
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from PIL import Image

import object_detection as od
from benchmarks import measuring
from object_detection.common import console
from object_detection.common.errors import Findings
from object_detection.config import loader, metric_names, sources
from object_detection.config.pipeline import Source
from object_detection.evaluation import pascal
from object_detection.evaluation.structures import EvaluatedImage
from object_detection.inputs.dataset import RecordDataset
from tools import deployment_page

SHARED = measuring.CONFIGS.parent
WEIGHTS = SHARED / "weights" / "pedestrian_ssdlite_v2" / "frozen_inference_graph.pb"
PASCAL = metric_names.SETS[metric_names.PASCAL]
STEPS = 200


def _command(python: str, folder: Path, *words: str) -> None:
    measuring.run([python, "-m", "object_detection", *words], folder)


def _trained(python: str, name: str, folder: Path) -> Path:
    """Returns a config that evaluates on the holdout images, if the set has any."""
    folder.mkdir(parents=True, exist_ok=True)
    config, final = folder / "pipeline.config", folder / "final.config"
    if not config.exists():
        labels = str(SHARED / "data" / name)
        _command(python, folder, "init", labels, f"--weights={WEIGHTS}", f"--steps={STEPS}")
    _command(python, folder, "train", f"--pipeline_config_path={config}", "--train_dir=run")
    text = config.read_text(encoding="utf-8").replace('"data/', f'"{folder.as_posix()}/data/')
    if (folder / "data" / "holdout.record").exists():
        text = text.replace("test.record", "holdout.record")
    final.write_text(text, encoding="utf-8")
    return final


def _exports(python: str, config: Path, opencvs: Sequence[str]) -> Iterator[tuple[str, ...]]:
    pipeline, folder = loader.load(Source(str(config))), config.parent
    reader = RecordDataset(sources.evaluation_sets(pipeline, Findings())[0])
    examples = [reader.example(number) for number in range(len(reader))]
    pictures = [folder / f"{number}.png" for number in range(len(examples))]
    for example, path in zip(examples, pictures, strict=True):
        Image.fromarray(example.image).save(path, compress_level=0)
    side = pipeline.detector.image_resizer.fixed_shape_resizer.height

    def row(file: str, runtime: str, runner: str = sys.executable) -> tuple[str, ...]:
        found = deployment_page.detect(runtime, folder, pictures, side, runner)
        images = [
            EvaluatedImage(example.image.shape[:2], "", example.objects, one, [], [])
            for example, one in zip(examples, found, strict=True)
        ]
        metrics = pascal.metrics(PASCAL, images, reader.source.labels.unique_names)
        path = folder / "export" / file.split()[0]
        size = sum(one.stat().st_size for one in (path, *path.rglob("*")) if one.is_file())
        return file, runtime, console.size(size), f"{metrics[PASCAL.summary_tags[0]]:.4f}"

    export = ("export", "--trained_checkpoint_prefix=run", "--output_directory=export")
    _command(python, folder, *export, "--onnx", "--opencv", "--tflite")
    yield row("saved_model", "TensorFlow")
    yield row("model.onnx", "ONNX Runtime")
    yield from (row("opencv.onnx", "OpenCV", one) for one in (sys.executable, *opencvs))
    yield row("model.tflite (float)", "TFLite")
    for kind in ("int8", "uint8"):
        _command(python, folder, *export, f"--tflite={kind}")
        yield row(f"model.tflite ({kind})", "TFLite")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--opencv", action="append", default=[])
    parser.add_argument("--folder")
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        for name in ("bccd", "raccoon"):
            config = _trained(flags.python, name, Path(flags.folder or temporary).resolve() / name)
            print(
                f"{name}: mAP {od.evaluate(config, config.parent / 'run')['mAP']:.4f}", flush=True
            )
        rows = _exports(flags.python, config, flags.opencv)
        print(console.table(("file", "runtime", "size", "mAP"), rows))


if __name__ == "__main__":
    main()
