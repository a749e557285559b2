"""Runs tf_slim.nets with our weights and our batch norm (slim's own needs the Keras of TF1)."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

import tf_slim as slim

from object_detection.architectures import style
from object_detection.architectures.layers import Net
from object_detection.runtime import tf


@contextlib.contextmanager
def scope(net: Net) -> Iterator[None]:
    """Inside it, slim's layers behave as net.conv does."""

    @functools.cache
    def scale_and_shift(layer: str, depth: int) -> tuple[tf.Tensor | None, tf.Tensor]:
        return net.at(layer).scale_and_shift(depth)

    def weight(_: object, name: str, shape: Any, initializer: Any, **unused: object) -> tf.Tensor:
        layer, leaf = name.rsplit("/", 1)
        shape = tuple(map(int, shape))
        if leaf == "biases":
            return scale_and_shift(layer, shape[0])[1]
        owner = net.at(layer)
        if hasattr(initializer, "stddev"):  # Inception names its own for some layers.
            owner = owner.styled(initializer=style.truncated_normal(initializer.stddev))
        kernel = owner.kernel(leaf, shape)
        if net.uses_batch_statistics or leaf == "depthwise_weights":
            return kernel
        scale = scale_and_shift(layer, shape[-1])[0]
        return kernel if scale is None else kernel * scale

    def normalize(x: tf.Tensor) -> tf.Tensor:
        return net.at(tf.get_variable_scope().name).normalize(x)

    with (
        tf.variable_scope(
            tf.VariableScope(False, custom_getter=weight), auxiliary_name_scope=False
        ),
        slim.arg_scope(
            [slim.conv2d, slim.separable_conv2d],
            normalizer_fn=normalize if net.uses_batch_statistics else None,
            activation_fn=net.style.activation,
        ),
    ):
        yield
