"""The pipeline.config that an export holds."""

from __future__ import annotations

from object_detection.config.pipeline import Message, blocks, copy_of
from object_detection.protos import optimizer_pb2

_FIRST_CONTROL = 101
"""The number of the first field of train_config that TF1 does not have."""


def without_controls(message: Message) -> Message:
    """Returns a copy without the controls of saving and evaluating, which TF1 cannot parse."""
    copy = copy_of(message)
    for _, block in blocks(copy.train_config):
        if isinstance(block, optimizer_pb2.CosineDecayLearningRate):
            if block.scale_to_num_steps:
                total = block.total_steps
                factor = (copy.train_config.num_steps or total) / max(total, 1)
                for name in ("total_steps", "warmup_steps", "hold_base_rate_steps"):
                    setattr(block, name, round(getattr(block, name) * factor))
            block.ClearField("scale_to_num_steps")
    for field, _ in copy.train_config.ListFields():
        if field.number >= _FIRST_CONTROL:
            copy.train_config.ClearField(field.name)
    if copy.HasField("eval_config"):
        copy.eval_config.ClearField("eval_all_checkpoints")
        if copy.eval_config.max_detections_per_image == 100:
            copy.eval_config.ClearField("max_detections_per_image")
    if copy.model.ssd.feature_extractor.HasField("batch_norm_trainable"):
        copy.model.ssd.feature_extractor.ClearField("batch_norm_trainable")
    return copy
