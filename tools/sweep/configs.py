"""Draws small configs without randomness, from all the model and optimizer fields that we obey."""

from __future__ import annotations

import collections
import random
from collections.abc import Iterator
from typing import Any

from google.protobuf import text_format

from object_detection.common.errors import Findings
from object_detection.config import dialects, document, loader, pipeline
from object_detection.config.catalog import EXTRACTORS
from object_detection.config.checks import ranges
from object_detection.config.pipeline import Message, Source

_STYLE = """regularizer { l2_regularizer { weight: 0.001 } }
    initializer { truncated_normal_initializer {} }"""
_SSD = f"""ssd {{
  feature_extractor {{ conv_hyperparams {{ {_STYLE} }} }}
  box_coder {{ faster_rcnn_box_coder {{}} }}
  matcher {{ argmax_matcher {{}} }}
  similarity_calculator {{ iou_similarity {{}} }}
  loss {{ localization_loss {{}} classification_loss {{}} }}
  post_processing {{ batch_non_max_suppression {{ score_threshold: 1e-8 }} }}
  HEAD }}"""
_PLAIN = f"""anchor_generator {{ ssd_anchor_generator {{ aspect_ratios: [1, 2] }} }}
  box_predictor {{ convolutional_box_predictor {{
    use_dropout: false conv_hyperparams {{ {_STYLE} }} }} }}"""
_SHARED = f"""anchor_generator {{ multiscale_anchor_generator {{ aspect_ratios: [1, 2] }} }}
  box_predictor {{ weight_shared_convolutional_box_predictor {{
    depth: 16 conv_hyperparams {{ {_STYLE} }} }} }}"""
# The samplers are large enough to take everything.
_TWO_STAGE = f"""faster_rcnn {{
  first_stage_anchor_generator {{
    grid_anchor_generator {{ scales: [0.12, 0.25] aspect_ratios: [1, 2] }} }}
  first_stage_box_predictor_conv_hyperparams {{ {_STYLE} }}
  first_stage_box_predictor_depth: 32 first_stage_minibatch_size: 10000
  first_stage_max_proposals: 16 second_stage_batch_size: 16 second_stage_balance_fraction: 1
  initial_crop_size: 7 maxpool_kernel_size: 1 maxpool_stride: 1
  second_stage_post_processing {{ batch_non_max_suppression {{}} score_converter: SOFTMAX }}
  HEAD }}"""
_BOXES = f"fc_hyperparams {{ op: FC {_STYLE} }}"
_MASKS = f"predict_instance_masks: true conv_hyperparams {{ {_STYLE} }}"
_TWO_STAGE_HEADS = (
    f"second_stage_box_predictor {{ mask_rcnn_box_predictor {{ {_BOXES} }} }}",
    f"""number_of_stages: 3
    second_stage_box_predictor {{ mask_rcnn_box_predictor {{ {_BOXES} {_MASKS} }} }}""",
    f"""second_stage_box_predictor {{
    rfcn_box_predictor {{ depth: 32 conv_hyperparams {{ {_STYLE} }} }} }}""",
)
_TRAINING = "optimizer {} num_steps: 1"

