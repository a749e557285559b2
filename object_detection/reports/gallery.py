"""The photos, boxes and counts that the report's scripts show, within a budget of bytes.

templates/data.js reads what this writes. Thresholds are given by their index in a list, so the
page counts exactly as the analysis does.
"""

from __future__ import annotations

import bisect
import collections
import contextlib
import functools
import hashlib
import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup
from PIL import Image
from pycocotools import mask as run_lengths

from object_detection.common import console
from object_detection.common.arrays import Array
from object_detection.common.console import counted
from object_detection.common.parallel import prefetch
from object_detection.evaluation import analysis, outlines
from object_detection.evaluation.analysis import SIZES, Analysis, Kind, Outcome
from object_detection.evaluation.matching import UNMATCHED
from object_detection.evaluation.structures import EvaluatedImage
from object_detection.evaluation.suspects import Suspect
from object_detection.inputs.decoder import Record
from object_detection.labelled import identity
from object_detection.reports.html_report import data_url
from object_detection.scoring.model_scores import Comparison
from object_detection.storage import photos as photo_files

MOST_BYTES = 40 * 10**6
MOST_OUTCOMES = 250_000
"""Photos whose boxes exceed this are counted in the tables, and left out of the gallery."""
_UNITS = 10_000
_KINDS, _SIZES = list(Kind), list(SIZES)
_LOWEST_PERCENT, _HIGHEST_PERCENT = 5, 95
_FEW_PHOTOS, _SIDE_OF_FEW, _SIDE_OF_MANY, _LONGEST_SIDE = 150, 1280, 640, 2048
_LEAST_OBJECT_PIXELS = 24


@dataclass(frozen=True)
class Photo:
    """A photo with its labels and each model's detections."""

    results: Sequence[EvaluatedImage]
    """One for each model."""
    record: Callable[[], Record]
    split: str = "test"
    records_path: str = ""
    origins: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """The paths of photos and of their label files, by the photos' digests."""

    def paths(self) -> tuple[str, str]:
        """Returns the user's photo and label file, or else the photo's name and its records."""
        digest = identity.digest(self.record().encoded) if self.origins else ""
        return self.origins.get(digest, (self.results[0].name, self.records_path))


@dataclass(frozen=True)
class Gallery:
    """What a page embeds."""

    json: Markup
    pictures: dict[int, str]
    """Data URLs by the photos' numbers."""
    note: str
    """What was left out for the budget's sake."""
    sentences: Sequence[str] = ()


def _picture(photo: Photo, least_side: int) -> str:
    """Returns the photo as a JPEG that is large enough to judge its smallest object."""
    image = photo.results[0]
    sides = (image.groundtruth.boxes[:, 2:] - image.groundtruth.boxes[:, :2]) * image.size
    smallest = max(float(sides.max(axis=1).min(initial=np.inf)), 1)
    wanted = max(image.size) * _LEAST_OBJECT_PIXELS / smallest
    side = int(np.clip(wanted, least_side, _LONGEST_SIDE))
    picture = Image.fromarray(photo.record().decode(False).image)
    picture.thumbnail((side, side))
    return data_url(photo_files.encoded(picture, "JPEG", quality=75), "image/jpeg")


def _pictures(photos: Sequence[Photo], order: Sequence[int], budget: int) -> dict[int, str]:
    """Returns the pictures of the photos in `order`, as far as the budget reaches."""
    side, pictures = _SIDE_OF_FEW if len(order) <= _FEW_PHOTOS else _SIDE_OF_MANY, dict[int, str]()
    with (
        console.progress("Adding photos to the report", len(order)) as show,
        contextlib.closing(prefetch(lambda n: _picture(photos[n], side), order)) as urls,
    ):
        for number, url in zip(order, urls, strict=True):
            if (budget := budget - len(url)) < 0:
                break
            pictures[number] = url
            show(len(pictures))
    return pictures


def _outline(encoded: Any) -> str:
    """Returns a run-length encoded mask's outline as an SVG path."""
    mask = run_lengths.decode(encoded)
    pieces = (
        (one / mask.shape[::-1] * _UNITS).round().astype(int) for one in outlines.polygons(mask)
    )
    return "".join(f"M{' '.join(map(str, points.ravel()))}Z" for points in pieces)


