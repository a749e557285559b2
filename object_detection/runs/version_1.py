"""Reads the ledger and the scores of format version 1 as today's.

Version 1 did not record what a score measured, nor the content of the checkpoint that it was for.
Its scores get a measurement made of what is known: the metric's tag and the number of images.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from object_detection.config import metric_names
from object_detection.policy import retention
from object_detection.policy.retention import Checkpoint
from object_detection.policy.rules import Metrics, Retention
from object_detection.policy.scores import Score, by_step
from object_detection.runs import history, layout
from object_detection.runs.checkpoints import state_file
from object_detection.runs.history import Event

_HEADLINES = {one.summary_tags[0] for one in metric_names.SETS.values()}


def _measurement(metrics: Metrics, images: int) -> dict[str, Any]:
    """Returns the measurement of a version 1 score, which stored none."""
    return {"headline": next((t for t in metrics if t in _HEADLINES), ""), "count": images}


def _upgrade_event(event: Event) -> Event:
    if "measurement" in event:
        return event
    measurement = _measurement(event["metrics"], event.get("images", 0))
    return {"folder": "eval_0", **event, "measurement": measurement}


def upgrade_ledger(
    folder: str, state: dict[str, Any], changes: list[dict[str, Any]]
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """Returns the state and the changes as they would be written today."""
    events = list(history.read(folder))
    evaluations = {e["step"]: e for e in events if e["event"] == "eval" and e.get("main", True)}
    scores = []

    def score(step: int, metrics: Metrics) -> Event:
        known = evaluations.get(step, {})
        scores.append(_upgrade_event({**known, "step": step, "metrics": metrics}))
        return scores[-1]

    state = state | {"scores": [score(*pair) for pair in state["scores"]], "aliases": []}
    for change in changes:
        if "score" in change:
            change["scored"] = score(change["score"], change["metrics"])
    state["measurement"] = scores[-1]["measurement"] if scores else None
    state["listed"] = _last_listed(folder, events)
    return state, changes


def _last_listed(folder: str, events: list[Event]) -> str | None:
    """Returns the name that the trainer last wrote in the `checkpoint` file, by its history."""
    steps = [event["step"] for event in events if event["event"] in ("save", "start")]
    if steps:
        return layout.name(steps[-1])
    state = state_file.read(folder)
    return state.current if state else None


def read_history(folder: str, name: str = history.NAME) -> list[Event]:
    """Returns a history of any version, with a measurement in each evaluation."""
    events = history.read(folder, name)
    return [_upgrade_event(e) if e["event"] == "eval" and "metrics" in e else e for e in events]


def read_scores(folder: str, checkpoints: Mapping[int, Checkpoint]) -> list[Event]:
    """Returns scores.jsonl, without the version 1 scores of weights that were trained anew."""
    events = read_history(folder, history.SCORES_NAME)
    old = [event for event in events if "metrics" in event and not event.get("checkpoint")]
    starts = [one for one in history.read(folder) if one["event"] == "start"] if old else []

    def stands(event: Event) -> bool:
        """Whether a score is of the checkpoint that is there now, going by their times."""
        if checkpoint := checkpoints.get(event["step"]):
            return bool(event["time"] >= checkpoint.time)
        later = (start for start in starts if start["time"] > event["time"])
        return all((start.get("resumed_from") or 0) >= event["step"] for start in later)

    void = {id(event) for event in old if not stands(event)}
    return [event for event in events if id(event) not in void]


def possible_bests(
    checkpoints: Iterable[Checkpoint], scores: list[Score], rules: Retention
) -> Iterator[int]:
    """Yields the bests of earlier measurements, since version 1 ranked all scores together."""
    for measurement in {one.measurement for one in scores} - {o.measurement for o in scores[-1:]}:
        plan = retention.plan(checkpoints, by_step(scores, measurement), rules)
        yield from (step for step in plan.kept if plan.keeps(step, retention.KeepReason.BEST))
