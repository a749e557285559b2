"""Runs tf_slim.nets with our weights and our batch norm (slim's own needs the Keras of TF1)."""

from __future__ import annotations

import contextlib
import functools
import warnings
from collections.abc import Iterator
from typing import Any

import tf_slim as slim

from object_detection.architectures import hyperparams
from object_detection.architectures.layers import LayerBuilder
from object_detection.system.runtime import tf


@contextlib.contextmanager
def scope(builder: LayerBuilder) -> Iterator[None]:
    """Makes slim's layers behave as the builder's own do, within the context."""

    @functools.cache
    def scale_and_shift(layer: str, depth: int) -> tuple[tf.Tensor | None, tf.Tensor]:
        return builder.scoped(layer).scale_and_shift(depth)

    def weight(_: object, name: str, shape: Any, initializer: Any, **unused: object) -> tf.Tensor:
        layer, leaf = name.rsplit("/", 1)
        shape = tuple(map(int, shape))
        if leaf == "biases":
            return scale_and_shift(layer, shape[0])[1]
        owner = builder.scoped(layer)
        if hasattr(initializer, "stddev"):  # Inception names its own for some layers.
            owner = owner.with_hyperparams(
                initializer=hyperparams.truncated_normal(initializer.stddev)
            )
        kernel = owner.kernel(leaf, shape)
        if builder.uses_batch_statistics or leaf == "depthwise_weights":
            return kernel
        scale = scale_and_shift(layer, shape[-1])[0]
        return kernel if scale is None else kernel * scale

    def normalize(x: tf.Tensor) -> tf.Tensor:
        return builder.scoped(tf.get_variable_scope().name).normalize(x)

    with (
        warnings.catch_warnings(),
        tf.variable_scope(
            tf.VariableScope(False, custom_getter=weight), auxiliary_name_scope=False
        ),
        slim.arg_scope(
            [slim.conv2d, slim.separable_conv2d],
            normalizer_fn=normalize if builder.uses_batch_statistics else None,
            activation_fn=builder.params.activation,
        ),
    ):
        warnings.filterwarnings("ignore", "`layer.apply` is deprecated")  # slim calls it.
        yield
