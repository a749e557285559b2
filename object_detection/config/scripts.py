"""The habits in which the old trainers' scripts differ from each other."""

from __future__ import annotations

from dataclasses import dataclass

from object_detection.config import metric_names


@dataclass(frozen=True)
class Script:
    """These are a script's defaults for what the config does not say."""

    metrics_set: str
    always_evaluates: bool
    clips_by_global_norm: bool
    """Otherwise each gradient is clipped by its own norm."""
    patterns_match_anywhere: bool
    """Otherwise freeze_variables and its twin must match from the start of a name."""
    results_in_subfolders: bool
    """When it only evaluates, even the first reader's results go to a subfolder."""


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
