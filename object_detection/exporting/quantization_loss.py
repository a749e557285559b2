"""Scores an 8-bit file beside its checkpoint, and refuses one that has lost too much."""

from __future__ import annotations

import contextlib

from object_detection.common import console
from object_detection.common.console import counted, log
from object_detection.common.errors import RunError
from object_detection.evaluation import comparison, evaluator
from object_detection.evaluation.eval_graph import GraphPredictor
from object_detection.evaluation.structures import EvaluatedImage
from object_detection.evaluation.tiling import tiled
from object_detection.exporting.exported_model import ExportedModel
from object_detection.exporting.formats import Runner
from object_detection.exporting.job import ExportJob

MOST_IMAGES = 200
_MOST_FRACTION, _NOISE = 0.1, 0.01
"""The fraction of its mAP that a file may lose, and the loss that is too small to count."""


def _scores(job: ExportJob, runner: Runner) -> tuple[list[float], int]:
    """Returns the COCO mAP of the checkpoint and of the file, if any, and the number of images."""
    message, dataset = job.message, job.dataset
    results: list[list[EvaluatedImage]] = [[], []]
    assert dataset is not None
    numbers = range(0, len(dataset), -(-len(dataset) // MOST_IMAGES))
    network = GraphPredictor(message.model, False, False, False, message.graph_rewriter)
    models = [tiled(one, job.metadata.tiling) for one in (network, ExportedModel(runner, {}, {}))]
    with contextlib.closing(network), console.progress("Scoring 8 bits", len(numbers)) as show:
        network.load(job.values, job.options.prefix, with_masks=False)
        for done, number in enumerate(numbers, 1):
            example = dataset.record(number).decode(False)
            for model, images in zip(models, results, strict=True):
                (found,) = model.predict([example.image])
                found = found.select(slice(job.options.max_detections))
                images.append(evaluator.evaluated(example, found))
            show(done)
    figures = (one for images in results for one in comparison.figures([images], job.names))
    return [one["mAP"] for one in figures], len(numbers)


def check(job: ExportJob, file: str, runner: Runner) -> None:
    """Logs what a file has lost on the test images.

    Raises:
        RunError: It has lost over a tenth of its mAP, and the options do not allow that.
    """
    scores, count = _scores(job, runner) if job.dataset else ([], 0)
    if not scores:
        return log.warning(f"{file} was not scored, since no test image with an object was found.")
    full, rounded = scores
    text = (
        f"On {counted(count, 'test image')}, {file} has a COCO mAP of {rounded:.3f} in 8 bits, and "
        f"the checkpoint {full:.3f} ({rounded - full:+.3f})."
    )
    if full - rounded > max(_MOST_FRACTION * full, _NOISE) and not job.options.allow_loss:
        raise RunError(
            f"{text} It loses over a tenth, so nothing was exported. Export the float file with "
            "--tflite, or add --allow_loss to take this one."
        )
    log.info(text)
