"""Early stopping and reduce_on_plateau, as a ledger works them out from its scores."""

import itertools
import json

import pytest
from google.protobuf import text_format

from object_detection.policy.cadence import Cadence, Moment
from object_detection.policy.rules import Rules
from object_detection.policy.scores import Measurement, Score
from object_detection.protos import train_pb2
from object_detection.runs import ledger

MEASUREMENT = Measurement("pascal", 6)
PLATEAU = "reduce_on_plateau { patience: 2 factor: 0.5 min_factor: 0.2 }"


def scored(folder, text, values):
    """Returns the factor after each score, and ends where the run would stop early."""
    rules = Rules.of(text_format.Parse(text, train_pb2.TrainConfig()))
    book = ledger.Ledger(measurement=MEASUREMENT, plateau=rules.plateau)
    file, factors = ledger.LedgerFile(str(folder), book), []
    for step, value in enumerate(values, 1):
        unscheduled = isinstance(value, str)
        score = Score(step, {"mAP": float(value)}, MEASUREMENT, "", unscheduled=unscheduled)
        file.record(scored=score, seconds=step, stopping=rules.stopping)
        assert ledger.read(str(folder)) == book, "a restart finds the same"
        factors.append(book.rate_factor)
        if rules.stopping and book.stops_early(rules.stopping):
            break
    return factors


@pytest.mark.parametrize(
    ("text", "values", "factors"),
    [
        (PLATEAU, [0.5] * 9, [1, 1, 0.5, 0.5, 0.25, 0.25, 0.2, 0.2, 0.2]),
        (PLATEAU, [0.5, 0.4, 0.6, 0.5, 0.5, 0.7], [1, 1, 1, 1, 0.5, 0.5]),
        (PLATEAU, [0, 0, 0, 0], [1, 1, 1, 1]),
        (PLATEAU, [0.5, "0.1", "0.1", 0.5, 0.5], [1, 1, 1, 1, 0.5]),
        ("reduce_on_plateau { patience: 1 }", [0.5] * 4, [1, 0.1, 0.01, 0.01]),
        # Early stopping waits for each lower rate, whichever patience is the shorter.
        (
            PLATEAU + "early_stopping { patience: 1 }",
            [0.5] * 20,
            [1, 1, *[0.5] * 2, *[0.25] * 2, 0.2, 0.2],
        ),
        (
            PLATEAU + "early_stopping { patience: 3 }",
            [0.5] * 20,
            [1, 1, *[0.5] * 2, *[0.25] * 2, *[0.2] * 4],
        ),
        ("early_stopping { target: 0.9 }", [*[0.5] * 9, 0.9, 1], [1] * 10),
        ("early_stopping { target: 0.9 patience: 2 }", [0.5] * 9, [1] * 3),
        ("early_stopping { target: 0.2 mode: MIN }", [0.5, 0.3, 0.1, 0.1], [1] * 3),
    ],
)
def test_the_rate_and_the_end(tmp_path, text, values, factors):
    assert scored(tmp_path, text, values) == factors


def test_a_number_that_an_edit_has_spoilt_is_damage(tmp_path):
    scored(tmp_path, PLATEAU, [0.5])
    path = tmp_path / ledger.NAME
    path.write_text(json.dumps(json.loads(path.read_text()) | {"reductions": {"3": "x"}}) + "\n")
    with pytest.raises(ledger.DamagedLedger):
        ledger.read(str(tmp_path))


OPEN_ENDED = """eval_interval_steps: 60 eval_interval_fraction: 0.1
    early_stopping { patience_fraction: 0.33 min_delta: 0.005 min_steps: 500 }"""


@pytest.mark.parametrize(
    ("curve", "least", "most"),
    [
        (lambda step: min(step / 200, 1) * 0.8, 500, 600),
        (lambda step: min(step / 4000, 1) * 0.8, 5900, 6500),
        (lambda step: min(step / 400_000, 1) * 0.8, 590_000, 650_000),
        (lambda step: 0, 750, 900),
    ],
)
def test_a_run_of_any_length_ends_when_it_said_it_would(curve, least, most):
    rules = Rules.of(text_format.Parse(OPEN_ENDED, train_pb2.TrainConfig()))
    book, step, forecasts = ledger.Ledger(measurement=MEASUREMENT, stopping=rules.stopping), 0, []
    while not book.stops_early(rules.stopping):
        step = rules.evaluate.next_step(step)
        book.scores.append(Score(step, {"mAP": curve(step)}, MEASUREMENT, ""))
        if stall := book.stall(rules.stopping):
            forecasts.append(rules.stopping.last_step(stall, rules.evaluate))
    assert least <= step <= most and len(book.scores) < 120
    assert forecasts[-5:] == [step] * 5


@pytest.mark.parametrize(("steps", "fraction"), [(60, 0.1), (7, 0.13), (50, 0)])
def test_the_next_evaluation_is_where_the_cadence_has_it(steps, fraction):
    config = train_pb2.TrainConfig(eval_interval_steps=steps, eval_interval_fraction=fraction)
    cadence, due = Cadence(Rules.of(config), Moment(0, 0)), [0]
    for step in range(1, 5000):
        cadence.advance(step, 1)
        due += [step] * cadence.evaluation_due()
    assert [cadence.rules.evaluate.next_step(step) for step in due[:-1]] == due[1:]
    assert all(b - a <= max(steps, fraction * b) for a, b in itertools.pairwise(due))
