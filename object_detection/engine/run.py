"""One run in one folder, from finding where it left off to its last save."""

from __future__ import annotations

import contextlib
import json
import secrets
from collections.abc import Callable

from object_detection import files
from object_detection.checkpointing import folder as run_folder
from object_detection.checkpointing import restoring, resuming
from object_detection.checkpointing.background import Saver
from object_detection.checkpointing.bundle import Values
from object_detection.checkpointing.keeper import Keeper
from object_detection.config import edits
from object_detection.config.pipeline import Pipeline
from object_detection.console import log
from object_detection.engine import announcing, signals, watcher
from object_detection.engine.divergence import Diverged
from object_detection.engine.job import Job
from object_detection.engine.loop import Loop
from object_detection.engine.recorder import Recorder
from object_detection.engine.scoring import Scorer
from object_detection.engine.stepper import Stepper
from object_detection.errors import InputError, RunError
from object_detection.inputs.batches import TrainingBatches
from object_detection.inputs.reader import Reader
from object_detection.policy.cadence import Cadence, Moment
from object_detection.policy.rules import Rules


class Run:
    def __init__(
        self, pipeline: Pipeline, job: Job, stepper: Stepper, reader: Reader, scorer: Scorer
    ) -> None:
        self._pipeline, self._job, self._folder = pipeline, job, job.folder
        self._stepper, self._reader, self._scorer = stepper, reader, scorer
        self._watcher = watcher.Watcher(pipeline, job.folder)

    def _rules(self, pipeline: Pipeline) -> Rules:
        return self._job.rules(pipeline, len(self._reader))

    def _known_values(self, found: resuming.Resumption) -> Values:
        graph, config = self._stepper.graph, self._pipeline.message.train_config
        if found.step is not None:
            prefix = run_folder.prefix(self._folder, found.step)
            values, found.values = found.values, {}
            return restoring.for_resuming(values, graph.weights.shapes, graph.slot_shapes, prefix)
        if config.fine_tune_checkpoint:
            place = self._pipeline.place("train_config.fine_tune_checkpoint")
            return restoring.for_fine_tuning(config, graph.weights.shapes, place)
        if files.exists(files.join(self._folder, "model.ckpt.index")):
            raise InputError(
                f"{self._folder} holds a downloaded or exported model.ckpt, which is no run to "
                "resume. Name it as fine_tune_checkpoint, or train in another folder."
            )
        return {}

    def train(
        self,
        claim: run_folder.Claim,
        request: signals.Request,
        batches: Callable[[int], TrainingBatches],
    ) -> None:
        """Until everything is checked, the folder is only read. `batches` takes the seed."""
        with contextlib.ExitStack() as stack:
            claim.take_if_used()
            found = resuming.find(self._folder)
            values = self._known_values(found)
            claim.take()
            resuming.put_in_order(found)
            seed = self._open(found)
            stack.enter_context(self._stepper.connected())
            self._stepper.load(
                self._stepper.graph.completed(values, self._cadence.now.step, seed), seed
            )
            del values
            stack.enter_context(self._stepper.reading(batches(seed)))
            stack.enter_context(self._watcher.watching())
            stack.enter_context(request.deferred())
            self._loop(request)

    def _open(self, found: resuming.Resumption) -> int:
        """Takes the folder over. Gives the seed."""
        ledger, config = found.records.ledger, self._pipeline.message.train_config
        rules, step = self._rules(self._pipeline), found.step or 0
        if config.HasField("seed"):
            ledger.seed = config.seed
        elif ledger.seed is None:
            ledger.seed = secrets.randbelow(2**31)
        if found.step is None:
            log.info(f"Starting a new run in {self._folder}, with seed {ledger.seed}.")
        else:
            ignored = " fine_tune_checkpoint is for new runs only." * bool(
                config.fine_tune_checkpoint
            )
            log.info(
                f"Resuming from {run_folder.prefix(self._folder, step)}, with seed"
                f" {ledger.seed}.{ignored}"
            )
        ledger.inherit(run_folder.step_named(self._folder, config.fine_tune_checkpoint))
        now = Moment(step, 0 if found.step is None else ledger.checkpoints[step].seconds)
        self._cadence = Cadence(rules, now, ledger.evaluated_at)
        self._recorder = Recorder(self._folder, rules.media_bytes)
        self._keeper = Keeper(
            self._folder, ledger, self._recorder.history, self._recorder.writer.drop_media
        )
        self._take_up(self._pipeline, rules, announce=True)
        self._recorder.start(now, found.step is not None, ledger.seed)
        announcing.disk(self._folder, rules, ledger, step, self._stepper.graph.checkpoint_bytes)
        return ledger.seed

    def _take_up(self, pipeline: Pipeline, rules: Rules, announce: bool = False) -> None:
        self._pipeline, self._cadence.rules = pipeline, rules
        try:
            self._watcher.write_copy(pipeline, self._keeper.ledger)
        except OSError as error:
            log.warning(
                f"{self._folder}: cannot write the copy of the config: {files.reason(error)}."
            )
        self._keeper.set_rules(rules.retention, announce)
        self._recorder.writer.set_budget(rules.media_bytes)
        if rules.save_graph:
            self._recorder.graph(self._stepper.graph.graph)

    def _after_step(self) -> None:
        self._reader.report()
        edited = self._watcher.take()
        if edited is None:
            return
        rules, path = self._rules(edited), edited.source.watched
        try:
            if rules.evaluates:
                self._scorer.prepare(edited)
        except InputError as error:
            return watcher.reject(path, " ".join(str(error).split("\n")[:2]))
        changes = edits.live_changes(self._pipeline.message, edited.message)
        if self._job.num_steps is not None and "num_steps" in changes:
            del changes["num_steps"]
            log.warning(
                f"The edit to num_steps has no effect: --num_train_steps={self._job.num_steps}"
                " overrides it."
            )
        if changes:
            shown = (
                f"{name}: {json.dumps(old)} -> {json.dumps(new)}"
                for name, (old, new) in changes.items()
            )
            log.info(f"Applied the edit to {path}: {'; '.join(shown)}.")
            changed = {name: new for name, (_, new) in changes.items()}
            self._recorder.history.add("reload", self._cadence.now.step, changed=changed)
        self._take_up(edited, rules)

    def _loop(self, request: signals.Request) -> None:
        cadence, keeper = self._cadence, self._keeper
        start, reason, saver = cadence.now, "error", Saver(keeper)
        loop = Loop(
            self._stepper,
            cadence,
            keeper,
            saver,
            self._scorer,
            self._recorder,
            request,
            self._after_step,
        )
        try:
            with contextlib.closing(saver):
                reason = loop.run()
        except (Diverged, InputError) as error:
            kind = InputError if isinstance(error, InputError) else RunError
            raise kind(f"{error}\n{announcing.last_good(self._folder, keeper.ledger)}") from None
        finally:
            finished = reason in ("num_steps", "early_stopping")
            self._recorder.stop(cadence.now, reason)
            self._stepper.announce_end(finished)
        self._reader.report(final=True)
        step = cadence.now.step
        if not finished:
            raise signals.Stopped(
                request.signal,
                f"Stopped at step {step}, which is saved. The same command goes on from there.",
            )
        keeper.finish(step)
        announcing.end(self._pipeline, self._job, cadence.rules, reason, step, step > start.step)
