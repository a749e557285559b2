"""The key that TF2's object-based checkpoints give each weight of its models.

Our layers have names in TF1's style. A key is a path through TF2's Python objects, and most paths
end in a layer's position in a list, where batch norm and the activation each take a position too.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from object_detection.common.arrays import Array
from object_detection.config.pipeline import DetectorConfig, oneof
from object_detection.protos import ssd_pb2

SUFFIX = "/.ATTRIBUTES/VARIABLE_VALUE"
_LEAVES = {
    "weights": "kernel",
    "depthwise_weights": "depthwise_kernel",
    "pointwise_weights": "pointwise_kernel",
    "biases": "bias",
}
_NAME = re.compile(r"(.*?)(/BatchNorm(?:/feature_(\d+))?)?/(\w+)")
_EXTRACTOR = "_feature_extractor"
_BACKBONES = {
    "FeatureExtractor/EfficientNet": f"{_EXTRACTOR}/_efficientnet",
    "FeatureExtractor": f"{_EXTRACTOR}/classification_backbone",
    "FirstStageFeatureExtractor": f"{_EXTRACTOR}_for_proposal_features",
    "SecondStageFeatureExtractor": f"{_EXTRACTOR}_for_box_classifier_features",
}
_OUTPUTS = {"Box": "box_encodings", "Class": "class_predictions_with_background"}
_LAYERS = {"Box": "_box_encoder_layers", "Class": "_class_predictor_layers"}


class _Layer(NamedTuple):
    name: str
    is_norm: bool
    level: str | None = None
    """A shared tower's batch norm belongs to this feature map."""


class Names:
    """TF2's keys for the weights of one model, which must first ask for them in their order."""

    def __init__(self, config: DetectorConfig) -> None:
        self._config, self._seen = config, dict[str, dict[object, int]]()
        self._pads = self._is_depthwise = False
        if isinstance(config, ssd_pb2.Ssd):
            extractor, self._head = config.feature_extractor, oneof(config.box_predictor)[1]
            self._pads, self._is_depthwise = extractor.use_explicit_padding, extractor.use_depthwise
        else:
            self._head = config.second_stage_box_predictor.mask_rcnn_box_predictor
        self._rules: dict[str, Callable[..., str]] = {
            r".*_([12])_Conv2d_(\d+)_.*?(_depthwise)?": self._extra_layer,
            r".*/fpn/(projection|smoothing|bottom_up)_.*": self._pyramid,
            r".*/bifpn/node_(\d+)/(input_(\d)|combine|post)": self._bifpn,
            r"(FeatureExtractor/EfficientNet|\w*FeatureExtractor)/.*": self._backbone,
            r"(?:BoxPredictor_(\d+)/)?Conv2d_(\d+)_1x1_\d+": self._before_outputs,
            r"(?:BoxPredictor_(\d+)/)?(Box|Class)\w*Predictor(_depthwise)?": self._output,
            r"WeightShared\w+/((Box|Class)?PredictionTower)/conv2d_(\d+)": self._tower,
            r"WeightShared\w+/(Box|Class)Predictor": self._shared_output,
            r"Conv": self._proposal_layer,
            r"FirstStageBoxPredictor/(Box|Class)\w+": self._proposal_output,
            r"SecondStageBoxPredictor/(Box|Class)\w+": self._roi_output,
            r"SecondStageBoxPredictor/Conv(?:_(\d+))?": self._mask_layer,
        }

    def __call__(self, name: str) -> str:
        parts = _NAME.fullmatch(name)
        assert parts is not None
        layer, leaf = _Layer(parts[1], bool(parts[2]), parts[3]), parts[4]
        for pattern, rule in self._rules.items():
            if match := re.fullmatch(pattern, layer.name):
                return f"model/{rule(layer, *match.groups())}/{_LEAVES.get(leaf, leaf)}{SUFFIX}"
        raise ValueError(f"TF2 has no key for {name}.")

    def _number(self, group: str, member: object) -> int:
        """Numbers a group's members in the order in which they first come."""
        numbers = self._seen.setdefault(group, {})
        return numbers.setdefault(member, len(numbers))

    def _backbone(self, layer: _Layer, scope: str) -> str:
        number = self._number(scope.partition("/")[0], layer)
        # In a ResNet unit, both last convolutions come before both their batch norms.
        if layer.name.endswith("unit_1/shortcut") and layer.is_norm:
            number += 1
        elif layer.name.endswith("unit_1/conv3") and not layer.is_norm:
            shortcut = _Layer(layer.name.replace("conv3", "shortcut"), True)
            number -= shortcut in self._seen[scope]
        return f"{_BACKBONES[scope]}/layer_with_weights-{number}"

    def _extra_layer(self, layer: _Layer, part: str, level: str, depthwise: str | None) -> str:
        position = 0 if part == "1" else 3 + self._pads
        if part == "2" and self._is_depthwise and not depthwise:
            position += 3
        owner = "_feature_map_generator" if "MobilenetV1" in layer.name else "feature_map_generator"
        return f"{_EXTRACTOR}/{owner}/convolutions/{level}/{position + layer.is_norm}"

    def _pyramid(self, layer: _Layer, kind: str) -> str:
        number, position = self._number(kind, layer.name), self._pads + layer.is_norm
        if kind == "bottom_up":
            return f"{_EXTRACTOR}/_coarse_feature_layers/{number}/{position}"
        generator = f"{_EXTRACTOR}/_fpn_features_generator"
        if kind == "smoothing":
            return f"{generator}/conv_layers/{number}/{position}"
        return (
            f"{generator}/residual_blocks/{number - 1}/0" if number else f"{generator}/top_layers/0"
        )

    def _bifpn(self, layer: _Layer, node: str, part: str, number: str | None) -> str:
        stage = f"{_EXTRACTOR}/_bifpn_stage"
        if part == "combine":
            return f"{stage}/node_combine_op/{node}"
        if part == "post":
            return f"{stage}/node_post_combine_block/{node}/{1 + layer.is_norm}"
        return f"{stage}/node_input_blocks/{node}/{number}/1/{int(layer.is_norm)}"

    def _before_outputs(self, layer: _Layer, level: str | None, number: str) -> str:
        return f"_box_predictor/_shared_nets/{level or 0}/{3 * int(number) + layer.is_norm}"

    def _output(self, layer: _Layer, level: str | None, kind: str, depthwise: str | None) -> str:
        position = (kind == "Class" and self._head.use_dropout) + layer.is_norm
        if self._head.use_depthwise and not depthwise:
            position += 3
        heads = f"_box_predictor/_prediction_heads/{_OUTPUTS[kind]}"
        return f"{heads}/{level or 0}/{_LAYERS[kind]}/{position}"

    def _tower(self, layer: _Layer, tower: str, kind: str | None, number: str) -> str:
        if not layer.is_norm:
            return f"_box_predictor/_head_scope_conv_layers/{tower}/{number}"
        towers = f"_box_predictor/_base_tower_layers_for_heads/{_OUTPUTS[kind or 'Box']}"
        return f"{towers}/{layer.level}/{3 * int(number) + 1}"

    def _shared_output(self, layer: _Layer, kind: str) -> str:
        if kind == "Box":
            return f"_box_predictor/_box_prediction_head/{_LAYERS[kind]}/0"
        head = f"_box_predictor/_prediction_heads/{_OUTPUTS[kind]}"
        return f"{head}/{_LAYERS[kind]}/{int(self._head.use_dropout)}"

    def _proposal_layer(self, layer: _Layer) -> str:
        return f"_first_stage_box_predictor_first_conv/layer_with_weights-{int(layer.is_norm)}"

    def _proposal_output(self, layer: _Layer, kind: str) -> str:
        return f"_first_stage_box_predictor/_prediction_heads/{_OUTPUTS[kind]}/0/{_LAYERS[kind]}/0"

    def _roi_output(self, layer: _Layer, kind: str) -> str:
        head = f"_mask_rcnn_box_predictor/_{kind.lower()}_prediction_head"
        return f"{head}/{_LAYERS[kind]}/{1 + self._head.use_dropout}"

    def _mask_layer(self, layer: _Layer, number: str | None) -> str:
        layers = (
            "_mask_rcnn_box_predictor/_third_stage_heads/mask_predictions/_mask_predictor_layers"
        )
        return f"{layers}/{3 * int(number or 0) + layer.is_norm}"


