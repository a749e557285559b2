"""TensorFlow 1's training and evaluation scripts."""

from object_detection import tf1_internals


def __getattr__(name: str) -> object:
    tf1_internals.refuse(__name__, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
