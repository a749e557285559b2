"""The graph of one training step: clones, loss, gradients and optimizer."""

from __future__ import annotations

import re
import uuid
from collections.abc import Mapping

import numpy as np

from object_detection.architectures import model
from object_detection.architectures.layers import Net
from object_detection.architectures.weights import Loader, Variable, Weights
from object_detection.checkpointing.bundle import Values
from object_detection.config.metric_names import TOTAL_LOSS
from object_detection.config.pipeline import Pipeline, predicts_masks
from object_detection.console import log
from object_detection.engine import cpu_gradients
from object_detection.engine.devices import Layout
from object_detection.engine.optimizers import Optimizer
from object_detection.errors import InputError
from object_detection.inputs.batches import Batch
from object_detection.inputs.example import Array
from object_detection.runtime import tf

STEP = "global_step"
REGULARIZATION = "Losses/regularization_loss"


def _trained_names(pipeline: Pipeline, names: list[str], model_main: bool) -> list[str]:
    config, find = pipeline.message.train_config, re.search if model_main else re.match

    def matching(field: str) -> set[str]:
        found: set[str] = set()
        for index, pattern in enumerate(getattr(config, field)):
            matches = {name for name in names if pattern and find(pattern, name)}
            if not matches:
                log.warning(
                    f'{pipeline.place(f"train_config.{field}[{index}]")}: "{pattern}" matches no '
                    f"variable. Names look like {names[0]}"
                    + ("." if model_main else ", and a pattern must match from their start.")
                )
            found |= matches
        return found

    only = (
        matching("update_trainable_variables") if config.update_trainable_variables else set(names)
    )
    trained = only - matching("freeze_variables")
    if not trained:
        raise InputError(
            f"{pipeline.place('train_config')}: freeze_variables and update_trainable_variables "
            "leave nothing to train. Change their patterns."
        )
    return [name for name in names if name in trained]


class StepGraph:
    """`model_main` chooses that script's way to clip gradients and to match patterns."""

    def __init__(
        self, pipeline: Pipeline, layout: Layout, batch_size: int, model_main: bool
    ) -> None:
        self._pipeline, self._model_main = pipeline, model_main
        self.config = pipeline.message.train_config
        self.graph = tf.Graph()
        overrides = self.graph.gradient_override_map(
            {} if layout.use_gpu else cpu_gradients.overrides(layout.bfloat16)
        )
        with self.graph.as_default(), tf.device(layout.clones[0]), overrides:
            self.weights = Weights(layout.variables)
            self.step = Variable(STEP, (), layout.variables[0], tf.int64)
            self.rate = tf.placeholder(tf.float32, (), "learning_rate")
            self._inputs: list[model.Inputs] = []
            self.losses, first_clone = self._forward(layout, batch_size)
            # As in TF1, batch norm's statistics follow the first clone.
            self.statistics, self.first_statistics = (
                first_clone.updates,
                first_clone.in_place_updates,
            )
            self.gradients = self._gradients(len(layout.clones) > 1)
            trained = [self.weights.by_name[name].variable for name in self.gradients]
            self.optimizer = Optimizer(self.config.optimizer, trained)
            weights = (weight.variable for weight in self.weights.by_name.values())
            self.variables = [*weights, *self.optimizer.slots.values(), self.step]
            self.loader = Loader(self.variables)
            with tf.device(layout.host):
                self.hold, self.release = self._snapshot_ops()

    def _forward(self, layout: Layout, batch_size: int) -> tuple[dict[str, tf.Tensor], Net]:
        config, clones, nets = self._pipeline.message.model, [], []
        for device in layout.clones:
            with tf.device(device):
                inputs = model.Inputs(
                    config, batch_size // len(layout.clones), predicts_masks(config)
                )
                net = Net(self.weights, training=True, seeds=inputs.seeds)
                clones.append(model.build(config, net, inputs.images, inputs.truth).losses())
            self._inputs.append(inputs)
            nets.append(net)
        losses = model.combine(clones)
        if self.config.add_regularization_loss:
            losses[REGULARIZATION] = self.weights.regularization()
        return losses | {TOTAL_LOSS: sum(losses.values())}, nets[0]

    def _gradients(self, several_devices: bool) -> dict[str, tf.Tensor]:
        weights, config = self.weights.by_name, self.config
        names = [name for name, weight in weights.items() if weight.trainable]
        names = _trained_names(self._pipeline, names, self._model_main)
        found = tf.gradients(
            self.losses[TOTAL_LOSS],
            [weights[name].value for name in names],
            colocate_gradients_with_ops=several_devices,
            # A sum of three or more is taken in an order that depends on the threads' timing.
            aggregation_method=tf.AggregationMethod.EXPERIMENTAL_TREE,
        )
        gradients = {
            n: tf.convert_to_tensor(one)
            for n, one in zip(names, found, strict=True)
            if one is not None
        }
        for name in gradients:
            if config.bias_grad_multiplier and name.endswith("/biases"):
                gradients[name] *= config.bias_grad_multiplier
        limit = config.gradient_clipping_by_norm
        if limit <= 0:
            return gradients
        halves = [tf.nn.l2_loss(one) for one in gradients.values()]
        if self._model_main:
            norms = tf.fill([len(halves)], tf.sqrt(2 * tf.reduce_sum(tf.stack(halves))))
        else:
            norms = tf.sqrt(2 * tf.stack(halves))
        factors = tf.unstack(limit / tf.maximum(norms, limit))
        return {
            name: one * factor
            for (name, one), factor in zip(gradients.items(), factors, strict=True)
        }

    def _snapshot_ops(self) -> tuple[tf.Operation, list[tf.Tensor]]:
        """Holding copies nothing: a variable that is updated meanwhile gets new memory."""
        name = f"snapshot-{uuid.uuid4().hex}"
        hold = tf.raw_ops.Stage(values=[one.read() for one in self.variables], shared_name=name)
        return hold, tf.raw_ops.Unstage(
            dtypes=[one.dtype for one in self.variables], shared_name=name
        )

    def update(self, gradients: Mapping[str, tf.Tensor]) -> tf.Operation:
        """Applies gradients, and then counts the step."""
        with self.graph.as_default():
            applied = self.optimizer.apply(gradients, self.rate)
            with self.step.home(), tf.control_dependencies([applied]):
                return tf.raw_ops.AssignAddVariableOp(resource=self.step.handle, value=np.int64(1))

    def feed(self, batch: Batch) -> dict[tf.Tensor, Array]:
        feeds = (one.feed(batch, number * one.size) for number, one in enumerate(self._inputs))
        return {tensor: value for feed in feeds for tensor, value in feed.items()}

    @property
    def slot_shapes(self) -> dict[str, tuple[int, ...]]:
        return {name: slot.shape for name, slot in self.optimizer.slots.items()}

    @property
    def checkpoint_bytes(self) -> int:
        return sum(4 * int(np.prod(one.shape)) for one in self.variables)

    def completed(self, known: Values, step: int, seed: int) -> Values:
        """A value for every variable: those that are known, and fresh ones for the rest."""
        values = dict(known) | {STEP: np.array(step, np.int64)}
        values |= {
            name: one.fresh(seed) for name, one in self.weights.by_name.items() if name not in known
        }
        return values | {
            name: self.optimizer.fresh(name, values)
            for name in self.optimizer.slots
            if name not in known
        }
