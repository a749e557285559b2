"""What the user is told when the numbers stop being finite."""

from __future__ import annotations

import math
from collections.abc import Sequence

from object_detection.config.metric_names import TOTAL_LOSS
from object_detection.engine.stepper import Outcome
from object_detection.errors import RunError


class Diverged(RunError):
    def __init__(self, step: int, what: str, places: Sequence[str], rate: float) -> None:
        images = "".join(f"\n  {place}" for place in dict.fromkeys(places))
        super().__init__(
            f"Stopped at step {step}: {what} is not finite (NaN or infinite), so nothing from this"
            f" step is saved.\nThe images in that batch:{images}\nLikely causes: the learning rate"
            f" ({rate:g}) is too high, so try a tenth of it, a warm-up or"
            " gradient_clipping_by_norm: 10; batch_size is too small for batch norm; or one of"
            " those images has tiny or wrong boxes, which `object-detection check` finds."
        )


def check(outcome: Outcome) -> None:
    if not math.isfinite(outcome.losses.get(TOTAL_LOSS, 0)):
        raise Diverged(outcome.step, "the loss", outcome.places, outcome.rate)
