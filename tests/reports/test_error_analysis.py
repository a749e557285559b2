"""The advice that follows from an analysis."""

import dataclasses

import pytest

from object_detection.config import loader
from object_detection.config.pipeline import Source
from object_detection.evaluation import analysis
from object_detection.reports import remedies
from object_detection.reports.error_analysis import ErrorReport
from tests.support import evaluated_image

BOX = [0.1, 0.1, 0.6, 0.6]


def report(pairs, names):
    """Makes an image for each pair of a labelled class and the classes that are detected on it."""
    images = [
        evaluated_image([BOX], [BOX] * len(found), [labelled], found) for labelled, found in pairs
    ]
    images = [dataclasses.replace(one, name=f"{n}.jpg") for n, one in enumerate(images)]
    return ErrorReport(analysis.analyze(images, names), 1, "test.record")


@pytest.mark.parametrize(("opposite", "sentences"), [(0, 1), (3, 1), (5, 2)])
def test_a_rarer_opposite_confusion_is_not_blamed_on_labels(opposite, sentences):
    pairs = [(1, [2])] * 6 + [(2, [1])] * opposite + [(1, [1]), (2, [2])] * 20
    advice = [one for one in report(pairs, {1: "cat", 2: "dog"}).advice() if "look like" in one]
    assert len(advice) == sentences
    assert advice[0].startswith('6 objects labelled "cat" look like "dog"') and "0.jpg" in advice[0]


def test_an_object_that_is_also_found_is_a_suspect_and_the_advice_counts_as_the_matrix():
    pairs = [(1, [2, 1, 1])] * 4 + [(1, [2])] * 2 + [(1, [1, 1])] + [(2, [2])] * 4
    found = report(pairs, {1: "cat", 2: "dog"})
    assert len(found.as_json()["suspected_labels"]) == 6
    assert found.advice()[0].startswith("2 objects") and found.analysis.confusion[1, 2] == 2


def test_the_matrix_of_many_classes_shows_the_confused_ones():
    pairs = [(number, [number]) for number in range(1, 91)] + [(80, [85])] * 3
    header, rows = report(pairs, {n: f"class {n}" for n in range(1, 91)}).confusion_table()
    row = next(row for row in rows if row[0] == "class 80")
    assert len(rows) == 16 and row[header.index("class 85")] == 3


def test_a_class_that_is_not_learnt_is_not_blamed_on_its_labels():
    found = report([(1, [2])] * 2 + [(2, [2])] * 20, {1: "bus", 2: "car", 3: "van"})
    advice = " ".join(found.advice())
    assert not found.confused_objects() and "labels" not in advice
    assert "has not learnt bus" in advice and "no test object of van" in advice


@pytest.mark.parametrize(("box", "is_advised"), [([0, 0, 0.05, 0.05], True), (BOX, False)])
@pytest.mark.parametrize("hits", [0, 10])
def test_errors_on_small_objects_bring_the_advice_to_enlarge_them(box, is_advised, hits):
    images = [evaluated_image([box], [box] * (n < hits)) for n in range(20)]
    found = ErrorReport(analysis.analyze(images, {1: "car"}), 1, "test.record", "Use tiles.")
    assert any("Use tiles." in one for one in found.advice()) == is_advised


@pytest.mark.parametrize(
    ("more", "photo_side", "words"),
    [
        ("", 80, "Raise the sizes"),
        ("", 300, "tiling { size: 64 overlap: 12 }"),
        ("tiling { size: 64 overlap: 8 }", 300, "Lower tiling's size"),
    ],
)
def test_the_advice_to_enlarge_names_the_line(project, more, photo_side, words):
    project.edit("image_resizer {", "image_resizer { " + more)
    images = [dataclasses.replace(evaluated_image([], []), size=(photo_side, 50))]
    advice = remedies.to_enlarge(loader.load(Source(str(project.config))), images)
    assert words in advice and "pipeline.config, line 3" in advice.replace(":3", ", line 3")
