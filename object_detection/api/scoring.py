"""Scores models on the same labelled images, none of which any of them was trained on."""

from __future__ import annotations

import os
from collections.abc import Iterable

from object_detection.common import console
from object_detection.common.errors import InputError
from object_detection.config import label_map as label_maps
from object_detection.config import sources
from object_detection.evaluation.comparison import Scores
from object_detection.storage import files


@console.logged
def score(
    *models: files.Path | Iterable[files.Path],
    data: files.Path | None = None,
    include_trained: bool = False,
    label_map: files.Path | None = None,
    tile: int | None = None,
    scores: str | None = None,
) -> Scores:
    """Scores models on the same images, and compares each with the first.

    Args:
        models: Runs (each by its best), checkpoints, exports or their files, or a list of them.
        data: A labelled folder, zip or record. The default is the last model's holdout records, or
            else its test records.
        include_trained: Whether to keep the photos that one of the models was trained on.
        label_map: The label map of `data`, where that has ids and no names.
        tile: The side of the tiles for every model, or 0 for none. The default is each one's own.
        scores: The name of the stored scores that choose each run's best.

    Returns:
        What `object-detection score --json` prints.

    Raises:
        InputError: A model or the data cannot be read, they have no class in common, or no photo
            is left to score.
    """
    groups = ([one] if isinstance(one, str | os.PathLike) else one for one in models)
    names = [files.as_text(one) for group in groups for one in group]
    if not names:
        raise InputError("Name a run, a checkpoint or an export to score.")
    data_path = files.resolved(data) if data else None
    if data_path and not files.exists(data_path):
        raise InputError(f"--data: {sources.not_found(data_path)}")
    if label_map and not data:
        raise InputError("--label_map names the classes of --data, so give that too.")
    labels = label_maps.load(files.resolved(label_map)) if label_map else None
    from object_detection.scoring import model_scores

    with model_scores.compared(names, data_path, labels, include_trained, tile, scores) as found:
        return found.scores
