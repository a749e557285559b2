"""An analysis of a checkpoint's errors as tables, advice, pictures and JSON."""

from __future__ import annotations

import collections
import functools
import math
import statistics
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from PIL import Image

from object_detection.common import console
from object_detection.common.console import counted, listed
from object_detection.evaluation import counting, drawing, suspects
from object_detection.evaluation.analysis import (
    ERROR_KINDS,
    NOTHING,
    SIZES,
    Analysis,
    ClassAnalysis,
    Curve,
    Kind,
    Outcome,
)
from object_detection.evaluation.matching import UNMATCHED
from object_detection.inputs.example import Example
from object_detection.storage import photos

JSON_VERSION = 1
WORST_IMAGES = 12
_MOST_CLASSES_IN_MATRIX = 15
_FEW_OBJECTS = 10
_LEAST_RECALL_WHEN_LEARNT = 1 / 3
_SHORTEST_PICTURE, _LONGEST_PICTURE = 560, 1400
_COLOURS = {
    Kind.MISSED: ("orange", (255, 170, 0)),
    Kind.WRONG_CLASS: ("red", (255, 70, 70)),
    Kind.LOOSE_BOX: ("blue", (90, 170, 255)),
    Kind.DUPLICATE: ("violet", (200, 130, 255)),
    Kind.BACKGROUND: ("yellow", (255, 255, 90)),
}
_ADVICE_BY_KIND = {
    Kind.MISSED: "objects that it missed. Add photos like the worst ones",
    Kind.WRONG_CLASS: "objects given the wrong class. Add photos of the classes that it confuses",
    Kind.LOOSE_BOX: "boxes that fit too loosely. Check that your boxes are tight and alike",
    Kind.DUPLICATE: "second boxes on one object. Lower iou_threshold in batch_non_max_suppression",
    Kind.BACKGROUND: (
        "boxes where nothing is labelled. If the worst photos show real objects there, label "
        "them; if not, add photos that have no objects"
    ),
}
_ADVICE_ON_SECOND_CLASSES = (
    "boxes of a second class on one object. Add photos of the classes that it confuses"
)
Table = tuple[list[str], list[list[object]]]


@dataclass(frozen=True)
class WorstImage:
    """An image with its errors drawn on it."""

    name: str
    summary: str
    jpeg: bytes


def _confusions(errors: Iterable[Outcome]) -> collections.Counter[tuple[int, int]]:
    return collections.Counter((error.labelled, error.detected) for error in errors)


def _percent(fraction: float) -> str:
    """Rounds a half up, as the page's script does."""
    return f"{math.floor(100 * fraction + 0.5 + 1e-9)}%"


