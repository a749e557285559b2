"""Scores a folder's checkpoints from a process of its own, as legacy/eval.py does."""

from __future__ import annotations

import dataclasses
import time
from collections.abc import Container, Sequence
from dataclasses import dataclass

from object_detection.architectures.weights import restore
from object_detection.common import console
from object_detection.common.console import log
from object_detection.common.errors import InputError
from object_detection.config import sources
from object_detection.config.pipeline import Message
from object_detection.config.scripts import Curves
from object_detection.evaluation import old_scores
from object_detection.evaluation.evaluation_set import EvaluationSet
from object_detection.evaluation.evaluator import Evaluator
from object_detection.evaluation.structures import EvaluationResult
from object_detection.policy.rules import Retention
from object_detection.policy.scores import Measurement
from object_detection.runs import history, layout, lock
from object_detection.runs.best import ON_TRAINED_IMAGES
from object_detection.runs.checkpoints import checkpoint_paths
from object_detection.runs.checkpoints.bundle import Values
from object_detection.runs.event_files import manifest
from object_detection.runs.event_files.writer import EventWriter
from object_detection.runs.run_folder import RunFolder
from object_detection.storage import files

_POLL_SECONDS = 0.5
_FLAG = "--checkpoint_dir"


class ResultsFolder:
    """The folder with the history, curves and pictures of one evaluation set."""

    def __init__(
        self, path: str, measurement: Measurement, media_bytes: float, curves: Curves
    ) -> None:
        files.make_folder(path)
        self.path = path
        self._measurement = vars(measurement)
        self._history, self._curves = history.History(path), curves
        self._events = [event for event in history.read(path) if event["event"] == "eval"]
        self._last_step = max((event["step"] for event in self._events), default=-1)
        self._abandoned: set[str | None] = set()
        self.writer = EventWriter(manifest.read(path, manifest.EVALUATOR), self._drawn, media_bytes)
        self.writer.mend()

    def _drawn(self, subfolder: str) -> list[history.Event]:
        events = (one for one in self._events if one.get("checkpoint") not in self._abandoned)
        return [one | {"metrics": self._curves.tagged(one["metrics"])} for one in events]

    def follow_rewinds(self, run: RunFolder) -> None:
        """Takes the scores of a branch that the run has gone back from off the curves."""
        recorded = {one.get("checkpoint") for one in history.read(run.path, history.SCORES_NAME)}
        standing = {score.checkpoint for score in run.scores()}
        self._abandoned = recorded - standing - {None}

    @property
    def events(self) -> list[history.Event]:
        """The evaluations there that measured what this process measures."""
        return [event for event in self._events if event.get("measurement") == self._measurement]

    def add(self, result: EvaluationResult) -> None:
        step = result.score.step
        in_order, self._last_step = self._last_step < step, max(self._last_step, step)
        self._events.append(self._history.add("eval", step, **result.event_fields))
        self.writer.scalars("", step, self._curves.tagged(result.score.metrics), in_order)
        self.writer.media("", step, result.pictures)

    def flush(self) -> None:
        self._history.flush()
        self.writer.flush()


@dataclass(frozen=True)
class Schedule:
    """Which checkpoints to score, how often, and when to end."""

    checkpoints: str
    """A run folder, or one checkpoint."""
    once: bool
    everything: bool
    timeout: float | None = None
    """Seconds without a new checkpoint after which it ends."""
    steps: Container[int] | None = None
    """With `everything`, the only steps to score."""


