"""The steps that fit into init's --minutes."""

import pytest

from object_detection.api import timing


def test_the_stopwatch_parts_what_repeats_from_what_happens_once():
    now = [0.0]
    stopwatch = timing.Stopwatch(lambda: now[0])
    for step in range(1, 11):
        now[0] += 20.5 if step == 1 else 0.5
        stopwatch.after_step(step, {})
        if step % 5 == 0:
            now[0] += 7 if step == 5 else 3
            stopwatch.after_evaluation(step, {})
    now[0] += 1
    assert stopwatch.timings() == timing.Timings(fixed=25, step=0.5, evaluation=3)


@pytest.mark.parametrize(
    ("seconds", "steps"), [(28, 0), (28.5, 1), (60, 40), (205, 300), (204, 290), (3600, 7000)]
)
def test_evaluations_and_the_start_count(seconds, steps):
    assert timing.Timings(fixed=25, step=0.5, evaluation=3).steps_in(seconds) == steps
