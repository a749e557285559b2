"""Says why a field is not accepted where it stands, and what to write instead."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from object_detection.common.errors import suggestion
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

_REASONS = {
    "center_net": "(CenterNet) is not supported. docs/models.md lists the models that are.",
}
# These are the blocks and choices of TF1 that have no counterpart here, by the message around them.
_UNSUPPORTED = {
    "DetectionModel": "experimental_model",
    "FasterRcnn": "context_config",
    "Hyperparams": "group_norm",
    "AnchorGenerator": "flexible_grid_anchor_generator",
    "PostProcessing": "calibration_config",
    "ClassificationLoss": """weighted_logits_softmax penalty_reduced_logistic_focal_loss
        weighted_dice_classification_loss""",
    "Ssd": "mask_head_config",
    "BoxCoder": "mean_stddev_box_coder square_box_coder keypoint_box_coder",
    "Matcher": "bipartite_matcher",
    "RegionSimilarityCalculator": """neg_sq_dist_similarity ioa_similarity
        thresholded_iou_similarity""",
    "Loss": "random_example_sampler",
    "LocalizationLoss": "weighted_giou",
    "InputReader": "external_input_reader",
}


def is_control(name: str) -> bool:
    return name in OTHER_TRAINERS_NAMES or name in train_pb2.TrainConfig.DESCRIPTOR.fields_by_name


def _homes(name: str, message: Any, trail: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    """Yields the chains of blocks that lead to a field of this name."""
    for field in message.fields:
        if field.name == name:
            yield trail
        if field.message_type:
            yield from _homes(name, field.message_type, (*trail, field.name))


def explain(name: str, block: Any, root: Any) -> str:
    """Says why a field is not accepted in `block`. `root` describes the whole file."""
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
        where = " or ".join(" > ".join(home) or "the top level" for home in homes[:3])
        return (
            f"{name} is in the wrong block. It goes in {where}. Move it, or check the braces above."
        )
    advice = suggestion(name, block.fields_by_name) or (
        " Remove it, or use one of: " + ", ".join(list(block.fields_by_name)[:12]) + "."
        if block.fields
        else " This block takes no fields."
    )
    return f'unknown field "{name[:80]}".{advice}'
