"""Where a burn-in ends, and how a schedule follows the length of its run."""

import pytest
from google.protobuf import text_format

from object_detection.engine import schedules
from object_detection.protos import optimizer_pb2


def rate(text, step, last_step=0):
    config = text_format.Parse(text, optimizer_pb2.LearningRate())
    return schedules.learning_rate(config, step, last_step)


def test_a_burn_in_with_no_rate_of_its_own_holds_the_initial_rate():
    text = (
        "exponential_decay_learning_rate { initial_learning_rate: 2 burnin_steps: 4 decay_steps: 1"
        " decay_factor: 0.5 }"
    )
    assert [rate(text, step) for step in (0, 3, 4, 5)] == [2, 2, 2, 1]


@pytest.mark.parametrize(
    ("scales", "last_step", "rates"),
    [
        ("true", 300, {50: 1.5, 100: 2, 200: 1, 300: 0}),
        ("true", 6, {1: 1.5, 4: 1, 6: 0}),
        ("true", 0, {5: 1.5, 20: 1}),
        ("false", 300, {5: 1.5, 20: 1}),
    ],
)
def test_a_cosine_schedule_stretches_to_the_last_step_on_request(scales, last_step, rates):
    text = (
        "cosine_decay_learning_rate { learning_rate_base: 2 total_steps: 30 warmup_steps: 10"
        f" warmup_learning_rate: 1 scale_to_num_steps: {scales} }}"
    )
    assert {step: rate(text, step, last_step) for step in rates} == pytest.approx(rates)
