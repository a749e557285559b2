"""Blank classes, which keep TFLite's detection op from losing a real one.

When it suppresses within each class on N threads, that op skips class number N, counted from 0. So
a file gives it `COUNT` classes that never score before its own, and subtracts that afterwards.
"""

from __future__ import annotations

from object_detection.protos import ssd_pb2
from object_detection.system.runtime import tf

COUNT = 64
TENSOR = b"classes_after_blanks"
"""The name of the op's output of classes, in a file where more ops follow."""
MOST_SAFE_CLASSES = 2
"""The most classes that need no blanks: one thread skips none, and two skip the third."""


def prepended(scores: tf.Tensor, config: ssd_pb2.Ssd) -> tf.Tensor:
    """Returns the scores [1, A, COUNT + num_classes], blanks first and without a background."""
    threshold = config.post_processing.batch_non_max_suppression.score_threshold
    real, blank = scores[:, :, -config.num_classes :], threshold - 1 if threshold < 0 else 0
    return tf.pad(real, [[0, 0], [0, 0], [COUNT, 0]], constant_values=blank)
