"""Reads a run's history: whether the model overfits, and where the time went."""

from __future__ import annotations

import collections
import statistics
from collections.abc import Iterable, Mapping

from object_detection.policy.rules import Goal, Metrics
from object_detection.reports import metric_labels
from object_detection.runs.history import Event

_MARGIN = 0.03
"""The fraction of the best score by which another must differ to count as worse."""
_LEAST_FOR_NOISE = 6
_LOSS = Goal("loss", maximize=False)


def _noise(values: list[float]) -> float:
    """Estimates how far single evaluations scatter, from how far each lies off its neighbours."""
    if len(values) < _LEAST_FOR_NOISE:
        return 0
    triples = zip(values, values[1:], values[2:], strict=False)
    return 1.2 * statistics.median(abs(b - (a + c) / 2) for a, b, c in triples)


def _turning_point(goal: Goal, scores: Mapping[int, Metrics]) -> int | None:
    """Returns the best step, if the end of the run is worse than it by more than the noise."""
    ranking = goal.ranking(scores)
    if len(ranking) < 3:
        return None
    values = [goal.signed_score(scores[step]) or 0.0 for step in sorted(ranking)]
    # The single best of many noisy scores is partly luck, so long runs go by stretches.
    width = max(len(values) // 4, 2) if len(values) >= _LEAST_FOR_NOISE else 1
    means = [statistics.fmean(values[n : n + width]) for n in range(len(values) - width + 1)]
    margin = max(_MARGIN * abs(max(means)), 4 * _noise(values) / width**0.5)
    is_worse = (
        max(means) - max(means[-1], statistics.fmean(values[-2:]) if width > 1 else values[-2])
        > margin
    )
    return ranking[0] if is_worse else None


def _still_learns(training: Mapping[int, float], step: int) -> bool | None:
    """Says whether the training loss went on falling after `step`. Single steps are noisy."""
    before = [training[at] for at in sorted(training) if at <= step]
    after = [training[at] for at in sorted(training) if at > step]
    if not (before and after):
        return None
    return statistics.median(after[len(after) // 2 :]) < statistics.median(
        before[-max(len(before) // 4, 1) :]
    )


def overfitting(goal: Goal, scores: Mapping[int, Metrics], training: Mapping[int, float]) -> str:
    """Says in a sentence whether the model overfits. `training` is the training loss by step."""
    ranking, name = goal.ranking(scores), metric_labels.name(goal.metric)
    if len(ranking) < 3:
        return (
            "Whether the model overfits cannot be told yet: that takes three evaluations, and"
            f" there {'is' if len(ranking) == 1 else 'are'} {len(ranking)}."
        )
    if goal.maximize and not goal.signed_score(scores[ranking[0]]):
        return (
            f"The model has not learnt yet: its {name} has always been 0. That is not overfitting."
        )
    for measure in dict.fromkeys((goal, _LOSS)):
        step = _turning_point(measure, scores)
        if step is None:
            continue
        last = max(measure.ranking(scores))
        if measure != goal:  # A rising loss does no harm while the score itself holds.
            return (
                f"The model's {name} is best at step {ranking[0]} and has not clearly fallen since."
                f" Its evaluation loss has risen since step {step}, so more steps may not help."
            )
        change = (
            f"its evaluation {name} went from {scores[step][measure.metric]:.3f} there to"
            f" {scores[last][measure.metric]:.3f} at step {last}"
        )
        learns = _still_learns(training, step)
        if learns is False:
            return (
                f"The model got worse after step {step}, but not by overfitting: {change}, and the "
                "training loss did not fall either. Try a lower learning rate."
            )
        evidence = ", while the training loss kept falling" if learns else ""
        return f"The model overfits from step {step}: {change}{evidence}."
    if ranking[0] == max(ranking):
        return (
            f"The model shows no sign of overfitting: its {name} is best at its last evaluation,"
            f" step {ranking[0]}."
        )
    return (
        f"The model shows no sign of overfitting: its {name} is best at step {ranking[0]},"
        " and has not clearly fallen since."
    )


def time_spent(events: Iterable[Event]) -> dict[str, float]:
    """Returns seconds by activity, without the time between a stop and the next start."""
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
