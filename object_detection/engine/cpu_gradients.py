"""Gradients that on a CPU are faster than TensorFlow's own, or more repeatable."""

from __future__ import annotations

import functools

from object_detection.architectures import winograd
from object_detection.system.runtime import tf


def overrides(bfloat16: bool) -> dict[str, str]:
    """Returns the argument for Graph.gradient_override_map."""
    convolution = "Conv2DInBfloat16" if bfloat16 else "Conv2DInFloat32"
    return {
        "Conv2D": convolution,
        "DepthwiseConv2dNative": "DepthwiseConv2dOnCpu",
        "CropAndResize": "CropAndResizeInOrder",
    }


def _rows(x: tf.Tensor) -> tf.Tensor:
    return tf.reshape(x, [-1, int(x.shape[-1])])


def _padded(x: tf.Tensor, kernel: tf.Tensor, result: tf.Tensor, strides: list[int]) -> tf.Tensor:
    """Pads `x` as SAME padding does."""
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


def _depthwise_gradient(op: tf.Operation, gradient: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    x, kernel = op.inputs
    options = {name: op.get_attr(name) for name in ("strides", "padding", "dilations")}
    is_same, stride = options["padding"] == b"SAME", options["strides"][1]
    if (
        is_same
        and stride == 1
        and kernel.shape[0] % 2
        and kernel.shape[1] % 2
        and kernel.shape[3] == 1
    ):
        turned = tf.reverse(kernel, [0, 1])
        for_x = tf.raw_ops.DepthwiseConv2dNative(input=gradient, filter=turned, **options)
    else:
        for_x = tf.raw_ops.DepthwiseConv2dNativeBackpropInput(
            input_sizes=tf.shape(x), filter=kernel, out_backprop=gradient, **options
        )
    if is_same and kernel.shape[1] > 3 and x.shape[1:3].is_fully_defined():
        # oneDNN is slow on wide kernels, and leaves an op with explicit padding to TensorFlow.
        sides = zip(x.shape[1:3], kernel.shape[:2], strict=True)
        extras = [max((side - 1) // stride * stride + size - side, 0) for side, size in sides]
        pads = [pad for extra in (0, *extras, 0) for pad in (extra // 2, extra - extra // 2)]
        options |= {"padding": "EXPLICIT", "explicit_paddings": pads}
    return for_x, tf.raw_ops.DepthwiseConv2dNativeBackpropFilter(
        input=x, filter_sizes=kernel.shape, out_backprop=gradient, **options
    )


tf.RegisterGradient(overrides(False)["DepthwiseConv2dNative"])(_depthwise_gradient)


def _taps(
    low: tf.Tensor, high: tf.Tensor, count: int, side: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns the two pixels that each sample mixes, and their weights. Both are [N, count, 2]."""
    last = tf.cast(side - 1, tf.float32)
    if count > 1:
        step = (high - low) * last / (count - 1)
        at = (low * last)[:, None] + tf.range(count, dtype=tf.float32) * step[:, None]
    else:
        at = (0.5 * (low + high) * last)[:, None]
    is_inside = (at >= 0) & (at <= last)
    at = tf.where_v2(is_inside, at, 0.0)
    floor = tf.floor(at)
    weights = (
        tf.stack([1 - (at - floor), at - floor], 2) * tf.cast(is_inside, tf.float32)[:, :, None]
    )
    return tf.cast(tf.stack([floor, tf.ceil(at)], 2), tf.int32), weights


def _crop_gradient(op: tf.Operation, gradient: tf.Tensor) -> list[tf.Tensor | None]:
    """Returns CropAndResize's gradient, added in a fixed order, unlike TensorFlow's own."""
    images, boxes, image_numbers, _ = op.inputs
    batch, height, width, _ = tf.unstack(tf.shape(images))
    top, left, bottom, right = tf.unstack(boxes, 4, axis=1)
    crop_height, crop_width = op.outputs[0].shape[1:3]
    rows, row_weights = _taps(top, bottom, crop_height, height)
    columns, column_weights = _taps(left, right, crop_width, width)
    rows += image_numbers[:, None, None] * height
    pixels = tf.reshape(rows[:, :, None, :, None] * width + columns[:, None, :, None, :], [-1])
    weights = tf.reshape(
        row_weights[:, :, None, :, None] * column_weights[:, None, :, None, :], [-1]
    )
    samples = tf.size(pixels) // 4
    summed = tf.raw_ops.SparseTensorDenseMatMul(
        a_indices=tf.stack([pixels, tf.range(4 * samples) // 4], 1),
        a_values=weights,
        a_shape=tf.cast(tf.stack([batch * height * width, samples]), tf.int64),
        b=tf.reshape(gradient, [samples, -1]),
    )
    return [tf.reshape(summed, tf.shape(images)), None, None, None]


tf.RegisterGradient(overrides(False)["CropAndResize"])(_crop_gradient)
