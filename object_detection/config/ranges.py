"""The values that each field may take."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

from object_detection.config.document import is_repeated
from object_detection.config.pipeline import Pipeline, blocks, changed_fields
from object_detection.errors import Findings

MAX_SIDE = 8192
MAX_CLASSES = 100_000

# A name stands for that field in every message; Message.name is for one, and wins.
_RULES: list[tuple[str, Callable[[Any], bool], str]] = [
    (
        "from 0 to 1",
        lambda value: 0 <= value <= 1,
        """probability random_coef overlap_thresh min_object_covered iou_threshold decay alpha
        matched_threshold unmatched_threshold first_stage_nms_iou_threshold moving_average_decay
        first_stage_nms_score_threshold first_stage_positive_balance_fraction min_score_threshold
        second_stage_balance_fraction momentum_optimizer_value size_to_image_ratio min_area ratio
        color_ordering concat_vertical_probability concat_horizontal_probability drop_probability
        recall_lower_bound recall_upper_bound""",
    ),
    (
        "above 0 and at most 1",
        lambda value: 0 < value <= 1,
        "max_area dropout_keep_probability eval_max_time_fraction",
    ),
    ("from 0 to 100", lambda value: 0 <= value <= 100, "min_jpeg_quality max_jpeg_quality"),
    ("above 0 and at most 10", lambda value: 0 < value <= 10, "scale_min scale_max"),
    ("from 0 to 0.5", lambda value: 0 <= value <= 0.5, "RandomAdjustHue.max_delta"),
    (f"from 1 to {MAX_CLASSES}", lambda value: 1 <= value <= MAX_CLASSES, "num_classes"),
    (
        f"from 1 to {MAX_SIDE}",
        lambda value: 1 <= value <= MAX_SIDE,
        """height width min_dimension max_dimension size_threshold multiple pad_to_multiple
        target_height target_width new_height new_width output_size min_patch_size
        max_patch_size""",
    ),
    (
        f"from 0 to {MAX_SIDE}",
        lambda value: 0 <= value <= MAX_SIDE,
        """min_image_height min_image_width max_image_height max_image_width max_height_padding
        max_width_padding max_border""",
    ),
    (
        "above 0",
        lambda value: value > 0,
        """batch_size depth_multiplier SsdFeatureExtractor.min_depth kernel_size aspect_ratios
        scales
        aspect_ratio min_aspect_ratio max_aspect_ratio min_scale max_scale anchor_scale num_layers
        scales_per_octave height_stride width_stride base_anchor_height base_anchor_width y_scale
        x_scale height_scale width_scale max_detections_per_class max_total_detections logit_scale
        decay_steps decay_factor total_steps count patience sample_1_of_n_examples delta factor
        first_stage_atrous_rate first_stage_box_predictor_kernel_size first_stage_minibatch_size
        first_stage_box_predictor_depth first_stage_max_proposals initial_crop_size maxpool_stride
        maxpool_kernel_size second_stage_batch_size mask_height mask_width crop_height crop_width
        mask_prediction_num_conv_layers num_spatial_bins_height num_spatial_bins_width epsilon
        RfcnBoxPredictor.depth additional_layer_depth min_scale_ratio max_scale_ratio
        replicas_to_aggregate min_target_pixels max_target_pixels num_scales temperature
        num_iterations num_filters""",
    ),
    (
        "0 or more",
        lambda value: value >= 0,
        """learning_rate initial_learning_rate learning_rate_base warmup_learning_rate weight stddev
        burnin_learning_rate min_learning_rate gradient_clipping_by_norm bias_grad_multiplier gamma
        keep_checkpoint_every_n_hours save_interval_secs eval_interval_secs eval_start_delay_secs
        save_summaries_secs max_checkpoint_disk_mb max_event_disk_mb min_delta max_delta min_depth
        max_depth depth num_layers_before_predictor num_hard_examples max_negatives_per_positive
        min_negatives_per_image classification_weight localization_weight negative_class_weight
        first_stage_localization_loss_weight first_stage_objectness_loss_weight startup_delay_steps
        second_stage_localization_loss_weight second_stage_classification_loss_weight
        second_stage_mask_prediction_loss_weight mask_prediction_conv_depth max_black_patches
        max_num_boxes_to_visualize interpolated_scale_aspect_ratio min_padded_size_ratio
        max_padded_size_ratio min_gaussian_stddev max_gaussian_stddev gain original_labels delay
        DropLabelProbabilistically.label""",
    ),
    ("below 1", lambda value: value < 1, "score_threshold"),
    ("from 2 to 5", lambda value: 2 <= value <= 5, "min_level"),
    ("from 2 to 10", lambda value: 2 <= value <= 10, "max_level"),
    ("1, 2 or 3", lambda value: value in (1, 2, 3), "number_of_stages"),
    ("4", lambda value: value == 4, "box_code_size"),
    ("true", bool, "normalize_coordinates change_coordinate_frame"),
    ("false", lambda value: not value, "use_dummy_loss_in_eval"),
    (
        '"v0", "v1", "v2", "v3" or "test"',
        lambda value: value in ("v0", "v1", "v2", "v3", "test"),
        "policy_name",
    ),
    ("empty", lambda value: not value, "eval_master"),
    (
        '"detection", "full" or "classification"',
        lambda value: value in ("detection", "full", "classification"),
        "fine_tune_checkpoint_type",
    ),
    (
        '"fast_attention", "attention" or "sum"',
        lambda value: value in ("fast_attention", "attention", "sum"),
        "combine_method",
    ),
]
_RULE_OF = {name: (words, holds) for words, holds, names in _RULES for name in names.split()}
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
"""These fields of TF1 are accepted only with their default, at which they do nothing."""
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
        rule = _RULE_OF.get(f"{block.DESCRIPTOR.name}.{name}") or _RULE_OF.get(name)
        for item in values:
            shown = f"{item:g}" if isinstance(item, float) else repr(item)
            if isinstance(item, float) and not math.isfinite(item):
                yield name, f"{name} is {shown}. Write a finite number."
            elif rule and not rule[1](item):
                yield name, f"{name} is {shown}, which is out of range. Make it {rule[0]}."
        if len(values) != _LENGTHS.get(name, len(values)):
            yield name, f"{name} has {len(values)} values. Write {_LENGTHS[name]}."


def _block_problems(block: Any) -> Iterator[tuple[str, str]]:
    fields, kind = block.DESCRIPTOR.fields_by_name, block.DESCRIPTOR.name
    written = {field.name for field, _ in changed_fields(block)}
    for name in _REQUIRED.get(kind, "").split():
        if name not in written:
            yield name, f"this block needs {name}. Add it."
    for low, high in _ORDERED:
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
    if kind == "PreprocessingStep" and not written:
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
