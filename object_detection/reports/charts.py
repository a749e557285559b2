"""The report's curves, as SVG."""

from __future__ import annotations

import io
from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure

_COLOURS = {"training": "#7a8699", "evaluation": "#1565c0"}
_MOST_MARKS = 1000


def curves(
    title: str, lines: Mapping[str, Mapping[int, float]], kept: Sequence[int], best: int | None
) -> Figure:
    figure = Figure(figsize=(5.4, 3.3), layout="constrained")
    axes = figure.subplots()
    for name, points in lines.items():
        if steps := sorted(points):
            marker = "o" if len(steps) < 50 else ""
            axes.plot(
                steps,
                [points[step] for step in steps],
                marker=marker,
                markersize=3,
                color=_COLOURS.get(name),
                label=name.replace("$", r"\$").lstrip("_"),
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
        label="kept checkpoint",
    )
    if best is not None:
        axes.axvline(best, color="#2e7d32", linestyle="--", label=f"best: step {best}")
    axes.set(title=title, xlabel="step")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.2)
    figure.legend(loc="outside lower center", ncols=4, frameon=False, fontsize=8)
    return figure


def svg(figure: Figure) -> bytes:
    file = io.BytesIO()
    figure.savefig(
        file, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
    )
    return file.getvalue()
