"""Self-contained pages with the curves, scores and pictures of one run, or of several."""

from __future__ import annotations

import base64
import importlib.resources
import math
import re
import secrets
from collections.abc import Mapping
from typing import TYPE_CHECKING

import jinja2
import markupsafe

from object_detection.common import console
from object_detection.config.metric_names import TOTAL_LOSS
from object_detection.policy.rules import Metrics
from object_detection.reports import (
    charts,
    config_differences,
    diagnosis,
    metric_labels,
    score_tables,
)
from object_detection.reports.status import Status
from object_detection.runs import history
from object_detection.runs.event_files import reader
from object_detection.storage import files

if TYPE_CHECKING:
    from object_detection.evaluation.comparison import Scores
    from object_detection.reports.error_analysis import ErrorReport
    from object_detection.reports.gallery import Gallery

_SAMPLES = 4
_SVG = "image/svg+xml"
_ENDINGS = {
    "num_steps": "finished at step {}",
    "early_stopping": "stopped early at step {}, by its early_stopping rule",
    "stop_after_secs": "stopped at step {}, in time for stop_after_secs",
    "hook": "was stopped by a hook at step {}",
    "signal": "was stopped at step {}",
    "error": "ended with an error at step {}",
}
_MEANINGS = {
    "missed": "no box on the object",
    "wrong class": "the right place, another class",
    "loose box": "overlaps its object too little",
    "duplicate": "a second box on an object",
    "background": "a box that fits no label",
    "found": "the right class and place",
}


def data_url(content: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _with_code(sentence: str) -> markupsafe.Markup:
    """Escapes a sentence, and sets the commands that it has between backticks as code."""
    escaped = str(markupsafe.escape(sentence))
    return markupsafe.Markup(re.sub(r"`(train|\w+ --[\w -]+)`", r"<code>\1</code>", escaped))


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
    return data_url(charts.svg(charts.curves(title, lines, kept, best)), _SVG)


def _charts(status: Status, training: dict[int, float]) -> dict[str, str]:
    kept = [one.step for one in status.checkpoints]
    plots = {
        "Loss": {"training": training, "evaluation": _points(status.by_step, "loss")},
        "mAP": {"evaluation": _points(status.by_step, "mAP")},
    }
    plots["mAP"] |= {one.name: _points(one.by_step, "mAP") for one in status.other_scores}
    return {title: _chart(title, lines, kept, status.best_step) for title, lines in plots.items()}


def _tiles(metrics: Metrics, errors: ErrorReport) -> list[tuple[str, str]]:
    """Returns the headline figures, each with what it means."""
    precision, recall = errors.rates()
    tiles = [
        (recall, "of the objects are found"),
        (precision, "of the boxes are right"),
        (f"{errors.analysis.threshold:.2f}", "is the best threshold"),
    ]
    score = metrics.get("mAP")
    return tiles if score is None else [(f"{score:.3f}", "is the mAP, out of 1"), *tiles]


def _render(template: str, **values: object) -> str:
    """Fills a template, and embeds the style sheet and the scripts that lie beside it."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters.update(
        size=console.size, duration=console.duration, data_url=data_url, with_code=_with_code
    )
    folder = importlib.resources.files(__package__) / "templates"
    scripts = (file for file in folder.iterdir() if file.name.endswith(".js"))
    return environment.get_template(template).render(
        style=markupsafe.Markup((folder / "page.css").read_text(encoding="utf-8")),
        modules={file.name: data_url(file.read_bytes(), "text/javascript") for file in scripts},
        nonce=secrets.token_hex(16),
        **values,
    )


def page(
    status: Status,
    errors: ErrorReport | None = None,
    gallery: Gallery | None = None,
    checked: str = "",
    why_no_errors: str = "",
) -> str:
    """Returns one run's page. `checked` says which photos' labels were checked."""
    run, events = status.run, list(status.run.events())
    training = _training_loss(status, events)
    shown = max(status.by_step, default=None) if status.best_step is None else status.best_step
    metrics = {} if shown is None else status.by_step[shown]
    samples_step, samples = (0, []) if errors else _samples(status, shown)
    return _render(
        "report.html",
        name="/".join(re.split(r"[\\/]+", files.absolute(run.path))[-2:]),
        status=status,
        state=_state(status, events),
        verdict=diagnosis.overfitting(status.goal, status.by_step, training),
        charts=_charts(status, training),
        shown=shown,
        metrics=_metric_tables(metrics),
        errors=errors,
        gallery=gallery,
        checked=checked,
        tiles=errors and _tiles(metrics, errors),
        meanings=_MEANINGS,
        why_no_errors=why_no_errors,
        precision_chart=errors
        and data_url(charts.svg(charts.precision_recall(errors.analysis)), _SVG),
        time_spent=diagnosis.time_spent(events),
        samples_step=samples_step,
        samples=samples,
    )


def comparison(
    runs: Mapping[str, Status],
    scores: Scores | None = None,
    gallery: Gallery | None = None,
    why_no_scores: str = "",
) -> str:
    """Returns a page with several runs' scores, configs, curves and objects side by side."""
    plots = {
        "Loss": {name: _training_loss(one, list(one.run.events())) for name, one in runs.items()},
        "mAP": {name: _points(one.by_step, "mAP") for name, one in runs.items()},
    }
    measured = [one.scores.measurement for one in runs.values() if one.scores]
    differences = {name for one in measured for name in one.differences(measured[0], "mAP")}
    configs = {name: one.run.config.message for name, one in runs.items() if one.run.config}
    return _render(
        "comparison.html",
        name=", ".join(runs),
        gallery=gallery,
        has_configs=len(configs) == len(runs),
        fields=config_differences.table(configs) if configs else ([], []),
        verdicts=list(score_tables.verdicts(scores)) if scores else [],
        summary=score_tables.summary(scores) if scores else why_no_scores,
        tables=score_tables.tables(scores) if scores else [],
        charts={title: _chart(title, lines, [], None) for title, lines in plots.items()},
        same_images=not differences & {"images", "classes", "metric"},
    )
