"""Says why a field is not accepted where it stands, and what to write instead."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from object_detection.errors import suggestion
from object_detection.protos import train_pb2

OTHER_TRAINERS_NAMES = {
    "keep_checkpoint_max": "max_to_keep",
    "checkpoint_max_to_keep": "max_to_keep",
    "save_checkpoints_steps": "save_interval_steps",
    "checkpoint_every_n": "save_interval_steps",
    "save_checkpoints_secs": "save_interval_secs",
    "save_summary_steps": "save_summaries_steps",
    "max_checkpoints_to_keep": "max_to_keep",
    "throttle_secs": "eval_interval_secs",
    "start_delay_secs": "eval_start_delay_secs",
}
"""Estimator's and TF2's names for fields of train_config."""

TF2_MODEL = (
    "is a TF2 (Keras) model, which this trainer does not have. Take a config and a checkpoint from "
    "the TF1 model zoo; see docs/models.md."
)
_REASONS = {
    "graph_rewriter": "(quantization-aware training) is not supported. Remove the block, train as "
    "usual, and get an int8 model with `object-detection export --tflite=int8`.",
    "center_net": TF2_MODEL,
    "bifpn": TF2_MODEL,
    "sync_batch_norm": TF2_MODEL,
    "keras_initializer_by_name": TF2_MODEL,
}
# TF1's fields that we do not act on, by message.
_UNSUPPORTED = {
    "DetectionModel": "experimental_model",
    "FasterRcnn": """hard_example_miner resize_masks return_raw_detections_during_predict
        context_config output_final_box_features output_final_box_rpn_features""",
    "FasterRcnnFeatureExtractor": """conv_hyperparams override_base_feature_extractor_hyperparams
        pad_to_multiple fpn""",
    "Hyperparams": "group_norm force_use_bias",
    "AnchorGenerator": "flexible_grid_anchor_generator",
    "MaskRCNNBoxPredictor": "predict_keypoints convolve_then_upsample_masks",
    "WeightSharedConvolutionalBoxPredictor": """apply_conv_hyperparams_to_heads
        apply_conv_hyperparams_pointwise""",
    "PostProcessing": "calibration_config",
    "BatchNonMaxSuppression": """use_class_agnostic_nms max_classes_per_detection soft_nms_sigma
        use_hard_nms""",
    "ClassificationLoss": """weighted_logits_softmax penalty_reduced_logistic_focal_loss
        weighted_dice_classification_loss""",
    "Ssd": """use_confidences_as_targets implicit_example_weight explicit_background_class
        mask_head_config return_raw_detections_during_predict""",
    "SsdFeatureExtractor": "replace_preprocessor_with_placeholder spaghettinet_arch_name "
    "use_hardswish",
    "BoxCoder": "mean_stddev_box_coder square_box_coder keypoint_box_coder",
    "Matcher": "bipartite_matcher",
    "RegionSimilarityCalculator": """neg_sq_dist_similarity ioa_similarity
        thresholded_iou_similarity""",
    "Loss": """random_example_sampler equalization_loss expected_loss_weights
        min_num_negative_samples desired_negative_sampling_ratio""",
    "LocalizationLoss": "weighted_giou",
    "TrainConfig": "use_multiclass_scores summarize_gradients",
    "PreprocessingStep": """convert_class_logits_to_softmax random_absolute_pad_image
        random_self_concat_image autoaugment_image drop_label_probabilistically remap_labels
        random_jpeg_quality random_downscale_to_target_pixels random_patch_gaussian
        random_square_crop_by_scale random_scale_crop_and_pad_to_square adjust_gamma""",
    "RandomJitterBoxes": "jitter_mode",
    "InputReader": """external_input_reader num_keypoints num_additional_channels
        load_multiclass_scores load_context_features keypoint_type_weight expand_labels_hierarchy
        input_type load_dense_pose frame_index load_track_id sample_from_datasets_weights
        load_context_image_ids load_keypoint_depth_features use_keypoint_label_map""",
    "EvalConfig": """ignore_groundtruth recall_lower_bound recall_upper_bound
        retain_original_image_additional_channels force_no_resize parameterized_metric keypoint_edge
        skip_predictions_for_unlabeled_class super_categories all_metrics_per_category
        image_classes_field_map_empty_to_ones""",
    "StringIntLabelMapItem": "keypoints ancestor_ids descendant_ids",
}


def is_control(name: str) -> bool:
    return name in OTHER_TRAINERS_NAMES or name in train_pb2.TrainConfig.DESCRIPTOR.fields_by_name


def _homes(name: str, message: Any, trail: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    """The chains of blocks that lead to a field of this name."""
    for field in message.fields:
        if field.name == name:
            yield trail
        if field.message_type:
            yield from _homes(name, field.message_type, (*trail, field.name))


def explain(name: str, block: Any, root: Any) -> str:
    """`block` and `root` are the descriptors of where the field stands and of the whole file."""
    if name in _REASONS:
        return f"{name} {_REASONS[name]}"
    if name in _UNSUPPORTED.get(block.name, "").split():
        subject = " (keypoints)" if "keypoint" in name else ""
        return f"{name}{subject} is a TF1 field that this trainer does not support. Remove it."
    if name in OTHER_TRAINERS_NAMES:
        return (
            f"{name} is another trainer's name. Write {OTHER_TRAINERS_NAMES[name]} in train_config."
        )
    if homes := sorted(_homes(name, root), key=len):
        where = " or ".join(" > ".join(on_device) or "the top level" for on_device in homes[:3])
        return (
            f"{name} is in the wrong block. It goes in {where}. Move it, or check the braces above."
        )
    advice = suggestion(name, block.fields_by_name) or (
        " Remove it, or use one of: " + ", ".join(list(block.fields_by_name)[:12]) + "."
        if block.fields
        else " This block takes no fields."
    )
    return f'unknown field "{name[:80]}".{advice}'
