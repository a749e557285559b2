"""EfficientNet B0 to B7, the backbones of EfficientDet."""

from __future__ import annotations

import math

from object_detection.architectures import hyperparams
from object_detection.architectures.backbones.inverted_residual import multiple_of_8
from object_detection.architectures.interface import FeatureMaps
from object_detection.architectures.layers import LayerBuilder, channels
from object_detection.protos.ssd_pb2 import SsdFeatureExtractor
from object_detection.system.runtime import tf

_HYPERPARAMS = hyperparams.ConvHyperparams(
    initializer=hyperparams.variance_scaling(mode="FAN_OUT"),
    regularizer=hyperparams.Regularizer(l2=0.00001),
    regularize_depthwise=False,
    regularize_biases=True,
    batch_norm=hyperparams.BatchNorm(decay=0.99),
    activation=hyperparams.swish,
)
# Each size has a factor on the width, and one on the repeats.
_SIZES = ((1, 1), (1, 1.1), (1.1, 1.2), (1.2, 1.4), (1.4, 1.8), (1.6, 2.2), (1.8, 2.6), (2, 3.1))
# Each stage has an expansion, a depth, a kernel, a first stride and repeats.
_STAGES = (
    (1, 16, 3, 1, 1),
    (6, 24, 3, 2, 2),
    (6, 40, 5, 2, 2),
    (6, 80, 3, 2, 3),
    (6, 112, 5, 1, 3),
    (6, 192, 5, 2, 4),
    (6, 320, 3, 1, 1),
)
_LEVELS = {2: (1, 1), 3: (2, 1), 4: (4, 2), 5: (6, 0)}
"""In every size, TF2 takes each level from this stage and block, where B0's level ends."""
_MOST_DROPPED = 0.2


def _block(
    builder: LayerBuilder, x: tf.Tensor, expansion: int, depth: int, kernel: int, stride: int
) -> tf.Tensor:
    narrow = max(channels(x) // 4, 1)
    if expansion > 1:
        x = builder.conv(x, "expand", channels(x) * expansion)
    x = builder.depthwise(x, "depthwise", kernel, stride)
    gate = builder.with_hyperparams(batch_norm=None)
    squeezed = gate.conv(tf.reduce_mean(x, axis=[1, 2], keepdims=True), "squeeze", narrow)
    x *= gate.with_hyperparams(activation=tf.sigmoid).conv(squeezed, "excite", channels(x))
    return builder.with_hyperparams(activation=None).conv(x, "project", depth)


def _drop_whole(builder: LayerBuilder, x: tf.Tensor, rate: float) -> tf.Tensor:
    """Applies stochastic depth: in training, drops a block's output for some of the images."""
    if not builder.training:
        return x
    return x * (tf.cast(builder.noise("drop", [1, 1, 1]) >= rate, tf.float32) / (1 - rate))


def features(
    builder: LayerBuilder, config: SsdFeatureExtractor, x: tf.Tensor, size: int
) -> FeatureMaps:
    width, length = _SIZES[size]
    repeats = [math.ceil(stage[-1] * length) for stage in _STAGES]
    last = min(config.bifpn.max_level, 5)  # The keys of the layers after it differ.
    base = builder.with_hyperparams(_HYPERPARAMS)
    used = base.scoped("EfficientNet")
    # TF2's checkpoints hold the whole classifier, though the rest of it never runs.
    unused = base.scoped("Classifier").replace(training=False)
    x, ends = used.conv(x, "stem", multiple_of_8(32 * width), 3, stride=2), {}
    for stage, (expansion, depth, kernel, stride, _) in enumerate(_STAGES):
        for index in range(repeats[stage]):
            owner = used if (stage, index) <= _LEVELS[last] else unused
            block, out = (
                owner.scoped(f"stack_{stage}/block_{index}"),
                multiple_of_8(depth * width),
            )
            y = _block(block, x, expansion, out, kernel, 1 if index else stride)
            rate = _MOST_DROPPED * (sum(repeats[:stage]) + index) / sum(repeats)
            x = x + _drop_whole(block, y, rate) if index else y
            ends[stage, index] = x
    top = unused.conv(x, "top", multiple_of_8(1280 * width))
    unused.linear().dense(tf.reduce_mean(top, axis=[1, 2]), "logits", 1000)
    return {2**level: ends[end] for level, end in _LEVELS.items() if level <= last}
