"""Narrows the ranges of an 8-bit model's activations, so that their 256 levels lie closer.

The converter spreads the levels from the least to the greatest value that it has seen. Most then go
to rare outliers, and to values so negative that a sigmoid or a swish turns them all into 0.
"""

from __future__ import annotations

import collections
import copy
from collections.abc import Iterable

import numpy as np

from object_detection.common.arrays import Array
from object_detection.exporting.tflite import flatbuffer
from object_detection.system import runtime
from object_detection.system.runtime import tf
from object_detection.system.runtime import tflite_schema as schema

SATURATED = 6.25
"""Beyond this, a sigmoid is 0 or 1 in 8 bits."""
_CLIPPING_WEIGHT = 8.0
_Op = schema.BuiltinOperator
_WITH_BIAS = {_Op.CONV_2D, _Op.DEPTHWISE_CONV_2D}
_ANY_SCALE = _WITH_BIAS | {_Op.ADD, _Op.MUL}
"""Ops that take and give any scale."""
_SAME_SCALE = {
    _Op.CONCATENATION,
    _Op.RESHAPE,
    _Op.PAD,
    _Op.MAX_POOL_2D,
    _Op.RESIZE_NEAREST_NEIGHBOR,
}
"""Ops whose inputs and output must share one scale."""


def _groups(model: schema.ModelT) -> list[tuple[list[int], set[int]]]:
    """Returns the sets of tensors that share a scale which may change, each with its readers."""
    graph, group_of = model.subgraphs[0], dict[int, list[int]]()
    writers, readers = dict[int, int](), collections.defaultdict[int, set[int]](set)
    for op in graph.operators:
        kind = model.operatorCodes[op.opcodeIndex].builtinCode
        inputs = [n for n in op.inputs if graph.tensors[n].type == schema.TensorType.INT8]
        writers[output := op.outputs[0]] = kind
        group = group_of[output] = [output]
        for number in inputs:
            if kind not in _SAME_SCALE:
                readers[number].add(kind)
            elif number not in group:
                group += group_of.get(number, [number])
        group_of |= dict.fromkeys(group, group)
    found = []
    for group in {id(one): one for one in group_of.values()}.values():
        kinds = set().union(*(readers[number] for number in group))
        is_free = all(writers.get(number) in _ANY_SCALE | _SAME_SCALE for number in group)
        if is_free and kinds and kinds <= _ANY_SCALE | {_Op.LOGISTIC}:
            found.append((group, kinds))
    return found


def _histograms(content: bytes, groups: list[list[int]], batches: Iterable[list[Array]]) -> Array:
    """Returns [G, 256]: how often each group of tensors takes each level."""
    counts = np.zeros((len(groups), 256))
    with runtime.quiet():
        model = tf.lite.Interpreter(model_content=content, experimental_preserve_all_tensors=True)
        model.allocate_tensors()
    (entry,) = model.get_input_details()
    scale, zero_point = entry["quantization"]
    for (images,) in batches:
        feed = (images / scale + zero_point).round().clip(0, 255) if scale else images
        model.set_tensor(entry["index"], feed.astype(entry["dtype"]))
        model.invoke()
        for row, group in zip(counts, groups, strict=True):
            for levels in map(model.get_tensor, group):
                row += np.roll(np.bincount(levels.view(np.uint8).ravel(), minlength=256), 128)
    return counts


def best_range(values: Array, counts: Array) -> tuple[float, float]:
    """Returns the range around 0 with the least squared error of rounding and clipping."""
    lows, highs = np.append(values[values < 0], 0), np.append(values[values > 0], 0)
    below = (lows[:, None] - values).clip(0) ** 2 @ counts
    above = (values - highs[:, None]).clip(0) ** 2 @ counts
    rounding = ((highs - lows[:, None]) / 255) ** 2 / 12 * counts.sum()
    errors = rounding + _CLIPPING_WEIGHT * (below[:, None] + above)
    low, high = np.unravel_index(errors.argmin(), errors.shape)
    return float(lows[low]), float(highs[high])


def _rescale_bias(model: schema.ModelT, op: schema.OperatorT, factor: float) -> None:
    """Gives a convolution a copy of its bias, whose scale must follow that of its input."""
    tensors = model.subgraphs[0].tensors
    bias = copy.deepcopy(tensors[op.inputs[2]])
    values = np.frombuffer(model.buffers[bias.buffer].data, "<i4") / factor
    rounded = values.round().clip(-(2**31), 2**31 - 1).astype("<i4")
    bias.buffer = flatbuffer.add_buffer(model, rounded.tobytes())
    bias.quantization.scale = bias.quantization.scale * np.float32(factor)
    op.inputs = [*op.inputs[:2], len(tensors)]
    tensors.append(bias)


def narrowed(content: bytes, batches: Iterable[list[Array]]) -> bytes:
    """Returns the model with the best range for each activation, on these inputs."""
    model = flatbuffer.unpack(content)
    graph, groups, factors = model.subgraphs[0], _groups(model), {}
    histograms = _histograms(content, [group for group, _ in groups], batches)
    for (group, readers), counts in zip(groups, histograms, strict=True):
        old = graph.tensors[group[0]].quantization
        step = float(old.scale[0])
        values = (np.arange(-128, 128) - old.zeroPoint[0]) * step
        if _Op.LOGISTIC in readers and readers <= {_Op.LOGISTIC, _Op.MUL}:
            values = values.clip(-SATURATED, None if _Op.MUL in readers else SATURATED)
        low, high = best_range(values, counts)
        if high > low:
            scale = (high - low) / 255
            for number in group:
                new = graph.tensors[number].quantization
                new.scale, new.zeroPoint = [scale], [round(-128 - low / scale)]
                factors[number] = scale / step
    for op in graph.operators:
        if (
            model.operatorCodes[op.opcodeIndex].builtinCode in _WITH_BIAS
            and op.inputs[0] in factors
        ):
            _rescale_bias(model, op, factors[op.inputs[0]])
    return flatbuffer.pack(model)
