"""The optimizers and the moving average, with TF1's names for their slots."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from object_detection.architectures.variables import Variable, Weight, Weights
from object_detection.architectures.weights.restore import AVERAGE
from object_detection.common.arrays import Array
from object_detection.config.pipeline import oneof
from object_detection.engine import muon
from object_detection.protos import optimizer_pb2
from object_detection.runs.checkpoints.bundle import Values
from object_detection.system.runtime import tf


@dataclass(frozen=True)
class _Algorithm:
    """One of TensorFlow's update ops, and what that op takes."""

    operation: Callable[..., tf.Operation]
    slots: Mapping[str, tuple[str, float]]
    """For each slot argument, the end of its variable's name and its first value."""
    constants: Callable[[Any], dict[str, float]]
    """The other arguments, from the optimizer's block in the config."""
    powers: Mapping[str, str] = field(default_factory=dict)
    """For each variable that is multiplied by a constant at every step, that constant."""
    rate_factor: Callable[[Any], float] = lambda config: 1
    takes_muon: Callable[[Variable], bool] = lambda variable: False
    """Whether Muon moves a hidden layer's weight, in place of the op."""


_ALGORITHMS = {
    "rms_prop_optimizer": _Algorithm(
        tf.raw_ops.ResourceApplyRMSProp,
        {"ms": ("/RMSProp", 1), "mom": ("/RMSProp_1", 0)},
        lambda config: {
            "rho": config.decay,
            "momentum": config.momentum_optimizer_value,
            "epsilon": config.epsilon,
        },
    ),
    "momentum_optimizer": _Algorithm(
        tf.raw_ops.ResourceApplyMomentum,
        {"accum": ("/Momentum", 0)},
        lambda config: {"momentum": config.momentum_optimizer_value},
    ),
    "adam_optimizer": _Algorithm(
        tf.raw_ops.ResourceApplyAdam,
        {"m": ("/Adam", 0), "v": ("/Adam_1", 0)},
        lambda config: {"beta1": 0.9, "beta2": 0.999, "epsilon": config.epsilon},
        {"beta1_power": "beta1", "beta2_power": "beta2"},
    ),
}
_ALGORITHMS["muon_optimizer"] = replace(
    _ALGORITHMS["adam_optimizer"],
    constants=lambda config: {"beta1": 0.9, "beta2": 0.999, "epsilon": 1e-8},
    rate_factor=lambda config: config.adam_rate_factor,
    takes_muon=muon.suits,
)
# Keras keeps the velocity in place of the gradients' sum, and starts the mean square at 0.
_KERAS_ALGORITHMS = _ALGORITHMS | {
    "momentum_optimizer": replace(
        _ALGORITHMS["momentum_optimizer"], operation=tf.raw_ops.ResourceApplyKerasMomentum
    ),
    "rms_prop_optimizer": replace(
        _ALGORITHMS["rms_prop_optimizer"], slots={"ms": ("/RMSProp", 0), "mom": ("/RMSProp_1", 0)}
    ),
}


