"""Scores checkpoints: one for a program, or each as it comes for the `eval` command."""

from __future__ import annotations

import contextlib
import dataclasses
import math
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from object_detection.common import console
from object_detection.common.console import listed, log
from object_detection.common.errors import Findings, InputError
from object_detection.config import label_map, loader, scripts, sources
from object_detection.config.pipeline import Pipeline, Source, to_text
from object_detection.exporting import class_names, provenance
from object_detection.policy.rules import Metrics
from object_detection.runs import layout, trained_settings
from object_detection.runs.checkpoints import checkpoint_paths, choice
from object_detection.runs.run_folder import RunFolder
from object_detection.storage import files, outputs

if TYPE_CHECKING:
    from object_detection.evaluation.continuous_eval import Schedule
    from object_detection.evaluation.evaluation_set import EvaluationSet
    from object_detection.evaluation.evaluator import Evaluator
    from object_detection.evaluation.structures import EvaluationResult

_FLAG = "--checkpoint_dir"
EXPORT_SCORES = "export_scores.json"
OTHER_FOLDER = "Give --eval_dir another folder."


@dataclass(frozen=True)
class EvaluationJob:
    """The config, the checkpoints, the folder for results and the flags of one `eval`."""

    source: Source
    checkpoints: str
    folder: str = ""
    script: scripts.Script = scripts.LEGACY
    once: bool = False
    everything: bool | None = None
    """None leaves it to eval_all_checkpoints in the config."""
    on_training_data: bool = False
    sample: int = 0
    timeout: float | None = None
    on_cpu: bool = False
    names_config: bool = True
    """Whether the user named the config. Otherwise it is just the one in the run's folder."""


@console.logged
def evaluate(config: files.Path, checkpoint: files.Path) -> dict[str, float]:
    """Scores a checkpoint, or a run's best, on the config's first evaluation reader.

    Args:
        config: The pipeline.config, which decides the metrics and the images.
        checkpoint: A run's folder, or one checkpoint.

    Returns:
        The metrics by tag, among them "mAP" and "loss". Nothing is stored with the run.

    Raises:
        InputError: The config, its records or the checkpoint are wrong.
    """
    source = Source(files.resolved(config), working_folder=os.getcwd())
    job = EvaluationJob(source, files.resolved(checkpoint))
    _, result = score_once(job, choice.choose(job.checkpoints, "checkpoint", "Evaluating"))
    return {
        tag: math.nan if value is None else value for tag, value in result.score.metrics.items()
    }


def score_once(
    job: EvaluationJob, prefix: str, quiet: bool = False
) -> tuple[EvaluationSet, EvaluationResult]:
    """Scores one checkpoint on the first reader, and stores nothing with its run."""
    pipeline, found = _checked(job)
    pipeline = trained_settings.applied(pipeline, prefix, job.names_config)
    from object_detection.architectures.weights import restore

    values = restore.read_weights(prefix, "checkpoint")
    step = layout.step_at(prefix) or int(values.get("global_step", 0))
    with _evaluator(job, pipeline) as evaluator:
        sets, evaluator.quiet = _sets(job, pipeline, found[:1]), quiet
        return sets[0], next(evaluator.evaluate(sets, values, step, prefix))


def config_of_export(export: str) -> str:
    """Returns the path of the config that lies beside an exported file, or in its folder."""
    from object_detection.exporting import exported_model

    exported_model.model_files(export)
    path = files.join(exported_model.folder_of(export), layout.CONFIG)
    if not files.exists(path):
        raise InputError(
            f"{export} has no {layout.CONFIG} beside it, which would name the evaluation images. "
            "Give --pipeline_config_path."
        )
    return path


def score_export(job: EvaluationJob) -> dict[str, Metrics]:
    """Scores the exported file at `job.checkpoints`, or each in that folder, on the first reader.

    It returns the metrics by file. They go to the job's folder, if it has one, and never to a run.
    """
    from object_detection.exporting import exported_model

    paths = exported_model.model_files(job.checkpoints)
    pipeline, found = _checked(dataclasses.replace(job, checkpoints=""))
    from object_detection.evaluation.evaluator import metrics_of
    from object_detection.scoring import model_scores, scoring_set, trained_model

    (chosen,), labels, results = _sets(job, pipeline, found[:1]), found[0].labels, {}
    images, ids = scoring_set.of_records(chosen.dataset), {n: n for n in labels.names}
    for path in paths:
        model = dataclasses.replace(trained_model.of_export(path, path), has_masks=found[0].masks)
        if model.labels and (moved := label_map.moved_classes(model.labels, labels)):
            raise InputError(
                f"{labels.path}: it gives {listed(moved)} other ids than {path} has learnt. Name "
                "the label map that the model was trained with."
            )
        class_names.warn_of_renames(model.labels or labels, labels)
        detected = model_scores.predictions(images, chosen.numbers, model, ids)[0]
        results[path] = metrics_of(pipeline.message, job.script.metrics_set, chosen, detected, {})
    if job.folder:
        outputs.make_folder(job.folder)
        content = {"version": 1, "files": results}
        outputs.write_json(files.join(job.folder, EXPORT_SCORES), content, OTHER_FOLDER)
    return results


