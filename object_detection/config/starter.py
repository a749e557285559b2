"""Writes a short, commented pipeline.config that is fitted to a labelled set. No TensorFlow."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from google.protobuf import text_format

from object_detection.arrays import Array
from object_detection.config import anchor_fit
from object_detection.config.pipeline import blocks, copy_of, detector, oneof
from object_detection.protos import hyperparams_pb2, model_pb2, ssd_pb2

EVALUATIONS = 10
_EPOCHS, _LEAST_STEPS, _MOST_STEPS = 40, 1000, 30_000
_ENOUGH_COVERAGE = 0.65
_LARGEST_SSD_INPUT = 640
_MIRRORED = re.compile(r"(?i:left|right|clockwise|(?<![a-z])(ccw|cw|east|west|lh|rh)(?![a-z]))")
_USUAL_LIMIT = 100
_DETECTION_LIMITS = {
    "max_detections_per_class": 1,
    "max_total_detections": 1,
    "first_stage_max_proposals": 3,
}
# These backbones' own hyperparameters differ from the usual config's only in batch norm's decay.
_OVERRIDABLE = re.compile(r"ssd_mobilenet_v[12].*")
_KEEPS_ITS_DECAY = re.compile(r"ssd_resnet\d+_v1_fpn")
_BEST_FROZEN = "ssd_mobilenet_v2"
_CAREFUL_RATE = 0.0001
"""Without batch norm to correct them, most backbones bear only small steps."""


@dataclass(frozen=True)
class DataFacts:
    """What a config must know about the records."""

    train: str
    test: str
    label_map: str
    classes: dict[int, str]
    images: int
    boxes: Array
    """[N, 7], as anchor_fit takes it."""
    most_objects: int = 0
    """The most objects in one photo, of any part of the set."""


@dataclass(frozen=True)
class StartingWeights:
    """The weights that a run fine-tunes."""

    path: str
    kind: str = "detection"
    """The fine_tune_checkpoint_type."""
    has_all_statistics: bool = True
    """Whether they hold the statistics of every batch norm layer in the model."""


def depends_on_direction(names: Iterable[str]) -> bool:
    """Says whether a mirror image could belong to another class, as with hands or characters."""
    names = list(names)
    characters = sum(len(name) == 1 for name in names)
    return any(map(_MIRRORED.search, names)) or (characters >= 8 and 2 * characters > len(names))


def _resized_model(
    model: model_pb2.DetectionModel, growth: float, factor: float
) -> model_pb2.DetectionModel:
    """Returns a copy with a larger input, and with anchors that cover `factor` of what they did."""
    model = copy_of(model)
    name, resizer = oneof(detector(model).image_resizer)
    if name == "fixed_shape_resizer" and growth > 1:
        resizer.height, resizer.width = (
            round(s * growth / 32) * 32 for s in (resizer.height, resizer.width)
        )
    kind, anchors = oneof(anchor_fit.generator(model))
    if kind == "ssd_anchor_generator":
        anchors.reduce_boxes_in_lowest_layer = False
        anchors.min_scale = round(anchors.min_scale * factor, 3)
        anchors.max_scale = round(anchors.max_scale * factor**0.5, 3)
        anchors.scales[:] = [round(scale * factor, 3) for scale in anchors.scales]
    elif kind == "multiscale_anchor_generator":
        anchors.anchor_scale = round(anchors.anchor_scale * factor * growth, 2)
    else:
        anchors.scales[:] = [round(scale * factor, 3) for scale in anchors.scales]
    return model


def _fit_to_boxes(
    model: model_pb2.DetectionModel, boxes: Array
) -> tuple[model_pb2.DetectionModel, str]:
    """Leaves the model alone unless its anchors miss many boxes, since the weights know them."""
    before = anchor_fit.coverage(model, boxes)
    if before >= _ENOUGH_COVERAGE:
        return model, ""
    fixed = detector(model).image_resizer.fixed_shape_resizer
    # Few backbones see an object of under 20 pixels, and the photos may have no more to give.
    sides = np.sqrt((boxes[:, 3:5] - boxes[:, 1:3]).prod(axis=1))
    wanted = min(20 / np.median(sides), np.median(boxes[:, 5:].max(axis=1)), _LARGEST_SSD_INPUT)
    growth = max(wanted / max(fixed.height, fixed.width), 1) if model.HasField("ssd") else 1
    candidates = [
        _resized_model(model, growth, factor) for factor in (0.5, 0.35, 0.25, 0.18, 0.12, 2)
    ]

    def fit(candidate: model_pb2.DetectionModel) -> float:
        overlaps = anchor_fit.overlaps_by_class(candidate, boxes).values()
        return float(np.mean([one.mean() for one in overlaps]))

    best = max(candidates, key=fit)
    after = anchor_fit.coverage(best, boxes)
    if after <= before:
        return model, ""
    return best, f"The usual anchors cover {before:.0%} of your boxes, and these cover {after:.0%}."


def _set_batch_norm(ssd: ssd_pb2.Ssd, weights: StartingWeights | None) -> None:
    """Freezes batch norm's statistics, or makes them follow the new photos quickly.

    With the zoo's decay, they would lag for thousands of steps. MobileNet v2 scores better with
    them frozen. Other backbones train theirs if they can, which forgives a high learning rate.
    """
    extractor = ssd.feature_extractor
    params = extractor.conv_hyperparams
    can_override = extractor.override_base_feature_extractor_hyperparams or (
        bool(_OVERRIDABLE.fullmatch(extractor.type))
        and params.activation == params.RELU_6
        and params.batch_norm.scale
        and abs(params.batch_norm.epsilon - 0.001) < 1e-6
    )
    can_freeze = weights is not None and weights.has_all_statistics
    lags = not can_override or bool(_KEEPS_ITS_DECAY.fullmatch(extractor.type))
    ssd.freeze_batchnorm = can_freeze and (extractor.type == _BEST_FROZEN or lags)
    if not ssd.freeze_batchnorm:
        extractor.override_base_feature_extractor_hyperparams = can_override
    for _, block in blocks(ssd):
        if isinstance(block, hyperparams_pb2.BatchNorm):
            block.decay, block.train = 0.9, not ssd.freeze_batchnorm


def _limit_detections(model: model_pb2.DetectionModel, limit: int) -> None:
    """Raises each of the model's limits on the boxes of one image to `limit`."""
    for _, block in blocks(model):
        for name, factor in _DETECTION_LIMITS.items():
            if hasattr(block, name) and getattr(block, name) < factor * limit:
                setattr(block, name, factor * limit)