# Each row gives the values of some fields. Flags, enums and empty blocks need no row.
_ROWS = {
    "Ssd.negative_class_weight classification_weight localization_weight": "0.5 2",
    "FixedShapeResizer.height FixedShapeResizer.width": "130 150 161",
    "min_dimension size_threshold": "130 150",
    "max_dimension": "160 200",
    "per_channel_pad_value": "[10,120,250]",
    "multiple pad_to_multiple": "16 32",
    "depth_multiplier": "0.25 0.35 0.5",
    "min_depth": "8 24",
    "max_depth": "32 48",
    "SsdFeatureExtractor.num_layers": "2 3 4",
    "FeaturePyramidNetworks.min_level": "2 4",
    "FeaturePyramidNetworks.max_level": "5 6",
    "additional_layer_depth RfcnBoxPredictor.depth first_stage_box_predictor_depth": "48 64",
    "WeightSharedConvolutionalBoxPredictor.depth": "24",
    "y_scale x_scale height_scale width_scale": "4 8",
    "matched_threshold": "0.55 0.6",
    "unmatched_threshold": "0.3 0.4",
    "num_layers_before_predictor": "1 2",
    "kernel_size first_stage_box_predictor_kernel_size": "1 3 5",
    "class_prediction_bias_init": "-2",
    "dropout_keep_probability": "1",
    "min": "-0.5",
    "max": "0.5",
    "min_scale": "0.1 0.3",
    "max_scale": "0.7",
    "aspect_ratios": "[0.5,1,3] [1]",
    "GridAnchorGenerator.scales": "[0.1,0.2,0.4]",
    "base_anchor_height base_anchor_width": "0.7 1.2",
    "interpolated_scale_aspect_ratio": "0 2",
    "anchor_scale": "2 3",
    "scales_per_octave": "1 3",
    "GridAnchorGenerator.height GridAnchorGenerator.width": "200 300",
    "GridAnchorGenerator.height_stride GridAnchorGenerator.width_stride": "12 14",
    "GridAnchorGenerator.height_offset GridAnchorGenerator.width_offset": "4 8",
    "score_threshold first_stage_nms_score_threshold": "0.05 0.2",
    "iou_threshold first_stage_nms_iou_threshold": "0.4 0.9",
    "max_detections_per_class max_total_detections": "8 20",
    "logit_scale": "0.5 2",
    "num_hard_examples": "6 40",
    "max_negatives_per_positive min_negatives_per_image": "2 5",
    "alpha": "0.25 0.75",
    "gamma delta": "0.5 1.5",
    "L1Regularizer.weight L2Regularizer.weight": "0.0001 0.002",
    "BatchNorm.decay RMSPropOptimizer.decay moving_average_decay": "0.5 0.8",
    "BatchNorm.epsilon RMSPropOptimizer.epsilon AdamOptimizer.epsilon": "0.01 0.1",
    "momentum_optimizer_value decay_factor": "0.5 0.7",
    "learning_rate initial_learning_rate learning_rate_base": "0.001 0.004",
    "burnin_learning_rate min_learning_rate warmup_learning_rate": "0.0003 0.0009",
    "decay_steps burnin_steps warmup_steps hold_base_rate_steps step": "4 9 15",
    "total_steps": "40 60",
    "number_of_stages": "1",
    "first_stage_features_stride": "8",
    "first_stage_atrous_rate maxpool_kernel_size maxpool_stride": "2",
    "first_stage_positive_balance_fraction": "0.9",
    """first_stage_localization_loss_weight first_stage_objectness_loss_weight
    second_stage_localization_loss_weight second_stage_classification_loss_weight
    second_stage_mask_prediction_loss_weight bias_grad_multiplier""": "0.5 2",
    "initial_crop_size mask_height mask_width": "6 9",
    "mask_prediction_conv_depth": "0 16",
    "mask_prediction_num_conv_layers": "1 3",
    "num_spatial_bins_height num_spatial_bins_width": "2",
    "crop_height crop_width": "6 18",
    "gradient_clipping_by_norm": "0.5",
    "freeze_variables": '".*beta"',
    # These lie after the step, since over so few pixels one rounding changes every statistic.
    "delay": "20 30",
    """max_classes_per_detection desired_negative_sampling_ratio implicit_example_weight
    min_num_negative_samples""": "2",
}
_VALUES = {name: values.split() for names, values in _ROWS.items() for name in names.split()}
_ALWAYS = """depth_multiplier FixedShapeResizer.height FixedShapeResizer.width min_dimension
    max_dimension size_threshold additional_layer_depth min max alpha L1Regularizer.weight
    warmup_steps total_steps step delay""".split()
_TRAINING_FIELDS = """optimizer gradient_clipping_by_norm bias_grad_multiplier freeze_variables
    add_regularization_loss""".split()
NOT_DRAWN = {
    "Hyperparams.initializer": "the weights are given",
    "Hyperparams.op": "only one value fits each layer",
    "box_code_size": "only one value is possible",
    "normalize_coordinates": "only one value is possible",
    "change_coordinate_frame": "only one value is possible",
    "scale_to_num_steps": "TF1 lacks it",
    "SsdFeatureExtractor.batch_norm_trainable": "TF1 lacks it",
    "weighted_iou": "we differ on purpose",
    "FasterRcnnFeatureExtractor.conv_hyperparams": "only TF2's models read it",
    "FasterRcnnFeatureExtractor.fpn": "only TF2's models read it",
    "apply_conv_hyperparams_to_heads": "only TF2's models read it",
    "apply_conv_hyperparams_pointwise": "only TF2's models read it",
    "force_use_bias": "only TF2's models read it",
    "use_combined_nms": "TF1 fails on it",
    "l1_localization_loss": "TF1 fails on it",
    "FasterRcnn.inplace_batchnorm_update": "TF1 fails on it",
    "bifpn": "only TF2's models read it",
    "sync_batch_norm": "only TF2's models read it",
    "equalization_loss": "only its default is possible",
}
_SET_TOGETHER = """num_classes type anchor_generator box_predictor first_stage_anchor_generator
    second_stage_box_predictor predict_instance_masks use_dropout model faster_rcnn ssd
    MaskRCNNBoxPredictor.conv_hyperparams""".split()
