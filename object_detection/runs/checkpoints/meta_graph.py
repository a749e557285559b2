"""A small .meta file: the variables and a saver, for tf.train.import_meta_graph.

It is put together as a message, because a Saver takes seconds to build for a thousand variables.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from object_detection.storage import files
from object_detection.system.runtime import tf, variable_pb2

_WRITER = "object-detection-trainer 2"
"""Our first release wrote no such name."""
_HEAD_BYTES = 2**21
"""A .meta file of ours names its saver's inputs within this many bytes."""


def is_from_first_release(path: str) -> bool:
    head = files.read(path, _HEAD_BYTES) if files.exists(path) else b""
    return b"save/slices" in head and _WRITER.encode() not in head


def without(path: str, is_dropped: Callable[[str], bool]) -> bytes | None:
    """Returns a .meta file of ours with fewer variables, or None for another writer's."""
    if not files.exists(path) or _WRITER.encode() not in files.read(path, _HEAD_BYTES):
        return None
    nodes = tf.MetaGraphDef.FromString(files.read(path)).graph_def.node
    return serialized(
        tuple(
            (
                node.name,
                tf.as_dtype(node.attr["dtype"].type).name,
                tuple(one.size for one in node.attr["shape"].shape.dim),
            )
            for node in nodes
            if node.op == "VariableV2" and not is_dropped(node.name)
        )
    )


@functools.lru_cache(maxsize=2)
def serialized(variables: tuple[tuple[str, str, tuple[int, ...]], ...]) -> bytes:
    """Returns a .meta file for variables that are given by name, type and shape."""
    meta = tf.MetaGraphDef()
    meta.meta_info_def.meta_graph_version = _WRITER
    meta.graph_def.versions.producer = 134  # TensorFlow 1.15's.

    def node(name: str, op: str, *inputs: str) -> Any:
        return meta.graph_def.node.add(name=name, op=op, input=inputs).attr

    def strings(name: str, value: str | list[str]) -> None:
        attributes = node(name, "Const")
        attributes["dtype"].type = tf.string.as_datatype_enum
        attributes["value"].tensor.CopyFrom(tf.make_tensor_proto(value, tf.string))

    names = [name for name, _, _ in variables]
    types = [tf.as_dtype(dtype).as_datatype_enum for _, dtype, _ in variables]
    strings("save/path", "model")
    strings("save/names", names)
    strings("save/slices", [""] * len(names))
    arguments = ("save/path", "save/names", "save/slices")
    node("save/read", "RestoreV2", *arguments)["dtypes"].list.type.extend(types)
    for index, (name, _, shape) in enumerate(variables):
        attributes = node(name, "VariableV2")
        attributes["dtype"].type = types[index]
        attributes["shape"].shape.CopyFrom(tf.TensorShape(shape).as_proto())
        node(f"save/{index}", "Assign", name, f"save/read:{index}")["T"].type = types[index]
        definition = variable_pb2.VariableDef(
            variable_name=f"{name}:0", snapshot_name=f"{name}:0", initializer_name=f"save/{index}"
        )
        meta.collection_def["variables"].bytes_list.value.append(definition.SerializeToString())
    node("save/restore_all", "NoOp", *(f"^save/{index}" for index in range(len(names))))
    node("save/write", "SaveV2", *arguments, *names)["dtypes"].list.type.extend(types)
    node("save/done", "Identity", "save/path", "^save/write")["T"].type = tf.string.as_datatype_enum
    meta.saver_def.filename_tensor_name = "save/path:0"
    meta.saver_def.save_tensor_name = "save/done:0"
    meta.saver_def.restore_op_name = "save/restore_all"
    meta.saver_def.version = tf.train.SaverDef.V2
    return bytes(meta.SerializeToString(deterministic=True))