class ContinuousEvaluation:
    """Waits for checkpoints and scores them, until the schedule or the trainer ends."""

    def __init__(
        self,
        evaluator: Evaluator,
        sets: Sequence[EvaluationSet],
        folders: Sequence[ResultsFolder],
        schedule: Schedule,
        message: Message,
    ) -> None:
        self._evaluator, self._sets, self._folders = evaluator, sets, folders
        self._schedule, self._message = schedule, message
        self._single = None
        if not files.is_folder(schedule.checkpoints):
            self._single = checkpoint_paths.resolve(schedule.checkpoints, _FLAG)
        self._folder = files.parent(self._single) if self._single else schedule.checkpoints
        self._tried: set[tuple[str, str]] = set()
        self.results: list[EvaluationResult] = []
        """The results of the last checkpoint that was scored."""
        self._count = 0
        self._recognized: set[Measurement] = set()

    def _waiting(self) -> list[tuple[str, str]]:
        """Returns prefixes with their fingerprints, since a run may write a step anew."""
        steps, everything = layout.prefixes(self._folder), self._schedule.everything
        if everything and steps and not self._single:
            wanted = self._schedule.steps
            prefixes = [steps[step] for step in steps if wanted is None or step in wanted]
        else:
            prefixes = list(
                filter(None, [self._single or checkpoint_paths.in_folder(self._folder)])
            )
        done = {event.get("checkpoint") for event in self._folders[0].events if everything}
        found = [(prefix, layout.fingerprint(prefix)) for prefix in prefixes]
        return [one for one in found if one[1] and one not in self._tried and one[1] not in done]

    def _evaluate(self, run: RunFolder, prefix: str, fingerprint: str) -> None:
        self._tried.add((prefix, fingerprint))
        try:
            values = restore.read_weights(prefix, _FLAG)
        except (InputError, FileNotFoundError) as error:
            if not layout.fingerprint(prefix):
                log.info(f"{prefix} was deleted before it could be read. Moving on.")
            elif self._schedule.once and not self._schedule.everything:
                raise
            else:
                log.warning(f"{error} Moving on.")
            return
        if layout.fingerprint(prefix) in ("", fingerprint):  # Or it was written anew meanwhile.
            self._score(run, values, prefix, fingerprint)
            self._count += 1

    def _score(self, run: RunFolder, values: Values, prefix: str, fingerprint: str) -> None:
        numbered = layout.step_at(prefix)
        step = int(values.get("global_step", 0)) if numbered is None else numbered
        self.results = list(self._evaluator.evaluate(self._sets, values, step, prefix))
        overlaps = sources.evaluates_training_set(self._message)
        for folder, result in zip(self._folders, self.results, strict=True):
            where = files.relative(folder.path, self._folder)
            score = dataclasses.replace(
                result.score,
                folder=where,
                checkpoint=fingerprint,
                on_trained_images=overlaps and result.score.main,
            )
            result = dataclasses.replace(result, score=score)
            if numbered is not None:
                is_new = score.measurement not in self._recognized
                old = is_new and old_scores.equivalent(run, score.measurement, self._message)
                self._recognized.add(score.measurement)
                run.add_outside_score(
                    step, result.event_fields | ({"replaces": old} if old else {})
                )
            folder.add(result)

    def _evaluate_all(self, waiting: list[tuple[str, str]]) -> None:
        run = RunFolder.read(self._folder)  # Once, since it takes time for each checkpoint there.
        for folder in self._folders:
            folder.follow_rewinds(run)
        for checkpoint in waiting:
            self._evaluate(run, *checkpoint)
        for folder in self._folders:
            folder.flush()

    def _trainer_has_finished(self) -> bool:
        steps = layout.complete(self._folder)
        if self._single or not steps:
            return bool(self._single or checkpoint_paths.in_folder(self._folder))
        if lock.has_trainer(self._folder):
            return False
        last = self._message.train_config.num_steps
        return 0 < last <= max(steps) or RunFolder.finished_at(self._folder) == max(steps)

    def _rest(self, until: float) -> None:
        while time.monotonic() < until and not self._trainer_has_finished():
            time.sleep(min(_POLL_SECONDS, max(until - time.monotonic(), 0)))
            for folder in self._folders:
                folder.flush()

    def _reason_to_end(self, finished: bool, idle_seconds: float) -> str | None:
        schedule = self._schedule
        if finished:
            return "Training has finished, and its last step is scored."
        if schedule.everything and (schedule.once or not lock.has_trainer(self._folder)):
            return "Every checkpoint is scored."
        if schedule.timeout is not None and idle_seconds >= schedule.timeout:
            return f"No new checkpoint came in {console.duration(idle_seconds)} (--eval_timeout)."
        return None

    def _follow(self) -> None:
        schedule, config = self._schedule, self._message.eval_config
        limit = 0 if schedule.everything else 1 if schedule.once else config.max_evals
        idle_since = None
        while not 0 < limit <= self._count:
            finished, started, before = self._trainer_has_finished(), time.monotonic(), self._count
            if waiting := self._waiting():
                idle_since, due = None, started + config.eval_interval_secs
                self._evaluate_all(waiting)
                if not schedule.everything and before < self._count != limit and not finished:
                    left = console.duration(max(due - time.monotonic(), 0))
                    log.info(f"The next evaluation is in {left} (eval_interval_secs).")
                    self._rest(due)
            elif reason := self._reason_to_end(finished, started - (idle_since or started)):
                return log.info(reason)
            else:
                if idle_since is None:
                    idle_since = started
                    log.info(f"Waiting for a new checkpoint in {self._folder}. Ctrl-C ends this.")
                self._rest(started + _POLL_SECONDS)

    def run(self) -> None:
        try:
            self._follow()
        finally:
            for folder in self._folders:
                folder.flush()
        if self._schedule.everything:
            self._conclude()

    def _conclude(self) -> None:
        run = RunFolder.read(self._folder)
        scores = {
            event["step"]: event["metrics"]
            for event in self._folders[0].events
            if event["step"] in run.checkpoints
            and event["checkpoint"] == run.fingerprint(event["step"])
        }
        goal = Retention.of(self._message.train_config).goal
        best = next(iter(goal.ranking(scores)), None)
        tags = list(dict.fromkeys((goal.metric, "mAP", "loss")))
        rows = [
            (
                step,
                *(console.score(scores[step].get(tag)) for tag in tags),
                "best" if step == best else "",
            )
            for step in sorted(scores)
        ]
        log.info(console.table(("step", *tags, ""), rows))
        if best is not None and self._sets[0].main:
            if sources.evaluates_training_set(self._message):
                log.warning(ON_TRAINED_IMAGES)
            log.info(f"To export step {best}: {run.export_command(best)}")
