"""Writes RUN/report.html: one page with the run's curves, scores and pictures."""

from __future__ import annotations

import base64
import html
import math
import os
import re
import string
from collections.abc import Iterable, Mapping, Sequence
from importlib import resources

from object_detection import console, files
from object_detection.cli.flags import Parser
from object_detection.cli.status import Status
from object_detection.config.metric_names import TOTAL_LOSS
from object_detection.errors import InputError
from object_detection.policy import diagnosis, history
from object_detection.policy.rules import Metrics

_SAMPLES = 4
_ENDINGS = {
    "num_steps": "finished at step {}",
    "early_stopping": "stopped early at step {}, because it no longer improved",
    "signal": "was stopped at step {}",
    "error": "ended with an error at step {}",
}


def _paragraph(text: str) -> str:
    return f"<p>{html.escape(text)}</p>"


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(cells: Sequence[object], tag: str = "td") -> str:
        return (
            "<tr>"
            + "".join(f"<{tag}>{html.escape(str(cell))}</{tag}>" for cell in cells)
            + "</tr>\n"
        )

    return (
        f'<div class="scroll"><table>{line(header, "th")}{"".join(map(line, rows))}</table></div>'
    )


def _image(content: bytes, kind: str, text: str) -> str:
    return (
        f'<img alt="{html.escape(text)}"'
        f' src="data:image/{kind};base64,{base64.b64encode(content).decode()}">'
    )


def _points(metrics: Mapping[int, Metrics], tag: str) -> dict[int, float]:
    values = {step: one.get(tag) for step, one in metrics.items()}
    return {
        step: value for step, value in values.items() if value is not None and math.isfinite(value)
    }


def _classes(step: int | None, metrics: Metrics) -> str:
    matches = (re.fullmatch(r"(.*?_PerformanceByCategory/(.*?)/)(.*)", tag) for tag in metrics)
    by_class = [match for match in matches if match]
    if not by_class:
        return _paragraph(
            "There are none. They need an evaluation with Pascal metrics, or COCO's with"
            " include_metrics_per_category: true."
        )
    values = {match[3]: metrics[match[0]] for match in by_class if match[1] == by_class[0][1]}
    rows = [
        (name, "no objects" if v in (None, -1) else console.score(v)) for name, v in values.items()
    ]
    return _table(("class", f"{by_class[0][2]} at step {step}"), rows)


def _samples(folder: str, events: Sequence[history.Event], step: int | None) -> str:
    from object_detection.summaries import reading

    inner = next((event.get("folder") for event in events if event["step"] == step), None)
    # Only a path that is inside the run, or local: a report must not reach the network.
    place = inner and (inner if os.path.isabs(inner) else files.join(folder, inner))
    shown, pictures = (
        reading.pictures(place, step) if place and not files.is_remote(inner or "") else (0, [])
    )
    if not pictures:
        return _paragraph(
            "There are none: the run has not evaluated, or its pictures were deleted."
        )
    images = "".join(
        _image(one, "jpeg", "Detections beside the true boxes") for one in pictures[:_SAMPLES]
    )
    return (
        _paragraph(
            f"At step {shown}. In each pair, the detections are on the left and the true boxes on"
            " the right."
        )
        + f'<div class="row">{images}</div>'
    )


def _time(folder: str) -> str:
    spent = diagnosis.time_spent(history.read(folder))
    rows = [
        (what, console.duration(t), f"{t / sum(spent.values()):.0%}") for what, t in spent.items()
    ]
    return (
        _table(("", "time", "share"), rows)
        if rows
        else _paragraph("This folder has no history to tell from.")
    )


def _disk(status: Status) -> str:
    rows = [
        (
            "model.ckpt-*",
            sum(row.bytes for row in status.checkpoints),
            "the checkpoints",
            "with object-detection prune",
        )
    ]
    rows += [
        (one.path, one.bytes, one.what, f"{'yes' if one.safe_to_delete else 'no'}: {one.note}")
        for one in status.other_files
    ]
    rows.sort(key=lambda row: -row[1])
    return _table(
        ("files", "size", "what", "safe to delete"),
        ((path, console.size(size), *rest) for path, size, *rest in rows),
    )


def _state(status: Status) -> str:
    ends = [
        event for event in history.read(status.run.folder) if event["event"] in ("start", "stop")
    ]
    newest = (
        f"Its newest checkpoint is step {status.checkpoints[-1].step}."
        if status.checkpoints
        else ""
    )
    if status.training:
        return f"The run is training. {newest}"
    if ends and ends[-1].get("reason") in _ENDINGS:
        return f"The run {_ENDINGS[ends[-1]['reason']].format(ends[-1]['step'])}."
    return f"The run is not training. {newest}"


def page(status: Status) -> str:
    from object_detection.cli import charts
    from object_detection.summaries import reading

    folder, best, scores = status.run.folder, status.best_step, status.run.all_scores()
    standing = history.standing(folder)
    training = _points(
        {e["step"]: e["metrics"] for e in standing if e["event"] == "train"}, TOTAL_LOSS
    )
    training = training or reading.curve(folder, (TOTAL_LOSS, "loss"))  # A folder of TF1's.
    evaluations = [
        event for event in standing if event["event"] == "eval" and event.get("main", True)
    ]
    evaluations += history.read(folder, history.SCORES_NAME)
    shown = max(scores, default=None) if best is None else best
    plots = {
        "Loss": {"training": training, "evaluation": _points(scores, "loss")},
        "mAP": {"evaluation": _points(scores, "mAP")},
    }
    kept, (advice, command) = [row.step for row in status.checkpoints], status.advice()
    texts = {
        "name": files.base_name(folder if files.is_remote(folder) else os.path.abspath(folder)),
        "state": _state(status),
        "verdict": diagnosis.overfitting(status.goal, scores, training),
        "advice": advice,
        "command": command,
    }
    template = string.Template(
        resources.files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    )
    return template.substitute(
        {key: html.escape(text) for key, text in texts.items()},
        charts="".join(
            _image(
                charts.svg(charts.curves(title, lines, kept, best)),
                "svg+xml",
                f"{title} over steps",
            )
            for title, lines in plots.items()
        ),
        classes=_classes(shown, {} if shown is None else scores[shown]),
        time=_time(folder),
        samples=_samples(folder, evaluations, shown),
        checkpoints=_table(*status.table()),
        disk=_disk(status),
    )


def main(words: Sequence[str]) -> None:
    parser = Parser("object-detection report", __doc__)
    parser.add_argument("run", metavar="RUN", help="the run's folder")
    parser.flag("output", "default: RUN/report.html", metavar="FILE")
    flags = parser.read(words)
    status = Status.of(flags.run)
    if not status.checkpoints and not files.exists(files.join(flags.run, history.NAME)):
        raise InputError(
            f"{flags.run}: there is no run in it. Name the folder that training writes to."
        )
    path = flags.output or files.join(flags.run, "report.html")
    files.write_atomically(path, page(status).encode(errors="replace"))
    print(f"Wrote {path}. Open it in a browser.")
