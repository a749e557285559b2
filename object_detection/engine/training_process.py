"""One training process, from resume to the last save."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import secrets
import time
from collections.abc import Sequence

from object_detection.common.console import counted, log
from object_detection.common.errors import Findings, InputError, RunError
from object_detection.config import locations, model_settings, sources
from object_detection.config.checks import schedule_checks
from object_detection.config.metric_names import LEARNING_RATE
from object_detection.config.pipeline import Pipeline, oneof
from object_detection.config.sources import DataSource
from object_detection.engine import devices, messages, schedules
from object_detection.engine.config_watcher import ConfigWatcher
from object_detection.engine.distributed import roles, steps
from object_detection.engine.hooks.base import TrainerHook
from object_detection.engine.hooks.checkpoint import CheckpointHook
from object_detection.engine.hooks.evaluation import EvaluationHook
from object_detection.engine.hooks.live_edit import LiveEditHook
from object_detection.engine.hooks.plateau import PlateauHook
from object_detection.engine.hooks.progress import ProgressHook
from object_detection.engine.hooks.stopping import (
    Diverged,
    DivergenceHook,
    SignalHook,
    StopHook,
    TimeLimitHook,
)
from object_detection.engine.hooks.summary import SummaryHook
from object_detection.engine.hooks.user import Hook, UserHooks
from object_detection.engine.options import TrainOptions
from object_detection.engine.run_evaluation import RunEvaluation
from object_detection.engine.signals import Stopped, StopRequest
from object_detection.engine.state import StopReason
from object_detection.engine.step_graph import StepGraph
from object_detection.engine.train_step import TrainStep
from object_detection.engine.trainer import Trainer
from object_detection.evaluation import old_scores
from object_detection.inputs.batches import TrainingBatches
from object_detection.inputs.dataset import RecordDataset
from object_detection.labelled import records_in_use, trained_photos
from object_detection.policy import descriptions, forecast
from object_detection.policy.cadence import Cadence, Moment
from object_detection.policy.rules import Rules
from object_detection.runs import history, layout, resume, trained_settings
from object_detection.runs.checkpoints.bundle import Values
from object_detection.runs.checkpoints.checkpoint_manager import CheckpointManager
from object_detection.runs.lock import FolderLock
from object_detection.runs.run_folder import RunFolder
from object_detection.storage import files

_IMAGES_TO_RECOGNIZE = 20
_RATE_MARGIN = 1.01
"""The factor from which a learning rate counts as raised."""


class TrainingProcess:
    """Opens the run folder, puts a Trainer together, and says how the run ended."""

    def __init__(
        self,
        pipeline: Pipeline,
        options: TrainOptions,
        step: TrainStep,
        dataset: RecordDataset,
        evaluation: RunEvaluation,
    ) -> None:
        self._pipeline, self._options = pipeline, options
        self._step, self._dataset, self._evaluation = step, dataset, evaluation

    def run(self, lock: FolderLock, request: StopRequest, user_hooks: Sequence[Hook]) -> None:
        """Resumes or starts the run, and trains it. It writes nothing until all is checked."""
        lock.acquire_if_used()
        point = resume.find(self._options.folder)
        resume.check_classes(point, self._dataset.source.labels, digests := self._label_digests())
        values = self._known_values(point)
        lock.acquire()
        resume.put_in_order(point)
        lock.enter_context(records_in_use.registered(point.run.path, self._dataset.source.paths))
        run, first_step = point.run, point.step or 0
        seed, run.ledger.label_digests = self._open(point), digests
        seconds = 0 if point.step is None else run.checkpoints[first_step].seconds
        rules = self._options.rules(self._pipeline.message, len(self._dataset))
        cadence = Cadence(rules, Moment(first_step, seconds), run.ledger.evaluated_at)
        sizes = self._step.graph.checkpoint_bytes, self._step.graph.optimizer_bytes
        messages.warn_of_storage(run, forecast.disk(rules, first_step, *sizes))
        self._note_raised_rate(rules, first_step)
        manager, hooks = self._hooks(point, request, user_hooks)
        with self._step.connected():
            self._step.load(self._step.graph.completed(values, first_step, seed), seed)
            del values
            reason = self._train(Trainer(self._step, cadence, hooks), run, seed)
        self._dataset.report(final=True)
        if not reason.is_finished:
            text = f"Stopped at step {cadence.now.step}, which is saved."
            raise Stopped(request.signal, f"{text} The same command goes on from there.")
        manager.finish(cadence.now.step)
        self._describe_end(reason, cadence, first_step)

    def _hooks(
        self, point: resume.ResumePoint, request: StopRequest, user_hooks: Sequence[Hook]
    ) -> tuple[CheckpointManager, list[TrainerHook]]:
        run, graph, evaluation = point.run, self._step.graph, self._evaluation
        batch_size = graph.config.batch_size
        start = {
            "resumed_from": point.step,
            "seed": run.ledger.seed,
            "label_map": run.ledger.label_map,
            "label_digests": run.ledger.label_digests,
            "models": run.ledger.models,
        }
        summaries = SummaryHook(
            run.path,
            start,
            list(graph.weights.by_name),
            graph.graph.as_graph_def,
            self._options.script.curves,
        )
        watcher = ConfigWatcher(self._pipeline, run.path, run.ledger, self._options.uses)
        manager = CheckpointManager(
            run, summaries.history, summaries.writer.drop_media, watcher.unapplied_edit
        )
        summaries.writer.may_trim = lambda: watcher.unapplied_edit() is None

        def needs_no_score(step: int, metric: str) -> bool:
            is_of_other_model = step > 0 and step in run.ledger.models
            return is_of_other_model or manager.has_score(step, metric)

        return manager, [
            SignalHook(request),  # First, so that a signal waits until the last line is written.
            DivergenceHook(),  # Before anything could save or show a step that has diverged.
            ProgressHook(manager.outlook),
            summaries,  # Before the saves, so that "start" and "stop" enclose them in the history.
            UserHooks(
                user_hooks, request
            ),  # Before the evaluation, which a hook's stop then spares.
            CheckpointHook(manager, evaluation.measurement),  # A save must not wait for a score.
            EvaluationHook(evaluation.evaluate, needs_no_score, manager.add_failure),
            LiveEditHook(watcher, self._take_up, summaries.history, self._options.overrides),
            # These come last, so that they see this step's score and edits.
            PlateauHook(run.ledger, self._step),
            StopHook(manager.stops_early, request),
            TimeLimitHook(self._options.started, lambda: evaluation.images / batch_size),
        ]

    def _train(self, trainer: Trainer, run: RunFolder, seed: int) -> StopReason:
        try:
            with self._step.reading(seed):
                return trainer.train()
        except (Diverged, InputError) as error:
            kind = InputError if isinstance(error, InputError) else RunError
            raise kind(f"{error}\n{messages.last_good(run)}") from None
        finally:
            self._step.announce_end((trainer.state.stop_reason or StopReason.ERROR).is_finished)

    def _label_digests(self) -> list[str]:
        """Returns digests of the first images' boxes and class ids, without the names."""
        numbers = range(min(len(self._dataset), _IMAGES_TO_RECOGNIZE))
        found = (self._dataset.record(number).objects for number in numbers)
        labels = (f"{one.classes.tolist()} {one.boxes.tolist()}" for one in found if len(one.boxes))
        return [hashlib.sha256(text.encode()).hexdigest()[:8] for text in labels]

    def _known_values(self, point: resume.ResumePoint) -> Values:
        """Builds the step's graph for the stored weights, and returns those."""
        config = self._pipeline.message.train_config
        if point.step is not None:
            values, point.values = point.values, {}
            return self._step.resumed(values, point.run.prefix(point.step))
        if config.fine_tune_checkpoint:
            return self._step.fine_tuned()
        if files.exists(point.run.file("model.ckpt.index")):
            raise InputError(
                f"{point.run.path} holds a downloaded or exported model.ckpt, which is no run to "
                "resume. Name it as fine_tune_checkpoint, or train in another folder."
            )
        self._step.build({})
        return {}

    def _open(self, point: resume.ResumePoint) -> int:
        """Notes the seed, the classes and what is inherited in the ledger. Returns the seed."""
        run, config = point.run, sources.located(self._pipeline).train_config
        if config.HasField("seed"):
            run.ledger.seed = config.seed
        elif run.ledger.seed is None:
            run.ledger.seed = secrets.randbelow(2**31)
        messages.describe_start(run, point.step, bool(config.fine_tune_checkpoint))
        if files.same(files.parent(config.fine_tune_checkpoint), run.path):
            run.ledger.inherit(layout.step_at(config.fine_tune_checkpoint))
        resume.take_up_classes(point, self._dataset.source.labels, self._evaluation.measurement())
        self._recognize_old_scores(run)
        trained_settings.note(run, point.step, self._pipeline.message.model)
        run.ledger.watched_config = locations.from_run(self._options.source.watched, run.path)
        locations.remember(self._pipeline, run.path)
        trained_photos.note(run.path, self._dataset.source.paths, config.fine_tune_checkpoint)
        self._evaluation.check_earlier_training(run.path)
        self._run = run
        return run.ledger.seed

    def _recognize_old_scores(self, run: RunFolder) -> None:
        new = self._evaluation.measurement()
        if new and (old := old_scores.equivalent(run, new, self._pipeline.message)):
            run.ledger.aliases.add(old, new)

    def _rate(self, step: int, rules: Rules) -> float:
        """Returns the schedule's learning rate for the step after `step`."""
        config = oneof(self._pipeline.message.train_config.optimizer)[1].learning_rate
        return schedules.learning_rate(config, step, rules.num_steps)

    def _note_raised_rate(self, rules: Rules, step: int) -> None:
        """Notes a schedule that is higher than the one with which the run came to this step."""
        events = history.standing(self._run.events())
        for event in [one for one in events if one["event"] == "train" and one["step"] <= step][
            -1:
        ]:
            now = self._rate(event["step"] - 1, rules) * self._run.ledger.rate_factor
            if now > _RATE_MARGIN * (event["metrics"].get(LEARNING_RATE) or 0):
                self._run.ledger.rate_raised_at = step

    def _take_up(self, edited: Pipeline) -> Rules:
        rules = self._options.rules(edited.message, len(self._dataset))
        if rules.evaluates:
            self._evaluation.prepare(edited)
            self._recognize_old_scores(self._run)
        before, step = (
            self._options.rules(self._pipeline.message, len(self._dataset)),
            self._step.step,
        )
        if self._rate(step, rules) > _RATE_MARGIN * self._rate(step, before):
            self._run.ledger.rate_raised_at = step
        if rules.num_steps != before.num_steps:
            schedule_checks.warn(edited, rules.num_steps, findings := Findings())
            findings.report()
        self._pipeline = edited
        return rules

    def _describe_end(self, reason: StopReason, cadence: Cadence, first_step: int) -> None:
        options, rules, step = self._options, cadence.rules, cadence.now.step
        limit = (
            f"num_steps in {options.source.watched}"
            if options.num_steps is None
            else "--num_train_steps"
        )
        if rules.num_steps != options.rules(self._pipeline.message).num_steps:
            limit = f"num_epochs in {options.source.watched}"
        run = RunFolder.read(options.folder)
        messages.describe_stop(reason, run, step, step > first_step, options.source.watched, limit)
        messages.advise(run, step, can_score=bool(self._pipeline.message.eval_input_reader))
        if rules.chooses_by_score and not run.has_evaluated:
            messages.raise_if_evaluations_failed(run)


