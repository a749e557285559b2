"""The values that each field may take."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from object_detection.common.errors import Findings
from object_detection.config.document import is_repeated
from object_detection.config.pipeline import Pipeline, blocks, changed_fields, oneof

MAX_SIDE = 8192
MAX_CLASSES = 100_000


class _Range(NamedTuple):
    """The values that a field may take, in words and as a test."""

    words: str
    holds: Callable[[Any], bool]


def _between(low: float, high: float) -> _Range:
    return _Range(f"from {low} to {high}", lambda value: low <= value <= high)


def _one_of(*choices: object) -> _Range:
    return _Range(" or ".join(map(json.dumps, choices)), lambda value: value in choices)


# Each range lists its fields as "Message: field field". Any other number need only be finite.
_FIELDS = {
    _one_of(1, 2, 3): "FasterRcnn: number_of_stages",
    _between(1, MAX_CLASSES): "FasterRcnn: num_classes Ssd: num_classes",
    _Range("above 0", lambda value: value > 0): """
        FasterRcnn: first_stage_atrous_rate first_stage_box_predictor_kernel_size
        first_stage_box_predictor_depth first_stage_minibatch_size first_stage_max_proposals
        initial_crop_size maxpool_kernel_size maxpool_stride second_stage_batch_size
        VarianceScalingInitializer: factor BatchNorm: epsilon
        FeaturePyramidNetworks: additional_layer_depth GridAnchorGenerator: height_stride
        width_stride scales aspect_ratios SsdAnchorGenerator: num_layers min_scale max_scale
        aspect_ratios base_anchor_height base_anchor_width height_stride width_stride scales
        MultiscaleAnchorGenerator: anchor_scale aspect_ratios scales_per_octave
        ConvolutionalBoxPredictor: kernel_size MaskRCNNBoxPredictor: mask_height mask_width
        mask_prediction_num_conv_layers RfcnBoxPredictor: num_spatial_bins_height
        num_spatial_bins_width depth crop_height crop_width
        WeightSharedConvolutionalBoxPredictor: kernel_size PostProcessing: logit_scale
        BatchNonMaxSuppression: max_detections_per_class max_total_detections
        WeightedSoftmaxClassificationLoss: logit_scale SsdFeatureExtractor: depth_multiplier
        min_depth num_layers BidirectionalFeaturePyramidNetworks: num_iterations num_filters
        FasterRcnnBoxCoder: y_scale x_scale height_scale width_scale
        WeightedSmoothL1LocalizationLoss: delta TrainConfig: batch_size replicas_to_aggregate
        RandomImageScale: min_scale_ratio max_scale_ratio RandomCropImage: min_aspect_ratio
        max_aspect_ratio RandomCropPadImage: min_aspect_ratio max_aspect_ratio
        RandomCropToAspectRatio: aspect_ratio SSDRandomCropOperation: min_aspect_ratio
        max_aspect_ratio SSDRandomCropPadOperation: min_aspect_ratio max_aspect_ratio
        SSDRandomCropFixedAspectRatio: aspect_ratio
        SSDRandomCropPadFixedAspectRatio: aspect_ratio
        SSDRandomCropPadFixedAspectRatioOperation: min_aspect_ratio max_aspect_ratio
        ConvertClassLogitsToSoftmax: temperature
        RandomDownscaleToTargetPixels: min_target_pixels max_target_pixels
        RandomSquareCropByScale: num_scales RMSPropOptimizer: epsilon
        ExponentialDecayLearningRate: decay_steps decay_factor
        PowerDecayLearningRate: decay_steps
        MuonOptimizer: adam_rate_factor Optimizer: class_layer_rate_factor
        CosineDecayLearningRate: total_steps AdamOptimizer: epsilon EarlyStopping: patience
        ReduceOnPlateau: patience InputReader: sample_1_of_n_examples EvalConfig: batch_size
        max_detections_per_image""",
    _between(0, 1): """
        FasterRcnn: first_stage_positive_balance_fraction first_stage_nms_score_threshold
        first_stage_nms_iou_threshold second_stage_balance_fraction BatchNorm: decay
        BatchNonMaxSuppression: iou_threshold BootstrappedSigmoidClassificationLoss: alpha
        SigmoidFocalClassificationLoss: alpha HardExampleMiner: iou_threshold
        ArgMaxMatcher: matched_threshold unmatched_threshold RandomHorizontalFlip: probability
        RandomRGBtoGray: probability RandomDistortColor: color_ordering RandomJitterBoxes: ratio
        RandomCropImage: min_object_covered min_area overlap_thresh random_coef
        RandomCropPadImage: min_object_covered min_area overlap_thresh random_coef
        RandomCropToAspectRatio: overlap_thresh RandomBlackPatches: probability
        size_to_image_ratio SSDRandomCropOperation: min_object_covered min_area overlap_thresh
        random_coef SSDRandomCropPadOperation: min_object_covered min_area overlap_thresh
        random_coef SSDRandomCropFixedAspectRatioOperation: min_object_covered min_area
        overlap_thresh random_coef SSDRandomCropPadFixedAspectRatioOperation: min_object_covered
        min_area overlap_thresh random_coef RandomVerticalFlip: probability
        RandomRotation90: probability RandomSelfConcatImage: concat_vertical_probability
        concat_horizontal_probability DropLabelProbabilistically: drop_probability
        RandomJpegQuality: random_coef RandomDownscaleToTargetPixels: random_coef
        RandomPatchGaussian: random_coef Mosaic: probability overlap_thresh
        RandomScaleAndShift: probability overlap_thresh max_shift
        PowerDecayLearningRate: power Optimizer: moving_average_fraction
        Optimizer: moving_average_decay RMSPropOptimizer: momentum_optimizer_value decay
        MuonOptimizer: momentum_optimizer_value
        MomentumOptimizer: momentum_optimizer_value EvalConfig: min_score_threshold
        recall_lower_bound recall_upper_bound""",
    _Range("0 or more", lambda value: value >= 0): """
        FasterRcnn: first_stage_localization_loss_weight first_stage_objectness_loss_weight
        second_stage_localization_loss_weight second_stage_classification_loss_weight
        second_stage_mask_prediction_loss_weight L1Regularizer: weight L2Regularizer: weight
        TruncatedNormalInitializer: stddev RandomNormalInitializer: stddev
        SsdAnchorGenerator: interpolated_scale_aspect_ratio ConvolutionalBoxPredictor: min_depth
        max_depth num_layers_before_predictor MaskRCNNBoxPredictor: mask_prediction_conv_depth
        WeightSharedConvolutionalBoxPredictor: depth num_layers_before_predictor
        SigmoidFocalClassificationLoss: gamma HardExampleMiner: num_hard_examples
        max_negatives_per_positive min_negatives_per_image Ssd: negative_class_weight
        YoloxMaskHead: mask_loss_weight
        Loss: classification_weight localization_weight EqualizationLoss: weight
        TrainConfig: keep_checkpoint_every_n_hours gradient_clipping_by_norm startup_delay_steps
        bias_grad_multiplier save_interval_secs max_checkpoint_disk_mb save_interval_epochs
        eval_interval_secs eval_start_delay_secs eval_interval_epochs stop_after_secs
        save_summaries_secs max_event_disk_mb RandomAdjustBrightness: max_delta
        RandomAdjustContrast: min_delta max_delta RandomAdjustSaturation: min_delta max_delta
        RandomCropPadImage: min_padded_size_ratio max_padded_size_ratio
        RandomBlackPatches: max_black_patches SSDRandomCropPadOperation: min_padded_size_ratio
        max_padded_size_ratio SSDRandomCropPadFixedAspectRatio: min_padded_size_ratio
        max_padded_size_ratio DropLabelProbabilistically: label RemapLabels: original_labels
        RandomPatchGaussian: min_gaussian_stddev max_gaussian_stddev AdjustGamma: gamma gain
        ConstantLearningRate: learning_rate ExponentialDecayLearningRate: initial_learning_rate
        burnin_learning_rate min_learning_rate ManualStepLearningRate: initial_learning_rate
        LearningRateSchedule: learning_rate CosineDecayLearningRate: learning_rate_base
        warmup_learning_rate PowerDecayLearningRate: learning_rate_base
        EarlyStopping: min_delta ReduceOnPlateau: min_delta
        EvalConfig: eval_interval_secs max_num_boxes_to_visualize Quantization: delay""",
    _between(1, MAX_SIDE): """
        KeepAspectRatioResizer: min_dimension max_dimension FixedShapeResizer: height width
        ConditionalShapeResizer: size_threshold PadToMultipleResizer: multiple
        FasterRcnnFeatureExtractor: pad_to_multiple GridAnchorGenerator: height width
        SsdFeatureExtractor: pad_to_multiple RandomResizeMethod: target_height target_width
        ResizeImage: new_height new_width RandomPatchGaussian: min_patch_size max_patch_size
        RandomScaleCropAndPadToSquare: output_size""",
    _between(2, 5): """
        FeaturePyramidNetworks: min_level MultiscaleAnchorGenerator: min_level
        BidirectionalFeaturePyramidNetworks: min_level""",
    _between(2, 10): """
        FeaturePyramidNetworks: max_level MultiscaleAnchorGenerator: max_level
        BidirectionalFeaturePyramidNetworks: max_level""",
    _one_of(True): """
        MultiscaleAnchorGenerator: normalize_coordinates
        BatchNonMaxSuppression: change_coordinate_frame""",
    _Range("above 0 and at most 1", lambda value: 0 < value <= 1): """
        ConvolutionalBoxPredictor: dropout_keep_probability
        MaskRCNNBoxPredictor: dropout_keep_probability
        WeightSharedConvolutionalBoxPredictor: dropout_keep_probability
        TrainConfig: eval_max_time_fraction RandomCropImage: max_area
        RandomCropPadImage: max_area SSDRandomCropOperation: max_area
        SSDRandomCropPadOperation: max_area SSDRandomCropFixedAspectRatioOperation: max_area
        SSDRandomCropPadFixedAspectRatioOperation: max_area ReduceOnPlateau: min_factor""",
    _one_of(4): """
        ConvolutionalBoxPredictor: box_code_size MaskRCNNBoxPredictor: box_code_size
        RfcnBoxPredictor: box_code_size WeightSharedConvolutionalBoxPredictor: box_code_size""",
    _Range("below 1", lambda value: value < 1): "BatchNonMaxSuppression: score_threshold",
    _one_of("fast_attention", "attention", "sum"): """
        BidirectionalFeaturePyramidNetworks: combine_method""",
    _one_of("detection", "full", "classification"): "TrainConfig: fine_tune_checkpoint_type",
    _between(0, 0.5): "RandomAdjustHue: max_delta",
    _between(0, 0.9): "EarlyStopping: patience_fraction TrainConfig: eval_interval_fraction",
    _between(0, MAX_SIDE): """
        RandomPadImage: min_image_height min_image_width max_image_height max_image_width
        RandomAbsolutePadImage: max_height_padding max_width_padding
        RandomSquareCropByScale: max_border""",
    _one_of("v0", "v1", "v2", "v3", "test"): "AutoAugmentImage: policy_name",
    _between(0, 100): "RandomJpegQuality: min_jpeg_quality max_jpeg_quality",
    _Range("above 0 and at most 10", lambda value: 0 < value <= 10): """
        RandomSquareCropByScale: scale_min scale_max RandomScaleCropAndPadToSquare: scale_min
        scale_max""",
    _between(0.05, 10): "Mosaic: min_scale max_scale RandomScaleAndShift: min_scale max_scale",
    _Range("above 0 and below 1", lambda value: 0 < value < 1): "ReduceOnPlateau: factor",
    _Range("empty", lambda value: not value): "EvalConfig: eval_master",
    _one_of(False): "EvalConfig: use_dummy_loss_in_eval",
}
RANGES = {
    (message, name): allowed
    for allowed, text in _FIELDS.items()
    for message, names in re.findall(r"(\w+):([\sa-z0-9_]+)", text)
    for name in names.split()
}
ONLY_DEFAULT = frozenset(
    """resize_masks output_final_box_features output_final_box_rpn_features predict_keypoints
    convolve_then_upsample_masks
    use_class_agnostic_nms soft_nms_sigma use_confidences_as_targets explicit_background_class
    replace_preprocessor_with_placeholder spaghettinet_arch_name use_hardswish expected_loss_weights
    EqualizationLoss.weight use_multiclass_scores weight_bits activation_bits ignore_groundtruth
    force_no_resize parameterized_metric skip_predictions_for_unlabeled_class super_categories
    all_metrics_per_category image_classes_field_map_empty_to_ones num_keypoints input_type
    num_additional_channels load_multiclass_scores load_context_features expand_labels_hierarchy
    load_dense_pose load_track_id sample_from_datasets_weights load_context_image_ids
    load_keypoint_depth_features use_keypoint_label_map keras_initializer_by_name""".split()
)
"""Fields of TF1 that are accepted only with their default, at which they do nothing."""
_ORDERED = [
    ("min_jpeg_quality", "max_jpeg_quality"),
    ("min_target_pixels", "max_target_pixels"),
    ("min_patch_size", "max_patch_size"),
    ("min_gaussian_stddev", "max_gaussian_stddev"),
    ("scale_min", "scale_max"),
    ("recall_lower_bound", "recall_upper_bound"),
    ("min_dimension", "max_dimension"),
    ("min_area", "max_area"),
    ("min_aspect_ratio", "max_aspect_ratio"),
    ("min_scale_ratio", "max_scale_ratio"),
    ("min_delta", "max_delta"),
    ("minval", "maxval"),
    ("min", "max"),
    ("min_level", "max_level"),
    ("unmatched_threshold", "matched_threshold"),
    ("warmup_steps", "total_steps"),
]
_ORDERED_IN = {kind: [("min_scale", "max_scale")] for kind in ("Mosaic", "RandomScaleAndShift")}
_LENGTHS = {
    "per_channel_pad_value": 3,
    "pad_color": 3,
    "means": 3,
    "min_padded_size_ratio": 2,
    "max_padded_size_ratio": 2,
}
# Fields with no default, whose zero cannot work.
_REQUIRED = {
    "BidirectionalFeaturePyramidNetworks": "num_iterations num_filters",
    "RandomResizeMethod": "target_height target_width",
    "ResizeImage": "new_height new_width",
    "SubtractChannelMean": "means",
    "GridAnchorGenerator": "scales aspect_ratios",
    "SsdAnchorGenerator": "aspect_ratios",
    "MultiscaleAnchorGenerator": "aspect_ratios",
    "SSDRandomCropOperation": "min_aspect_ratio max_aspect_ratio max_area",
    "SSDRandomCropPadOperation": "min_aspect_ratio max_aspect_ratio max_area",
    "SSDRandomCropFixedAspectRatioOperation": "max_area",
    "SSDRandomCropPadFixedAspectRatioOperation": "min_aspect_ratio max_aspect_ratio max_area",
}
_RATES = ("learning_rate", "initial_learning_rate", "learning_rate_base", "warmup_learning_rate")


def _value_problems(block: Any) -> Iterator[tuple[str, str]]:
    for field, value in changed_fields(block):
        name = field.name
        if {name, f"{block.DESCRIPTOR.name}.{name}"} & ONLY_DEFAULT:
            subject = " (keypoints)" if "keypoint" in name else ""
            yield name, f"{name}{subject} is supported only at its default. Remove it."
            continue
        if field.message_type:
            continue
        values = list(value) if is_repeated(block, name) else [value]
        rule = RANGES.get((block.DESCRIPTOR.name, name))
        for item in values:
            shown = f"{item:g}" if isinstance(item, float) else repr(item)
            if isinstance(item, float) and not math.isfinite(item):
                yield name, f"{name} is {shown}. Write a finite number."
            elif rule and not rule.holds(item):
                yield name, f"{name} is {shown}, which is out of range. Make it {rule.words}."
        if len(values) != _LENGTHS.get(name, len(values)):
            yield name, f"{name} has {len(values)} values. Write {_LENGTHS[name]}."


def _block_problems(block: Any) -> Iterator[tuple[str, str]]:
    fields, kind = block.DESCRIPTOR.fields_by_name, block.DESCRIPTOR.name
    written = {field.name for field, _ in changed_fields(block)}
    for name in _REQUIRED.get(kind, "").split():
        if name not in written:
            yield name, f"this block needs {name}. Add it."
    for low, high in _ORDERED + _ORDERED_IN.get(kind, []):
        if low in fields and high in fields and getattr(block, low) > getattr(block, high):
            yield (
                low if low in written else high,
                (
                    f"{low} ({getattr(block, low):g}) is above {high} ({getattr(block, high):g}). "
                    "Lower the first or raise the second."
                ),
            )
    if kind == "NormalizeImage" and block.original_minval == block.original_maxval:
        yield "original_maxval", "the original range is empty. Write original_maxval: 255."
    if kind == "PreprocessingStep" and not oneof(block)[0]:
        yield "", "this block is empty. Name an augmentation in it, or remove it."


def check(pipeline: Pipeline, findings: Findings) -> None:
    understood = not findings.errors
    for prefix, block in blocks(pipeline.message):
        problems = list(_value_problems(block))
        if understood and not problems:
            problems = list(_block_problems(block))
        for name, text in problems:
            findings.error(pipeline.place(prefix + name), text)
        for field, value in block.ListFields():
            if field.name in _RATES and not field.message_type and value > 1:
                findings.warn(
                    pipeline.place(prefix + field.name),
                    f"{field.name} is {value:g}, a huge learning rate: the loss will probably "
                    "diverge. Usual rates are from 0.0001 to 0.1.",
                )
