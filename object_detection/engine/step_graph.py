"""The graph of one training step: clones, loss, gradients and optimizer."""

from __future__ import annotations

import math
import re
import uuid
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from object_detection.architectures import model, quantization
from object_detection.architectures.layers import LayerBuilder
from object_detection.architectures.variables import Loader, Variable, Weights
from object_detection.architectures.weights import fine_tuning, tf2_names
from object_detection.architectures.weights.weight_sources import StoredWeights
from object_detection.common.arrays import Array
from object_detection.common.console import log
from object_detection.common.errors import InputError
from object_detection.config import pipeline
from object_detection.config.dialects import Dialect
from object_detection.config.metric_names import REGULARIZATION, TOTAL_LOSS
from object_detection.config.scripts import Script
from object_detection.engine import cpu_gradients
from object_detection.engine.devices import DeviceLayout
from object_detection.engine.optimizers import Optimizer
from object_detection.inputs.batches import Batch
from object_detection.protos import model_pb2, train_pb2
from object_detection.protos.graph_rewriter_pb2 import GraphRewriter
from object_detection.runs.checkpoints import slimming
from object_detection.runs.checkpoints.bundle import Values
from object_detection.system import runtime
from object_detection.system.runtime import tf

STEP = "global_step"
FINE_TUNE = "train_config.fine_tune_checkpoint"


def clip_gradients(gradients: Sequence[tf.Tensor], limit: float, jointly: bool) -> list[tf.Tensor]:
    """Limits the gradients' joint norm, or each one's own.

    tf.clip_by_norm builds some fifteen ops for each gradient, which costs a second at every launch.
    """
    if jointly:
        return list(tf.clip_by_global_norm(gradients, limit)[0])
    norms = tf.sqrt(2 * tf.stack([tf.nn.l2_loss(one) for one in gradients]))
    factors = tf.unstack(limit / tf.maximum(norms, limit))
    return [one * factor for one, factor in zip(gradients, factors, strict=True)]