"""The draw of the model's kind sets these."""


def _lookup(field: Any, table: Any) -> str | None:
    names = (f"{field.containing_type.name}.{field.name}", field.name)
    return next((name for name in names if name in table), None)


def _is_drawn(field: Any) -> bool:
    if field.containing_type.name == "TrainConfig":
        return field.name in _TRAINING_FIELDS
    return not (_lookup(field, NOT_DRAWN) or _lookup(field, ranges.ONLY_DEFAULT))


def claimed_fields() -> set[str]:
    """Returns the full name of every field that a sweep must try."""

    def below(message: Any) -> Iterator[str]:
        for field in filter(_is_drawn, message.fields):
            yield field.full_name
            if field.message_type:
                yield from below(field.message_type)

    blocks = Message.DESCRIPTOR.fields_by_name
    roots = (blocks[name].message_type for name in ("model", "train_config", "graph_rewriter"))
    return {name for root in roots for name in below(root)}


def changed(message: Message) -> set[str]:
    """Returns the full name of every field that a config has at another value than its default."""
    blocks = (block for _, block in pipeline.blocks(message))
    return {field.full_name for block in blocks for field, _ in pipeline.changed_fields(block)}


def _within_limits_of_tf1(block: Any) -> None:
    """Takes back the combinations of fields that we accept, and on which TF1 fails or is wrong."""
    match block.DESCRIPTOR.name:
        case "SsdFeatureExtractor":
            if block.type.endswith("_fpn"):
                block.pad_to_multiple = 32  # Its pyramid cannot join maps of odd sizes.
            else:
                block.ClearField("fpn")
            if "mobiledet" in block.type:
                block.ClearField("use_explicit_padding")
            if "inception" in block.type:
                block.override_base_feature_extractor_hyperparams = True
            elif block.type not in ("ssd_mobilenet_v1", "ssd_mobilenet_v2"):
                block.ClearField("num_layers")
        case "Ssd" if "mobiledet" in block.feature_extractor.type:
            block.ClearField("freeze_batchnorm")  # TF1's backbone ignores it, and ours obeys.
        case "Ssd" if "resnet" in block.feature_extractor.type:
            if block.image_resizer.WhichOneof("image_resizer_oneof") != "fixed_shape_resizer":
                sides = block.image_resizer.fixed_shape_resizer  # TF1 needs 129 pixels or more.
                sides.height, sides.width = 130, 161
        case "FasterRcnn":
            if block.clip_anchors_to_image or block.use_static_shapes_for_eval:
                # Most anchors would lie beyond the image. docs/from_tf1.md says what then differs.
                block.feature_extractor.ClearField("first_stage_features_stride")
            if not block.image_resizer.HasField("fixed_shape_resizer"):
                block.ClearField("use_static_balanced_label_sampler")
            if block.second_stage_box_predictor.HasField("rfcn_box_predictor"):
                block.ClearField("return_raw_detections_during_predict")
        case "Loss":
            if block.classification_loss.HasField("weighted_sigmoid_focal"):
                block.ClearField("hard_example_miner")
            if block.hard_example_miner.loss_type == block.hard_example_miner.LOCALIZATION:
                block.hard_example_miner.num_hard_examples = 1  # All negatives tie at 0.
        case "ArgMaxMatcher":
            if block.ignore_thresholds or block.matched_threshold == block.unmatched_threshold:
                block.ClearField("negatives_lower_than_unmatched")
        case "BatchNonMaxSuppression":
            total = max(block.max_detections_per_class, block.max_total_detections)
            block.max_total_detections = total
        case "ConvolutionalBoxPredictor" | "WeightSharedConvolutionalBoxPredictor":
            if block.use_depthwise and block.kernel_size == 1:
                block.kernel_size = 3


