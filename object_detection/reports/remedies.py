"""The parts of the advice that depend on a run's config, and on how the run ended."""

from __future__ import annotations

import statistics
from collections.abc import Sequence

from object_detection.config.pipeline import Pipeline, oneof
from object_detection.evaluation import tiling
from object_detection.evaluation.structures import EvaluatedImage
from object_detection.runs.run_folder import RunFolder

_MOST_TILES_ACROSS = 6


def to_enlarge(pipeline: Pipeline, images: Sequence[EvaluatedImage]) -> str:
    """Returns the edit of the config that lets the model see small objects larger."""
    photo_side = statistics.median(max(image.size) for image in images)
    key = f"model.{pipeline.message.model.WhichOneof('model')}.image_resizer"
    resizer, place = pipeline.detector.image_resizer, pipeline.place(key)
    if resizer.tiling.size:
        return f"Lower tiling's size ({pipeline.place(key + '.tiling')}), and train again."
    _, block = oneof(resizer)
    side = max(getattr(block, name, 0) for name in ("height", "width", "max_dimension"))
    if not 0 < 1.5 * side <= photo_side:
        return f"Raise the sizes in image_resizer ({place}), and train again."
    size = max(side, int(photo_side) // _MOST_TILES_ACROSS)
    line = f"tiling {{ size: {size} overlap: {int(size * tiling.DEFAULT_OVERLAP)} }}"
    return f"Train on tiles, by writing {line} in image_resizer ({place}), or raise its sizes."


def to_train_longer(pipeline: Pipeline, run: RunFolder) -> str:
    """Returns whether more training would help, and how to get it."""
    if run.has_trainer():
        return "The run is still training, so the model may yet improve."
    ends = [event for event in run.events() if event["event"] in ("start", "stop")]
    if not ends:
        return "Training for longer may help too."
    if ends[-1].get("reason") == "early_stopping":
        return "The score had stopped rising, so more steps will hardly help. Label more photos."
    if ends[-1].get("reason") == "num_steps":
        return (
            "To train for longer, raise or remove num_steps"
            f" ({pipeline.place('train_config.num_steps')}), and run `train` again."
        )
    return "Training was stopped before its end. Run `train` again, and it goes on."
