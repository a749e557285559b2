"""Channel equalization, which keeps a swish layer's small channels from rounding to nothing.

TFLite rounds all channels of an activation to the same 256 levels, but those of YOLOX's stem differ
in size by a factor of hundreds. So such a layer gives each channel divided by its peak, and the
next layer's kernel is multiplied by it (Nagel et al., 2019).
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from object_detection.common.arrays import Array
from object_detection.exporting import inference_graph
from object_detection.exporting.tflite.network import INPUT
from object_detection.system import runtime
from object_detection.system.runtime import tf

_CONVOLUTIONS = ("Conv2D", "DepthwiseConv2dNative")
_UNEVEN = 4
"""A layer is equalized if a quarter of its channels lose two bits to the largest."""
_SATURATED = 8
"""Beyond this, a sigmoid is 0 or 1 in 8 bits."""
_LEAST_PEAK = 1e-3


@dataclass(frozen=True)
class _Layer:
    """A convolution with a bias and swish, and the one convolution that reads it."""

    convolution: tf.Operation
    bias: tf.Operation
    sigmoid: tf.Operation
    reader: tf.Operation


def _only_reader(op: tf.Operation) -> tf.Operation | None:
    readers = op.outputs[0].consumers()
    if len(readers) != 1:
        return None
    return _only_reader(readers[0]) if readers[0].type == "Pad" else readers[0]


def _swish_layers(graph: tf.Graph) -> Iterator[_Layer]:
    for product in graph.get_operations():
        if product.type != "Mul":
            continue
        bias, sigmoid = (one.op for one in product.inputs)
        if (bias.type, sigmoid.type) != ("BiasAdd", "Sigmoid") or sigmoid.inputs[0].op is not bias:
            continue
        convolution, reader = bias.inputs[0].op, _only_reader(product)
        if convolution.type in _CONVOLUTIONS and reader and reader.type in _CONVOLUTIONS:
            yield _Layer(convolution, bias, sigmoid, reader)


def _peaks(layers: list[_Layer], batches: Iterable[list[Array]]) -> list[Array]:
    """Returns each layer's largest magnitude before the swish, by channel."""
    sizes = [tf.reduce_max(tf.abs(one.bias.outputs[0]), (0, 1, 2)) for one in layers]
    with tf.Session(config=runtime.session_config(use_gpu=False)) as session:
        seen = [session.run(sizes, {f"{INPUT}:0": images}) for (images,) in batches]
    return [np.max(one, axis=0).clip(_LEAST_PEAK) for one in zip(*seen, strict=True)]


def _true_sizes(x: tf.Tensor, peaks: Array) -> tf.Tensor:
    """Returns `x * peaks` as far as a sigmoid needs it, with all 256 levels in that range.

    The products are convolutions, since TFLite rounds their kernels by channel, clips their results
    to -1 and 1 before it rounds those, and does not widen their inputs' ranges as it does a MUL's.
    """

    def times(x: tf.Tensor, factors: Array) -> tf.Tensor:
        return tf.raw_ops.DepthwiseConv2dNative(
            input=x, filter=factors[None, None, :, None], strides=[1, 1, 1, 1], padding="VALID"
        )

    clipped = tf.maximum(tf.minimum(times(x, peaks / _SATURATED), 1.0), -1.0)
    return times(clipped, np.full_like(peaks, _SATURATED))


def equalized(definition: tf.GraphDef, batches: Iterable[list[Array]]) -> tf.GraphDef:
    """Returns `network.build`'s graph, with its uneven swish layers equalized."""
    inputs: dict[tuple[tf.Operation, int], tf.Tensor] = {}

    def multiply_weights(op: tf.Operation, factor: Array) -> None:
        inputs[op, 1] = inputs.get((op, 1), op.inputs[1]) * factor

    with inference_graph.portable_graph() as graph:
        tf.import_graph_def(definition, name="")
        layers = list(_swish_layers(graph))
        for layer, peaks in zip(layers, _peaks(layers, batches) if layers else [], strict=True):
            if peaks.max() < _UNEVEN * np.quantile(peaks, 0.25):
                continue
            depthwise = layer.convolution.type != "Conv2D"
            multiply_weights(layer.convolution, 1 / (peaks[:, None] if depthwise else peaks))
            multiply_weights(layer.bias, 1 / peaks)
            multiply_weights(layer.reader, peaks[:, None])
            inputs[layer.sigmoid, 0] = _true_sizes(layer.bias.outputs[0], peaks)
    if not inputs:
        return definition
    result = graph.as_graph_def()
    nodes = {node.name: node for node in result.node}
    for (op, index), tensor in inputs.items():
        nodes[op.name].input[index] = tensor.op.name
    return result
