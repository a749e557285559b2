"""Runs a model over the evaluation images, and turns its detections into metrics."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import itertools
import json
import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from PIL import Image

from object_detection.common import console
from object_detection.common.console import log
from object_detection.common.parallel import prefetch
from object_detection.config import metric_names
from object_detection.config.pipeline import Message, detector
from object_detection.evaluation import analysis, coco, pascal, visualization
from object_detection.evaluation.evaluation_set import EvaluationSet
from object_detection.evaluation.structures import (
    Detections,
    EvaluatedImage,
    EvaluationResult,
)
from object_detection.evaluation.tiling import Tiling, tiled
from object_detection.inputs.example import Example
from object_detection.policy.rules import Metrics
from object_detection.policy.scores import Score
from object_detection.runs import history
from object_detection.runs.checkpoints.bundle import Values
from object_detection.runs.event_files import events
from object_detection.storage import atomic, files, photos

if TYPE_CHECKING:
    from object_detection.evaluation.eval_graph import GraphPredictor

_Finished = tuple[EvaluatedImage, Image.Image | None]
_THREADS = 2
"""One decodes or suppresses while the other is in the convolutions."""


def network_of(message: Message, use_gpu: bool) -> GraphPredictor:
    """Returns the config's model, which has yet to load a checkpoint."""
    from object_detection.evaluation.eval_graph import GraphPredictor

    return GraphPredictor(
        message.model,
        message.eval_config.use_moving_averages,
        message.train_config.add_regularization_loss,
        use_gpu,
        message.graph_rewriter,
    )


def evaluated(example: Example, detections: Detections, masks: bool = False) -> EvaluatedImage:
    """Pairs an image's labels with its detections, and keeps their masks only if asked to."""
    groundtruth, size = example.objects, example.view.size
    image = EvaluatedImage(
        size,
        example.source_id,
        dataclasses.replace(groundtruth, masks=None),
        dataclasses.replace(detections, masks=None),
        name=example.name or example.place,
        image_classes=example.image_classes,
    )
    if masks and groundtruth.masks is not None and detections.masks is not None:
        pairs = zip(detections.masks, detections.boxes, strict=True)
        image.groundtruth_masks.extend(coco.encode(groundtruth.masks))
        image.detection_masks.extend(coco.encode_in_box(*pair, size) for pair in pairs)
    return image


def metrics_of(
    message: Message,
    default: str,
    chosen: EvaluationSet,
    images: list[EvaluatedImage],
    losses: dict[str, float],
) -> Metrics:
    """Returns the config's metrics by tag. Proposals have no class, so `images` may lose theirs."""
    for image in images if message.model.faster_rcnn.number_of_stages == 1 else ():
        image.groundtruth.classes[:] = 1
    names, found = chosen.dataset.source.labels.unique_names, dict[str, float]()
    for kind in metric_names.sets(config := message.eval_config, default):
        if kind.coco:
            found |= coco.metrics(kind, images, names, config.include_metrics_per_category)
        else:
            found |= pascal.metrics(kind, images, names)
    metrics = history.finite(found | losses)
    headline = metrics[chosen.measurement.headline]
    metrics["mAP"] = None if headline == -1 else headline  # pycocotools' word for no objects.
    if losses:
        metrics["loss"] = metrics[metric_names.TOTAL_LOSS]
    return metrics


