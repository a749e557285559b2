"""Bootstrapping where the model disagrees with the label, worked out by hand."""

from math import log

import pytest
from google.protobuf import text_format

from object_detection.architectures.losses import anchor_losses
from object_detection.protos import losses_pb2
from object_detection.system.runtime import tf


def test_a_hard_bootstrap_mixes_the_models_verdict_into_the_target():
    text = "bootstrapped_sigmoid { alpha: 0.6 hard_bootstrap: true }"
    config = text_format.Parse(text, losses_pb2.ClassificationLoss())
    # The model gives 0.75 where the label is 0, so the target becomes 0.4.
    loss = anchor_losses.classification(config, tf.constant([log(3)]), tf.constant([0.0]))
    assert float(loss) == pytest.approx(-0.4 * log(0.75) - 0.6 * log(0.25), rel=1e-5)