def _checked(job: EvaluationJob) -> tuple[Pipeline, list[sources.DataSource]]:
    pipeline = provenance.in_project(loader.load(job.source, loader.Use.EVALUATION))
    findings = Findings()
    if job.on_training_data and not job.source.blocks:
        source = sources.training_set(pipeline, findings)
        found = [dataclasses.replace(source, name="on_train")] if source else []
    else:
        found = sources.evaluation_sets(pipeline, findings)
    trained = choice.trained_labels(job.checkpoints) if job.checkpoints else None
    if found and trained and (moved := label_map.moved_classes(trained, found[0].labels)):
        findings.error(
            found[0].labels.path,
            f"it moves {listed(moved)}, but {trained.path} has learnt the old ids. Restore those.",
        )
    findings.report()
    if found and trained:
        class_names.warn_of_renames(trained, found[0].labels)
    return pipeline, found


def _sets(
    job: EvaluationJob, pipeline: Pipeline, found: Sequence[sources.DataSource]
) -> list[EvaluationSet]:
    from object_detection.evaluation import evaluation_set

    return [
        evaluation_set.select(
            dataset,
            job.sample or dataset.source.reader.sample_1_of_n_examples,
            sources.located(pipeline),
            job.script.metrics_set,
            main=index == 0 and not job.on_training_data,
        )
        for index, dataset in enumerate(evaluation_set.open_datasets(found))
    ]


def _evaluator(job: EvaluationJob, pipeline: Pipeline) -> contextlib.closing[Evaluator]:
    from object_detection.evaluation.evaluator import Evaluator
    from object_detection.system import runtime

    use_gpu = runtime.has_gpu() and not job.on_cpu
    return contextlib.closing(Evaluator(sources.located(pipeline), job.script.metrics_set, use_gpu))


def _result_paths(job: EvaluationJob, found: Sequence[sources.DataSource]) -> list[str]:
    named = [files.join(job.folder, job.script.curves.folder(f"eval_{one.name}")) for one in found]
    # A run folder has a history and curves of its own, which these must not mix with.
    is_run = files.same(job.folder, job.checkpoints) or bool(layout.listing(job.folder))
    return named if job.script.results_in_subfolders or is_run else [job.folder, *named[1:]]


def _wait_for(path: str) -> None:
    if not (files.exists(path) or files.exists(path + ".index")):
        log.warning(f"{_FLAG}: {sources.not_found(path)} Waiting for a trainer to make it.")
        while not files.exists(path):
            time.sleep(1)


def follow(job: EvaluationJob) -> list[tuple[EvaluationSet, EvaluationResult]]:
    """Scores the checkpoints that the job asks for, and stores the scores with their run.

    It returns each set with its result for the last checkpoint.
    """
    pipeline, found = _checked(job)
    everything = job.everything
    if everything is None:
        everything = pipeline.message.eval_config.eval_all_checkpoints
    spans = []
    if job.once or everything:
        prefix = checkpoint_paths.resolve(job.checkpoints, _FLAG)
        if everything and files.is_folder(job.checkpoints):
            spans = trained_settings.spans(pipeline, RunFolder.read(job.checkpoints))
        if not spans:
            pipeline = trained_settings.applied(pipeline, prefix, job.names_config)
    else:
        _wait_for(job.checkpoints)
    from object_detection.evaluation.continuous_eval import Schedule

    schedule = Schedule(job.checkpoints, job.once, everything, job.timeout)
    for steps, earlier in spans[:-1]:
        _follow(job, earlier, found, dataclasses.replace(schedule, once=True, steps=steps))
    steps_left, pipeline = spans[-1] if spans else (None, pipeline)
    return _follow(job, pipeline, found, dataclasses.replace(schedule, steps=steps_left))


def _follow(
    job: EvaluationJob, pipeline: Pipeline, found: Sequence[sources.DataSource], schedule: Schedule
) -> list[tuple[EvaluationSet, EvaluationResult]]:
    from object_detection.evaluation import continuous_eval

    message, paths = pipeline.message, _result_paths(job, found)
    with _evaluator(job, pipeline) as evaluator:
        sets = _sets(job, pipeline, found)
        budget, folders = message.train_config.max_event_disk_mb * 1e6 / len(sets), []
        for path, one in zip(paths, sets, strict=True):
            outputs.make_folder(path)
            folders.append(
                continuous_eval.ResultsFolder(path, one.measurement, budget, job.script.curves)
            )
        log.info(
            f"Evaluates {pipeline.summary} from {job.checkpoints}. Results go to"
            f" {', '.join(paths)}."
        )
        if message.eval_config.save_graph:
            graph = evaluator.network.build(found[0].masks).graph.as_graph_def()
            folders[0].writer.graph("eval.pbtxt", lambda: to_text(graph), graph.SerializeToString)
        following = continuous_eval.ContinuousEvaluation(
            evaluator, sets, folders, schedule, message
        )
        following.run()
    return list(zip(sets, following.results, strict=False))