def _train_step(
    pipeline: Pipeline,
    options: TrainOptions,
    device_layout: devices.DeviceLayout,
    dataset: RecordDataset,
) -> TrainStep:
    model, cluster = pipeline.message.model, options.cluster
    config = sources.located(pipeline).train_config
    size = options.batch_size(config, pipeline.place("train_config.batch_size"))
    batches = TrainingBatches(
        pipeline.detector, config, dataset, size, cluster.rank if cluster else 0
    )
    rewriter = pipeline.message.graph_rewriter
    graph = StepGraph(model, config, options.script, pipeline.place, rewriter)
    if cluster is None:
        return TrainStep(graph, device_layout, batches)
    kind = steps.SynchronousStep if options.is_synchronous(config) else steps.AsynchronousStep
    return kind(graph, device_layout, batches, cluster)


def _as_trained_if_finished(pipeline: Pipeline, rules: Rules, folder: str) -> Pipeline:
    """Returns the config with the run's own model, if no step is left to train an edited one."""
    run = RunFolder.read(folder)
    step = max(run.checkpoints, default=0)
    if not 0 < rules.num_steps <= step or run.requested_step() is not None:
        return pipeline
    trained = trained_settings.earlier_model(run, step)
    keys = model_settings.network_differences(trained, pipeline.message.model) if trained else []
    if not (trained and keys) or any(key.endswith((".num_classes", ".type")) for key in keys):
        return pipeline  # Another model's config is refused once the checkpoint is read.
    log.warning(
        f"{pipeline.place(f'model.{keys[0]}')}: this edit has no effect until the run trains on, so"
        f" raise num_steps. The checkpoints keep the settings that they were trained with."
    )
    return trained_settings.with_model(pipeline, trained)


