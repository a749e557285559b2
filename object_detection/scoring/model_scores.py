"""Runs models on the images that none of them was trained on, and gathers their figures."""

from __future__ import annotations

import dataclasses
import statistics
import time
from collections.abc import Sequence

import numpy as np

from object_detection.common import console
from object_detection.common.console import counted, listed, log
from object_detection.common.errors import InputError
from object_detection.common.parallel import prefetch
from object_detection.evaluation import comparison
from object_detection.evaluation.comparison import Scores
from object_detection.evaluation.evaluator import evaluated
from object_detection.evaluation.structures import EvaluatedImage
from object_detection.labelled import identity
from object_detection.scoring.scoring_set import ScoringSet
from object_detection.scoring.trained_model import TrainedModel


def _class_ids(model: TrainedModel, images: ScoringSet) -> dict[int, int]:
    """Returns the data's id for each of the model's classes that the data has a name for."""
    labels = images.labels
    theirs = {name: number for number, name in labels.names.items()} | labels.ids
    if model.labels is None:
        if labels.ids:
            raise InputError(
                f"{model.name} has no class names to match with those of {images.name}. Export it "
                "with --label_map."
            )
        return {number: number for number in labels.names}
    ids = {number: theirs[name] for name, number in model.labels.ids.items() if name in theirs}
    if not ids:
        raise InputError(
            f"{model.name} knows {listed(list(model.labels.names.values()), 5)}, and {images.name} "
            f"has {listed(list(labels.names.values()), 5)}. Classes are matched by name, so spell "
            "them alike, or name other --data."
        )
    if unknown := [name for number, name in labels.names.items() if number not in ids.values()]:
        log.info(f"{model.name} does not know {listed(unknown, 5)}, and finds none of those.")
    return ids


def _trained(images: ScoringSet, models: Sequence[TrainedModel]) -> list[list[bool] | None]:
    """Says for each model, where that is known, which of the images it was trained on."""
    photos = []
    if any(model.trained_on for model in models):
        with console.progress("Recognizing the photos", images.count) as show:
            for one in prefetch(images.identity, range(images.count)):
                photos.append(one)
                show(len(photos))
    found = (one.trained_on and identity.matches(photos, one.trained_on) for one in models)
    return [[index is not None for index in one] if one else None for one in found]


def _predictions(
    images: ScoringSet, numbers: Sequence[int], model: TrainedModel, ids: dict[int, int]
) -> tuple[list[EvaluatedImage], float]:
    """Returns a model's detections under the data's ids, and its milliseconds an image."""
    results, seconds = [], []
    with console.progress(f"Scoring {model.name}", len(numbers)) as show:
        for example in prefetch(lambda number: images.record(number).decode(False), numbers, 1):
            started = time.perf_counter()
            (found,) = model.predictor.predict([example.image])
            seconds.append(time.perf_counter() - started)
            classes = np.array([ids.get(number, 0) for number in found.classes.tolist()], int)
            found = dataclasses.replace(found, classes=classes).select(classes > 0)
            results.append(evaluated(example, found))
            show(len(results))
    # The first run also sets the runtime up.
    return results, 1000 * statistics.median(seconds[1:] or seconds)


def score_on(images: ScoringSet, models: Sequence[TrainedModel], include_trained: bool) -> Scores:
    ids, trained = [_class_ids(model, images) for model in models], _trained(images, models)
    is_trained = np.any([[False] * images.count, *filter(None, trained)], axis=0)
    numbers = np.flatnonzero(~is_trained | include_trained).tolist()
    if not numbers:
        whose = [model.name for model, one in zip(models, trained, strict=True) if any(one or ())]
        raise InputError(
            f"{images.name}: {listed(whose)} trained on all of its {counted(images.count, 'photo')}"
            ", which cannot show how good a model is. Name other --data, or add --include_trained."
        )
    runs = [_predictions(images, numbers, *pair) for pair in zip(models, ids, strict=True)]
    figures = comparison.figures([one for one, _ in runs], images.labels.unique_names)
    if not figures:
        raise InputError(f"{images.name}: the photos to score have no objects. Name other --data.")
    return {
        "version": comparison.VERSION,
        "data": images.name,
        "images": len(numbers),
        "left_out": images.count - len(numbers),
        "models": [
            {
                "model": model.name,
                "trained_on": None if seen is None else sum(seen),
                "milliseconds": milliseconds,
                **one,
            }
            for model, seen, (_, milliseconds), one in zip(
                models, trained, runs, figures, strict=True
            )
        ],
    }