class Evaluator:
    """Scores a model by the metric sets of eval_config, and draws its pictures."""

    def __init__(self, message: Message, default_metrics: str, use_gpu: bool) -> None:
        self.network, self._config = network_of(message, use_gpu), message.eval_config
        self._predictor = tiled(self.network, Tiling.of(detector(message.model).image_resizer))
        self._message, self._default_metrics = message, default_metrics
        self.quiet = False
        """Whether it logs no metrics and writes no files."""

    def evaluate(
        self,
        sets: Sequence[EvaluationSet],
        values: Values,
        step: int,
        source: str,
        tick: Callable[[], None] = lambda: None,
    ) -> Iterator[EvaluationResult]:
        """Yields one result for each set. `tick` is called after each image, and may raise."""
        for one in sets:
            started = time.monotonic()
            self.network.load(values, source, one.dataset.source.masks)
            images, losses, drawn = self._predict(one, step, tick)
            metrics = metrics_of(self._message, self._default_metrics, one, images, losses)
            if not self.quiet:
                self._write_files("" if one is sets[0] else f"-{one.name}", step, images, drawn)
            pictures = [
                events.image(
                    step, f"{visualization.TAG}/{n}", visualization.for_tensorboard(picture)
                )
                for n, picture in enumerate(drawn)
            ]
            one.dataset.report(final=True)
            score = Score(
                step,
                metrics,
                one.measurement,
                f"eval_{one.name}",
                one.main,
                threshold=analysis.best_threshold(images),
            )
            result = EvaluationResult(score, time.monotonic() - started, pictures, images)
            if not self.quiet:
                _log(result, len(one.dataset), f" of {one.name}" if len(sets) > 1 else "")
            yield result

    def _run(
        self, examples: Sequence[Example], seeds: Sequence[int]
    ) -> list[tuple[dict[str, float], Detections]]:
        """Returns each example's losses, which are always of the whole image, and detections."""
        whole = self.network.run(examples, seeds)
        if self._predictor is self.network:
            return whole
        found = self._predictor.predict([example.image for example in examples])
        return [(whole[n][0], one) for n, one in enumerate(found)]

    def _predict(
        self, chosen: EvaluationSet, step: int, tick: Callable[[], None]
    ) -> tuple[list[EvaluatedImage], dict[str, float], list[Image.Image]]:
        numbers, names = chosen.numbers, chosen.dataset.source.labels.names
        masks = any(kind.masks for kind in metric_names.sets(self._config, self._default_metrics))

        def finish(index: int, example: Example, detections: Detections) -> _Finished:
            picture = None
            if index < self._config.num_visualizations:
                picture = visualization.side_by_side(example, detections, names, self._config)
            return evaluated(example, detections, masks), picture

        def predict(start: int) -> list[tuple[_Finished, dict[str, float]]]:
            batch = numbers[start : start + size]
            examples = [chosen.dataset.example(number) for number in batch]
            results = self._run(examples, [number // chosen.sample_1_of for number in batch])
            return [
                (finish(start + n, examples[n], detections), losses)
                for n, (losses, detections) in enumerate(results)
            ]

        images, drawn, size = [], [], self.network.batch_size
        means: dict[str, float] = collections.defaultdict(float)
        with (
            console.progress(f"Evaluating step {step}", len(numbers)) as show,
            contextlib.closing(
                prefetch(predict, range(0, len(numbers), size), _THREADS)
            ) as results,
        ):
            for (image, picture), losses in itertools.chain.from_iterable(results):
                images.append(image)
                if picture:
                    drawn.append(picture)
                for tag, value in losses.items():
                    means[tag] += value / len(numbers)
                show(len(images))
                tick()
        return images, means, drawn

    def _write_files(
        self, suffix: str, step: int, images: list[EvaluatedImage], drawn: list[Image.Image]
    ) -> None:
        """Writes what export_path and visualization_export_dir ask for."""
        config, contents = self._config, {}
        if config.export_path:
            path = suffix.join(os.path.splitext(config.export_path))
            contents[path] = json.dumps(coco.results(images)).encode()
        for number, picture in enumerate(drawn if config.visualization_export_dir else ()):
            name = f"export-image-{number}{suffix}"
            if config.keep_image_id_for_visualization_export:
                name += "-" + re.sub(r"[^\w.-]", "_", images[number].source_id)[-100:]
            path = files.join(config.visualization_export_dir, f"{name}.png")
            contents[path] = photos.encoded(picture, "PNG")
        for path, content in contents.items():
            try:
                files.make_folder(files.parent(path))
                atomic.write_atomically(path, content)
            except OSError as error:
                log.warning(f"{path}: cannot write step {step}'s results: {files.reason(error)}.")
                return

    def close(self) -> None:
        self.network.close()


def _log(result: EvaluationResult, records: int, which: str) -> None:
    shown = {tag: "nan" if v is None else f"{v:f}" for tag, v in result.score.metrics.items()}
    summary = ", ".join(f"{name} {shown.pop(name)}" for name in ("mAP", "loss") if name in shown)
    if result.score.measurement.headline == metric_names.COCO_MAP:
        summary += f" (mAP at IoU 0.5: {shown[metric_names.COCO_MAP_AT_50]})"
    first = (
        f"Evaluated step {result.score.step} on {len(result.images)} of {records} images{which} in "
        f"{console.duration(result.seconds)}: {summary}"
    )
    log.info("\n".join([first, *(f"  {tag}: {value}" for tag, value in sorted(shown.items()))]))
