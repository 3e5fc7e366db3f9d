"""The plots of a validation: scores with intervals, confusion, ROC, calibration and benefit."""

from collections.abc import Mapping, Sequence

import numpy as np
import plotly.graph_objects as go

from casekin.arrays import Floats, Ints
from casekin.evaluation.benefit import THRESHOLDS
from casekin.evaluation.curves import Bin
from casekin.evaluation.metrics import figure
from casekin.evaluation.verdict import with_interval
from casekin.evidence.scores.skill import Score
from casekin.figures import palette
from casekin.figures.text import escape, shorten

_HEIGHT = 340
_DOTTED = {"color": palette.MUTED, "dash": "dot", "width": 1.5}
_SHARES = {"tickformat": ".0%", "range": [-0.02, 1.02]}


def scores_figure(
    rows: Sequence[tuple[str, Score, bool]], axis: str, guessing: float | None = None
) -> go.Figure:
    """A label, a score, and whether it is a subject rather than there for comparison."""
    traces = []
    for subject, colour, symbol in (
        (True, palette.ACCENT, "circle"),
        (False, palette.MUTED, "square-open"),
    ):
        own = {
            place: score
            for place, (_, score, is_subject) in enumerate(rows)
            if is_subject == subject
        }
        traces.append(
            go.Scatter(
                x=[score.value for score in own.values()],
                y=list(own),
                mode="markers+text",
                text=[figure(score.value) for score in own.values()],
                textposition="top center",
                textfont={"size": 12},
                marker={"color": colour, "symbol": symbol, "size": 10},
                error_x={
                    "array": [score.high - score.value for score in own.values()],
                    "arrayminus": [score.value - score.low for score in own.values()],
                    "color": colour,
                    "width": 0,
                },
                hovertext=[with_interval(score) for score in own.values()],
                hoverinfo="text",
            )
        )
    drawn = palette.new_figure(
        *traces,
        height=80 + 38 * len(rows),
        showlegend=False,
        xaxis={"title": axis},
        yaxis={
            "tickvals": list(range(len(rows))),
            "ticktext": [escape(shorten(label, 60)) for label, _, _ in rows],
            "range": [len(rows) - 0.5, -0.9],
            "showgrid": False,
        },
    )
    if guessing is not None:
        drawn.add_vline(
            guessing, line=_DOTTED, annotation_text="guessing", annotation_position="top"
        )
        drawn.update_layout(margin_t=24)
    return drawn


def confusion_figure(counts: Ints, classes: Sequence[str]) -> go.Figure:
    """Cells are shaded by their share of the true class, so that a rare class shows too."""
    ticks = {
        "tickvals": list(range(len(classes))),
        "ticktext": [escape(shorten(name, 18)) for name in classes],
        "showgrid": False,
    }
    cells = go.Heatmap(
        z=(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)).tolist(),
        text=counts.tolist(),
        texttemplate="%{text}",
        textfont={"color": palette.ON_COLOUR},
        hovertemplate="%{text} patients, %{z:.0%} of this row<extra></extra>",
        colorscale=list(palette.SEQUENTIAL),
        zmin=0,
        zmax=1,
        xgap=2,
        ygap=2,
        showscale=False,
    )
    return palette.new_figure(
        cells,
        height=_HEIGHT,
        xaxis={"title": "Called likeliest", **ticks},
        yaxis={"title": "True outcome", "autorange": "reversed", **ticks},
    )


def roc_figure(curves: Mapping[str, tuple[Floats, Floats]]) -> go.Figure:
    traces = [
        go.Scatter(
            x=false,
            y=true,
            name=name,
            mode="lines",
            line={"color": palette.MUTED, "dash": "dash"} if place else {"color": palette.ACCENT},
            hovertemplate="%{y:.0%} found, at %{x:.0%} false alarms<extra></extra>",
        )
        for place, (name, (false, true)) in enumerate(curves.items())
    ]
    return palette.new_figure(
        _diagonal(0, 1),
        *traces,
        height=_HEIGHT,
        showlegend=True,
        xaxis={"title": "False alarms (1 − specificity)", **_SHARES},
        yaxis={"title": "Found (sensitivity)", **_SHARES},
    )


