"""Writes the report of a run or of several, and analyzes a checkpoint's errors."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from object_detection.api import evaluation, run
from object_detection.api.evaluation import EvaluationJob
from object_detection.common.console import log
from object_detection.common.errors import Findings, InputError, RunError
from object_detection.config import loader, locations, metric_names, scripts, sources
from object_detection.config.pipeline import Source
from object_detection.reports import inventory
from object_detection.reports.status import Status
from object_detection.runs import history, layout
from object_detection.runs.checkpoints import choice
from object_detection.runs.run_folder import RunFolder
from object_detection.storage import atomic, files, outputs

if TYPE_CHECKING:
    from object_detection.evaluation.evaluation_set import EvaluationSet
    from object_detection.evaluation.structures import EvaluationResult
    from object_detection.reports.error_analysis import ErrorReport

RESULTS = "analysis.json"
_NO_FETCHING = "A report does not fetch remote records. Use `object-detection {}`."
_SKIPPED = "The checkpoints were not run, because of --noanalyze."


def _has_remote_records(found: Status, with_training: bool = False) -> bool:
    """Whether a local run's config names data on another machine."""
    if not found.run.config or files.is_remote(found.run.path):
        return False
    message = found.run.config.message
    readers = [*message.eval_input_reader, *([message.train_input_reader] if with_training else [])]
    paths = ((one.label_map_path, *one.tf_record_input_reader.input_path) for one in readers)
    return any(files.is_remote(path) for group in paths for path in group)


def _error_report(
    job: EvaluationJob, config: Source, chosen: EvaluationSet, result: EvaluationResult
) -> ErrorReport:
    """Analyzes an evaluation. The advice names the lines of `config`."""
    from object_detection.evaluation import analysis
    from object_detection.reports import remedies
    from object_detection.reports.error_analysis import ErrorReport

    source, pipeline = chosen.dataset.source, loader.parse(config, Findings())
    return ErrorReport(
        analysis.analyze(result.images, source.labels.unique_names),
        result.score.step,
        files.base_name(source.paths[0]),
        remedies.to_enlarge(pipeline, result.images),
        remedies.to_train_longer(pipeline, RunFolder.read(files.parent(job.checkpoints))),
        job.on_training_data or sources.evaluates_training_set(pipeline.message),
    )


def _evaluated(found: Status, step: int) -> tuple[EvaluationJob, EvaluationSet, EvaluationResult]:
    """Evaluates a run's checkpoint by the config in its folder, and stores nothing."""
    headline = found.scores.measurement.headline if found.scores else ""
    job = EvaluationJob(
        Source(found.run.file(layout.CONFIG)),
        found.run.prefix(step),
        script=scripts.MODEL_MAIN if headline == metric_names.COCO_MAP else scripts.LEGACY,
        on_cpu=found.run.has_trainer(),  # The trainer needs all of a GPU's memory.
        names_config=False,
    )
    chosen, result = evaluation.score_once(job, job.checkpoints, quiet=True)
    scored = {score.measurement.images for score in found.run.scores()} - {""}
    is_unchecked = scored and not files.exists(found.run.file(locations.NAME))
    if is_unchecked and chosen.measurement.images not in scored:
        raise InputError(
            f"{chosen.dataset.source.paths[0]} has other images than the run was scored on. To "
            "analyze it on these, use `object-detection eval --analyze`."
        )
    return job, chosen, result


def _why_no_analysis(found: Status, analyze: bool, training_photos: bool) -> str:
    config = found.run.config
    if not analyze:
        return _SKIPPED
    if not (found.run.checkpoints and config and config.message.eval_input_reader):
        return "That takes a checkpoint, and a pipeline.config with an eval_input_reader."
    if _has_remote_records(found, training_photos):
        return _NO_FETCHING.format("eval --analyze")
    return ""


