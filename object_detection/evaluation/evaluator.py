"""Runs a set of weights over the evaluation images, and turns what it finds into metrics."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import json
import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from object_detection import console, files
from object_detection.checkpointing.bundle import Values
from object_detection.config import metric_names
from object_detection.config.pipeline import Pipeline
from object_detection.console import log
from object_detection.evaluation import coco, drawing, pascal, pictures
from object_detection.evaluation.network import Network
from object_detection.evaluation.scene import Scene
from object_detection.inputs import batches
from object_detection.inputs.reader import Reader
from object_detection.policy import history
from object_detection.policy.rules import Metrics
from object_detection.summaries import events

_IMAGES_AT_ONCE = 2
"""One is decoded or suppressed while the other is in the convolutions."""


@dataclass(frozen=True)
class Result:
    reader: Reader
    step: int
    metrics: Metrics
    images: int
    seconds: float
    pictures: list[bytes]
    """Event records."""

    @property
    def fields(self) -> dict[str, object]:
        """For the history's eval event."""
        return {"seconds": self.seconds, "images": self.images, "metrics": self.metrics}


class Evaluator:
    """Builds its graph at the first evaluation, so that training starts sooner."""

    def __init__(
        self, pipeline: Pipeline, readers: Sequence[Reader], default_metrics: str, use_gpu: bool
    ) -> None:
        self.readers = readers
        self._pipeline, self._config = pipeline, pipeline.message.eval_config
        self._sets = metric_names.sets(pipeline.message, default_metrics)
        self._use_gpu = use_gpu
        self._networks: dict[bool, Network] = {}

    def network(self, reader: Reader) -> Network:
        masks = reader.data.masks
        if masks not in self._networks:
            self._networks[masks] = Network(self._pipeline, masks, self._use_gpu)
        return self._networks[masks]

    def _numbers(self, reader: Reader) -> list[int]:
        """The same images every time."""
        limit = self._config.num_examples if self._config.HasField("num_examples") else 0
        if reader.data.reader.shuffle and 0 < limit < len(reader):
            return sorted(np.random.default_rng(0).permutation(len(reader))[:limit].tolist())
        return list(range(len(reader))[: limit or None])

    def evaluate(
        self, values: Values, step: int, source: str, tick: Callable[[], None] = lambda: None
    ) -> Iterator[Result]:
        """One result for each reader. `tick` is called after each image, and may raise to stop."""
        for reader in self.readers:
            started = time.monotonic()
            self.network(reader).load(values, source)
            scenes, losses, drawn = self._look(reader, step, tick)
            metrics = history.finite(self._metrics(scenes, reader) | losses)
            metrics |= {
                "mAP": metrics[self._sets[0].summary_tags[0]],
                "loss": metrics[metric_names.TOTAL_LOSS],
            }
            if metrics["mAP"] == -1:  # pycocotools' way to say that there are no objects.
                metrics["mAP"] = None
            self._export(reader, step, scenes, drawn)
            records = [
                events.image(step, f"{pictures.TAG}/{number}", pictures.for_tensorboard(image))
                for number, image in enumerate(drawn)
            ]
            reader.report(final=True)
            result = Result(reader, step, metrics, len(scenes), time.monotonic() - started, records)
            self._log(result)
            yield result

    def _look(
        self, reader: Reader, step: int, tick: Callable[[], None]
    ) -> tuple[list[Scene], dict[str, float], list[Image.Image]]:
        numbers, network = self._numbers(reader), self.network(reader)
        with_masks = any(kind.masks for kind in self._sets)

        def look(index: int) -> tuple[Scene, dict[str, float], Image.Image | None]:
            example = reader.example(numbers[index])
            losses, found = network.run(example, numbers[index])
            size, truth, picture = example.image.shape[:2], example.objects, None
            if index < self._config.num_visualizations:
                picture = pictures.side_by_side(
                    example, found, reader.data.labels.names, self._config
                )
            true_masks, found_masks = [], []
            if with_masks and truth.masks is not None and found.masks is not None:
                true_masks = coco.encode(truth.masks)
                pairs = zip(found.masks, found.boxes, strict=True)
                found_masks = coco.encode(drawing.pasted_mask(*pair, size) for pair in pairs)
            truth, found = (
                dataclasses.replace(truth, masks=None),
                dataclasses.replace(found, masks=None),
            )
            return (
                Scene(size, example.source_id, truth, found, true_masks, found_masks),
                losses,
                picture,
            )

        scenes, drawn = [], []
        means: dict[str, float] = collections.defaultdict(float)
        with (
            console.progress(f"Evaluating step {step}", len(numbers)) as show,
            contextlib.closing(batches.ahead(look, range(len(numbers)), _IMAGES_AT_ONCE)) as looks,
        ):
            for scene, losses, picture in looks:
                scenes.append(scene)
                drawn += [picture] if picture else []
                for tag, value in losses.items():
                    means[tag] += value / len(numbers)
                show(len(scenes))
                tick()
        return scenes, means, drawn

    def _metrics(self, scenes: list[Scene], reader: Reader) -> dict[str, float]:
        names, result = reader.data.labels.unique_names, dict[str, float]()
        for kind in self._sets:
            if kind.coco:
                result |= coco.metrics(
                    kind, scenes, names, self._config.include_metrics_per_category
                )
            else:
                result |= pascal.metrics(kind, scenes, names)
        return result

    def _export(
        self, reader: Reader, step: int, scenes: list[Scene], drawn: list[Image.Image]
    ) -> None:
        config = self._config
        suffix = "" if reader is self.readers[0] else f"-{reader.data.name}"
        contents = {}
        if config.export_path:
            path = suffix.join(os.path.splitext(config.export_path))
            contents[path] = json.dumps(coco.results(scenes)).encode()
        for number, image in enumerate(drawn if config.visualization_export_dir else ()):
            name = f"export-image-{number}{suffix}"
            if config.keep_image_id_for_visualization_export:
                name += "-" + re.sub(r"[^\w.-]", "_", scenes[number].source_id)[-100:]
            contents[files.join(config.visualization_export_dir, f"{name}.png")] = pictures.encoded(
                image, "PNG"
            )
        for path, content in contents.items():
            try:
                files.make_folder(files.parent(path))
                files.write_atomically(path, content)
            except OSError as error:
                log.warning(f"{path}: cannot write step {step}'s results: {files.reason(error)}.")
                return

    def _log(self, result: Result) -> None:
        shown = {tag: "nan" if v is None else f"{v:f}" for tag, v in result.metrics.items()}
        which = f" of {result.reader.data.name}" * (len(self.readers) > 1)
        lines = [
            f"Evaluated step {result.step} on {result.images} of {result.reader.records}"
            f" images{which} in {console.duration(result.seconds)}: mAP {shown.pop('mAP')}, loss"
            f" {shown.pop('loss')}"
        ]
        log.info("\n".join(lines + [f"  {tag}: {value}" for tag, value in sorted(shown.items())]))

    def close(self) -> None:
        for network in self._networks.values():
            network.close()
