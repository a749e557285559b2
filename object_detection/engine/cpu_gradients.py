"""Gradients of convolutions as matrix products, which are faster on a CPU."""

from __future__ import annotations

import functools

from object_detection.architectures import winograd
from object_detection.runtime import tf


def overrides(bfloat16: bool) -> dict[str, str]:
    """For Graph.gradient_override_map."""
    return {"Conv2D": "Conv2DInBfloat16" if bfloat16 else "Conv2DInFloat32"}


def _rows(x: tf.Tensor) -> tf.Tensor:
    return tf.reshape(x, [-1, int(x.shape[-1])])


def _padded(x: tf.Tensor, kernel: tf.Tensor, result: tf.Tensor, strides: list[int]) -> tf.Tensor:
    """As SAME pads it."""
    reach = (tf.shape(result)[1:3] - 1) * strides[1:3] + kernel.shape[:2]
    extra = tf.pad(tf.maximum(reach - tf.shape(x)[1:3], 0), [[1, 1]])
    return tf.pad(x, tf.stack([extra // 2, extra - extra // 2], axis=1))


def _gradient(bfloat16: bool, op: tf.Operation, gradient: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    x, kernel = op.inputs
    gradient.set_shape(op.outputs[0].shape)
    options = {name: op.get_attr(name) for name in ("strides", "padding", "dilations")}
    dense = options["strides"] == options["dilations"] == [1, 1, 1, 1]
    if dense and kernel.shape[:2] == (1, 1):
        rows = _rows(gradient)
        for_x = tf.reshape(tf.matmul(rows, _rows(kernel), transpose_b=True), tf.shape(x))
        return for_x, tf.reshape(tf.matmul(_rows(x), rows, transpose_a=True), kernel.shape)
    if dense and options["padding"] == b"SAME" and not bfloat16 and winograd.suits(x, kernel):
        return winograd.gradients(x, kernel, gradient)
    options["out_backprop"] = gradient
    for_x = tf.raw_ops.Conv2DBackpropInput(input_sizes=tf.shape(x), filter=kernel, **options)
    if bfloat16 and max(options["strides"]) > 1 and options["padding"] == b"SAME":
        # When oneDNN does the padding, a map one pixel wide gives garbage.
        x, options["padding"] = _padded(x, kernel, gradient, options["strides"]), "VALID"
    return for_x, tf.raw_ops.Conv2DBackpropFilter(input=x, filter_sizes=kernel.shape, **options)


for _bfloat16 in (False, True):
    _function = functools.partial(_gradient, _bfloat16)
    tf.RegisterGradient(overrides(_bfloat16)["Conv2D"])(_function)
