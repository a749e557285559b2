"""Writes a short, commented pipeline.config that is fitted to a labelled set. No TensorFlow."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterable

from google.protobuf import text_format

from object_detection.config import metric_names
from object_detection.config.fitting.recipe import USUAL_LIMIT, DataFacts, Recipe, StartingWeights
from object_detection.config.pipeline import detector

EVALUATIONS = 10
_FEWER_EVALUATIONS = "  eval_max_time_fraction: 0.2  # Or less often, since tiles take time."
_SCALES = "min_scale: 0.75 max_scale: 1.25 overlap_thresh: 0.4"
_MIRRORED = re.compile(r"(?i:left|right|clockwise|(?<![a-z])(ccw|cw|east|west|lh|rh)(?![a-z]))")


def depends_on_direction(names: Iterable[str]) -> bool:
    """Says whether a mirror image could belong to another class, as with hands or characters."""
    names = list(names)
    characters = sum(len(name) == 1 for name in names)
    return any(map(_MIRRORED.search, names)) or (characters >= 8 and 2 * characters > len(names))


def evaluation_interval(steps: int) -> int:
    return max(steps // EVALUATIONS, min(steps, 10))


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
    if chance := recipe.mosaic_probability:
        lines[:0] = [
            "  data_augmentation_options {",
            f"    mosaic {{ probability: {chance:g} {_SCALES} }}",
            f"    end_step: {math.ceil(2 / 3 * recipe.steps)}  # Keep this at 2/3 of num_steps.",
            "  }",
            "  data_augmentation_options {",
            f"    random_scale_and_shift {{ probability: 0.5 {_SCALES} }}",
            "  }",
        ]
    return lines


def _train_lines(recipe: Recipe, weights: StartingWeights | None, data: DataFacts) -> list[str]:
    steps, rate = recipe.steps, recipe.rate
    interval, warm_up = evaluation_interval(steps), min(steps // 10, 500)
    return [
        "train_config {",
        f"  num_steps: {steps}  # Training ends here. The learning rate follows if you change it.",
        f"  eval_interval_steps: {interval}  # The model is scored on the test images this often.",
        *([_FEWER_EVALUATIONS] if detector(recipe.model).image_resizer.tiling.size else []),
        '  keep_best { metric: "mAP" }  # The checkpoint with the best score is never deleted.',
        '  early_stopping { metric: "mAP" patience: 8 }  # It stops after 8 scores with no gain.',
        "  save_interval_secs: 300",
        "  # ----------",
        f"  batch_size: {recipe.batch_size}  # Lower this if you run out of memory.",
        *_fine_tuning_lines(weights),
        *_augmentation_lines(recipe, data.classes.values()),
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


def text(recipe: Recipe, weights: StartingWeights | None, data: DataFacts) -> str:
    limit = recipe.detection_limit
    lines = [
        f"# This config was fitted to {data.images} training images.",
        "# You can edit the lines above the dashes while the run goes on.",
        *_train_lines(recipe, weights, data),
    ]
    for block, path in (("train_input_reader", data.train), ("eval_input_reader", data.test)):
        records = f"  tf_record_input_reader {{ input_path: {_quoted(path)} }}"
        lines += ["", f"{block} {{", records, f"  label_map_path: {_quoted(data.label_map)}"]
        lines += [f"  max_number_of_boxes: {limit}", "}"] if limit > USUAL_LIMIT else ["}"]
    lines += [
        "",
        "eval_config {",
        '  # The first gives "mAP". The second scores at IoU 0.5, which is higher and saturates.',
        f'  metrics_set: ["{metric_names.COCO}", "{metric_names.PASCAL}"]',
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
