"""The report's curves, as SVG."""

from __future__ import annotations

import io
from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure

_COLOURS = {"training": "#7a8699", "evaluation": "#1565c0"}
_MOST_MARKS = 1000


def curves(
    title: str, lines: Mapping[str, Mapping[int, float]], kept: Sequence[int], best: int | None
) -> str:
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
                color=_COLOURS[name],
                label=name,
            )
    values = sorted(value for points in lines.values() for value in points.values())
    if title == "Loss" and values:  # The first steps' losses would flatten the rest.
        axes.set_ylim(0, min(values[-1], 4 * values[len(values) // 2]) * 1.05 or 1)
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
    svg = io.StringIO()
    figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return svg.getvalue()
