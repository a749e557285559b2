"""The report's curves, as SVG."""

from __future__ import annotations

import io
import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import matplotlib
from matplotlib.figure import Figure

if TYPE_CHECKING:
    from object_detection.evaluation.analysis import Analysis

Lines = Mapping[str, Mapping[int, float]]
"""Each named curve's values by step."""
_COLOURS = {"training": "#7a8699", "evaluation": "#1565c0"}
_OTHER_COLOURS = ["#e65100", "#8e24aa", "#c62828", "#00838f", "#795548"]
_MOST_MARKS = 1000
_MOST_CURVES, _MOST_NAMED_CURVES = 100, 9


def curves(title: str, lines: Lines, kept: Sequence[int], best: int | None) -> Figure:
    figure = Figure(figsize=(5.4, 3.3), layout="constrained")
    axes = figure.subplots()
    axes.set_prop_cycle(color=_OTHER_COLOURS)
    for name, points in lines.items():
        if steps := sorted(points):
            marker = "o" if len(steps) < 50 else ""
            axes.plot(
                steps,
                [points[step] for step in steps],
                marker=marker,
                markersize=3,
                color=_COLOURS.get(name),
                label=_plain(name),
            )
    values = [value for points in lines.values() for value in points.values()]
    if values and 0 < min(values) < max(values) / 10 and title == "Loss":
        axes.set_yscale("log")  # Or the largest losses would flatten the rest.
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter("")
    marks = kept[:: len(kept) // _MOST_MARKS + 1]
    axes.plot(
        marks,
        [0.02] * len(marks),
        "^",
        color="#333333",
        transform=axes.get_xaxis_transform(),
        label="kept checkpoint" if marks else None,
    )
    if best is not None:
        axes.axvline(best, color="#2e7d32", linestyle="--", label=f"best: step {best}")
    axes.set(title=title, xlabel="step")
    axes.margins(y=0.1)  # This leaves room for the marks below the curves.
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.2)
    figure.legend(loc="outside lower center", ncols=4, frameon=False, fontsize=8)
    return figure


def precision_recall(analysis: Analysis) -> Figure:
    """Plots each class's precision over recall, and names only the weakest of many."""
    figure = Figure(figsize=(5.4, 4), layout="constrained")
    axes = figure.subplots()
    present = [item for item in analysis.classes.items() if item[1].objects]
    present.sort(key=lambda item: item[1].average_precision)
    for rank, (number, one) in enumerate(present[:_MOST_CURVES]):
        points = one.curve.thinned() or [[0, 0, 0]]
        x, y = [point[2] for point in points], [point[1] for point in points]
        if rank < _MOST_NAMED_CURVES:
            (line,) = axes.plot(x, y, label=_plain(analysis.names[number][:24]), zorder=3)
            axes.plot(
                *one.curve.at(analysis.threshold)[::-1], "o", color=line.get_color(), zorder=3
            )
        else:
            axes.plot(x, y, color="#c8ced8", linewidth=0.6)
    axes.set(xlabel="recall", ylabel="precision", xlim=(0, 1.02), ylim=(0, 1.02))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.2)
    if present:
        figure.legend(loc="outside lower center", ncols=3, frameon=False, fontsize=8)
    return figure


def _plain(label: str) -> str:
    """Escapes a label, which matplotlib might otherwise hide or set as mathematics."""
    return " " + label.replace("$", r"\$")


def svg(figure: Figure) -> bytes:
    """Returns the figure as SVG. Its text stays text, which the browser draws in any script."""
    file = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        figure.savefig(
            file,
            format="svg",
            transparent=True,
            metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")),
        )
    return file.getvalue()
