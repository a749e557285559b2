"""The advice that follows from an analysis."""

import dataclasses

import pytest

from object_detection.evaluation import analysis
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


def test_an_object_that_is_also_found_under_its_label_counts_as_confused():
    pairs = [(1, [2, 1])] * 4 + [(1, [2])] * 2 + [(2, [2, 2])] + [(2, [2])] * 4
    assert report(pairs, {1: "cat", 2: "dog"}).advice()[0].startswith("6 objects")


def test_the_matrix_of_many_classes_shows_the_confused_ones():
    pairs = [(number, [number]) for number in range(1, 91)] + [(80, [85])] * 3
    header, rows = report(pairs, {n: f"class {n}" for n in range(1, 91)}).confusion_table()
    row = next(row for row in rows if row[0] == "class 80")
    assert len(rows) == 16 and row[header.index("class 85")] == 3
