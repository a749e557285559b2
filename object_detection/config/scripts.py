"""The defaults in which the old trainers' scripts differ from each other."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from object_detection.config import metric_names


@dataclass(frozen=True)
class Curves:
    """Where TensorBoard finds a script's scalars. The history has TF1's names."""

    folders: Mapping[str, str] = field(default_factory=dict)
    tags: Mapping[str, str] = field(default_factory=dict)
    loss_prefix: str = "Losses/Loss/"
    """The start of the tags of a model's own losses."""

    def folder(self, tf1_folder: str) -> str:
        return self.folders.get(tf1_folder, tf1_folder)

    def tagged(self, metrics: Mapping[str, float | None]) -> dict[str, float | None]:
        return {
            self.tags.get(tag) or re.sub("^Losses/Loss/", self.loss_prefix, tag): value
            for tag, value in metrics.items()
        }


TF1_CURVES = Curves()
TF2_CURVES = Curves(
    {"": "train", "eval_0": "eval"},
    {
        metric_names.TOTAL_LOSS: "Loss/total_loss",
        metric_names.REGULARIZATION: "Loss/regularization_loss",
        metric_names.LEARNING_RATE: "learning_rate",
        metric_names.STEPS_PER_SECOND: "steps_per_sec",
    },
    "Loss/",
)


@dataclass(frozen=True)
class Script:
    """A script's defaults for what the config does not say."""

    metrics_set: str
    always_evaluates: bool
    clips_by_global_norm: bool
    """Otherwise each gradient is clipped by its own norm."""
    patterns_match_anywhere: bool
    """Otherwise freeze_variables and update_trainable_variables match from a name's start."""
    results_in_subfolders: bool
    """When it only evaluates, even the first reader's results go to a subfolder."""
    save_steps: int = 0
    """With `keep`, the replacements of the fields' own defaults, unless they are 0."""
    keep: int = 0
    curves: Curves = TF1_CURVES


LEGACY = Script(
    metrics_set=metric_names.PASCAL,
    always_evaluates=False,
    clips_by_global_norm=False,
    patterns_match_anywhere=False,
    results_in_subfolders=False,
)
MODEL_MAIN = Script(
    metrics_set=metric_names.COCO,
    always_evaluates=True,
    clips_by_global_norm=True,
    patterns_match_anywhere=True,
    results_in_subfolders=True,
)
MODEL_MAIN_TF2 = Script(
    metrics_set=metric_names.COCO,
    always_evaluates=False,
    clips_by_global_norm=True,
    patterns_match_anywhere=True,
    results_in_subfolders=True,
    save_steps=1000,
    keep=7,
    curves=TF2_CURVES,
)
