"""The detectors and their parts."""

# tf_slim would otherwise load TensorFlow before its kernels and its log level have been chosen.
from object_detection.system import runtime  # noqa: F401
