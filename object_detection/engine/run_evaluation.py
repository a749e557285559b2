"""The evaluator and the evaluation sets of a training run, which follow edits to the config."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator

from object_detection.common.console import listed, log
from object_detection.common.errors import Findings
from object_detection.config import sources
from object_detection.config.pipeline import Pipeline
from object_detection.engine.options import TrainOptions
from object_detection.evaluation import evaluation_set
from object_detection.evaluation.evaluation_set import EvaluationSet
from object_detection.evaluation.evaluator import Evaluator
from object_detection.evaluation.structures import EvaluationResult
from object_detection.inputs.dataset import RecordDataset
from object_detection.labelled import trained_photos
from object_detection.policy.scores import Measurement
from object_detection.runs.checkpoints.bundle import Values


class RunEvaluation:
    """Evaluates during training, and opens its inputs lazily."""

    def __init__(self, options: TrainOptions, training: RecordDataset, use_gpu: bool) -> None:
        self._options, self._training, self._use_gpu = options, training, use_gpu
        self._evaluator: Evaluator | None = None
        self._sets: list[EvaluationSet] = []
        self._shared: list[str] = []

    def prepare(self, pipeline: Pipeline) -> None:
        """Checks the config's metrics and takes up its subsets. Raises InputError."""
        options, message, findings = self._options, sources.located(pipeline), Findings()
        found = sources.checked_evaluation_sets(
            pipeline, self._training.source, options.script.metrics_set, findings
        )
        findings.raise_errors()
        datasets = [one.dataset for one in self._sets] or evaluation_set.open_datasets(found)
        samples = [options.sample_eval or source.reader.sample_1_of_n_examples for source in found]
        if options.sample_train:
            source = dataclasses.replace(self._training.source, name=evaluation_set.ON_TRAIN)
            datasets = [*datasets[: len(found)], self._training.whole(source)]
            samples.append(options.sample_train)
        metrics, size = options.script.metrics_set, message.train_config.eval_sample_size
        self._sets = [
            evaluation_set.select(dataset, sample, message, metrics, index == 0, size)
            for index, (dataset, sample) in enumerate(zip(datasets, samples, strict=True))
        ]
        self._evaluator = self._evaluator or Evaluator(
            message, options.script.metrics_set, self._use_gpu
        )
        self._check_sharing()

    def measurement(self) -> Measurement | None:
        """Returns what the first reader measures, or None for a run that does not evaluate."""
        return self._sets[0].measurement if self._sets else None

    def evaluate(
        self, values: Values, step: int, tick: Callable[[], None]
    ) -> Iterator[EvaluationResult]:
        assert self._evaluator is not None, "prepare comes first"
        for result in self._evaluator.evaluate(self._sets, values, step, f"Step {step}", tick):
            self._check_sharing()
            score = result.score
            if score.main and self._shared:
                which = self._trained_images
                score = dataclasses.replace(score, on_trained_images=True, trained_images=which)
            yield dataclasses.replace(result, score=score)

    @property
    def images(self) -> int:
        """Number of images in one evaluation."""
        return sum(len(one.numbers) for one in self._sets)

    def check_earlier_training(self, run: str) -> None:
        """Warns of images that the run or its ancestors were trained on, before a new split."""
        if self._sets:
            self._note_shared(trained_photos.names_among(run, self._sets[0].dataset.source.paths))

    def _check_sharing(self) -> None:
        self._note_shared(self._sets[0].dataset.names_shared_with(self._training))

    def _note_shared(self, names: list[str]) -> None:
        """Keeps the names of evaluation images that were trained on, and warns of the first."""
        dataset, is_first = self._sets[0].dataset, not self._shared
        self._shared = max(self._shared, names, key=len)
        if is_first and names:
            log.warning(
                f"Training and evaluation share images of {dataset.source.paths[0]}"
                f" ({self._trained_images}), so the run's scores flatter the model."
                " `object-detection score` leaves those out."
            )

    @property
    def _trained_images(self) -> str:
        return f"{len(self._shared)} of {len(self._sets[0].dataset)}: {listed(self._shared, 3)}"

    def close(self) -> None:
        if self._evaluator:
            self._evaluator.close()
