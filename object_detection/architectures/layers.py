"""The layers that every model is made of."""

from __future__ import annotations

import dataclasses
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from object_detection.architectures import hyperparams, winograd
from object_detection.architectures.hyperparams import ConvHyperparams, Regularizer, Shape, constant
from object_detection.architectures.quantization import Quantizer
from object_detection.architectures.variables import ClassAxis, Weights
from object_detection.config.dialects import Dialect
from object_detection.protos import hyperparams_pb2
from object_detection.system.runtime import tf

Kernel = int | tuple[int, int]


def channels(x: tf.Tensor) -> int:
    return int(x.shape[-1])


@dataclass(frozen=True)
class LayerBuilder:
    """A builder of layers under one name scope, with one set of hyperparameters."""

    weights: Weights
    training: bool = False
    seeds: tf.Tensor | None = None
    """Whatever is random for an image depends only on its row of these, which are [B, 2]."""
    scope: str = ""
    params: ConvHyperparams = field(default_factory=ConvHyperparams)
    explicit_padding: bool = False
    frozen_statistics: bool = False
    """Batch norm uses its stored statistics, unless its own hyperparameters say otherwise."""
    updates: list[tf.Operation] = field(default_factory=list)
    """The updates of batch norm's statistics, collected as layers are built."""
    in_place: bool = False
    """TF1 updates these layers' statistics on every pass, also on the one before its first step."""
    in_place_updates: list[tf.Operation] = field(default_factory=list)
    winograd_on_crops: bool = False
    """On a whole image, Winograd's rounding would part the scores that tie on flat areas."""
    quantizer: Quantizer | None = None
    op_scope: str = ""
    """TF1 names a quantizer's weights after its ops, whose scope is not always the layer's."""
    tf2_names: Callable[[str], str] | None = None
    """In one of TF2's models, the function from a weight's name to its checkpoint key."""
    dialect: Dialect = field(default_factory=Dialect)
    frozen_stages: int = 0
    frozen: bool = False
    """The layers learn nothing: neither weights nor batch norm's statistics."""
    class_axis: ClassAxis | None = None

    def stage(self, number: int) -> LayerBuilder:
        """Returns the builder of a backbone's stage, of which the stem is number 1."""
        return self.replace(frozen=number <= self.frozen_stages)

    def per_class(self, background: int = 0, width: int = 1, is_score: bool = True) -> LayerBuilder:
        """Returns a builder of layers with `width` outputs for each class, after `background`."""
        return self.replace(class_axis=ClassAxis(background, width, is_score))

    def scoped(self, name: str, op_name: str = "") -> LayerBuilder:
        return self.replace(
            scope=f"{self.scope}{name}/", op_scope=f"{self.op_scope}{op_name or name}/"
        )

    def with_op_scope(self, name: str) -> LayerBuilder:
        return self.replace(op_scope=f"{self.op_scope}{name}/")

    def quantized(self, x: tf.Tensor, name: str = "act_quant") -> tf.Tensor:
        """Rounds an activation, if the model is trained for quantization."""
        return self.quantizer.activation(x, f"{self.op_scope}{name}/") if self.quantizer else x

    def _quantized_kernel(self, kernel: tf.Tensor) -> tf.Tensor:
        scope = f"{self.op_scope}weights_quant/"
        return self.quantizer.kernel(kernel, scope) if self.quantizer else kernel

    def replace(self, **changes: Any) -> LayerBuilder:
        return dataclasses.replace(self, **changes)

    def with_hyperparams(
        self, params: ConvHyperparams | None = None, **changes: Any
    ) -> LayerBuilder:
        return self.replace(params=dataclasses.replace(params or self.params, **changes))

    def configured(self, config: hyperparams_pb2.Hyperparams) -> LayerBuilder:
        return self.replace(params=hyperparams.of(config, self.dialect))

    def unstyled(self) -> LayerBuilder:
        """Returns a builder whose kernels start as Keras's do, and have no regularizer."""
        return self.with_hyperparams(initializer=hyperparams.XAVIER, regularizer=Regularizer())

    def outside_backbone(self) -> LayerBuilder:
        """Returns a builder for a depthwise layer after the backbone, which TF2 leaves unstyled."""
        return self.unstyled() if self.dialect.unstyled_separable_layers else self

    def linear(self) -> LayerBuilder:
        """Returns a builder of output layers, which have a bias and nothing after it."""
        return self.with_hyperparams(batch_norm=None, activation=None)

    def _full_name(self, name: str) -> str:
        return self.tf2_names(self.scope + name) if self.tf2_names else self.scope + name

    def weight(
        self,
        name: str,
        shape: Shape,
        initializer: hyperparams.Initializer,
        regularizer: Regularizer | None = None,
        trainable: bool = True,
    ) -> tf.Tensor:
        key = self._full_name(name)
        if self.class_axis and name != "depthwise_weights":
            self.weights.class_axes[key] = self.class_axis
        if not (self.params.batch_norm or self.params.activation):
            self.weights.of_outputs.add(key)
        return self.weights.get(key, shape, initializer, regularizer, trainable and not self.frozen)

    def _bias(self, depth: int, first: float = 0) -> tf.Tensor:
        regularizer = self.params.regularizer if self.params.regularize_biases else None
        return self.weight("biases", (depth,), constant(first), regularizer)

    def kernel(self, name: str, shape: Shape) -> tf.Tensor:
        exempt = name == "depthwise_weights" and not self.params.regularize_depthwise
        regularizer = Regularizer() if exempt else self.params.regularizer
        return self.weight(name, shape, self.params.initializer, regularizer)

    @property
    def uses_batch_statistics(self) -> bool:
        norm = self.params.batch_norm
        if not self.training or self.frozen or norm is None:
            return False
        return not self.frozen_statistics if norm.train is None else norm.train

    def _norm_weights(self, depth: int, name: str) -> list[tf.Tensor]:
        """Returns gamma, beta, the mean and the variance."""
        norm, scope = self.params.batch_norm, f"{name}/"
        assert norm is not None
        get = self.weight
        return [
            get(scope + "gamma", (depth,), constant(1)) if norm.scale else tf.ones(depth),
            get(scope + "beta", (depth,), constant(0)) if norm.center else tf.zeros(depth),
            get(scope + "moving_mean", (depth,), constant(0), trainable=False),
            get(scope + "moving_variance", (depth,), constant(1), trainable=False),
        ]

    def scale_and_shift(
        self, depth: int, bias: float = 0, name: str = "BatchNorm"
    ) -> tuple[tf.Tensor | None, tf.Tensor]:
        """Returns what follows a layer that does not use the batch's statistics.

        Callers fold the scale into their kernel, which spares two passes over the activations.
        """
        if self.params.batch_norm is None:
            return None, self._bias(depth, bias)
        gamma, beta, mean, variance = self._norm_weights(depth, name)
        if self.params.force_bias:
            mean -= self._bias(depth)
        scale = gamma * tf.rsqrt(variance + max(self.params.batch_norm.epsilon, LEAST_EPSILON))
        return scale, beta - mean * scale

    def normalize(self, x: tf.Tensor, name: str = "BatchNorm") -> tf.Tensor:
        """Normalizes by the batch's statistics, and updates the stored ones."""
        norm = self.params.batch_norm
        assert norm is not None
        gamma, beta, mean, variance = self._norm_weights(channels(x), name)
        result = tf.raw_ops.FusedBatchNormV3(
            x=x,
            scale=gamma,
            offset=beta,
            mean=mean,
            variance=variance,
            epsilon=max(norm.epsilon, LEAST_EPSILON),
            exponential_avg_factor=1 - norm.decay,
        )
        self._update_statistics(name, result.batch_mean, result.batch_variance)
        return result.y

    def _update_statistics(self, name: str, mean: tf.Tensor, variance: tf.Tensor) -> None:
        for leaf, value in (("moving_mean", mean), ("moving_variance", variance)):
            update = self.weights.by_name[self._full_name(f"{name}/{leaf}")].variable.assign(value)
            self.updates.append(update)
            if self.in_place:
                self.in_place_updates.append(update)

    def _normalize_folded(
        self,
        convolve: Callable[[tf.Tensor], tf.Tensor],
        kernel: tf.Tensor,
        depthwise: bool,
        name: str,
    ) -> tf.Tensor:
        """Normalizes by the batch's statistics, but convolves with the kernel that inference has.

        That kernel is folded with the stored statistics and then rounded.
        """
        norm = self.params.batch_norm
        assert norm is not None
        plain, epsilon = convolve(kernel), max(norm.epsilon, LEAST_EPSILON)
        gamma, beta, stored_mean, stored_variance = self._norm_weights(channels(plain), name)
        mean, variance = tf.nn.moments(plain, [0, 1, 2])
        count = tf.cast(tf.size(plain) // channels(plain), tf.float32)
        unbiased = variance * count / tf.maximum(count - 1, 1.0)
        self._update_statistics(
            name,
            stored_mean + (mean - stored_mean) * (1 - norm.decay),
            stored_variance + (unbiased - stored_variance) * (1 - norm.decay),
        )
        stored_scale, scale = tf.rsqrt(stored_variance + epsilon), tf.rsqrt(variance + epsilon)
        factor = gamma * stored_scale
        folded = convolve(
            self._quantized_kernel(kernel * (factor[:, None] if depthwise else factor))
        )
        return folded * (scale / stored_scale) + (beta - mean * gamma * scale)

    def _convolve(
        self, x: tf.Tensor, kernel: tf.Tensor, stride: int, rate: int, padding: str, depthwise: bool
    ) -> tf.Tensor:
        height, width = kernel.shape.as_list()[:2]
        if self.explicit_padding and stride > 1 and padding == "SAME":
            sides = [[(n - 1) // 2, n // 2] for n in (height, width)]
            x, padding = tf.pad(x, [[0, 0], *sides, [0, 0]]), "VALID"
        strides = [1, stride, stride, 1]
        if depthwise:
            return tf.raw_ops.DepthwiseConv2dNative(
                input=x, filter=kernel, strides=strides, padding=padding
            )
        if rate > 1 and height * width > 1:
            return tf.nn.atrous_conv2d(x, kernel, rate, padding)
        crops = self.winograd_on_crops and x.shape.as_list()[0] != 1
        if crops and stride == 1 and padding == "SAME" and winograd.suits(x, kernel):
            return winograd.convolve(x, kernel)
        return tf.raw_ops.Conv2D(input=x, filter=kernel, strides=strides, padding=padding)

    def _layer(
        self,
        x: tf.Tensor,
        kernel: tf.Tensor,
        stride: int = 1,
        rate: int = 1,
        padding: str = "SAME",
        depthwise: bool = False,
        bias: float = 0,
        norm_name: str = "BatchNorm",
    ) -> tf.Tensor:
        def convolve(filters: tf.Tensor) -> tf.Tensor:
            return self._convolve(x, filters, stride, rate, padding, depthwise)

        if self.uses_batch_statistics and self.quantizer:
            y = self._normalize_folded(convolve, kernel, depthwise, norm_name)
        elif self.uses_batch_statistics:
            y = convolve(kernel)
            if self.params.force_bias:
                y = tf.nn.bias_add(y, self._bias(channels(y)))
            y = self.normalize(y, norm_name)
        else:
            scale, shift = self.scale_and_shift(
                int(kernel.shape[2 if depthwise else 3]), bias, norm_name
            )
            if scale is not None:
                kernel *= scale[:, None] if depthwise else scale
            y = tf.nn.bias_add(convolve(self._quantized_kernel(kernel)), shift)
        return self.quantized(self.params.activation(y) if self.params.activation else y)

    def conv(
        self, x: tf.Tensor, name: str, depth: int, kernel: Kernel = 1, **options: Any
    ) -> tf.Tensor:
        """Builds a convolution. `options` are stride, rate, padding, bias and norm_name."""
        builder, size = self.scoped(name), (kernel, kernel) if isinstance(kernel, int) else kernel
        return builder._layer(x, builder.kernel("weights", (*size, channels(x), depth)), **options)

    def depthwise(self, x: tf.Tensor, name: str, kernel: int = 3, stride: int = 1) -> tf.Tensor:
        builder = self.scoped(name)
        filters = builder.kernel("depthwise_weights", (kernel, kernel, channels(x), 1))
        return builder._layer(x, filters, stride, depthwise=True)

    def separable(
        self, x: tf.Tensor, name: str, depth: int, kernel: int = 3, stride: int = 1, **options: Any
    ) -> tf.Tensor:
        """Builds a depthwise and a 1 x 1 convolution with nothing between them."""
        builder = self.scoped(name)
        filters = builder.kernel("depthwise_weights", (kernel, kernel, channels(x), 1))
        inner = builder.with_op_scope("separable_conv2d")
        filters = inner._quantized_kernel(filters)
        x = inner.quantized(builder._convolve(x, filters, stride, 1, "SAME", depthwise=True))
        style = builder if self.params.styles_pointwise else builder.unstyled()
        pointwise = style.kernel("pointwise_weights", (1, 1, channels(x), depth))
        return builder._layer(x, pointwise, **options)

    def dense(self, x: tf.Tensor, name: str, depth: int) -> tf.Tensor:
        builder = self.scoped(name)
        kernel = builder.kernel("weights", (channels(x), depth))
        return builder._layer(x[:, None, None], kernel[None, None])[:, 0, 0]

    def noise(self, name: str, shape: tf.Tensor) -> tf.Tensor:
        """Returns [B, *shape] numbers, uniform from 0 to 1."""
        assert self.seeds is not None
        seeds = tf.add(self.seeds, [0, zlib.crc32((self.scope + name).encode())])
        return tf.stack([tf.random.stateless_uniform(shape, seed) for seed in tf.unstack(seeds)])

    def dropout(self, x: tf.Tensor, name: str, config: Any) -> tf.Tensor:
        """Applies the dropout that `config` asks for, to rows of x that are grouped by image."""
        keep = config.dropout_keep_probability
        if not (self.training and config.use_dropout and keep < 1):
            return x
        assert self.seeds is not None
        noise = self.noise(name, [tf.size(x) // int(self.seeds.shape[0])])
        # A product, because a select would keep a GPU from changing the layout around it.
        return x / keep * tf.cast(tf.reshape(noise, tf.shape(x)) < keep, tf.float32)


LEAST_EPSILON = 1.001e-5  # cuDNN's limit, which TF1 applied everywhere.
