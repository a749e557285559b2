"""Early stopping and reduce_on_plateau, as a ledger works them out from its scores."""

import json

import pytest
from google.protobuf import text_format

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
