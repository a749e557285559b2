"""Shows the steps: a bar on a terminal, and TF1's log lines elsewhere."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterator

from object_detection import console
from object_detection.config.metric_names import TOTAL_LOSS
from object_detection.console import duration, log
from object_detection.engine.stepper import Outcome
from object_detection.policy.cadence import Cadence


def step_line(outcome: Outcome, seconds: float) -> str:
    return (
        f"global step {outcome.step}: loss = {outcome.losses[TOTAL_LOSS]:.4f} ({seconds:.3f}"
        " sec/step)"
    )


def _times(**seconds: float) -> list[str]:
    return [f"{what} in {duration(max(t, 0))}" for what, t in seconds.items() if math.isfinite(t)]


@contextlib.contextmanager
def steps(cadence: Cadence) -> Iterator[Callable[[Outcome, float], None]]:
    """Yields show(outcome, seconds)."""

    def show_line(outcome: Outcome, seconds: float) -> None:
        if cadence.every(cadence.rules.log_steps):
            log.info(step_line(outcome, seconds))

    def show_bar(outcome: Outcome, seconds: float) -> None:
        rules = cadence.rules
        if rules.log_steps > 1:
            show_line(outcome, seconds)
        pace = [f"{cadence.seconds_per_step:.2f} s/step", f"learning rate {outcome.rate:.2g}"]
        pace += [f"{duration(cadence.seconds_left)} left"] if rules.num_steps else []
        evaluation = cadence.seconds_to_evaluation() if rules.evaluates else math.inf
        coming = _times(save=cadence.seconds_to_save(), evaluation=evaluation)
        label = f"step {outcome.step}" + f" of {rules.num_steps}" * bool(rules.num_steps)
        note = ", ".join(pace) + "\n" + ", ".join(f"next {one}" for one in coming)
        bar(
            f"{label}\nloss {outcome.losses[TOTAL_LOSS]:.4f}",
            outcome.step,
            rules.num_steps or None,
            note,
        )

    if console.on_terminal():
        with console.bar() as bar:
            yield show_bar
    else:
        yield show_line
