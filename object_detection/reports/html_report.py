"""Self-contained pages with the curves, scores and pictures of one run, or of several."""

from __future__ import annotations

import base64
import math
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

import jinja2
import markupsafe

from object_detection.common import console
from object_detection.config.metric_names import TOTAL_LOSS
from object_detection.policy.rules import Metrics
from object_detection.reports import charts, diagnosis, metric_labels, score_tables
from object_detection.reports.status import Status
from object_detection.runs import history
from object_detection.runs.event_files import reader
from object_detection.storage import files

if TYPE_CHECKING:
    from object_detection.evaluation.comparison import Scores
    from object_detection.reports.error_analysis import ErrorReport

_SAMPLES = 4
_ENDINGS = {
    "num_steps": "finished at step {}",
    "early_stopping": "stopped early at step {}, by its early_stopping rule",
    "stop_after_secs": "stopped at step {}, in time for stop_after_secs",
    "hook": "was stopped by a hook at step {}",
    "signal": "was stopped at step {}",
    "error": "ended with an error at step {}",
}


def _data_url(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _with_code(sentence: str) -> markupsafe.Markup:
    """Escapes a sentence, and sets the commands that it has between backticks as code."""
    escaped = str(markupsafe.escape(sentence))
    return markupsafe.Markup(re.sub(r"`(\w+ --[\w -]+)`", r"<code>\1</code>", escaped))


def _points(metrics: Mapping[int, Metrics], tag: str) -> dict[int, float]:
    values = {step: one.get(tag) for step, one in metrics.items()}
    return {step: v for step, v in values.items() if v is not None and math.isfinite(v)}


def _metric_tables(metrics: Metrics) -> tuple[list[tuple[str, str]], list[tuple[str, str]]]:
    """Returns the figures for all classes together, and those for each class."""
    tags = [tag for tag in metrics if tag not in ("mAP", "loss")]
    rows = {tag: (metric_labels.name(tag), metric_labels.value(tag, metrics[tag])) for tag in tags}
    by_class = [rows.pop(tag) for tag in tags if "_PerformanceByCategory/" in tag]
    return list(rows.values()), by_class


def _training_loss(status: Status, events: list[history.Event]) -> dict[int, float]:
    points: dict[int, float] = {}
    for event in history.standing(events):
        if event["event"] == "train":
            points |= dict(
                event.get("loss_curve") or _points({event["step"]: event["metrics"]}, TOTAL_LOSS)
            )
    return points or reader.curve(status.run.path, (TOTAL_LOSS, "loss"))  # A folder of TF1's.


def _samples(status: Status, step: int | None) -> tuple[int, list[bytes]]:
    scores = (one for one in reversed(status.run.scores()) if one.step == step)
    wanted = status.scores.measurement if status.scores else None
    inner = next((one.folder for one in scores if one.measurement == wanted), None)
    if inner is None or files.is_remote(inner):  # A report must not reach the network.
        return 0, []
    is_outside = files.absolute(inner).replace("\\", "/") == inner
    shown, pictures = reader.pictures(inner if is_outside else status.run.file(inner), step)
    return shown, pictures[:_SAMPLES]


def _state(status: Status, events: list[history.Event]) -> str:
    ends = [event for event in events if event["event"] in ("start", "stop")]
    newest = (
        f"Its newest checkpoint is step {status.checkpoints[-1].step}."
        if status.checkpoints
        else ""
    )
    if status.run.has_trainer():
        return f"The run is training. {newest}"
    if ends and ends[-1].get("reason") in _ENDINGS:
        return f"The run {_ENDINGS[ends[-1]['reason']].format(ends[-1]['step'])}."
    return f"The run is not training. {newest}"


def _chart(title: str, lines: charts.Lines, kept: list[int], best: int | None) -> str:
    return _data_url(charts.svg(charts.curves(title, lines, kept, best)), "svg+xml")


def _charts(status: Status, training: dict[int, float]) -> dict[str, str]:
    kept = [one.step for one in status.checkpoints]
    plots = {
        "Loss": {"training": training, "evaluation": _points(status.by_step, "loss")},
        "mAP": {"evaluation": _points(status.by_step, "mAP")},
    }
    plots["mAP"] |= {one.name: _points(one.by_step, "mAP") for one in status.other_scores}
    return {title: _chart(title, lines, kept, status.best_step) for title, lines in plots.items()}


def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters.update(
        size=console.size, duration=console.duration, data_url=_data_url, with_code=_with_code
    )
    return environment.get_template(name)


def page(status: Status, errors: ErrorReport | None, why_no_errors: str) -> str:
    run, events = status.run, list(status.run.events())
    training = _training_loss(status, events)
    shown = max(status.by_step, default=None) if status.best_step is None else status.best_step
    samples_step, samples = _samples(status, shown)
    return _template("report.html").render(
        name=files.base_name(files.absolute(run.path)),
        status=status,
        state=_state(status, events),
        verdict=diagnosis.overfitting(status.goal, status.by_step, training),
        charts=_charts(status, training),
        shown=shown,
        metrics=_metric_tables({} if shown is None else status.by_step[shown]),
        errors=errors,
        why_no_errors=why_no_errors,
        precision_chart=errors and charts.svg(charts.precision_recall(errors.analysis)),
        time_spent=diagnosis.time_spent(events),
        samples_step=samples_step,
        samples=samples,
    )


def comparison(runs: Mapping[str, Status], scores: Scores | None, why_no_scores: str) -> str:
    """Returns a page with several runs' curves together, and the table of `score`."""
    plots = {
        "Loss": {name: _training_loss(one, list(one.run.events())) for name, one in runs.items()},
        "mAP": {name: _points(one.by_step, "mAP") for name, one in runs.items()},
    }
    measured = [one.scores.measurement for one in runs.values() if one.scores]
    differences = {name for one in measured for name in one.differences(measured[0], "mAP")}
    return _template("comparison.html").render(
        names=list(runs),
        verdicts=list(score_tables.verdicts(scores)) if scores else [],
        summary=score_tables.summary(scores) if scores else why_no_scores,
        tables=score_tables.tables(scores) if scores else [],
        charts={title: _chart(title, lines, [], None) for title, lines in plots.items()},
        same_images=not differences & {"images", "classes", "metric"},
    )