def train(
    pipeline: Pipeline,
    options: TrainOptions,
    source: DataSource,
    lock: FolderLock,
    request: StopRequest,
    user_hooks: Sequence[Hook],
) -> None:
    """Does this process's share of the training, as the chief or as a cluster's worker."""
    config = pipeline.message.train_config
    device_layout = devices.choose(
        options.clones, options.on_cpu, options.cluster, config.use_bfloat16
    )
    dataset = RecordDataset(source)
    dataset.preview()
    rules = options.rules(pipeline.message, len(dataset))
    if options.is_chief:
        as_trained = functools.partial(_as_trained_if_finished, pipeline, rules)
        pipeline = resume.patiently(as_trained, options.folder)
    evaluation = RunEvaluation(options, dataset, device_layout.use_gpu)
    if options.is_chief and rules.evaluates:
        evaluation.prepare(pipeline)
    log.info(
        f"Trains {pipeline.summary} on {counted(len(dataset), 'image')}, {config.batch_size} a "
        f"step, on {device_layout.description}."
    )
    if options.cluster:
        messages.describe_cluster(options.cluster, config.sync_replicas)
    if options.is_chief:
        log.info("\n".join(descriptions.describe(rules)))
        log.info(
            f"Watches {options.source.watched}: edit it to change these while the run goes on."
        )
    step = _train_step(pipeline, options, device_layout, dataset)
    if isinstance(step, steps.AsynchronousStep) and not options.is_chief:
        return roles.work(step)
    process = TrainingProcess(pipeline, options, step, dataset, evaluation)
    with contextlib.closing(evaluation):
        while True:
            try:
                return process.run(lock, request, user_hooks)
            except steps.CONNECTION_ERRORS:
                if options.cluster is None:
                    raise
                log.warning(
                    "Lost a parameter server, and the weights that it held. Start it again, and "
                    "training resumes from the newest checkpoint."
                )
                time.sleep(1)
