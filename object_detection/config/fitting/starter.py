"""Writes a short, commented pipeline.config that is fitted to a labelled set. No TensorFlow."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable

from google.protobuf import text_format

from object_detection.config import metric_names
from object_detection.config.fitting.recipe import (
    USUAL_LIMIT,
    DataFacts,
    InitOptions,
    Recipe,
    StartingWeights,
)

_ENOUGH = "patience_fraction: 0.33 min_delta: 0.005"
_SCALES = "min_scale: 0.75 max_scale: 1.25 overlap_thresh: 0.4"
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_DIRECTION = re.compile(r".*(left|right|clockwise).*|ccw|cw|east|west|lh|rh")
_LOOKALIKES = re.compile(r"cleft|leftover|(b|f|w|sp|al|up|out|down|forth|birth|copy)right")
"""Ordinary words that have a direction's letters in them."""


def depends_on_direction(names: Iterable[str]) -> bool:
    """Whether a mirror image could belong to another class, as with hands or characters."""
    names = list(names)
    words = (_LOOKALIKES.sub("_", word.lower()) for name in names for word in _WORD.findall(name))
    characters = sum(len(name) == 1 for name in names)
    return any(map(_DIRECTION.fullmatch, words)) or (
        characters >= 8 and 2 * characters > len(names)
    )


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


def _augmentation_lines(recipe: Recipe, classes: Iterable[str]) -> list[str]:
    lines = ["  data_augmentation_options { random_horizontal_flip {} }"]
    if depends_on_direction(classes):
        lines = ["  # Photos are not mirrored, because some classes seem to depend on direction."]
    lines += [
        "  # For photos that have no up, as from the air or a microscope, remove the next #.",
        "  # data_augmentation_options { random_vertical_flip {} }",
    ]
    if recipe.tuning.mosaic:
        lines[:0] = [
            "  data_augmentation_options {",
            f"    mosaic {{ probability: 0.5 {_SCALES} }}",
            "  }",
            "  data_augmentation_options {",
            f"    random_scale_and_shift {{ probability: 0.5 {_SCALES} }}",
            "  }",
        ]
    return lines


def _control_lines(recipe: Recipe, options: InitOptions) -> list[str]:
    seconds = round(60 * (options.minutes or 0), 3)
    return [
        "  # The run ends at this step. 0 leaves its end to early_stopping.",
        f"  num_steps: {options.steps or 0}",
        f"  stop_after_secs: {seconds:.10g}  # Each start ends within this time. 0 is no limit.",
        "  # The run ends once its last third has raised the mAP by less than min_delta.",
        f"  early_stopping {{ {_ENOUGH} min_steps: {recipe.min_steps} }}",
        f"  eval_interval_steps: {recipe.evaluation_interval}  # The model is scored this often,",
        "  eval_interval_fraction: 0.1  # and less often as the run grows long,",
        f"  eval_sample_size: {recipe.evaluation_images}  # on at most this many test images.",
        '  keep_best { metric: "mAP" }  # The checkpoint with the best score is never deleted.',
        "  keep_spread: 5  # Five from all through the run stay too, and the newest five.",
        "  save_interval_secs: 300",
    ]


def _optimizer_lines(recipe: Recipe) -> list[str]:
    muon, classes = recipe.tuning.muon_factor, recipe.tuning.class_rate_factor
    start = f"muon_optimizer {{ adam_rate_factor: {1 / muon:g}" if muon else "adam_optimizer {"
    return [
        f"    {start} learning_rate {{ power_decay_learning_rate {{",
        f"      learning_rate_base: {recipe.rate * (muon or 1):g} warmup_steps: 20 decay_steps: 50",
        "    } } }",
        *[f"    class_layer_rate_factor: {classes:g}"] * (classes != 1),
    ]


def _learning_lines(recipe: Recipe, weights: StartingWeights | None, data: DataFacts) -> list[str]:
    return [
        f"  batch_size: {recipe.batch_size}  # Lower this if you run out of memory.",
        *_fine_tuning_lines(weights),
        *_augmentation_lines(recipe, data.classes.values()),
        "  gradient_clipping_by_norm: 10",
        "  # Nothing here depends on num_steps, so every checkpoint is a finished model.",
        "  optimizer {",
        *_optimizer_lines(recipe),
        "    moving_average_fraction: 0.1 average_batch_norm_statistics: true",
        "  }",
    ]


def text(
    recipe: Recipe, weights: StartingWeights | None, data: DataFacts, options: InitOptions
) -> str:
    limit = recipe.detection_limit
    sets = [*[metric_names.COCO_MASKS] * data.masks, metric_names.COCO, metric_names.PASCAL]
    lines = [
        f"# This config was fitted to {data.images} training images.",
        "# You can edit the lines above the dashes while the run goes on.",
        "train_config {",
        *_control_lines(recipe, options),
        "  # ----------",
        *_learning_lines(recipe, weights, data),
        "}",
    ]
    for block, path in (("train_input_reader", data.train), ("eval_input_reader", data.test)):
        records = f"  tf_record_input_reader {{ input_path: {_quoted(path)} }}"
        lines += ["", f"{block} {{", records, f"  label_map_path: {_quoted(data.label_map)}"]
        lines += ["  load_instance_masks: true mask_type: PNG_MASKS"] * data.masks
        lines += [f"  max_number_of_boxes: {limit}", "}"] if limit > USUAL_LIMIT else ["}"]
    lines += [
        "",
        "eval_config {",
        "  use_moving_averages: true  # The averaged weights are the ones to score and export.",
        '  # The first gives "mAP". The last scores at IoU 0.5, which is higher and saturates.',
        f"  metrics_set: {json.dumps(sets)}",
    ]
    if limit > USUAL_LIMIT:
        lines.append(
            f"  max_detections_per_image: {limit}  # A photo has up to {data.most_objects} objects."
        )
    lines += ["}", "", *(f"# {note}" for note in recipe.notes)]
    model = text_format.MessageToString(
        recipe.model, as_utf8=True, use_short_repeated_primitives=True, indent=2
    )
    return "\n".join([*lines, "model {", model + "}", ""])
