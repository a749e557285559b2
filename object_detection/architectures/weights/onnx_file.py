"""The convolutions of an ONNX file, read without the onnx package."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from google.protobuf.message import DecodeError

from object_detection.common import console
from object_detection.common.arrays import Array
from object_detection.common.errors import InputError
from object_detection.protos import onnx_pb2
from object_detection.storage import files

MAX_BYTES = 10**9
_TYPES = {1: "<f4", 10: "<f2"}


@dataclass(frozen=True)
class Convolution:
    kernel: Array
    """[outputs, inputs, height, width] float32."""
    bias: Array


@dataclass(frozen=True)
class Network:
    convolutions: list[Convolution]
    """Ordered by the wiring alone: each comes after all of its first input, then its second."""
    operations: set[str]


def _in_wiring_order(graph: onnx_pb2.Graph) -> Iterator[onnx_pb2.Node]:
    nodes, seen = list(graph.node), set[int]()
    maker = {name: number for number, node in enumerate(nodes) for name in node.output}
    stack = [(maker.get(output.name), False) for output in reversed(graph.output)]
    while stack:
        number, has_inputs = stack.pop()
        if number is None:
            continue
        if has_inputs:
            yield nodes[number]
        elif number not in seen:
            seen.add(number)
            stack.append((number, True))
            stack += [(maker.get(name), False) for name in reversed(nodes[number].input)]


def _array(tensor: onnx_pb2.Tensor | None, where: str) -> Array:
    if tensor is None or tensor.data_type not in _TYPES:
        raise InputError(f"{where} has weights that are not plain floats. Use an unquantized file.")
    dtype = np.dtype(_TYPES[tensor.data_type])
    raw = tensor.raw_data or np.array(tensor.float_data, dtype).tobytes()
    if min(tensor.dims, default=0) < 1 or len(raw) != math.prod(tensor.dims) * dtype.itemsize:
        raise InputError(
            f"{where} lacks the values of {tensor.name!r}. Export it again as one file, with no "
            "external data."
        )
    return np.frombuffer(raw, dtype).reshape(tensor.dims).astype(np.float32)


def read(path: str, place: str) -> Network:
    where = f"{place}: {path}"
    if files.size(path) > MAX_BYTES:
        raise InputError(f"{where} is above the limit of {console.size(MAX_BYTES)} for weights.")
    try:
        graph = onnx_pb2.Model.FromString(files.read(path)).graph
    except DecodeError:
        graph = onnx_pb2.Graph()
    if not graph.node:
        raise InputError(f"{where} is not an ONNX file, or is cut off. Download it again.")
    tensors = {tensor.name: tensor for tensor in graph.initializer}
    network = Network([], set())
    for node in _in_wiring_order(graph):
        network.operations.add(str(node.op_type))  # Damaged text comes as bytes.
        inputs = [tensors.get(name) for name in node.input if name]
        if node.op_type == "Constant" and node.attribute:
            tensors[node.output[0]] = node.attribute[0].t
        elif node.op_type == "Identity" and inputs and inputs[0] is not None:
            tensors[node.output[0]] = inputs[0]  # An exporter stores equal weights once.
        elif node.op_type == "Conv" and len(inputs) > 1:
            kernel, *bias = (_array(one, where) for one in inputs[1:3])
            zeros = np.zeros(len(kernel), np.float32)
            network.convolutions.append(Convolution(kernel, bias[0] if bias else zeros))
    return network