@dataclass
class ErrorReport:
    """The analysis of one checkpoint in tables and sentences."""

    analysis: Analysis
    step: int
    source: str
    """The name of the records."""
    to_enlarge: str = ""
    """The sentence that says how this model could see small objects larger."""
    to_train_longer: str = ""
    """The sentence that says whether and how the run could train for longer."""
    on_training_photos: bool = False
    worst_images: list[WorstImage] = field(default_factory=list)

    @functools.cached_property
    def _count_errors(self) -> dict[int, float]:
        return counting.count_errors(self.analysis.images, self.analysis.threshold)

    @functools.cached_property
    def _suspects(self) -> list[suspects.Suspect]:
        return suspects.find(self.analysis.images)

    @functools.cached_property
    def weakest_first(self) -> list[int]:
        """The classes that have objects, by their AP."""
        classes = self.analysis.classes
        present = (number for number, one in classes.items() if one.objects)
        return sorted(present, key=lambda number: classes[number].average_precision)

    @functools.cached_property
    def matrix_classes(self) -> list[int]:
        """The matrix's classes and then NOTHING. Of many, those that are confused most."""
        wrong = (error for error in self.analysis.errors if error.kind is Kind.WRONG_CLASS)
        confused = [number for pair, _ in _confusions(wrong).most_common() for number in pair]
        shown = list(dict.fromkeys([*confused, *self.analysis.classes]))[:_MOST_CLASSES_IN_MATRIX]
        return [*sorted(shown), NOTHING]

    def _name(self, number: int) -> str:
        return "nothing" if number == NOTHING else self.analysis.names.get(number, str(number))

    def _box(self, error: Outcome) -> list[float]:
        image = self.analysis.images[error.image]
        if error.kind is Kind.MISSED:
            return list(image.groundtruth.boxes[error.label].tolist())
        return list(image.detections.boxes[error.detection].tolist())

    def rates(self) -> list[str]:
        """Returns the precision and the recall as percentages."""
        return list(map(_percent, self.analysis.overall.at(self.analysis.threshold)))

    def summary(self) -> str:
        found = self.analysis
        if found.overall.best_threshold is None:
            return f"Step {self.step} finds none of the objects in {self.source}, at any score."
        precision, recall = self.rates()
        use = "An export of this step uses this threshold."
        if self.on_training_photos:
            use = "It was trained on these photos, so it will do worse on new ones."
        return (
            f"On {counted(len(found.images), 'photo')} of {self.source}, step {self.step} does"
            f" best with a score threshold of {found.threshold:.2f} (F1"
            f" {found.overall.f1.max():.2f}). Then {precision} of its boxes are right"
            f" (precision), and it finds {recall} of the objects (recall). {use}"
        )

    def class_table(self) -> Table:
        """Returns the figures of the classes that have objects, weakest first."""
        rows: list[list[object]] = []
        for number in self.weakest_first:
            one = self.analysis.classes[number]
            own = one.curve.best_threshold
            rows.append(
                [
                    self._name(number),
                    one.objects,
                    f"{one.average_precision:.3f}",
                    *map(_percent, one.curve.at(self.analysis.threshold)),
                    f"{self._count_errors[number]:.2f}" if number in self._count_errors else "-",
                    f"{own:.2f}" if own else "-",
                ]
            )
        header = ["class", "objects", "AP", "precision", "recall", "count error"]
        return [*header, "own best threshold"], rows

    def _errors_by_size(self) -> dict[str, dict[str, int]]:
        counts = collections.Counter((error.kind, error.size) for error in self.analysis.errors)
        return {kind.value: {size: counts[kind, size] for size in SIZES} for kind in ERROR_KINDS}

    def error_table(self) -> Table:
        found = self.analysis
        rows: list[list[object]] = [
            [kind, sum(counts.values()), *counts.values()]
            for kind, counts in self._errors_by_size().items()
        ]
        recalls = [f"{found.found_by_size[s]} of {found.objects_by_size[s]}" for s in SIZES]
        total = f"{found.found_by_size.total()} of {found.objects_by_size.total()}"
        return ["errors", "all", *SIZES], [*rows, ["objects found", total, *recalls]]

    def confusion_table(self) -> Table:
        numbers = self.matrix_classes
        rows: list[list[object]] = [
            [self._name(a), *(self.analysis.confusion[a, b] or "" for b in numbers)]
            for a in numbers
        ]
        return ["labelled \\ detected", *map(self._name, numbers)], rows

    def _has_learnt(self, number: int) -> bool:
        _, recall = self.analysis.classes[number].curve.at(self.analysis.threshold)
        return recall >= _LEAST_RECALL_WHEN_LEARNT

    def confused_objects(self) -> list[Outcome]:
        """Returns the objects of a learnt class that the model takes for another, surest first."""
        learnt = set(filter(self._has_learnt, self.analysis.classes))
        wrong = (e for e in self.analysis.errors if e.kind is Kind.WRONG_CLASS)
        return sorted((e for e in wrong if e.labelled in learnt), key=lambda error: -error.score)

    def suspect_table(self, most: int) -> Table:
        """Returns the first labels to check."""
        rows: list[list[object]] = []
        for one in self._suspects[:most]:
            image = self.analysis.images[one.image]
            labelled, guess, found = "", ["", ""], image.detections
            if one.label != UNMATCHED:
                labelled = self._name(image.groundtruth.classes[one.label])
            if (row := one.detection) != UNMATCHED:
                guess = [self._name(found.classes[row]), f"{found.scores[row]:.2f}"]
            rows.append([image.name, one.problem.value, labelled, *guess])
        return ["labels to check in", "problem", "labelled", "looks like", "score"], rows

    def _advice_on_confusions(self) -> Iterator[str]:
        found, confusions = self.analysis, _confusions(self.confused_objects())
        for (labelled, detected), count in confusions.most_common(3):
            sizes = [found.classes[number].objects for number in (labelled, detected)]
            is_rare = count < max(2, 0.05 * min(filter(None, sizes), default=0))
            # Wrong labels teach the model the opposite mistake too, on objects that are right.
            is_echo = 2 * count <= confusions[detected, labelled]
            if is_rare or is_echo:
                continue
            images = dict.fromkeys(
                found.images[error.image].name
                for error in self.confused_objects()
                if (error.labelled, error.detected) == (labelled, detected)
            )
            yield (
                f'{counted(count, "object")} labelled "{self._name(labelled)}" look like'
                f' "{self._name(detected)}" to the model. Check those labels in'
                f" {listed(list(images), 3)}."
            )

    def _advice_on_weak_spots(self, present: Mapping[int, ClassAnalysis]) -> Iterator[str]:
        weakest = min(present, key=lambda number: present[number].average_precision)
        lowest = present[weakest].average_precision
        others = [one.average_precision for number, one in present.items() if number != weakest]
        if unlearnt := [self._name(number) for number in present if not self._has_learnt(number)]:
            yield (
                f"The model has not learnt {listed(unlearnt, 5)}: it finds under a third of those "
                "objects. Add photos of them."
            )
        elif others and lowest < 0.75 * statistics.fmean(others):
            yield (
                f'The weakest class is "{self._name(weakest)}", with an AP of {lowest:.2f}. More'
                " photos of it will help most."
            )

    def _advice_on_small_objects(self) -> Iterator[str]:
        found, errors = self.analysis, len(self.analysis.errors)
        small = sum(error.size == "small" for error in found.errors)
        recall = {
            size: found.found_by_size[size] / count
            for size, count in found.objects_by_size.items()
            if count >= _FEW_OBJECTS
        }
        if "small" in recall and small > errors / 2:
            yield f"{small} of its {errors} errors are on small objects. {self.to_enlarge}"
        elif recall.get("small", 1) < 0.75 * max(recall.values(), default=0):
            yield f"It misses {1 - recall['small']:.0%} of the small objects. {self.to_enlarge}"

    def advice(self) -> list[str]:
        present = {n: one for n, one in self.analysis.classes.items() if one.objects}
        if not present:
            return ["These images have no objects, so they cannot tell how good the model is."]
        if self.analysis.overall.f1.max(initial=0) < 0.1:
            return [
                "The model has hardly learnt. Look at the pictures of `check --pictures` to see"
                " that the boxes are on the objects, and start from pretrained weights."
                f" {self.to_train_longer}".strip(),
                *self._advice_on_small_objects(),
            ]
        sentences = list(self._advice_on_confusions())
        if sentences and not self.on_training_photos:
            sentences.append(
                "If those labels are wrong, others probably are too."
                " `report --training_photos` checks the training photos."
            )
        sentences += self._advice_on_small_objects()
        sentences += self._advice_on_weak_spots(present)
        sentences += self._advice_on_commonest_error()
        if not self.on_training_photos:
            sentences += self._advice_on_test_set(present)
        return sentences

    def _advice_on_commonest_error(self) -> Iterator[str]:
        if not (errors := self.analysis.errors):
            yield "The model makes no errors on these photos. Try it on new ones."
            return
        ((kind, count),) = collections.Counter(error.kind for error in errors).most_common(1)
        advice = _ADVICE_BY_KIND[kind]
        of_other_class = sum(e.kind is kind and e.labelled != e.detected for e in errors)
        if kind is Kind.DUPLICATE and of_other_class > count / 2:
            count, advice = of_other_class, _ADVICE_ON_SECOND_CLASSES
        yield f"{count} of its {len(errors)} errors are {advice}."
        lacks_a_class = not all(map(self._has_learnt, self.weakest_first))
        if self.to_train_longer and (kind in (Kind.MISSED, Kind.LOOSE_BOX) or lacks_a_class):
            yield self.to_train_longer

    def _advice_on_test_set(self, present: Mapping[int, ClassAnalysis]) -> Iterator[str]:
        if few := [self._name(n) for n, one in present.items() if one.objects < _FEW_OBJECTS]:
            yield (
                f"There are under {_FEW_OBJECTS} test objects of {listed(few, 5)}, so those figures"
                " are uncertain."
            )
        if untested := [name for n, name in self.analysis.names.items() if n not in present]:
            yield (
                f"There is no test object of {listed(untested, 5)}, so the score says nothing of "
                "that. Add test photos."
            )

    def _caption(self, error: Outcome) -> str:
        if error.kind is Kind.MISSED:
            return f"missed {self._name(error.labelled)}"
        guess = drawing.caption(self._name(error.detected), error.score)
        if error.kind is Kind.WRONG_CLASS:
            return f"{guess}, labelled {self._name(error.labelled)}"
        return f"{guess}, {'not labelled' if error.kind is Kind.BACKGROUND else error.kind.value}"

    def draw_worst(self, example_of: Callable[[int], Example]) -> None:
        """Draws the worst images, starting with those that have the surest wrong classes."""
        by_image = collections.defaultdict(list)
        for error in self.analysis.errors:
            by_image[error.image].append(error)
        confused = list(dict.fromkeys(error.image for error in self.confused_objects()))
        worst = sorted(by_image, key=lambda n: -sum(error.score or 0.5 for error in by_image[n]))
        chosen = list(dict.fromkeys([*confused[: WORST_IMAGES * 2 // 3], *worst]))
        for number in chosen[:WORST_IMAGES]:
            example = example_of(number)
            errors = sorted(by_image[number], key=lambda e: e.kind is not Kind.WRONG_CLASS)
            picture = Image.fromarray(example.image)
            scale = min(max(*picture.size, _SHORTEST_PICTURE), _LONGEST_PICTURE) / max(picture.size)
            picture = picture.resize(
                (max(round(picture.width * scale), 1), max(round(picture.height * scale), 1))
            )
            drawing.draw(
                picture, [drawing.Mark(box, (60, 220, 90)) for box in example.objects.boxes], 1
            )
            marks = [
                drawing.Mark(self._box(e), _COLOURS[e.kind][1], self._caption(e)) for e in errors
            ]
            drawing.draw(picture, marks, fit=True)
            kinds = collections.Counter(error.kind for error in errors)
            summary = ", ".join(
                f"{count} {kind.value} ({_COLOURS[kind][0]})" for kind, count in kinds.items()
            )
            self.worst_images.append(
                WorstImage(
                    self.analysis.images[number].name, summary, photos.encoded(picture, "JPEG")
                )
            )

    def text(self) -> str:
        tables = [
            self.class_table(),
            self.error_table(),
            self.confusion_table(),
            self.suspect_table(20),
        ]
        parts = [
            self.summary(),
            *(console.table(*table) for table in tables if table[1]),
            *self.advice(),
        ]
        return "\n\n".join(parts)

    def _suspected_classes(self) -> Iterator[dict[str, Any]]:
        for one in self._suspects:
            if one.problem is suspects.Problem.WRONG_CLASS:
                image = self.analysis.images[one.image]
                yield {
                    "image": image.name,
                    "box": image.detections.boxes[one.detection].tolist(),
                    "score": float(image.detections.scores[one.detection]),
                    "labelled": self._name(image.groundtruth.classes[one.label]),
                    "detected": self._name(image.detections.classes[one.detection]),
                }

    def as_json(self) -> dict[str, Any]:
        found = self.analysis

        def figures(curve: Curve) -> dict[str, Any]:
            precision, recall = curve.at(found.threshold)
            return {
                "precision": precision,
                "recall": recall,
                "best_threshold": curve.best_threshold,
                "curve": curve.thinned(),
            }

        return {
            "version": JSON_VERSION,
            "step": self.step,
            "images": len(found.images),
            **figures(found.overall),
            "classes": [
                {"id": number, "name": self._name(number), "objects": one.objects}
                | {"average_precision": one.average_precision if one.objects else None}
                | {"count_error": self._count_errors.get(number, 0.0)}
                | figures(one.curve)
                for number, one in found.classes.items()
            ],
            "confusion": [
                {"labelled": found.names.get(a), "detected": found.names.get(b), "count": count}
                for (a, b), count in sorted(found.confusion.items())
            ],
            "errors": self._errors_by_size(),
            "objects_by_size": {size: found.objects_by_size[size] for size in SIZES},
            "found_by_size": {size: found.found_by_size[size] for size in SIZES},
            "suspected_labels": list(self._suspected_classes()),
            "worst_images": [
                {"image": one.name, "errors": one.summary} for one in self.worst_images
            ],
            "advice": self.advice(),
        }
