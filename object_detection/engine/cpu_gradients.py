"""Gradients of convolutions as matrix products, which are faster on a CPU."""

from __future__ import annotations

from object_detection.runtime import tf

OVERRIDES = {"Conv2D": "Conv2DByMatMul"}
"""For Graph.gradient_override_map."""
_LARGE_SIDE = 32


def _rows(x: tf.Tensor) -> tf.Tensor:
    return tf.reshape(x, [-1, int(x.shape[-1])])


def _kernel_3x3(x: tf.Tensor, gradient: tf.Tensor) -> tf.Tensor:
    """With zeros before each image and row, a shift of the map is a slice of its rows."""
    x, gradient, width = (
        *(_rows(tf.pad(one, [[0, 0], [1, 0], [1, 0], [0, 0]])) for one in (x, gradient)),
        tf.shape(x)[2] + 1,
    )
    x, count = tf.pad(x, [[width + 1, width + 1], [0, 0]]), tf.shape(x)[0]
    starts = [row * width + column for row in range(3) for column in range(3)]
    return tf.stack(
        [tf.matmul(x[start : start + count], gradient, transpose_a=True) for start in starts]
    )


def _gradient(op: tf.Operation, gradient: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    x, kernel = op.inputs
    gradient.set_shape(op.outputs[0].shape)
    options = {name: op.get_attr(name) for name in ("strides", "padding", "dilations")}
    dense = options["strides"] == options["dilations"] == [1, 1, 1, 1]
    if dense and kernel.shape[:2] == (1, 1):
        rows = _rows(gradient)
        for_x = tf.reshape(tf.matmul(rows, _rows(kernel), transpose_b=True), tf.shape(x))
        return for_x, tf.reshape(tf.matmul(_rows(x), rows, transpose_a=True), kernel.shape)
    options["out_backprop"] = gradient
    for_x = tf.raw_ops.Conv2DBackpropInput(input_sizes=tf.shape(x), filter=kernel, **options)
    large = (x.shape.as_list()[1] or _LARGE_SIDE) >= _LARGE_SIDE and min(kernel.shape[2:]) >= 64
    if dense and large and kernel.shape[:2] == (3, 3) and options["padding"] == b"SAME":
        return for_x, tf.reshape(_kernel_3x3(x, gradient), kernel.shape)
    return for_x, tf.raw_ops.Conv2DBackpropFilter(input=x, filter_sizes=kernel.shape, **options)


tf.RegisterGradient(OVERRIDES["Conv2D"])(_gradient)