def classifier_keys(keys: list[str]) -> dict[str, str]:
    """Returns the key that each backbone weight has in one of TF2's classification checkpoints."""
    pattern = re.compile(rf"model/({'|'.join(_BACKBONES.values())})/layer_with_weights-(\d+)(/.*)")
    matches = [match for key in keys if (match := pattern.fullmatch(key))]
    first_stage = len({match[2] for match in matches if "proposal" in match[1]})
    return {
        match[0]: "feature_extractor/layer_with_weights-"
        f"{int(match[2]) + (first_stage if 'box_classifier' in match[1] else 0)}{match[3]}"
        for match in matches
    }


_SLOT = re.compile(rf"(.*)/\.OPTIMIZER_SLOT/.*/(\w+){re.escape(SUFFIX)}")
_OUR_SLOTS = {
    "momentum": ("/Momentum", "/RMSProp_1"),
    "rms": ("/RMSProp",),
    "m": ("/Adam",),
    "v": ("/Adam_1",),
    "average": ("/ExponentialMovingAverage",),
}


def with_our_slots(values: dict[str, Array]) -> dict[str, Array]:
    """Renames the step and the optimizer's slots in a checkpoint that TF2's trainer wrote."""
    result: dict[str, Array] = {}
    for key, value in values.items():
        if slot := _SLOT.fullmatch(key):
            result |= {slot[1] + SUFFIX + ending: value for ending in _OUR_SLOTS.get(slot[2], ())}
        elif key == "step" + SUFFIX:
            result["global_step"] = value
        elif key.startswith("optimizer/") and key.endswith("/iter" + SUFFIX):
            powers = {"beta1_power": 0.9, "beta2_power": 0.999}
            result |= {
                name: np.array(beta ** (value + 1), np.float32) for name, beta in powers.items()
            }
        else:
            result[key] = value
    return result
