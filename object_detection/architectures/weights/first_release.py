"""Keeps a model that our first release trained computing what it did.

That release differed from TF1 in three rare settings that change the graph: the activation in a
weight-shared head's towers, the colour of an SSD's padding, and, where images vary in size, the
conditional resizer and the multiscale anchors. A model with such a setting has one more weight,
which says whose dialect it has, so that the choice travels with its checkpoints. The batch norm of
a RetinaNet and of MobileNet v3 differed too, and is migrated when it is loaded.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from object_detection.architectures import one_stage
from object_detection.architectures.hyperparams import RESNET_BATCH_NORM
from object_detection.architectures.layers import LEAST_EPSILON
from object_detection.config import dialects, pipeline
from object_detection.inputs import resizers
from object_detection.protos import model_pb2
from object_detection.runs.checkpoints import meta_graph
from object_detection.runs.checkpoints.bundle import Values

DIALECT = replace(
    dialects.TF1,
    pads_after_normalizing=False,
    relu6_towers=False,
    centres_anchors=False,
    unaligned_resizer=True,
)
"""TF1's models as version 0.1 of this trainer built them. Only a checkpoint can ask for it."""
FLAG = "trained_by_first_release"
_AS_WRITTEN = "written_by_first_release"
"""The mark of values that `migrated` has yet to see. It is never stored."""
_RESNET_VARIANCE = re.compile(r"(FeatureExtractor/resnet_v1_\d+/(?!fpn/).*/)moving_variance")
_V3_VARIANCE = re.compile(r"FeatureExtractor/MobilenetV3/(?!layer_).*/moving_variance")
_V3_EPSILON = 0.001


def differs(model: model_pb2.DetectionModel) -> bool:
    """Says whether the first release built this config's graph in another way."""
    ssd, resizer = model.ssd, pipeline.detector(model).image_resizer
    towers = ssd.box_predictor.weight_shared_convolutional_box_predictor
    style, sizes_vary = towers.conv_hyperparams, resizers.static_shape(resizer)[0] is None
    return pipeline.dialect(model) == dialects.TF1 and (
        resizer.HasField("conditional_shape_resizer")
        or one_stage.pads(ssd.image_resizer)
        or (sizes_vary and ssd.anchor_generator.HasField("multiscale_anchor_generator"))
        or (towers.num_layers_before_predictor > 0 and style.activation != style.RELU_6)
    )


def dialect(model: model_pb2.DetectionModel, stored: Mapping[str, object]) -> dialects.Dialect:
    """Returns the dialect of a model with these stored weights."""
    is_first = stored.get(FLAG) and differs(model)
    return DIALECT if is_first else pipeline.dialect(model)


def marks(model: model_pb2.DetectionModel, built_in: dialects.Dialect) -> dict[str, float]:
    """Returns the extra weights by which a checkpoint of this model remembers its dialect."""
    return {FLAG: float(built_in == DIALECT)} if differs(model) else {}


def with_flag(values: Values, prefix: str) -> Values:
    """Adds the flag to a checkpoint without one, by what its .meta file says of its writer."""
    if FLAG in values:
        return values
    is_first = meta_graph.is_from_first_release(prefix + ".meta")
    return values | dict.fromkeys((FLAG, _AS_WRITTEN), np.array(is_first, np.float32))


def migrated(values: Values, model: model_pb2.DetectionModel) -> Values:
    """Restates batch norm for today's epsilon, which is a ResNet's own but v3's config's."""
    extractor = model.ssd.feature_extractor
    if not (values.get(_AS_WRITTEN) and extractor.override_base_feature_extractor_hyperparams):
        return values
    values, own = values | {_AS_WRITTEN: np.zeros(())}, RESNET_BATCH_NORM.epsilon
    shift = max(extractor.conv_hyperparams.batch_norm.epsilon, own) - own
    for match in list(filter(None, map(_RESNET_VARIANCE.fullmatch, values))):
        variance = values[match[0]] = values[match[0]] + np.float32(shift)
        values.setdefault(match[1] + "gamma", np.ones_like(variance))
        values.setdefault(match[1] + "beta", np.zeros_like(variance))
    shift = _V3_EPSILON - max(extractor.conv_hyperparams.batch_norm.epsilon, LEAST_EPSILON)
    for name in list(filter(_V3_VARIANCE.fullmatch, values)):
        values[name] = values[name] + np.float32(shift)
    return values
