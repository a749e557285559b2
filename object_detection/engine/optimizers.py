"""The optimizers and the moving average, with TF1's names for their slots."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from object_detection.architectures.weights import Variable
from object_detection.checkpointing.bundle import Values
from object_detection.checkpointing.restoring import AVERAGE
from object_detection.config.pipeline import chosen
from object_detection.protos import optimizer_pb2
from object_detection.runtime import tf

_BETAS = {"beta1": 0.9, "beta2": 0.999}
# Each slot's name and first value.
_SLOTS: dict[str, dict[str, float]] = {
    "rms_prop_optimizer": {"/RMSProp": 1, "/RMSProp_1": 0},
    "momentum_optimizer": {"/Momentum": 0},
    "adam_optimizer": {"/Adam": 0, "/Adam_1": 0},
}


class Optimizer:
    def __init__(self, config: optimizer_pb2.Optimizer, trained: Sequence[Variable]) -> None:
        self._config, self._trained = config, trained
        self._name, self._options = chosen(config)
        self.slots: dict[str, Variable] = {}
        self._first_values: dict[str, float | str] = {}
        for variable in trained:
            for suffix, value in _SLOTS[self._name].items():
                self._add(variable.name + suffix, variable.shape, variable.device, value)
            if config.use_moving_average:
                self._add(variable.name + AVERAGE, variable.shape, variable.device, variable.name)
        if self._name == "adam_optimizer":
            for beta, value in _BETAS.items():
                self._add(f"{beta}_power", (), trained[0].device, value)

    def _add(self, name: str, shape: tuple[int, ...], device: str, first: float | str) -> None:
        """`first` is a number, or the name of the weight to start as."""
        self.slots[name], self._first_values[name] = Variable(name, shape, device), first

    def fresh(self, name: str, weights: Values) -> np.typing.NDArray[np.float32]:
        first = self._first_values[name]
        return (
            weights[first]
            if isinstance(first, str)
            else np.full(self.slots[name].shape, first, np.float32)
        )

    def _settings(self, rate: tf.Tensor) -> dict[str, tf.Tensor]:
        options = self._options
        if self._name == "adam_optimizer":
            powers = {f"{beta}_power": self.slots[f"{beta}_power"].read() for beta in _BETAS}
            numbers = {**_BETAS, "epsilon": options.epsilon}
        elif self._name == "rms_prop_optimizer":
            powers = {}
            numbers = {
                "rho": options.decay,
                "momentum": options.momentum_optimizer_value,
                "epsilon": options.epsilon,
            }
        else:
            powers, numbers = {}, {"momentum": options.momentum_optimizer_value}
        return {
            "lr": rate,
            **powers,
            **{name: tf.constant(value) for name, value in numbers.items()},
        }

    def apply(self, gradients: Mapping[str, tf.Tensor], rate: tf.Tensor) -> tf.Operation:
        settings, pull = self._settings(rate), tf.constant(1 - self._config.moving_average_decay)
        operation, arguments = {
            "rms_prop_optimizer": (tf.raw_ops.ResourceApplyRMSProp, ("ms", "mom")),
            "momentum_optimizer": (tf.raw_ops.ResourceApplyMomentum, ("accum",)),
            "adam_optimizer": (tf.raw_ops.ResourceApplyAdam, ("m", "v")),
        }[self._name]
        done = []
        for variable in self._trained:
            handles = (self.slots[variable.name + suffix].handle for suffix in _SLOTS[self._name])
            slots = dict(zip(arguments, handles, strict=True))
            with variable.home():
                update = operation(
                    var=variable.handle, grad=gradients[variable.name], **slots, **settings
                )
                if average := self.slots.get(variable.name + AVERAGE):
                    with tf.control_dependencies([update]):
                        gap = average.read() - variable.read()
                    update = tf.raw_ops.ResourceApplyGradientDescent(
                        var=average.handle, alpha=pull, delta=gap
                    )
            done.append(update)
        for beta in _BETAS if self._name == "adam_optimizer" else ():
            done.append(
                self.slots[f"{beta}_power"].assign(settings[f"{beta}_power"] * settings[beta])
            )
        return tf.group(done)
