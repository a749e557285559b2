"""Runs a model over the evaluation images, and turns its detections into metrics."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import json
import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

from PIL import Image

from object_detection import console, files, photos
from object_detection.config import metric_names
from object_detection.config.pipeline import Message
from object_detection.console import log
from object_detection.evaluation import analysis, coco, drawing, pascal, visualization
from object_detection.evaluation.evaluation_set import EvaluationSet
from object_detection.evaluation.structures import Detections, EvaluatedImage, EvaluationResult
from object_detection.inputs.example import Example
from object_detection.parallel import prefetch
from object_detection.policy.rules import Metrics
from object_detection.policy.scores import Score
from object_detection.protos import eval_pb2
from object_detection.runs import history
from object_detection.runs.bundle import Values
from object_detection.runs.event_files import events

_IMAGES_AT_ONCE = 2
"""One is decoded or suppressed while the other is in the convolutions."""


class Predictor(Protocol):
    """This is a model that can be evaluated."""

    def load(self, values: Values, source: str, with_masks: bool) -> None:
        """Takes up weights, which came from `source`, for images with or without true masks."""

    def run(self, example: Example, number: int) -> tuple[dict[str, float], Detections]:
        """Returns an image's losses and detections. `number` seeds whatever is sampled."""

    def close(self) -> None:
        """Frees the model."""


class Evaluator:
    """It scores a predictor by the metrics sets of eval_config, and draws its pictures."""

    def __init__(
        self,
        predictor: Predictor,
        config: eval_pb2.EvalConfig,
        default_metrics: str,
        class_agnostic: bool = False,
    ) -> None:
        """`class_agnostic` takes every object for class 1, because proposals have no class."""
        self.predictor, self._config, self._class_agnostic = predictor, config, class_agnostic
        self.quiet = False
        """A quiet evaluator logs no metrics and writes no files."""
        self._metric_sets = metric_names.sets(config, default_metrics)

    @classmethod
    def of(
        cls, message: Message, default_metrics: str, use_gpu: bool, export: Predictor | None = None
    ) -> Evaluator:
        """Returns an evaluator of the config's model, or of an exported file in its place."""
        from object_detection.evaluation.eval_graph import GraphPredictor

        predictor = export or GraphPredictor(
            message.model,
            message.eval_config.use_moving_averages,
            message.train_config.add_regularization_loss,
            use_gpu,
            message.graph_rewriter,
        )
        only_proposes = message.model.faster_rcnn.number_of_stages == 1
        return cls(predictor, message.eval_config, default_metrics, only_proposes)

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
            self.predictor.load(values, source, one.dataset.source.masks)
            images, losses, drawn = self._predict(one, step, tick)
            metrics = self._metrics(images, one, losses)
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

    def _evaluated(self, example: Example, detections: Detections) -> EvaluatedImage:
        groundtruth, size = example.objects, example.image.shape[:2]
        if self._class_agnostic:
            groundtruth = dataclasses.replace(groundtruth, classes=groundtruth.classes.clip(1, 1))
        image = EvaluatedImage(
            size,
            example.source_id,
            dataclasses.replace(groundtruth, masks=None),
            dataclasses.replace(detections, masks=None),
            name=example.name or example.place,
        )
        needs_masks = any(kind.masks for kind in self._metric_sets)
        if needs_masks and groundtruth.masks is not None and detections.masks is not None:
            pairs = zip(detections.masks, detections.boxes, strict=True)
            image.groundtruth_masks.extend(coco.encode(groundtruth.masks))
            image.detection_masks.extend(coco.encode(drawing.pasted_mask(*p, size) for p in pairs))
        return image

    def _predict(
        self, chosen: EvaluationSet, step: int, tick: Callable[[], None]
    ) -> tuple[list[EvaluatedImage], dict[str, float], list[Image.Image]]:
        numbers, names = chosen.numbers, chosen.dataset.source.labels.names

        def predict(index: int) -> tuple[EvaluatedImage, dict[str, float], Image.Image | None]:
            example, picture = chosen.dataset.example(numbers[index]), None
            losses, detections = self.predictor.run(example, numbers[index] // chosen.sample_1_of)
            if index < self._config.num_visualizations:
                picture = visualization.side_by_side(example, detections, names, self._config)
            return self._evaluated(example, detections), losses, picture

        images, drawn = [], []
        means: dict[str, float] = collections.defaultdict(float)
        with (
            console.progress(f"Evaluating step {step}", len(numbers)) as show,
            contextlib.closing(prefetch(predict, range(len(numbers)), _IMAGES_AT_ONCE)) as results,
        ):
            for image, losses, picture in results:
                images.append(image)
                if picture:
                    drawn.append(picture)
                for tag, value in losses.items():
                    means[tag] += value / len(numbers)
                show(len(images))
                tick()
        return images, means, drawn

    def _metrics(
        self, images: list[EvaluatedImage], chosen: EvaluationSet, losses: dict[str, float]
    ) -> Metrics:
        names, found = chosen.dataset.source.labels.unique_names, dict[str, float]()
        for kind in self._metric_sets:
            if kind.coco:
                found |= coco.metrics(
                    kind, images, names, self._config.include_metrics_per_category
                )
            else:
                found |= pascal.metrics(kind, images, names)
        metrics = history.finite(found | losses)
        headline = metrics[chosen.measurement.headline]
        metrics["mAP"] = None if headline == -1 else headline  # pycocotools' word for no objects.
        if losses:
            metrics["loss"] = metrics[metric_names.TOTAL_LOSS]
        return metrics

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
                files.write_atomically(path, content)
            except OSError as error:
                log.warning(f"{path}: cannot write step {step}'s results: {files.reason(error)}.")
                return

    def close(self) -> None:
        self.predictor.close()


def _log(result: EvaluationResult, records: int, which: str) -> None:
    shown = {tag: "nan" if v is None else f"{v:f}" for tag, v in result.score.metrics.items()}
    summary = ", ".join(f"{name} {shown.pop(name)}" for name in ("mAP", "loss") if name in shown)
    first = (
        f"Evaluated step {result.score.step} on {len(result.images)} of {records} images{which} in "
        f"{console.duration(result.seconds)}: {summary}"
    )
    log.info("\n".join([first, *(f"  {tag}: {value}" for tag, value in sorted(shown.items()))]))