def _batch_size_and_rate(model: model_pb2.DetectionModel, pretrained: bool) -> tuple[int, float]:
    """Returns what suits a laptop's memory, and a peak learning rate for Adam."""
    if not model.HasField("ssd"):  # Faster R-CNN's batch norm is frozen.
        return 1, _CAREFUL_RATE
    backbone = model.ssd.feature_extractor.type
    is_light = "mobile" in backbone
    name, resizer = oneof(model.ssd.image_resizer)
    side = max(resizer.height, resizer.width) if name == "fixed_shape_resizer" else 640
    batch_size = 8 if is_light or side <= 320 else 4
    if not pretrained:
        return batch_size, 0.004
    if model.ssd.freeze_batchnorm and backbone != _BEST_FROZEN:
        return batch_size, _CAREFUL_RATE
    return batch_size, 0.002 if is_light else 0.0005


def _quoted(path: str) -> str:
    return json.dumps(path, ensure_ascii=False)


def _fine_tuning_lines(weights: StartingWeights | None) -> list[str]:
    if weights is None:
        return []
    lines = [
        "  # The run starts from these pretrained weights.",
        f"  fine_tune_checkpoint: {_quoted(weights.path)}",
        f'  fine_tune_checkpoint_type: "{weights.kind}"',
    ]
    if weights.kind == "detection":
        lines.append("  load_all_detection_checkpoint_vars: true")
    return lines


def _flip_line(classes: Iterable[str]) -> str:
    if depends_on_direction(classes):
        return "  # Photos are not mirrored, because some classes seem to depend on direction."
    return "  data_augmentation_options { random_horizontal_flip {} }"


def config_text(
    model: model_pb2.DetectionModel,
    weights: StartingWeights | None,
    data: DataFacts,
    steps: int | None,
) -> str:
    """Returns the config. Without `weights`, it trains from scratch."""
    model, anchor_note = _fit_to_boxes(copy_of(model), data.boxes)
    detector(model).num_classes = max(data.classes)
    if model.HasField("ssd"):
        _set_batch_norm(model.ssd, weights)
    # Some of a photo's best detections are wrong, so the limit lies well above its objects.
    limit = max(50 * math.ceil(1.5 * data.most_objects / 50), _USUAL_LIMIT)
    is_dense = limit > _USUAL_LIMIT
    if is_dense:
        _limit_detections(model, limit)
    batch_size, rate = _batch_size_and_rate(model, weights is not None)
    if steps is None:
        wanted = (_EPOCHS if weights else 3 * _EPOCHS) * data.images / batch_size
        steps = int(np.clip(round(wanted, -2), _LEAST_STEPS, _MOST_STEPS))
    interval, warm_up = max(steps // EVALUATIONS, min(steps, 10)), min(steps // 10, 500)
    lines = [
        f"# This config was fitted to {data.images} training images.",
        "# You can edit the lines above the dashes while the run goes on.",
        "train_config {",
        f"  num_steps: {steps}  # Training ends here. The learning rate follows if you change it.",
        f"  eval_interval_steps: {interval}  # The model is scored on the test images this often.",
        '  keep_best { metric: "mAP" }  # The checkpoint with the best score is never deleted.',
        '  early_stopping { metric: "mAP" patience: 6 }  # It stops after 6 scores with no gain.',
        "  save_interval_secs: 300",
        "  # ----------",
        f"  batch_size: {batch_size}  # Lower this if you run out of memory.",
        *_fine_tuning_lines(weights),
        _flip_line(data.classes.values()),
        "  gradient_clipping_by_norm: 10",
        "  optimizer {",
        "    adam_optimizer { learning_rate { cosine_decay_learning_rate {",
        f"      learning_rate_base: {rate:g} warmup_learning_rate: {rate / 10:g}",
        f"      total_steps: {steps} warmup_steps: {warm_up} scale_to_num_steps: true",
        "    } } }",
        "    use_moving_average: false",
        "  }",
        "}",
    ]
    for block, path in (("train_input_reader", data.train), ("eval_input_reader", data.test)):
        records = f"  tf_record_input_reader {{ input_path: {_quoted(path)} }}"
        lines += ["", f"{block} {{", records, f"  label_map_path: {_quoted(data.label_map)}"]
        lines += [f"  max_number_of_boxes: {limit}", "}"] if is_dense else ["}"]
    lines += ["", "eval_config {", '  metrics_set: "pascal_voc_detection_metrics"']
    if is_dense:
        lines.append(
            f"  max_detections_per_image: {limit}  # A photo has up to {data.most_objects} objects."
        )
    lines += ["}", "", *([f"# {anchor_note}"] if anchor_note else [])]
    printed = text_format.MessageToString(
        model, as_utf8=True, use_short_repeated_primitives=True, indent=2
    )
    return "\n".join([*lines, "model {", printed + "}", ""])