def _shapes(boxes: Array, classes: Array, masks: Sequence[Any], rows: Iterable[int]) -> list[Any]:
    """Returns some rows' corners and class, and their outline if they have a mask."""
    corners = (np.nan_to_num(boxes).clip(0, 1) * _UNITS).round()
    table = np.column_stack([corners, classes]).astype(int).tolist()
    return [table[row] + ([_outline(masks[row])] if masks else []) for row in rows]


def _labels(image: EvaluatedImage, rows: Iterable[int]) -> list[Any]:
    objects = image.groundtruth
    return _shapes(objects.boxes, objects.classes, image.groundtruth_masks, rows)


def _detections(image: EvaluatedImage, rows: Iterable[int]) -> list[Any]:
    found = image.detections
    return _shapes(found.boxes, found.classes, image.detection_masks, rows)


def _percent(score: float) -> int:
    """Rounds down, so that no box seems to reach a threshold that hides it."""
    return math.floor(100 * score + 1e-4)


def _sort(one: Outcome, thresholds: Sequence[float]) -> tuple[int, ...]:
    """Returns what the tables count an outcome by, ending with its range of thresholds."""
    start, end = (bisect.bisect_right(thresholds, limit) for limit in (one.above, one.up_to))
    return _KINDS.index(one.kind), _SIZES.index(one.size), one.labelled, one.detected, start, end


def _by_image(images: Sequence[EvaluatedImage], thresholds: Sequence[float]) -> list[list[Outcome]]:
    """Returns each image's outcomes that hold at one of the thresholds."""
    groups: list[list[Outcome]] = [[] for _ in images]
    for one in analysis.outcomes(images, thresholds[0]):
        *_, start, end = _sort(one, thresholds)
        if start < end:
            groups[one.image].append(one)
    return groups


def _entry(
    number: int, photo: Photo, models: Iterable[tuple[list[Outcome], Sequence[float]]]
) -> dict[str, Any]:
    """Returns a photo's boxes, from each model's outcomes and thresholds."""
    first, detections, tables = photo.results[0], list[Any](), []
    for image, (outcomes, thresholds) in zip(photo.results, models, strict=False):
        rows = sorted({one.detection for one in outcomes} - {UNMATCHED})
        places = {row: place for place, row in enumerate(rows, len(detections))}
        places[UNMATCHED] = UNMATCHED
        detections += _detections(image, rows)
        tables.append(
            [
                [*_sort(one, thresholds), one.label, places[one.detection], _percent(one.score)]
                for one in outcomes
            ]
        )
    return {
        "number": number,
        "name": first.name,
        "height": int(first.size[0]),
        "width": int(first.size[1]),
        "labels": _labels(first, range(len(first.groundtruth))),
        "detections": detections,
        "outcomes": tables,
    }


def _within_limit(order: Iterable[int], size: Callable[[int], int]) -> list[int]:
    """Returns the first photos of `order` whose sizes add up to MOST_OUTCOMES at most."""
    numbers = list(order)
    totals = list(itertools.accumulate(map(size, numbers)))
    return numbers[: bisect.bisect_right(totals, MOST_OUTCOMES)]


def _gallery(
    content: dict[str, Any], photos: Sequence[Photo], wanted: int, sentences: Sequence[str] = ()
) -> Gallery:
    """Adds pictures to the data of `content["photos"]`, which are the worst of `wanted` photos."""
    constants = {"units": _UNITS, "kinds": [kind.value for kind in _KINDS], "sizes": _SIZES}
    text = htmlsafe_json_dumps(constants | content, separators=(",", ":"))
    order = [entry["number"] for entry in content["photos"]]
    pictures, notes = _pictures(photos, order, MOST_BYTES - len(text)), []
    if len(pictures) < wanted:
        notes.append(
            f"To stay small, this page has the pictures of the worst {len(pictures):,} of"
            f" {wanted:,} photos."
        )
    if len(order) < wanted:
        notes.append(f"It has the boxes of the worst {len(order):,}.")
    notes += ["The tables count them all."] if notes else []
    return Gallery(text, pictures, " ".join(notes), sentences)