def _page(found: Status, analyze: bool, training_photos: bool) -> str:
    """Returns one run's page. Where the analysis fails, the page says why."""
    from object_detection.reports import html_report

    if reason := _why_no_analysis(found, analyze, training_photos):
        if training_photos:
            raise InputError(f"--training_photos: the labels cannot be checked. {reason}")
        return html_report.page(found, why_no_errors=reason)
    assert found.run.config
    step = max(found.run.checkpoints) if found.best_step is None else found.best_step
    try:
        findings = Findings()  # These come before TensorFlow takes seconds to load.
        sources.evaluation_sets(found.run.config, findings, same_data=True)
        training = sources.training_set(found.run.config, findings) if training_photos else None
        findings.raise_errors()
        from object_detection.reports import gallery, label_check

        job, chosen, result = _evaluated(found, step)
        errors = _error_report(job, Source(found.run.editable_config), chosen, result)
        check = label_check.run(found, step, chosen, result.images, training)
        shown = gallery.of_run(errors.analysis, check.photos, check.suspects)
    except (RunError, OSError) as error:
        if training_photos:
            raise
        log.warning(f"The report has no analysis of errors. {error}")
        reason = f"The checkpoint could not be run on the evaluation images. {error}"
        return html_report.page(found, why_no_errors=reason)
    return html_report.page(found, errors, shown, check.summary)


def _comparison(runs: dict[str, Status], analyze: bool, scores: str | None) -> str:
    """Returns the page of several runs. Where they cannot be scored, the page says why."""
    from object_detection.reports import html_report

    if not analyze or any(map(_has_remote_records, runs.values())):
        reason = _NO_FETCHING.format("score") if analyze else _SKIPPED
        return html_report.comparison(runs, why_no_scores=reason)
    from object_detection.reports import gallery
    from object_detection.scoring import model_scores

    try:
        with model_scores.compared(list(runs), scores=scores) as found:
            shown = gallery.of_comparison(found)
    except RunError as error:
        log.warning(f"The report has no table of scores. {error}")
        reason = f"The runs could not be scored on the same images. {error}"
        return html_report.comparison(runs, why_no_scores=reason)
    return html_report.comparison(runs, found.scores, shown)


def report(
    folders: Sequence[str],
    output: str | None = None,
    scores: str | None = None,
    analyze: bool = True,
    training_photos: bool = False,
) -> str:
    """Writes the HTML report of one run, or the comparison of several, and returns its path."""
    runs = {folder: run.status(folder, scores) for folder in folders}
    if training_photos and len(runs) > 1:
        raise InputError("--training_photos checks the labels of one run. Name only that run.")
    for folder, found in runs.items():
        if not found.checkpoints and not files.exists(found.run.file(history.NAME)):
            raise InputError(
                f"{folder}: there is no run in it. Name the folder that training writes to."
            )
    path = output or found.run.file(layout.COMPARISON if len(runs) > 1 else layout.REPORT)
    # A device, such as /dev/stdout, has no size.
    if files.exists(path) and files.size(path) and not inventory.is_our_report(path):
        raise outputs.refusal(path, "Name another file with --output.")
    if len(runs) > 1:
        page = _comparison(runs, analyze, scores)
    else:
        page = _page(found, analyze, training_photos)
    atomic.write_atomically(path, page.encode(errors="replace"))
    return path


def analyze(job: EvaluationJob) -> ErrorReport:
    """Scores a run's best as `eval` does, and writes the analysis and the worst images."""
    prefix = choice.choose(job.checkpoints, "--checkpoint_dir", "Analyzing")
    job = dataclasses.replace(job, checkpoints=prefix, once=True, everything=False)
    chosen, result = evaluation.follow(job)[0]
    report = _error_report(job, job.source, chosen, result)
    report.draw_worst(lambda number: chosen.dataset.example(chosen.numbers[number]))
    folder = files.join(job.folder, f"worst-images-{report.step}")
    files.make_folder(folder)
    for rank, image in enumerate(report.worst_images, 1):
        name = re.sub(r"[^\w.-]", "_", image.name)[-80:].removesuffix(".jpg")
        atomic.write_atomically(files.join(folder, f"{rank:02d}-{name}.jpg"), image.jpeg)
    path = files.join(job.folder, RESULTS)
    outputs.write_json(path, report.as_json(), evaluation.OTHER_FOLDER)
    log.info(f"Wrote {path}, and the worst images to {folder}.")
    return report
