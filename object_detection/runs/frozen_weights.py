"""Reads the weights out of a frozen graph, which is often all that a user has left of a model."""

from __future__ import annotations

from object_detection.common.errors import InputError
from object_detection.runs.checkpoints.bundle import Values
from object_detection.storage import files


def read(path: str, place: str) -> Values:
    """Returns a frozen graph's constants, which have the names of its former variables."""
    from google.protobuf.message import DecodeError

    from object_detection.system.runtime import tf

    try:
        nodes = tf.GraphDef.FromString(files.read(path)).node
    except DecodeError:
        nodes = []
    floats = (
        n for n in nodes if n.op == "Const" and n.attr["dtype"].type == tf.float32.as_datatype_enum
    )
    values = {node.name: tf.make_ndarray(node.attr["value"].tensor) for node in floats}
    if not any(name.endswith(("weights", "kernel")) for name in values):
        raise InputError(
            f"{place}: {path} is damaged, or is no frozen graph whose weights have kept their"
            " names. Name a frozen_inference_graph.pb, or the model.ckpt that it was made from."
        )
    return values
