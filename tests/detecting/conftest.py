"""A stand-in for an export, which finds patches of pure colour and needs no TensorFlow."""

import numpy as np
import pytest

from object_detection.evaluation.structures import Detections
from object_detection.exporting.exported_model import ExportedModel


class Runner:
    """Finds the red patch as class 1, the green one as 2 and the blue one as 3."""

    def __init__(self):
        self.calls, self.after_call = 0, lambda: None

    def run(self, image):
        self.calls += 1
        self.after_call()
        rows = []
        for channel in range(3):
            others = np.delete(image, channel, axis=2).max(axis=2)
            ys, xs = np.nonzero((image[:, :, channel] > 180) & (others < 80))
            if len(ys):
                box = np.divide(
                    [ys.min(), xs.min(), ys.max() + 1, xs.max() + 1], image.shape[:2] * 2
                )
                rows.append([*box, 0.9 - 0.1 * channel, channel + 1])
        table = np.reshape(rows, (-1, 6))
        return Detections(table[:, :4], table[:, 4], table[:, 5].astype(int))


@pytest.fixture
def model(tmp_path, monkeypatch):
    """Makes every export this model, and `tmp_path` the working folder."""
    fake = ExportedModel(Runner(), {1: "red", 2: "green", 3: "blue"}, {"best_threshold": 0.4})
    monkeypatch.setattr(ExportedModel, "open", lambda path: fake)
    monkeypatch.chdir(tmp_path)
    return fake
