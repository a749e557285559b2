"""Keeps a model that our first release trained computing what it did.

That release differed from TF1 in three rare settings that change the graph: the activation in a
weight-shared head's towers, the colour of an SSD's padding, and, where images vary in size, the
conditional resizer and the multiscale anchors. A model with such a setting has one more weight,
which says whose ways it follows, so that the choice travels with its checkpoints. The batch norm of
a RetinaNet and of MobileNet v3 differed too, and is converted when it is loaded.
"""

from __future__ import annotations

import re
from collections.abc import Callable

import numpy as np

from object_detection.architectures.hyperparams import RESNET_BATCH_NORM, constant
from object_detection.architectures.layers import LEAST_EPSILON
from object_detection.architectures.weights import Weights
from object_detection.protos import model_pb2
from object_detection.runs import meta_graph
from object_detection.runs.bundle import Values
from object_detection.runtime import tf

FLAG = "trained_by_first_release"
_AS_WRITTEN = "written_by_first_release"
"""This marks values that `converted` has yet to see. It is never stored."""
_RESNET_VARIANCE = re.compile(r"(FeatureExtractor/resnet_v1_\d+/(?!fpn/).*/)moving_variance")
_V3_VARIANCE = re.compile(r"FeatureExtractor/MobilenetV3/(?!layer_).*/moving_variance")
_V3_EPSILON = 0.001


def flag(weights: Weights) -> tf.Tensor:
    return weights.get(FLAG, (), constant(0), trainable=False)


def choose(
    weights: Weights, then: Callable[[], tf.Tensor], now: Callable[[], tf.Tensor]
) -> tf.Tensor:
    """Returns what `then` builds for a model of the first release, and else what `now` builds."""
    if (known := tf.get_static_value(flag(weights))) is not None:
        return then() if known else now()
    return tf.where_v2(flag(weights) > 0, then(), now())


def with_flag(values: Values, prefix: str) -> Values:
    """Adds the flag to a checkpoint without one, by what its .meta file says of its writer."""
    if FLAG in values:
        return values
    is_first = meta_graph.is_from_first_release(prefix + ".meta")
    return values | dict.fromkeys((FLAG, _AS_WRITTEN), np.array(is_first, np.float32))


def converted(values: Values, model: model_pb2.DetectionModel) -> Values:
    """Restates batch norm for today's epsilon, which is a ResNet's own but v3's config's."""
    extractor = model.ssd.feature_extractor
    if not (values.get(_AS_WRITTEN) and extractor.override_base_feature_extractor_hyperparams):
        return values
    values, own = dict(values), RESNET_BATCH_NORM.epsilon
    shift = max(extractor.conv_hyperparams.batch_norm.epsilon, own) - own
    for match in list(filter(None, map(_RESNET_VARIANCE.fullmatch, values))):
        variance = values[match[0]] = values[match[0]] + np.float32(shift)
        values.setdefault(match[1] + "gamma", np.ones_like(variance))
        values.setdefault(match[1] + "beta", np.zeros_like(variance))
    shift = _V3_EPSILON - max(extractor.conv_hyperparams.batch_norm.epsilon, LEAST_EPSILON)
    for name in list(filter(_V3_VARIANCE.fullmatch, values)):
        values[name] = values[name] + np.float32(shift)
    return values
