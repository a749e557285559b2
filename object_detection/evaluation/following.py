"""legacy/eval.py: scores a folder's checkpoints from a process of its own."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Sequence
from dataclasses import dataclass

from object_detection import console, files
from object_detection.checkpointing import bundle, choosing, locating, records, restoring
from object_detection.checkpointing import folder as run_folder
from object_detection.config.pipeline import Pipeline, to_text
from object_detection.console import log
from object_detection.errors import InputError
from object_detection.evaluation.evaluator import Evaluator, Result
from object_detection.policy import history
from object_detection.policy.history import History
from object_detection.summaries import manifest
from object_detection.summaries.writer import Writer

_POLL_SECONDS = 0.5


class Shelf:
    """The folder that one reader's results go to."""

    def __init__(self, folder: str, media_bytes: float) -> None:
        files.make_folder(folder)
        self.folder = folder
        self._history = History(folder)
        self.events = [event for event in history.read(folder) if event["event"] == "eval"]
        self.writer = Writer(
            manifest.read(folder, manifest.EVALUATOR), lambda _: self.events, media_bytes
        )
        self.writer.mend()

    def add(self, result: Result, checkpoint: str) -> None:
        in_order = all(event["step"] < result.step for event in self.events)
        self.events.append(
            self._history.add("eval", result.step, **result.fields, checkpoint=checkpoint)
        )
        self.writer.scalars("", result.step, result.metrics, in_order)
        self.writer.media("", result.step, result.pictures)


@dataclass(frozen=True)
class Plan:
    checkpoints: str
    """A run folder, or one checkpoint."""
    folders: Sequence[str]
    """For each reader's results."""
    once: bool
    everything: bool
    scores_count: bool
    """False for scores on the training images, which must not choose the best."""


class Follower:
    def __init__(self, pipeline: Pipeline, evaluator: Evaluator, plan: Plan) -> None:
        self._message, self._evaluator, self._plan = pipeline.message, evaluator, plan
        self._single = None
        if not files.is_folder(plan.checkpoints):
            self._single = locating.resolve(plan.checkpoints, "--checkpoint_dir")
        self._folder = files.parent(self._single) if self._single else plan.checkpoints
        budget = self._message.train_config.max_event_disk_mb * 1e6 / len(plan.folders)
        self._shelves = [Shelf(folder, budget) for folder in plan.folders]
        self._tried: set[tuple[str, str]] = set()
        self._count = 0
        if self._message.eval_config.save_graph:
            graph = evaluator.network(evaluator.readers[0]).graph.as_graph_def()
            self._shelves[0].writer.graph(
                "eval.pbtxt", lambda: to_text(graph), graph.SerializeToString
            )

    def _untried(self, prefixes: Sequence[str | None]) -> list[tuple[str, str]]:
        """With each one's fingerprint, since a run that went back writes a step anew."""
        known = {event.get("checkpoint") for event in self._shelves[0].events}
        found = [(prefix, locating.fingerprint(prefix)) for prefix in prefixes if prefix]
        done = known if self._plan.everything else set()
        return [one for one in found if one[1] and one not in self._tried and one[1] not in done]

    def _waiting(self) -> list[tuple[str, str]]:
        steps = run_folder.complete(self._folder)
        if self._plan.everything and steps and not self._single:
            return self._untried([run_folder.prefix(self._folder, step) for step in steps])
        return self._untried([self._single or locating.in_folder(self._folder)])

    def _evaluate(self, prefix: str, fingerprint: str) -> None:
        self._tried.add((prefix, fingerprint))
        try:
            values = restoring.read_weights(prefix, "--checkpoint_dir")
        except InputError as error:
            if not locating.fingerprint(prefix):
                log.info(f"{prefix} was deleted before it could be read. Moving on.")
            elif self._plan.once and not self._plan.everything:
                raise
            else:
                log.warning(f"{error} Moving on.")
            return
        self._score(values, prefix, fingerprint)
        self._count += 1

    def _score(self, values: bundle.Values, prefix: str, fingerprint: str) -> None:
        numbered = run_folder.step_of(prefix)
        step = int(values.get("global_step", 0)) if numbered is None else numbered
        results = self._evaluator.evaluate(values, step, prefix)
        for shelf, result in zip(self._shelves, results, strict=True):
            counts = self._plan.scores_count and numbered is not None and shelf is self._shelves[0]
            if counts and files.is_writable(self._folder):
                where = files.relative(shelf.folder, self._folder)
                History(self._folder, history.SCORES_NAME).add(
                    "eval", step, **result.fields, folder=where
                )
            shelf.add(result, fingerprint)

    def _trainer_has_finished(self) -> bool:
        steps = run_folder.complete(self._folder)
        if self._single or not steps:
            return bool(self._single or locating.in_folder(self._folder))
        if run_folder.has_trainer(self._folder):
            return False
        last = self._message.train_config.num_steps
        return 0 < last <= max(steps) or records.finished_at(self._folder) == max(steps)

    def _rest(self, until: float) -> None:
        while time.monotonic() < until and not self._trainer_has_finished():
            time.sleep(min(_POLL_SECONDS, max(until - time.monotonic(), 0)))
            self._shelves[0].writer.mend()

    def run(self) -> None:
        plan, config = self._plan, self._message.eval_config
        limit = 0 if plan.everything else 1 if plan.once else config.max_evals
        announced = False
        while not 0 < limit <= self._count:
            finished = self._trainer_has_finished()
            if waiting := self._waiting():
                started, before, announced = time.monotonic(), self._count, False
                for checkpoint in waiting:
                    self._evaluate(*checkpoint)
                if not plan.everything and before < self._count != limit:
                    if not finished:
                        left = max(started + config.eval_interval_secs - time.monotonic(), 0)
                        log.info(
                            f"The next evaluation is in {console.duration(left)}"
                            " (eval_interval_secs)."
                        )
                    self._rest(started + config.eval_interval_secs)
            elif finished or (
                plan.everything and (plan.once or not run_folder.has_trainer(self._folder))
            ):
                log.info(
                    "Training has finished, and its last step is scored."
                    if finished
                    else "Every checkpoint is scored."
                )
                break
            else:
                if not announced:
                    log.info(f"Waiting for a new checkpoint in {self._folder}. Ctrl-C ends this.")
                announced = True
                self._rest(time.monotonic() + _POLL_SECONDS)
        if plan.everything:
            self._conclude()

    def _conclude(self) -> None:
        steps = run_folder.complete(self._folder)
        scores = {e["step"]: e["metrics"] for e in self._shelves[0].events if e["step"] in steps}
        goal = choosing.goal_of(self._message.train_config)
        best = next(iter(goal.ranking(scores)), None)
        tags = list(dict.fromkeys((goal.metric, "mAP", "loss")))
        rows = [
            (step, *(console.score(scores[step].get(tag)) for tag in tags), "best" * (step == best))
            for step in sorted(scores)
        ]
        log.info(console.table(("step", *tags, ""), rows))
        if best is not None and self._plan.scores_count:
            log.info(f"To export step {best}: {choosing.export_command(self._folder, best)}")


def follow(pipeline: Pipeline, evaluator: Evaluator, plan: Plan) -> None:
    with contextlib.closing(evaluator):
        Follower(pipeline, evaluator, plan).run()
