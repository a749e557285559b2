"""The block that the Inception networks are tables of: parallel chains of layers, concatenated."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from object_detection.architectures import hyperparams
from object_detection.architectures.layers import LayerBuilder
from object_detection.system.runtime import tf


class Conv(NamedTuple):
    name: str
    """What follows Conv2d_ in TF1's name. It ends with the kernel, as in 0b_1x7."""
    depth: int
    stride: int = 1
    padding: str = "SAME"
    stddev: float = 0
    """For a truncated normal start, in place of the style's."""

    def __call__(self, builder: LayerBuilder, x: tf.Tensor, rate: int = 1) -> tf.Tensor:
        if self.stddev:
            builder = builder.with_hyperparams(
                initializer=hyperparams.truncated_normal(self.stddev)
            )
        kernel = (int(self.name[-3]), int(self.name[-1]))
        return builder.conv(
            x,
            f"Conv2d_{self.name}",
            self.depth,
            kernel,
            stride=self.stride,
            padding=self.padding,
            rate=rate,
        )


class Pool(NamedTuple):
    """A 3 x 3 pooling layer in a branch."""

    stride: int = 1
    padding: str = "SAME"
    average: bool = False

    def __call__(self, builder: LayerBuilder, x: tf.Tensor, rate: int = 1) -> tf.Tensor:
        pool = tf.nn.avg_pool2d if self.average else tf.nn.max_pool2d
        return pool(x, 3, self.stride, self.padding)


Chain = Sequence[Conv | Pool]


def chain(builder: LayerBuilder, x: tf.Tensor, layers: Chain, rate: int = 1) -> tf.Tensor:
    for layer in layers:
        x = layer(builder, x, rate)
    return x


def mixed(
    builder: LayerBuilder, x: tf.Tensor, branches: Sequence[Chain], rate: int = 1
) -> tf.Tensor:
    ends = [
        chain(builder.scoped(f"Branch_{n}"), x, layers, rate) for n, layers in enumerate(branches)
    ]
    return tf.concat(ends, axis=3)