class Drawer:
    """Draws one config after another, and leans towards the fields that were tried least."""

    def __init__(self, seed: int, tried: collections.Counter[str]) -> None:
        self._random, self._tried = random.Random(seed), tried

    def _wants(self, field: Any) -> bool:
        chance = 0.6 if self._tried[field.full_name] < 2 else 0.15
        return bool(_lookup(field, _ALWAYS)) or self._random.random() < chance

    def _value(self, field: Any) -> str | None:
        if name := _lookup(field, _VALUES):
            return self._random.choice(_VALUES[name])
        if field.enum_type:
            others = [one.name for one in field.enum_type.values if one.name != "INVALID"]
            return str(self._random.choice(others))
        return str(not field.default_value) if field.type == field.TYPE_BOOL else None

    def _vary(self, block: Any) -> None:
        for choice in block.DESCRIPTOR.oneofs:
            fields = [one for one in choice.fields if _is_drawn(one)]
            is_optional = choice.name in ("normalizer_oneof", "feature_pyramid_oneof")
            if choice.name != "model" and (not is_optional or self._random.random() < 0.7):
                getattr(block, self._random.choice(fields).name).SetInParent()
        for field in filter(_is_drawn, block.DESCRIPTOR.fields):
            if _lookup(field, _SET_TOGETHER) and not field.message_type:
                continue
            if field.message_type:
                self._vary_block(block, field)
            elif self._wants(field) and (value := self._value(field)):
                block.ClearField(field.name)
                text_format.Merge(f"{field.name}: {value}", block)

    def _vary_block(self, block: Any, field: Any) -> None:
        child = getattr(block, field.name)
        if document.is_repeated(block, field.name):
            self._vary(child.add())
        elif _lookup(field, _SET_TOGETHER):
            if block.HasField(field.name):
                self._vary(
                    pipeline.oneof(child)[1]
                    if "_gen" in field.name or "_pred" in field.name
                    else child
                )
        elif block.HasField(field.name) or (
            not field.containing_oneof
            and (field.name in ("image_resizer", "learning_rate") or self._wants(field))
        ):
            child.SetInParent()
            self._vary(child)

    def _model(self) -> tuple[str, str]:
        """Returns a type and a model's text. The deepest networks differ only in their depth."""
        names = [
            n for n, row in EXTRACTORS.items() if row.dialect == dialects.TF1 and "152" not in n
        ]
        weights = [0.15 if "resnet" in name and "50" not in name else 1 for name in names]
        if self._random.random() < 0.35:
            weights = [
                w * name.startswith("faster") for name, w in zip(names, weights, strict=True)
            ]
        (name,) = self._random.choices(names, weights)
        if name.startswith("faster"):
            return name, _TWO_STAGE.replace("HEAD", self._random.choice(_TWO_STAGE_HEADS))
        return name, _SSD.replace("HEAD", _SHARED if name.endswith("_fpn") else _PLAIN)

    def _fit_anchors(self, ssd: Any) -> None:
        """Gives the anchors as many layers as the model has feature maps."""
        extractor, (kind, anchors) = ssd.feature_extractor, pipeline.oneof(ssd.anchor_generator)
        if kind == "multiscale_anchor_generator":
            extractor.fpn.SetInParent()
            anchors.min_level, anchors.max_level = extractor.fpn.min_level, extractor.fpn.max_level
            return
        anchors.num_layers = layers = extractor.num_layers
        if self._random.random() < 0.3:
            anchors.scales[:] = [0.15 * (layer + 1) for layer in range(layers)]
        if self._random.random() < 0.3:
            for name, factor in (("height_stride", 16), ("width_stride", 15)):
                getattr(anchors, name)[:] = [factor * 2**layer for layer in range(layers)]
            for name, factor in (("height_offset", 5), ("width_offset", 7)):
                getattr(anchors, name)[:] = [factor * 2**layer for layer in range(layers)]

    def _attempt(self) -> Message:
        name, model = self._model()
        message = text_format.Parse(
            f"model {{ {model} }} train_config {{ {_TRAINING} }}", Message()
        )
        detector = pipeline.detector(message.model)
        detector.num_classes, detector.feature_extractor.type = 3, name
        for block in (message.model, message.train_config):
            self._vary(block)
        if EXTRACTORS[name].quantizes and self._random.random() < 0.3:
            self._vary(message.graph_rewriter.quantization)
        if message.model.HasField("ssd"):
            self._fit_anchors(message.model.ssd)
        for _, block in list(pipeline.blocks(message)):
            if "use_dropout" in block.DESCRIPTOR.fields_by_name and self._random.random() < 0.3:
                block.use_dropout, block.dropout_keep_probability = True, 1
            _within_limits_of_tf1(block)
        return message

    def draw(self) -> Message:
        """Returns, of some configs that we accept, the one with most fields still to try."""
        accepted: list[Message] = []
        while len(accepted) < 40:
            message, findings = self._attempt(), Findings()
            loader.examine(Source("drawn"), findings, watched=pipeline.to_text(message).encode())
            if not findings.errors:
                accepted.append(message)
        return max(accepted, key=lambda one: sum(self._tried[name] < 2 for name in changed(one)))