def calibration_figure(curves: Mapping[str, Sequence[Bin]], *, shares: bool) -> go.Figure:
    """The first curve is the subject, with intervals; the others are for comparison."""
    form = ".0%" if shares else ".3~r"
    traces = []
    for place, (name, bins) in enumerate(curves.items()):
        colour = palette.MUTED if place else palette.ACCENT
        traces.append(
            go.Scatter(
                x=[one.said for one in bins],
                y=[one.seen for one in bins],
                text=[f"{one.patients:,}" for one in bins],
                name=name,
                line={"color": colour, "dash": "dash" if place else "solid"},
                marker={"symbol": "square-open" if place else "circle", "size": 8},
                mode="lines+markers",
                error_y={
                    "array": [one.high - one.seen for one in bins],
                    "arrayminus": [one.seen - one.low for one in bins],
                    "visible": not place,
                    "thickness": 1,
                    "width": 0,
                },
                hovertemplate=f"%{{text}} patients: estimated %{{x:{form}}}, "
                f"observed %{{y:{form}}}<extra></extra>",
            )
        )
    every = [one for bins in curves.values() for one in bins]
    said, scale = [one.said for one in every], {}
    if shares:  # a rare outcome would otherwise sit in one corner
        said = [0, min(1.0, 1.05 * max(0.05, *said, *(one.high for one in every)))]
        scale = {"tickformat": ".0%", "range": [-0.02 * said[1], 1.02 * said[1]]}
    return palette.new_figure(
        _diagonal(min(said), max(said)),
        *traces,
        height=_HEIGHT,
        showlegend=True,
        xaxis={"title": "Estimated", **scale},
        yaxis={"title": "Observed", **scale},
    )


def decision_figure(
    benefits: Mapping[str, Floats], everyone: Floats, threshold: float | None
) -> go.Figure:
    """The first curve is the subject. All are at ``THRESHOLDS``."""
    top = max(0.01, *(np.nanmax(curve, initial=0) for curve in (everyone, *benefits.values())))
    apart = np.abs(np.nan_to_num(next(iter(benefits.values())))) > 0.03 * top
    end = min(1.0, 1.1 * max(0.2, threshold or 0, *THRESHOLDS[apart]))
    subject, other = {"color": palette.ACCENT, "width": 3}, {"color": palette.MUTED, "dash": "dash"}
    lines = [
        *(
            (name, curve, other if n else subject)
            for n, (name, curve) in enumerate(benefits.items())
        ),
        ("Act on everyone", everyone, {"color": palette.EVENT, "dash": "dashdot"}),
        ("Act on nobody", np.zeros(len(THRESHOLDS)), _DOTTED),
    ]
    drawn = palette.new_figure(
        *(
            go.Scatter(
                x=THRESHOLDS,
                y=100 * curve,
                name=name,
                mode="lines",
                line=line,
                hovertemplate="%{y:.1f} per 100 patients, at %{x:.0%}<extra></extra>",
            )
            for name, curve, line in lines
        ),
        height=_HEIGHT,
        showlegend=True,
        xaxis={"title": "Threshold", "tickformat": ".0%", "range": [0, end]},
        yaxis={"title": "Net benefit per 100 patients", "range": [-25 * top, 108 * top]},
    )
    if threshold is not None:
        drawn.add_vline(threshold, line={"color": palette.MUTED, "width": 1})
    return drawn


def _diagonal(low: float, high: float) -> go.Scatter:
    ends = [low, high]
    return go.Scatter(
        x=ends, y=ends, mode="lines", line=_DOTTED, hoverinfo="skip", showlegend=False
    )