class StepGraph:
    """The tensors and ops of a training step, once `build` has made them.

    `place` gives the file and line of a field of the config, for messages.
    """

    def __init__(
        self,
        model_config: model_pb2.DetectionModel,
        config: train_pb2.TrainConfig,
        script: Script,
        place: Callable[[str], str],
        rewriter: GraphRewriter | None = None,
    ) -> None:
        self.config, self._rewriter = config, rewriter or GraphRewriter()
        self.model_config, self._script, self.place = model_config, script, place
        self.dialect: Dialect | None = None
        """The dialect that the graph has been built in."""

    def build(
        self, layout: DeviceLayout, batch_size: int, dialect: Dialect | None = None
    ) -> StepGraph:
        self.dialect = dialect = dialect or pipeline.dialect(self.model_config)
        overrides = {} if layout.use_gpu else cpu_gradients.overrides(layout.bfloat16)
        with (
            runtime.new_graph() as self.graph,
            tf.device(layout.clones[0]),
            self.graph.gradient_override_map(overrides),
        ):
            self.weights = Weights(layout.variables)
            self.step = Variable(STEP, (), layout.variables[0], tf.int64)
            self.learning_rate = tf.placeholder(tf.float32, (), "learning_rate")
            self._inputs: list[model.Inputs] = []
            self.losses, first_clone = self._forward(layout, batch_size, dialect)
            updated = {update.inputs[0] for update in first_clone.updates}
            statistics = [w for w in self.weights.by_name.values() if w.variable.handle in updated]
            # As in TF1, batch norm's statistics and the learnt ranges follow the first clone.
            self.batch_norm_updates = first_clone.updates
            if first_clone.quantizer:
                self.batch_norm_updates += first_clone.quantizer.updates
            self.in_place_updates = first_clone.in_place_updates
            self.gradients = self._gradients(len(layout.clones) > 1)
            trained = [self.weights.by_name[name].variable for name in self.gradients]
            self.optimizer = Optimizer(
                self.config.optimizer, trained, dialect.keras_optimizers, statistics, self.weights
            )
            weights = (weight.variable for weight in self.weights.by_name.values())
            self.variables = [*weights, *self.optimizer.slots.values(), self.step]
            self.loader = Loader(self.variables)
            with tf.device(layout.host):
                self.hold, self.release = self._snapshot_ops()
        return self

    def _forward(
        self, layout: DeviceLayout, batch_size: int, dialect: Dialect
    ) -> tuple[dict[str, tf.Tensor], LayerBuilder]:
        config, clones, builders = self.model_config, [], []
        for device in layout.clones:
            with tf.device(device):
                size = batch_size // len(layout.clones)
                inputs = model.Inputs(config, size, pipeline.predicts_masks(config), layout.stages)
                quantizer = quantization.quantizer(self._rewriter, self.weights, training=True)
                builder = LayerBuilder(
                    self.weights, True, inputs.seeds, quantizer=quantizer, dialect=dialect
                )
                network = model.create(config, builder)
                clones.append(network.losses(inputs.predict(network), inputs.groundtruth))
            self._inputs.append(inputs)
            builders.append(builder)
        losses = model.combine(clones)
        if self.config.add_regularization_loss:
            losses[REGULARIZATION] = self.weights.regularization()
        return losses | {TOTAL_LOSS: sum(losses.values())}, builders[0]

    def _matching(self, field: str, patterns: Sequence[str], names: list[str]) -> set[str]:
        anywhere, found = self._script.patterns_match_anywhere, set[str]()
        find = re.search if anywhere else re.match
        for index, pattern in enumerate(patterns):
            matches = {name for name in names if pattern and find(pattern, name)}
            if not matches:
                log.warning(
                    f'{self.place(f"train_config.{field}[{index}]")}: "{pattern}" matches no '
                    f"variable. Names look like {names[0]}"
                    + ("." if anywhere else ", and a pattern must match from their start.")
                )
            found |= matches
        return found

    def _trained_names(self) -> list[str]:
        names = [name for name, weight in self.weights.by_name.items() if weight.trainable]
        only, frozen = self.config.update_trainable_variables, self.config.freeze_variables
        trained = self._matching("update_trainable_variables", only, names) if only else set(names)
        trained -= self._matching("freeze_variables", frozen, names)
        if not trained:
            raise InputError(
                f"{self.place('train_config')}: freeze_variables and update_trainable_variables "
                "leave nothing to train. Change their patterns."
            )
        return [name for name in names if name in trained]

    def _gradients(self, several_devices: bool) -> dict[str, tf.Tensor]:
        config, names = self.config, self._trained_names()
        found = tf.gradients(
            self.losses[TOTAL_LOSS],
            [self.weights.by_name[name].value for name in names],
            colocate_gradients_with_ops=several_devices,
            # A sum of three or more is taken in an order that depends on the threads' timing.
            aggregation_method=tf.AggregationMethod.EXPERIMENTAL_TREE,
        )
        pairs = zip(names, found, strict=True)
        gradients = {name: tf.convert_to_tensor(one) for name, one in pairs if one is not None}
        for name in gradients:
            if config.bias_grad_multiplier and name.endswith(
                ("/biases", "/bias" + tf2_names.SUFFIX)
            ):
                gradients[name] *= config.bias_grad_multiplier
        if config.gradient_clipping_by_norm <= 0:
            return gradients
        limit, jointly = config.gradient_clipping_by_norm, self._script.clips_by_global_norm
        clipped = clip_gradients(list(gradients.values()), limit, jointly)
        return dict(zip(gradients, clipped, strict=True))

    def _snapshot_ops(self) -> tuple[tf.Operation, list[tf.Tensor]]:
        """Returns ops that hold and release every variable's value, without copying it."""
        name = f"snapshot-{uuid.uuid4().hex}"
        values = [weight.value for weight in self.weights.by_name.values()]
        values += [one.read() for one in self.variables[len(values) :]]
        hold = tf.raw_ops.Stage(values=values, shared_name=name)
        dtypes = [one.dtype for one in self.variables]
        return hold, tf.raw_ops.Unstage(dtypes=dtypes, shared_name=name)

    def update(self, gradients: Mapping[str, tf.Tensor]) -> tf.Operation:
        """Returns an op that applies gradients, and then counts the step."""
        applied = self.optimizer.apply(gradients, self.learning_rate, self.step)
        with self.step.on_device(), tf.control_dependencies([applied]):
            return tf.raw_ops.AssignAddVariableOp(resource=self.step.handle, value=np.int64(1))

    def feed(self, batch: Batch) -> dict[tf.Tensor, Array]:
        feeds = (one.feed(batch, number * one.size) for number, one in enumerate(self._inputs))
        return {tensor: value for feed in feeds for tensor, value in feed.items()}

    def stage(self, session: tf.Session, batch: Batch) -> Batch:
        """Copies a batch's pixels to the devices, where a step finds them if they are not fed."""
        feed = self.feed(batch)
        pixels = {one.coming: feed[one.images.pixels] for one in self._inputs}
        session.run([one.stage for one in self._inputs], pixels)
        return batch

    def without_pixels(self, feed: dict[tf.Tensor, Array]) -> dict[tf.Tensor, Array]:
        staged = {one.images.pixels for one in self._inputs}
        return {tensor: value for tensor, value in feed.items() if tensor not in staged}

    @property
    def gains_from_fusing(self) -> bool:
        """Whether fusing ops repays its start-up time. Batch norm that trains cannot be fused."""
        statistics = sum("/moving_" in name for name in self.weights.by_name)
        return 2 * len(self.batch_norm_updates) <= statistics

    @property
    def gains_from_bfloat16(self) -> bool:
        """Whether most layers have a depth that is a multiple of 16, as oneDNN's bfloat16 needs.

        MobileNet v3 has a third of its activations at other depths, and loses by it.
        """
        ops = self.graph.get_operations()
        shapes = [op.inputs[0].shape.as_list() for op in ops if op.type == "FusedBatchNormV3"]
        sizes = [(math.prod(side or 1 for side in shape), shape[-1]) for shape in shapes]
        return 4 * sum(size for size, depth in sizes if depth % 16) <= sum(
            size for size, _ in sizes
        )

    @property
    def slot_shapes(self) -> dict[str, tuple[int, ...]]:
        return {name: slot.shape for name, slot in self.optimizer.slots.items()}

    @property
    def checkpoint_bytes(self) -> int:
        return sum(4 * int(np.prod(one.shape)) for one in self.variables)

    @property
    def optimizer_bytes(self) -> int:
        """The part of a checkpoint that keep_optimizer_state removes."""
        state = (one for one in self.variables if slimming.is_optimizer_state(one.name))
        return sum(4 * int(np.prod(one.shape)) for one in state)

    def fine_tuned(self, stored: StoredWeights, names: Mapping[int, str]) -> Values:
        """Returns what the model takes of fine_tune_checkpoint. `names` are its classes'."""
        count = pipeline.detector(self.model_config).num_classes
        classes = {number: names.get(number, "") for number in range(1, count + 1)}
        shapes, axes, place = self.weights.shapes, self.weights.class_axes, self.place(FINE_TUNE)
        return fine_tuning.starting_values(self.config, stored, shapes, axes, classes, place)

    def completed(self, known: Values, step: int, seed: int) -> Values:
        """Returns a value for every variable: those that are known, and fresh ones for the rest."""
        weights, optimizer = self.weights.by_name, self.optimizer
        values = dict(known) | {STEP: np.array(step, np.int64)}
        values |= {name: weights[name].initial_value(seed) for name in weights if name not in known}
        fresh_slots = (name for name in optimizer.slots if name not in known)
        return values | {name: optimizer.initial_value(name, values) for name in fresh_slots}
