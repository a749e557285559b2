"""Runs models on the images that none of them was trained on, and gathers their figures."""

from __future__ import annotations

import contextlib
import dataclasses
import statistics
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from object_detection.common import console
from object_detection.common.console import counted, listed, log
from object_detection.common.errors import InputError
from object_detection.common.parallel import prefetch
from object_detection.config.label_map import LabelMap
from object_detection.evaluation import comparison
from object_detection.evaluation.comparison import Scores
from object_detection.evaluation.evaluator import evaluated
from object_detection.evaluation.structures import EvaluatedImage
from object_detection.inputs.example import Example
from object_detection.scoring import scoring_set, trained_model
from object_detection.scoring.scoring_set import ScoringSet
from object_detection.scoring.trained_model import TrainedModel
from object_detection.storage import files


class Comparison(NamedTuple):
    """The scores of some models, with what they were computed from."""

    scores: Scores
    images: ScoringSet
    numbers: list[int]
    """The images that were scored."""
    results: list[list[EvaluatedImage]]
    """Each model's detections in each of those, under the ids of `images.labels`."""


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
    return [one.trained_on.contains(photos) if one.trained_on else None for one in models]


def predictions(
    images: ScoringSet, numbers: Sequence[int], model: TrainedModel, ids: dict[int, int]
) -> tuple[list[EvaluatedImage], float]:
    """Returns a model's detections under the data's ids, and its milliseconds an image."""
    results, seconds, mapping = [], [], model.pixel_mapping
    if images.fixed_mapping not in (None, mapping):
        log.warning(
            f"{model.name} has learnt images of over 8 bits in another mapping than {images.name}"
            " has, which may lower its score. Name the labelled photos themselves with --data."
        )
    masks = model.has_masks and images.has_masks

    def read(number: int) -> Example:
        return images.record(number, mapping, masks).decode(masks)

    with console.progress(f"Scoring {model.name}", len(numbers)) as show:
        for example in prefetch(read, numbers, 1):
            started = time.perf_counter()
            (found,) = model.predictor.predict([example.image])
            seconds.append(time.perf_counter() - started)
            classes = np.array([ids.get(number, 0) for number in found.classes.tolist()], int)
            found = dataclasses.replace(found, classes=classes).select(classes > 0)
            results.append(evaluated(example, found, masks))
            show(len(results))
    # The first run also sets the runtime up.
    return results, 1000 * statistics.median(seconds[1:] or seconds)


def _without_objects(model: TrainedModel, ids: dict[int, int], present: set[int]) -> list[str]:
    """Returns the names of a model's classes that the scored images have no object of."""
    names = model.labels.names if model.labels else {}
    return [name for number, name in names.items() if ids.get(number) not in present]


def score_on(
    images: ScoringSet, models: Sequence[TrainedModel], include_trained: bool
) -> Comparison:
    """Scores loaded models on a set."""
    ids, trained = [_class_ids(model, images) for model in models], _trained(images, models)
    is_trained = np.any([[False] * images.count, *filter(None, trained)], axis=0)
    numbers = np.flatnonzero(~is_trained | include_trained).tolist()
    if not numbers:
        whose = [model.name for model, one in zip(models, trained, strict=True) if any(one or ())]
        raise InputError(
            f"{images.name}: {listed(whose)} trained on all of its {counted(images.count, 'photo')}"
            ", which cannot show how good a model is. Name other --data, or add --include_trained."
        )
    runs = [predictions(images, numbers, *pair) for pair in zip(models, ids, strict=True)]
    figures = comparison.figures([one for one, _ in runs], images.labels.unique_names)
    if not figures:
        raise InputError(f"{images.name}: the photos to score have no objects. Name other --data.")
    present = {n for n, name in images.labels.unique_names.items() if name in figures[0]["classes"]}
    scores: Scores = {
        "version": comparison.VERSION,
        "data": images.name,
        "images": len(numbers),
        "left_out": images.count - len(numbers),
        "models": [
            {
                "model": model.name,
                "trained_on": None if seen is None else sum(seen),
                "milliseconds": milliseconds,
                "classes_without_objects": _without_objects(model, own, present),
                **one,
            }
            for model, own, seen, (_, milliseconds), one in zip(
                models, ids, trained, runs, figures, strict=True
            )
        ],
    }
    return Comparison(scores, images, numbers, [one for one, _ in runs])


@contextlib.contextmanager
def compared(
    names: Sequence[str],
    data: str | None = None,
    labels: LabelMap | None = None,
    include_trained: bool = False,
    tile: int | None = None,
    scores: str | None = None,
) -> Iterator[Comparison]:
    """Loads and scores models, and keeps their images readable. The options are `od.score`'s."""
    with contextlib.ExitStack() as stack:
        models = [
            stack.enter_context(trained_model.opened(name, files.resolved(name), tile, scores))
            for name in names
        ]
        if data:
            images = stack.enter_context(scoring_set.at(data, labels))
        else:
            images = scoring_set.of_model(models[-1])
        yield score_on(images, models, include_trained)
