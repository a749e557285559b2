"""Runs a checkpoint over the evaluation images, and says why it scores as it does."""

from __future__ import annotations

import dataclasses
import re
import statistics

from object_detection.api import evaluation
from object_detection.api.evaluation import EvaluationJob
from object_detection.common.console import log
from object_detection.common.errors import Findings, InputError
from object_detection.config import loader, locations, metric_names, scripts
from object_detection.config.pipeline import Pipeline, Source, oneof, predicts_masks
from object_detection.evaluation import analysis, tiling
from object_detection.evaluation.evaluation_set import EvaluationSet
from object_detection.evaluation.structures import EvaluationResult
from object_detection.reports.error_analysis import ErrorReport
from object_detection.reports.status import Status
from object_detection.runs import layout
from object_detection.runs.checkpoints import choice
from object_detection.storage import atomic, files, outputs

RESULTS = "analysis.json"
_MOST_TILES_ACROSS = 6


def _to_enlarge(pipeline: Pipeline, photo_side: float) -> str:
    """Returns the edit of the config that lets the model see small objects larger."""
    key = f"model.{pipeline.message.model.WhichOneof('model')}.image_resizer"
    resizer, place = pipeline.detector.image_resizer, pipeline.place(key)
    if resizer.tiling.size:
        return f"Lower tiling's size ({pipeline.place(key + '.tiling')}), and train again."
    _, block = oneof(resizer)
    side = max(getattr(block, name, 0) for name in ("height", "width", "max_dimension"))
    if not 0 < 1.5 * side <= photo_side or predicts_masks(pipeline.message.model):
        return f"Raise the sizes in image_resizer ({place}), and train again."
    size = max(side, int(photo_side) // _MOST_TILES_ACROSS)
    line = f"tiling {{ size: {size} overlap: {int(size * tiling.DEFAULT_OVERLAP)} }}"
    return f"Train on tiles, by writing {line} in image_resizer ({place}), or raise its sizes."


def _report(job: EvaluationJob, chosen: EvaluationSet, result: EvaluationResult) -> ErrorReport:
    source = chosen.dataset.source
    found = analysis.analyze(result.images, source.labels.unique_names)
    photo_side = statistics.median(max(image.size) for image in result.images)
    fix = _to_enlarge(loader.parse(job.source, Findings()), photo_side)
    report = ErrorReport(found, result.score.step, files.base_name(source.paths[0]), fix)
    report.draw_worst(lambda number: chosen.dataset.example(chosen.numbers[number]))
    return report


def for_report(status: Status, step: int) -> ErrorReport:
    """Analyzes a run's checkpoint by the config in its folder, and stores nothing."""
    headline = status.scores.measurement.headline if status.scores else ""
    is_coco = headline == metric_names.COCO_MAP
    job = EvaluationJob(
        Source(status.run.file(layout.CONFIG)),
        status.run.prefix(step),
        script=scripts.MODEL_MAIN if is_coco else scripts.LEGACY,
        on_cpu=status.run.has_trainer(),  # The trainer needs all of a GPU's memory.
    )
    chosen, result = evaluation.score_once(job, job.checkpoints, quiet=True)
    scored = {score.measurement.images for score in status.run.scores()} - {""}
    is_unchecked = scored and not files.exists(status.run.file(locations.NAME))
    if is_unchecked and chosen.measurement.images not in scored:
        raise InputError(
            f"{chosen.dataset.source.paths[0]} has other images than the run was scored on. To "
            "analyze it on these, use `object-detection eval --analyze`."
        )
    return _report(job, chosen, result)


def analyze(job: EvaluationJob) -> ErrorReport:
    """Scores a run's best as `eval` does, and writes the analysis and the worst images."""
    prefix = choice.choose(job.checkpoints, "--checkpoint_dir", "Analyzing")
    chosen, result = evaluation.follow(
        dataclasses.replace(job, checkpoints=prefix, once=True, everything=False)
    )[0]
    report = _report(job, chosen, result)
    folder = files.join(job.folder, f"worst-images-{report.step}")
    files.make_folder(folder)
    for rank, image in enumerate(report.worst_images, 1):
        name = re.sub(r"[^\w.-]", "_", image.name)[-80:].removesuffix(".jpg")
        atomic.write_atomically(files.join(folder, f"{rank:02d}-{name}.jpg"), image.jpeg)
    path = files.join(job.folder, RESULTS)
    outputs.write_json(path, report.as_json(), evaluation.OTHER_FOLDER)
    log.info(f"Wrote {path}, and the worst images to {folder}.")
    return report
