"""Observed beside expected, period by period."""

from collections.abc import Sequence

import plotly.graph_objects as go

from casekin.evaluation.level import Level
from casekin.figures import palette
from casekin.figures.text import escape, shorten


def levels_figure(periods: Sequence[tuple[str, Level]], title: str) -> go.Figure:
    levels, places = [level for _, level in periods], list(range(len(periods)))
    shares = levels[0].spread is None
    scale = 100 if shares else 1
    ends = [level.interval() for level in levels]
    expected = go.Scatter(
        x=places,
        y=[scale * level.expected for level in levels],
        name="Expected at the time",
        mode="lines+markers",
        line={"color": palette.MUTED, "dash": "dot"},
        marker={"symbol": "square-open", "size": 9},
        hovertemplate="Expected %{y:.3r}<extra></extra>",
    )
    observed = go.Scatter(
        x=places,
        y=[scale * level.observed for level in levels],
        name="Observed, with its 95% interval",
        mode="markers",
        marker={"color": palette.ACCENT, "size": 10},
        error_y={
            "array": [scale * (e[1] - one.observed) for one, e in zip(levels, ends, strict=True)],
            "arrayminus": [
                scale * (one.observed - e[0]) for one, e in zip(levels, ends, strict=True)
            ],
            "color": palette.ACCENT,
            "width": 0,
        },
        hovertemplate="Observed %{y:.3r}<extra></extra>",
    )
    axis = f"{title[:1].upper()}{title[1:]}{', of 100' * shares}"
    return palette.new_figure(
        observed,
        expected,
        xaxis={
            "tickvals": places,
            "ticktext": [label for label, _ in periods],
            "range": [-0.5, len(places) - 0.5],
            "showgrid": False,
        },
        yaxis={"title": escape(shorten(axis, 42)), "rangemode": "tozero" if shares else "normal"},
    )
