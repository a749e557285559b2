"""Bias correction, which takes the mean error of a kernel's rounding off its layer's result.

A layer whose input is far from 0 on average, and varies little, is otherwise shifted by much of its
whole variation (Nagel et al., 2019).
"""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from object_detection.common.arrays import Array
from object_detection.exporting import inference_graph
from object_detection.exporting.tflite import network
from object_detection.system import runtime
from object_detection.system.runtime import tf


def _mean_error(kernel: Array, mean_input: Array, depthwise: bool) -> Array:
    """Returns by how much TFLite's rounding of a kernel raises each output channel."""
    step = np.abs(kernel).max((0, 1) if depthwise else (0, 1, 2)).clip(1e-30) / 127
    errors = ((kernel / step).round() * step - kernel).sum((0, 1)) * mean_input[:, None]
    return np.asarray(errors.ravel() if depthwise else errors.sum(0), np.float32)


def corrected(definition: tf.GraphDef, batches: Iterable[list[Array]]) -> tf.GraphDef:
    """Returns `network.build`'s graph, with the biases that suit its kernels once rounded."""
    with inference_graph.portable_graph() as graph:
        tf.import_graph_def(definition, name="")
        adds = [op for op in graph.get_operations() if op.type == "BiasAdd"]
        layers = {add: add.inputs[0].op for add in adds}
        layers = {add: op for add, op in layers.items() if op.type in network.CONVOLUTIONS}
        means = [tf.reduce_mean(op.inputs[0], (0, 1, 2)) for op in layers.values()]
        with tf.Session(config=runtime.session_config(use_gpu=False)) as session:
            kernels = session.run([op.inputs[1] for op in layers.values()])
            seen = [session.run(means, {f"{network.INPUT}:0": images}) for (images,) in batches]
        inputs = {}
        for (add, op), kernel, *one in zip(layers.items(), kernels, *seen, strict=True):
            error = _mean_error(kernel, np.mean(one, axis=0), op.type != "Conv2D")
            inputs[add.name, 1] = add.inputs[1] - error
    return network.rewired(graph, inputs)
