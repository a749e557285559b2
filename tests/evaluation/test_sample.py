"""eval_sample_size."""

import pytest

import object_detection as od
from object_detection.evaluation.evaluation_set import sample_with_every_class


@pytest.mark.parametrize(("classes", "size", "count"), [(3, 50, 50), (40, 50, 50), (200, 50, 200)])
def test_the_sample_is_fixed_and_has_every_class(classes, size, count):
    def classes_of(number):
        return {number if number < classes else 0}

    first, second = (sample_with_every_class(range(5000), size, classes_of, classes) for _ in "12")
    assert first == second and len(first) == count
    assert set().union(*map(classes_of, first)) == set(range(classes))


def test_only_the_trainer_takes_the_sample(shallow_backbone, project, capsys):
    log = project.configure("num_steps: 1 eval_interval_steps: 1 eval_sample_size: 2").train().err
    assert "on 2 of 6 images" in log
    od.evaluate(project.config, project.run)
    assert "on 6 of 6 images" in capsys.readouterr().err
