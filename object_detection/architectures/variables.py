"""A graph's variables, under TF1's names.

They are bare resource handles: tf.Variable adds several ops to each, and with optimizer slots there
are a thousand of them to build before the first step.
"""

from __future__ import annotations

import itertools
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from object_detection.architectures.hyperparams import Initializer, Regularizer, Shape
from object_detection.common.arrays import Array
from object_detection.system.runtime import tf


class Variable:
    def __init__(
        self, name: str, shape: Shape, device: str = "", dtype: tf.DType = tf.float32
    ) -> None:
        self.name, self.shape, self.device, self.dtype = name, shape, device, dtype
        with self.on_device(), tf.name_scope(None), tf.control_dependencies(None):
            self.handle = tf.raw_ops.VarHandleOp(
                dtype=dtype, shape=shape, shared_name=name, name=name
            )

    def on_device(self) -> tf.device:
        """Places the ops that are made inside it where the variable lives."""
        return tf.device(self.device)

    def read(self) -> tf.Tensor:
        with self.on_device():
            return tf.raw_ops.ReadVariableOp(resource=self.handle, dtype=self.dtype)

    def assign(self, value: tf.Tensor) -> tf.Operation:
        with self.on_device():
            return tf.raw_ops.AssignVariableOp(resource=self.handle, value=value)


class Loader:
    """Puts values from memory into variables."""

    def __init__(self, variables: Sequence[Variable]) -> None:
        self._inputs = {one.name: tf.placeholder(one.dtype, one.shape) for one in variables}
        self._assign = tf.group([one.assign(self._inputs[one.name]) for one in variables])

    def load(self, session: tf.Session, values: Mapping[str, Array]) -> None:
        session.run(self._assign, {tensor: values[name] for name, tensor in self._inputs.items()})


@dataclass(frozen=True)
class ClassAxis:
    """The layout of a weight's last axis as [groups, background + classes, width]."""

    background: int
    width: int
    is_score: bool
    """Whether the outputs are the classes' logits, and not their boxes or masks."""


@dataclass(frozen=True)
class Weight:
    variable: Variable
    value: tf.Tensor
    """The one read that a step computes with, and takes gradients for."""
    initializer: Initializer
    trainable: bool
    regularizer: Regularizer

    def initial_value(self, seed: int) -> Array:
        """Returns a value that depends only on the seed and the name."""
        rng = np.random.default_rng((seed % 2**64, zlib.crc32(self.variable.name.encode())))
        return self.initializer(rng, self.variable.shape)


class Weights:
    """A model's weights, each made when first asked for: as a constant, if given `constants`."""

    def __init__(
        self, devices: Sequence[str] = ("",), constants: Mapping[str, Array] | None = None
    ) -> None:
        self.by_name: dict[str, Weight] = {}
        self.class_axes: dict[str, ClassAxis] = {}
        self.of_outputs: set[str] = set()
        """The weights of layers that have neither batch norm nor an activation."""
        self._devices = itertools.cycle(devices)
        self.constants = constants

    def get(
        self,
        name: str,
        shape: Shape,
        initializer: Initializer,
        regularizer: Regularizer | None = None,
        trainable: bool = True,
        dtype: tf.DType = tf.float32,
    ) -> tf.Tensor:
        if name not in self.by_name:
            if self.constants is None:
                variable = Variable(name, shape, next(self._devices), dtype)
                value = variable.read()
            else:  # The constant takes the name, so that a frozen graph can be fine-tuned.
                with tf.name_scope(None):
                    value = tf.constant(self.constants[name], name=name)
                variable = Variable(name, shape)
            self.by_name[name] = Weight(
                variable, value, initializer, trainable, regularizer or Regularizer()
            )
        return self.by_name[name].value

    @property
    def shapes(self) -> dict[str, Shape]:
        return {name: weight.variable.shape for name, weight in self.by_name.items()}

    def regularization(self) -> tf.Tensor:
        groups: dict[Regularizer, list[tf.Tensor]] = {}
        for weight in self.by_name.values():
            groups.setdefault(weight.regularizer, []).append(weight.value)
        total = tf.constant(0.0)
        for regularizer, values in groups.items():
            if regularizer.l2:
                total += regularizer.l2 * tf.reduce_sum(
                    tf.stack([tf.nn.l2_loss(one) for one in values])
                )
            if regularizer.l1:
                total += regularizer.l1 * tf.reduce_sum(
                    [tf.reduce_sum(tf.abs(one)) for one in values]
                )
        return total
