"""The ranking of labels to check, on photos whose detections are made up."""

from object_detection.evaluation import suspects
from object_detection.evaluation.suspects import Problem
from tests.support import evaluated_image

A, B, FAR = [0.1, 0.1, 0.2, 0.2], [0.5, 0.5, 0.6, 0.6], [0.8, 0.8, 0.9, 0.9]
BESIDE_B = [0.5, 0.6, 0.6, 0.7]


def ranked(*images):
    return [(one.image, one.problem) for one in suspects.find(images)]


def test_right_labels_and_empty_photos_have_no_suspects():
    assert not ranked(evaluated_image([A, B], [A, B]), evaluated_image([], []))


def test_a_box_beside_its_object_ranks_above_one_that_is_only_missed():
    missed, slipped = evaluated_image([A, B], [A]), evaluated_image([A, B], [A, BESIDE_B])
    labels = [one for one in ranked(missed, slipped) if one[1] is Problem.FITS_NOTHING]
    assert labels == [(1, Problem.FITS_NOTHING), (0, Problem.FITS_NOTHING)]


def test_a_class_that_is_out_of_place_ranks_higher_unless_it_always_is():
    missed, odd = evaluated_image([A, B], [A]), evaluated_image([A, B], [A], [1, 2])
    usual = evaluated_image([A, B], [A, B], [2, 2], [2, 2])
    assert [image for image, _ in ranked(missed, odd, usual)] == [1, 0]
    assert [image for image, _ in ranked(missed, odd)] == [0, 1]


def test_another_class_and_a_sure_detection_with_no_label_are_named():
    image = evaluated_image([A], [FAR, A], [1], [1, 2])
    assert ranked(image) == [(0, Problem.MISSING_BOX), (0, Problem.WRONG_CLASS)]