def _thresholds(best: float) -> list[float]:
    """Returns the slider's stops: hundredths, with the best threshold in place of the nearest."""
    nearest = int(np.clip(round(100 * best), 0, 100))
    stops = range(min(_LOWEST_PERCENT, nearest), max(_HIGHEST_PERCENT, nearest) + 1)
    return [best if stop == nearest else stop / 100 for stop in stops]


def _suspect(one: Suspect, image: EvaluatedImage) -> dict[str, Any]:
    entry: dict[str, Any] = {"problem": one.problem.value, "photo": one.image}
    if one.label != UNMATCHED:
        (entry["label"],) = _labels(image, [one.label])
    if one.detection != UNMATCHED:
        (entry["detection"],) = _detections(image, [one.detection])
        entry["percent"] = _percent(image.detections.scores[one.detection])
    return entry


def of_run(found: Analysis, photos: Sequence[Photo], suspects: Sequence[Suspect]) -> Gallery:
    """Returns one run's gallery. `photos` has the analyzed ones first, and then any others."""
    thresholds, scored = _thresholds(found.threshold), len(found.images)
    outcomes = _by_image(found.images, thresholds) + [[] for _ in photos[scored:]]
    tallies = collections.Counter(_sort(one, thresholds) for group in outcomes for one in group)
    errors = collections.Counter(one.image for one in found.errors)
    worst = sorted(range(scored), key=lambda number: -errors[number])
    suspected = dict.fromkeys(one.image for one in suspects)
    in_turns = itertools.chain.from_iterable(itertools.zip_longest(suspected, worst))
    order = dict.fromkeys(number for number in in_turns if number is not None)
    kept = _within_limit(order, lambda n: len(outcomes[n]) or len(photos[n].results[0].groundtruth))
    entries = {n: _entry(n, photos[n], [(outcomes[n], thresholds)]) for n in kept}
    for number in suspected.keys() & entries.keys():
        path, label_file = photos[number].paths()
        entries[number] |= {"path": path, "labelFile": label_file, "split": photos[number].split}
    listed = [_suspect(s, photos[s.image].results[0]) for s in suspects if s.image in entries]
    content = {
        "classes": found.names,
        "thresholds": thresholds,
        "best": thresholds.index(found.threshold),
        "scored": scored,
        "tallies": [[*sort, count] for sort, count in tallies.items()],
        "photos": list(entries.values()),
        "suspects": listed,
        "suspectsDigest": hashlib.sha256(str(listed).encode()).hexdigest()[:16],
    }
    return _gallery(content, photos, len(order))


def of_comparison(compared: Comparison) -> Gallery:
    """Returns the objects that the first model finds and another does not, and the reverse."""
    results, models = compared.results, [one["model"] for one in compared.scores["models"]]
    thresholds = [[one["threshold"]] for one in compared.scores["models"]]
    photos = [
        Photo(images, functools.partial(compared.images.record, number))
        for number, *images in zip(compared.numbers, *results, strict=True)
    ]
    outcomes = list(map(_by_image, results, thresholds))
    found = [
        {(one.image, one.label) for group in groups for one in group if one.kind is Kind.FOUND}
        for groups in outcomes
    ]
    pairs = [pair for other in range(1, len(models)) for pair in ((other, 0), (0, other))]
    objects = [sorted(found[finder] - found[other]) for finder, other in pairs]
    sentences = [
        f"{models[finder]} finds {counted(len(own), 'object')} that {models[other]} does not."
        for (finder, other), own in zip(pairs, objects, strict=True)
    ]
    differences = collections.Counter(number for own in objects for number, _ in own)
    order = (number for number, _ in differences.most_common())
    kept = _within_limit(order, lambda n: sum(len(groups[n]) for groups in outcomes))
    content = {
        "classes": compared.images.labels.unique_names,
        "models": models,
        "tallies": [],
        "pairs": [{"models": p, "objects": own} for p, own in zip(pairs, objects, strict=True)],
        "photos": [
            _entry(n, photos[n], zip((groups[n] for groups in outcomes), thresholds, strict=True))
            for n in kept
        ],
    }
    return _gallery(content, photos, len(differences), sentences)