class Optimizer:
    """The slot variables of the weights that are trained, and their update."""

    def __init__(
        self,
        config: optimizer_pb2.Optimizer,
        trained: Sequence[Variable],
        as_keras: bool = False,
        statistics: Sequence[Weight] = (),
        weights: Weights | None = None,
    ) -> None:
        """Makes the slots. `statistics` are those of the `weights` that batch norm updates."""
        weights = weights or Weights()
        self._of_classes = {key for key, axis in weights.class_axes.items() if axis.is_score}
        name, options = oneof(config)
        self._config, self._trained, self._as_keras = config, trained, as_keras
        self._algorithm = (_KERAS_ALGORITHMS if as_keras else _ALGORITHMS)[name]
        self._constants = self._algorithm.constants(options)
        self.slots: dict[str, Variable] = {}
        self._initial: dict[str, float] = {}
        self._options, hidden = options, (v for v in trained if v.name not in weights.of_outputs)
        self._kernels = dict.fromkeys(filter(self._algorithm.takes_muon, hidden))
        for variable in trained:
            own = self._algorithm.slots.values()
            for suffix, value in [(muon.SLOT, 0)] if variable in self._kernels else own:
                self._add_slot(variable.name + suffix, variable.shape, variable.device, value)
        self._statistics = statistics if config.average_batch_norm_statistics else ()
        averaged = [*trained, *(one.variable for one in self._statistics)]
        for variable in averaged if config.use_moving_average else ():
            self._add_slot(variable.name + AVERAGE, variable.shape, variable.device, 0)
        for power, constant in self._algorithm.powers.items():
            self._add_slot(power, (), trained[0].device, self._constants[constant])

    def _add_slot(self, name: str, shape: tuple[int, ...], device: str, initial: float) -> None:
        self.slots[name], self._initial[name] = Variable(name, shape, device), initial

    def initial_value(self, name: str, weights: Values) -> Array:
        """Returns a slot's first value, which for a moving average is its weight's."""
        if name.endswith(AVERAGE):
            return weights[name.removesuffix(AVERAGE)]
        return np.full(self.slots[name].shape, self._initial[name], np.float32)

    def _pull(self, step: Variable) -> tf.Tensor:
        """Returns one less the moving average's decay, which may be lower in the first steps."""
        config, done = self._config, tf.cast(step.read(), tf.float32)
        pull = tf.constant(1 - config.moving_average_decay)
        if fraction := config.moving_average_fraction:
            return tf.maximum(pull, 1 / (1 + fraction * done))
        if warmup := config.moving_average_warmup_steps:
            return pull + config.moving_average_decay * tf.exp(-(done + 1) / warmup)
        return tf.maximum(pull, 9 / (done + 11)) if self._as_keras else pull

    def _follow(self, variable: Variable, value: tf.Tensor, pull: tf.Tensor) -> tf.Operation:
        average = self.slots[variable.name + AVERAGE]
        with variable.on_device():
            gap = average.read() - value
            return tf.raw_ops.ResourceApplyGradientDescent(
                var=average.handle, alpha=pull, delta=gap
            )

    def _update(
        self, variable: Variable, gradient: tf.Tensor, shared: Mapping[str, tf.Tensor]
    ) -> tf.Operation:
        slots = {
            argument: self.slots[variable.name + suffix].handle
            for argument, (suffix, _) in self._algorithm.slots.items()
        }
        if variable.name in self._of_classes:
            shared = {**shared, "lr": shared["lr"] * self._config.class_layer_rate_factor}
        with variable.on_device():
            return self._algorithm.operation(var=variable.handle, grad=gradient, **slots, **shared)

    def apply(
        self, gradients: Mapping[str, tf.Tensor], learning_rate: tf.Tensor, step: Variable
    ) -> tf.Operation:
        algorithm, pull = self._algorithm, self._pull(step)
        shared = {name: tf.constant(value) for name, value in self._constants.items()}
        shared["lr"] = learning_rate * algorithm.rate_factor(self._options)
        shared |= {name: self.slots[name].read() for name in algorithm.powers}
        kernels = {one: self.slots[one.name + muon.SLOT] for one in self._kernels}
        momentum = self._config.muon_optimizer.momentum_optimizer_value
        moved, updates = muon.updates(kernels, gradients, learning_rate, momentum), []
        for variable in self._trained:
            update = moved.get(variable) or self._update(variable, gradients[variable.name], shared)
            if self._config.use_moving_average:
                with tf.control_dependencies([update]):
                    update = self._follow(variable, variable.read(), pull)
            updates.append(update)
        if self._config.use_moving_average:
            # The values from before this step, since a later read would race with their update.
            updates += [self._follow(one.variable, one.value, pull) for one in self._statistics]
        for power, constant in algorithm.powers.items():
            updates.append(self.slots[power].assign(shared[power] * shared[constant]))
        return tf.group(updates)
