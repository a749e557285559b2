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
from object_detection.exporting.tflite import network, ranges
from object_detection.exporting.tflite.network import CONVOLUTIONS, INPUT
from object_detection.system import runtime
from object_detection.system.runtime import tf

_UNEVEN = 4
"""A layer is equalized if a quarter of its channels lose two bits to the largest."""
_STEM_LAYERS, _STEM_QUANTILE, _STEM_LEAST = 2, 0.999, 1 / 3
"""The first layers give up their rarest values, which sharp edges cause, down to a third."""
_LEAST_PEAK = 1e-3


@dataclass(frozen=True)
class _Layer:
    """A convolution with a bias and swish, and the convolutions that read it."""

    convolution: tf.Operation
    bias: tf.Operation
    sigmoid: tf.Operation
    product: tf.Operation
    readers: list[tf.Operation]


def _readers(op: tf.Operation) -> list[tf.Operation]:
    """Returns the ops that read a result, looking through padding."""
    direct = op.outputs[0].consumers()
    return [one for near in direct for one in (_readers(near) if near.type == "Pad" else [near])]


def _gives_output(layer: _Layer) -> bool:
    """Whether only output layers read a layer. Nothing after them averages its rounding out."""
    after = (op for one in layer.readers for bias in _readers(one) for op in _readers(bias))
    return {op.type for op in after} == {"Reshape"}


def _swish_layers(graph: tf.Graph) -> Iterator[_Layer]:
    for product in graph.get_operations():
        if product.type != "Mul":
            continue
        bias, sigmoid = (one.op for one in product.inputs)
        if (bias.type, sigmoid.type) != ("BiasAdd", "Sigmoid") or sigmoid.inputs[0].op is not bias:
            continue
        convolution, readers = bias.inputs[0].op, _readers(product)
        if all(op.type in CONVOLUTIONS for op in (convolution, *readers)):
            yield _Layer(convolution, bias, sigmoid, product, readers)


def _peaks(layers: list[_Layer], batches: Iterable[list[Array]]) -> list[Array]:
    """Returns the largest magnitude that each layer must keep before its swish, by channel."""
    results = [one.bias.outputs[0] for one in layers]
    ends = [[tf.reduce_min(x, (0, 1, 2)), tf.reduce_max(x, (0, 1, 2))] for x in results]
    samples = [tf.reshape(x[:, ::3, ::3], [-1, x.shape[-1]]) for x in results[:_STEM_LAYERS]]
    with tf.Session(config=runtime.session_config(use_gpu=False)) as session:
        seen = [session.run((samples, ends), {f"{INPUT}:0": images}) for (images,) in batches]
    seen_samples, seen_ends = zip(*seen, strict=True)
    by_layer = list(zip(*seen_ends, strict=True))
    lows, highs = [np.min(x, (0, 1)) for x in by_layer], [np.max(x, (0, 1)) for x in by_layer]
    for number, values in enumerate(zip(*seen_samples, strict=True)):
        usual = np.quantile(values, _STEM_QUANTILE, (0, 1))
        highs[number] = np.maximum(usual, highs[number] * _STEM_LEAST)
    return [
        np.maximum(high, np.minimum(-low, ranges.SATURATED)).clip(_LEAST_PEAK).astype(np.float32)
        for low, high in zip(lows, highs, strict=True)
    ]


def equalized(definition: tf.GraphDef, batches: Iterable[list[Array]]) -> tf.GraphDef:
    """Returns `network.build`'s graph, with its uneven swish layers equalized."""
    inputs: dict[tuple[str, int], tf.Tensor] = {}

    def multiply_weights(op: tf.Operation, factor: Array) -> None:
        inputs[op.name, 1] = inputs.get((op.name, 1), op.inputs[1]) * factor

    with inference_graph.portable_graph() as graph:
        tf.import_graph_def(definition, name="")
        layers = list(_swish_layers(graph))
        for layer, peaks in zip(layers, _peaks(layers, batches) if layers else [], strict=True):
            if peaks.max() < _UNEVEN * np.quantile(peaks, 0.25) and not _gives_output(layer):
                continue
            depthwise = layer.convolution.type != "Conv2D"
            multiply_weights(layer.convolution, 1 / (peaks[:, None] if depthwise else peaks))
            multiply_weights(layer.bias, 1 / peaks)
            for reader in layer.readers:
                multiply_weights(reader, peaks[:, None])
            # TFLite fuses this clip into the convolution.
            x = inputs[layer.product.name, 0] = tf.maximum(
                tf.minimum(layer.bias.outputs[0], 1.0), -1.0
            )
            inputs[layer.sigmoid.name, 0] = network.scaled(x, peaks)
    return network.rewired(graph, inputs) if inputs else definition
