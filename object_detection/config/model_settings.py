"""Which fields of the model block change the detections, which only the loss, and which neither."""

from __future__ import annotations

from object_detection.config import document
from object_detection.config.pipeline import blocks
from object_detection.protos.model_pb2 import DetectionModel

Settings = dict[str, object]
"""The values that differ from their defaults, by their keys under `model`."""

# Every field that is in none of these lists is taken to change the detections. Stored scores depend
# on the lists, so `as_version_3` keeps what the scores of that format went by.
_ONLY_FOR_TRAINING = frozenset(
    """initializer use_dropout dropout_keep_probability decay train freeze_batchnorm
    inplace_batchnorm_update batch_norm_trainable class_prediction_bias_init second_stage_batch_size
    second_stage_balance_fraction use_matmul_gather use_matmul_crop_and_resize use_static_shapes
    use_static_balanced_label_sampler parallel_iterations anchorwise_output add_summaries""".split()
)
_ONLY_FOR_THE_LOSS = frozenset(
    """loss matcher similarity_calculator regularizer regularize_depthwise negative_class_weight
    normalize_loss_by_num_matches normalize_loc_loss_by_codesize encode_background_as_zeros
    first_stage_minibatch_size first_stage_positive_balance_fraction hard_example_miner
    first_stage_localization_loss_weight first_stage_objectness_loss_weight
    second_stage_localization_loss_weight second_stage_classification_loss_weight
    second_stage_mask_prediction_loss_weight second_stage_classification_loss
    mask_loss_weight""".split()
)

_COUNTED_IN_VERSION_3 = frozenset(
    """frozen_stages op use_matmul_gather_in_matcher use_static_shapes_for_eval use_partitioned_nms
    use_partitioned_nms_in_first_stage use_combined_nms use_combined_nms_in_first_stage use_cpu_nms
    use_hard_nms max_classes_per_detection return_raw_detections_during_predict use_native_resize_op
    implicit_example_weight equalization_loss min_num_negative_samples
    desired_negative_sampling_ratio""".split()
)
_UNUSED_BLOCKS = tuple(
    f"faster_rcnn.feature_extractor.{name}"
    for name in (
        "conv_hyperparams override_base_feature_extractor_hyperparams pad_to_multiple fpn".split()
    )
)
AFTER_THE_NETWORK = frozenset(
    """post_processing second_stage_post_processing first_stage_nms_score_threshold
    first_stage_nms_iou_threshold first_stage_max_proposals""".split()
)
"""Fields of a family's block that may be chosen after training."""


def _written(model: DetectionModel) -> Settings:
    """Leaves out a field at its default, so that a config can be saved again by any tool."""
    found: Settings = {}
    for prefix, block in blocks(model):
        for field, value in block.ListFields():
            if field.message_type:
                value = True if field.containing_oneof else None
            elif document.is_repeated(block, field.name):
                value = list(value)
            elif value == field.default_value:
                value = None
            if value is not None:
                found[prefix + field.name] = value
    return found


def _split(written: Settings) -> tuple[Settings, Settings]:
    detection: Settings = {}
    loss: Settings = {}
    for key, value in written.items():
        if _ONLY_FOR_TRAINING.isdisjoint(path := key.split(".")):
            (detection if _ONLY_FOR_THE_LOSS.isdisjoint(path) else loss)[key] = value
    return detection, loss


def of(model: DetectionModel) -> tuple[Settings, Settings]:
    """Returns the settings that change the detections, and those that change only the loss."""
    return _split(
        {
            key.replace(".sync_batch_norm", ".batch_norm"): value
            for key, value in _written(model).items()
            if _COUNTED_IN_VERSION_3.isdisjoint(key.split("."))
            and not key.startswith(_UNUSED_BLOCKS)
        }
    )


def as_version_3(model: DetectionModel) -> tuple[Settings, Settings]:
    """Returns what `of` did for the scores of format versions 2 and 3."""
    return _split(_written(model))


def network_differences(first: DetectionModel, second: DetectionModel) -> list[str]:
    """Returns the keys in which two models' inputs or networks differ."""
    ours, theirs = of(first)[0], of(second)[0]
    keys = (key for key in ours | theirs if AFTER_THE_NETWORK.isdisjoint(key.split(".")))
    return [key for key in keys if ours.get(key) != theirs.get(key)]
