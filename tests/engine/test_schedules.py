import pytest
from google.protobuf import text_format

from object_detection.engine import schedules
from object_detection.protos import optimizer_pb2

DECAY = (
    "exponential_decay_learning_rate {{ initial_learning_rate: 1 decay_steps: 10 decay_factor: 0.25"
    " {} }}".format
)
MANUAL = (
    "manual_step_learning_rate {{ initial_learning_rate: 1 {} schedule {{ step: 10 learning_rate: 3"
    " }} }}".format
)
COSINE = (
    "cosine_decay_learning_rate {{ learning_rate_base: 2 total_steps: 30 warmup_learning_rate: 1"
    " warmup_steps: 10 {} }}".format
)


@pytest.mark.parametrize(
    ("text", "rates"),
    [
        ("constant_learning_rate { learning_rate: 0.5 }", {0: 0.5, 99: 0.5}),
        (DECAY(""), {0: 1, 9: 1, 10: 0.25, 25: 0.0625}),
        (DECAY("staircase: false"), {5: 0.5}),
        (DECAY("min_learning_rate: 0.125"), {100: 0.125}),
        (DECAY("burnin_steps: 4 burnin_learning_rate: 0.5"), {3: 0.5, 4: 1, 13: 1, 14: 0.25}),
        (MANUAL(""), {9: 1, 10: 3}),
        (MANUAL("warmup: true"), {0: 1, 5: 2, 11: 3}),
        (MANUAL("schedule { step: 0 learning_rate: 7 }"), {0: 7, 10: 3}),
        (COSINE(""), {0: 1, 5: 1.5, 10: 2, 20: 1, 30: 0, 31: 0}),
        (COSINE("hold_base_rate_steps: 10"), {20: 2, 25: 1}),
    ],
)
def test_learning_rates(text, rates):
    config = text_format.Parse(text, optimizer_pb2.LearningRate())
    assert {step: schedules.learning_rate(config, step) for step in rates} == pytest.approx(rates)
