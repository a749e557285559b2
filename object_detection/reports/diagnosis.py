"""Reads a run's history: whether the model overfits, and where the time went."""

from __future__ import annotations

import collections
import statistics
from collections.abc import Iterable, Mapping

from object_detection.policy.rules import Goal, Metrics
from object_detection.runs.history import Event

_MARGIN = 0.03
"""A score counts as worse once it is this share of the best away from it."""
_LOSS = Goal("loss", maximize=False)


def _turning_point(goal: Goal, scores: Mapping[int, Metrics]) -> int | None:
    """The best step, if the last two evaluations are both clearly worse."""
    ranking = goal.ranking(scores)
    if len(ranking) < 3:
        return None
    merits = {step: goal.merit(scores[step]) or 0.0 for step in sorted(ranking)}
    best = merits[ranking[0]]
    return (
        ranking[0]
        if all(best - merit > _MARGIN * abs(best) for merit in list(merits.values())[-2:])
        else None
    )


def _still_learns(training: Mapping[int, float], step: int) -> bool | None:
    """Whether the training loss went on falling after `step`. Single steps are noisy."""
    before = [training[at] for at in sorted(training) if at <= step]
    after = [training[at] for at in sorted(training) if at > step]
    if not (before and after):
        return None
    return statistics.median(after[len(after) // 2 :]) < statistics.median(
        before[-max(len(before) // 4, 1) :]
    )


def overfitting(goal: Goal, scores: Mapping[int, Metrics], training: Mapping[int, float]) -> str:
    """`training` is the training loss by step."""
    ranking = goal.ranking(scores)
    if len(ranking) < 3:
        return (
            "Whether the model overfits cannot be told yet: that takes three evaluations, and"
            f" there {'is' if len(ranking) == 1 else 'are'} {len(ranking)}."
        )
    if goal.maximize and not goal.merit(scores[ranking[0]]):
        return (
            f"The model has not learnt yet: its {goal.metric} has always been 0. That is not"
            " overfitting."
        )
    for measure in dict.fromkeys((goal, _LOSS)):
        step = _turning_point(measure, scores)
        if step is None:
            continue
        last = max(measure.ranking(scores))
        change = (
            f"its evaluation {measure.metric} went from {scores[step][measure.metric]:.3f} there to"
            f" {scores[last][measure.metric]:.3f} at step {last}"
        )
        learns = _still_learns(training, step)
        if learns is False:
            return (
                f"The model got worse after step {step}, but not by overfitting: {change}, and the "
                "training loss did not fall either. Try a lower learning rate."
            )
        evidence = ", while the training loss kept falling" if learns else ""
        held_up = f" Its {goal.metric} has held up so far, and is best at step {ranking[0]}."
        aside = "" if measure == goal else held_up
        return f"The model overfits from step {step}: {change}{evidence}.{aside}"
    return (
        f"The model shows no sign of overfitting: its {goal.metric} is best at step {ranking[0]},"
        " and has not clearly fallen since."
    )


def time_spent(events: Iterable[Event]) -> dict[str, float]:
    """Seconds by activity, without the time between one run's end and the next one's start."""
    spent: dict[str, float] = collections.defaultdict(float)
    last: float | None = None
    for event in events:
        if event["event"] == "delete":  # `prune` writes these too, at any time.
            continue
        if event["event"] != "start" and last is not None:
            spent["wall"] += max(event["time"] - last, 0)
        last = event["time"]
        spent["evaluating"] += event.get("seconds", 0)
        spent["waiting for saves"] += event.get("paused_seconds", 0)
    wall = spent.pop("wall", 0)
    return {"training": max(wall - sum(spent.values()), 0), **spent} if wall else {}
