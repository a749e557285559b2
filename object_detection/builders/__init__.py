"""TF1's builders are not here. An old script that imports one is told what to run instead."""

from object_detection import tf1_internals


def __getattr__(name: str) -> object:
    tf1_internals.refuse(__name__, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
