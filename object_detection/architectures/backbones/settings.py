"""How the feature_extractor block changes a network's widths and hyperparameters."""

from __future__ import annotations

from object_detection.architectures.hyperparams import ConvHyperparams
from object_detection.architectures.layers import LayerBuilder
from object_detection.protos.ssd_pb2 import SsdFeatureExtractor


def scaled(depth: float, config: SsdFeatureExtractor) -> int:
    return max(int(depth * config.depth_multiplier), config.min_depth)


def styled(
    builder: LayerBuilder, config: SsdFeatureExtractor, own: ConvHyperparams
) -> LayerBuilder:
    """Returns a builder with the backbone's own hyperparameters, unless the config overrides."""
    if config.override_base_feature_extractor_hyperparams:
        return builder.with_hyperparams(force_bias=False)
    return builder.with_hyperparams(own)
