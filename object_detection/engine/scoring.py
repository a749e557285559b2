"""Evaluation inside the training process. Whatever goes wrong in it, training goes on."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable

from object_detection.checkpointing.bundle import Values
from object_detection.config.pipeline import Pipeline
from object_detection.console import duration, log
from object_detection.engine.job import Job
from object_detection.engine.recorder import Recorder
from object_detection.errors import Findings, RunError
from object_detection.evaluation.evaluator import Evaluator
from object_detection.inputs.reader import Reader
from object_detection.policy.cadence import Cadence
from object_detection.policy.rules import Metrics

_CHEAPER = "sample_1_of_n_examples in eval_input_reader, or num_examples in eval_config"


class Abandoned(BaseException):
    """Raised by a tick, to end the evaluation with no result."""

    def __init__(self, cause: Exception | None = None) -> None:
        self.cause = cause


class Scorer:
    def __init__(self, job: Job, training: Reader, use_gpu: bool) -> None:
        self._job, self._training, self._use_gpu = job, training, use_gpu
        self._evaluator: Evaluator | None = None
        self._said: set[str] = set()

    def prepare(self, pipeline: Pipeline) -> None:
        """Checks the config's metrics, and opens the inputs the first time. Raises InputError."""
        findings = Findings()
        sets = self._job.evaluation_sets(pipeline, self._training.data, findings)
        findings.raise_errors()
        if self._evaluator is None:
            readers = [Reader(data, self._job.sample_eval, for_evaluation=True) for data in sets]
            for reader in readers:
                reader.preview()
            if self._job.sample_train:
                on_train = dataclasses.replace(self._training.data, name="on_train")
                readers.append(Reader(on_train, self._job.sample_train))
                readers[-1].quiet()
            self._evaluator = Evaluator(pipeline, readers, self._job.default_metrics, self._use_gpu)
            self._check_sharing()

    def _check_sharing(self) -> None:
        assert self._evaluator is not None
        if "sharing" not in self._said and self._evaluator.readers[0].warn_if_sharing(
            self._training
        ):
            self._said.add("sharing")

    def score(
        self, values: Values, step: int, recorder: Recorder, tick: Callable[[], None]
    ) -> Metrics | None:
        """The first reader's metrics, if it got that far."""
        assert self._evaluator is not None
        main = None
        try:
            for result in self._evaluator.evaluate(values, step, f"Step {step}", tick):
                recorder.evaluation(result, main=main is None)
                main = main or result.metrics
        except Abandoned as stop:
            if stop.cause:
                raise stop.cause from None
        except Exception as error:
            cause = (
                str(error) if isinstance(error, RunError) else f"{type(error).__name__}: {error}"
            )
            log.warning(
                f"The evaluation of step {step} failed, and training goes on."
                f" {cause.strip()[:2000]}"
            )
        self._check_sharing()
        return main

    def explain_cost(self, cadence: Cadence, seconds: float) -> None:
        if cadence.evaluation_is_held_back and "rest" not in self._said:
            self._said.add("rest")
            log.info(
                f"Evaluation took {duration(seconds)}, so the next waits for"
                f" {duration(cadence.rest)} of training (eval_max_time_fraction is"
                f" {cadence.rules.eval_fraction:g}). To evaluate more often, use fewer images:"
                f" {_CHEAPER}."
            )
        if cadence.evaluation_dominates and "cost" not in self._said:
            self._said.add("cost")
            log.warning(
                f"Evaluating every {cadence.rules.evaluate.steps} steps takes over half of the"
                " run's time. Raise eval_interval_steps, write eval_max_time_fraction: 0.2, or use"
                f" fewer images: {_CHEAPER}."
            )

    def close(self) -> None:
        if self._evaluator:
            self._evaluator.close()
