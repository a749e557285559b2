"""Quantization-aware training, against what tools/quantized_case.py recorded from TF1."""

import json

import numpy as np
import pytest

from tests import support


@support.needs_shared
@pytest.mark.exhaustive
def test_a_step_and_an_export_match(tmp_path, monkeypatch):
    from tools import quantized_case

    expected = json.loads(quantized_case.RECORDED.read_text())
    quantized_case.prepare(tmp_path)
    monkeypatch.chdir(tmp_path)
    log = support.cli("train", *quantized_case.TRAIN).err
    support.cli("export", *quantized_case.EXPORT)
    ours = quantized_case.results(tmp_path, log)
    assert ours["variables"] == expected["variables"]
    assert ours["kernel_maxima"] == pytest.approx(expected["kernel_maxima"], rel=0.001)
    gaps = abs(np.subtract(ours["scores"], expected["scores"]))
    assert ours["loss"] == pytest.approx(expected["loss"], rel=0.001)
    # Rounding makes gradients jump, so we must be as near to TF1 as it is to itself after a nudge.
    bound = np.mean(expected["noise"], axis=0) + 3 * np.std(expected["noise"], axis=0, ddof=1)
    assert (quantized_case.spread(ours["moves"], expected["moves"]) <= bound).all()
    assert np.percentile(gaps, 90) <= 0.002
