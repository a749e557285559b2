"""The check of an installation that tutorials begin with: a small model of each kind must run."""

from __future__ import annotations

import sys
import unittest
from typing import Any

import numpy as np

from object_detection.architectures.weights import restore
from object_detection.common.version import __version__
from object_detection.config import loader, pipeline
from object_detection.engine import devices
from object_detection.evaluation.eval_graph import GraphPredictor
from object_detection.exporting import inference_graph
from object_detection.system.runtime import tf
from object_detection.zoo import catalog


class InstallCheck(unittest.TestCase):
    def _detects(self, name: str, **changes: int) -> None:
        source = pipeline.Source(str(catalog.starting_configs()[name]))
        model = loader.load(source, loader.Use.MODEL).message.model
        detector: Any = pipeline.detector(model)
        detector.MergeFrom(type(detector)(num_classes=2, **changes))
        size = detector.image_resizer.fixed_shape_resizer
        size.height = size.width = 128
        values = {
            key: np.full(shape, 0 if restore.is_kernel(key) else 1, np.float32)
            for key, shape in inference_graph.weight_shapes(model).items()
        }
        predictor = GraphPredictor(model, averages=False, regularizes=False, use_gpu=True)
        self.addCleanup(predictor.close)
        predictor.load(values, name, with_masks=False)
        (found,) = predictor.predict([np.zeros((96, 128, 3), np.uint8)])
        self.assertGreater(len(found.boxes), 0)
        self.assertTrue(np.isfinite(found.boxes).all() and np.isfinite(found.scores).all())

    def test_yolox(self) -> None:
        self._detects("yolox_nano")

    def test_ssd_of_tf1(self) -> None:
        self._detects("ssd_mobilenet_v1")

    def test_ssd_of_tf2(self) -> None:
        self._detects("tf2_fpnlite")

    def test_faster_rcnn(self) -> None:
        self._detects("faster_rcnn_inception_v2", first_stage_max_proposals=8)


def main() -> int:
    """Prints what is installed and each model's result, and last of all OK or FAILED."""
    device = devices.choose(1, False, None).description
    print(f"object-detection-trainer {__version__} with TensorFlow {tf.__version__}, on {device}.")
    tests = unittest.defaultTestLoader.loadTestsFromTestCase(InstallCheck)
    runner = unittest.TextTestRunner(sys.stdout, verbosity=2, warnings="ignore")
    return 0 if runner.run(tests).wasSuccessful() else 1
