"""Survival curves with their numbers at risk, and each neighbour's follow-up."""

from collections.abc import Mapping, Sequence

import numpy as np
import plotly.graph_objects as go

from casekin.arrays import Floats, Ints
from casekin.evidence.ledger import outcome_text
from casekin.evidence.outlooks import TimeOutlook
from casekin.evidence.survival import Curve
from casekin.evidence.wording import outcome_title
from casekin.figures import palette
from casekin.figures.text import escape, shorten

_MOST_STEPS = 500
_PLOT_HEIGHT = 300
_ROW_HEIGHT = 20
_DASHES = ("solid", "dot", "dashdot", "longdash")


def survival_figure(outlooks: Mapping[str, TimeOutlook], *, cohort: str = "") -> go.Figure:
    """One curve per name, and the whole cohort's if it is named. A lone curve gets its band."""
    first = next(iter(outlooks.values()))
    incidence = bool(first.competing)
    curves = {name: outlook.curve for name, outlook in outlooks.items()}
    lines = [
        {"color": palette.category_colour(place), "dash": _DASHES[place % len(_DASHES)]}
        for place in range(len(curves))
    ]
    traces = []
    if len(curves) == 1:
        lines[0]["color"] = palette.ACCENT
        traces += _band(first.curve, incidence)
    if cohort:
        curves[cohort] = first.cohort
        lines.append({"color": palette.MUTED, "dash": "dash"})
    ticks = _ticks(max(curve.end for curve in curves.values()))
    for place, ((name, curve), line) in enumerate(zip(curves.items(), lines, strict=True)):
        times = _steps(curve)
        traces += [
            go.Scatter(
                name=escape(name),
                x=times,
                y=_drawn(curve.risk(times), incidence),
                mode="lines",
                line=line | {"shape": "hv", "width": 2.5},
                hovertemplate="%{y:.0%} at %{x}",
            ),
            go.Scatter(
                x=ticks,
                y=[place] * len(ticks),
                text=[f"{count:,}" for count in curve.at_risk(ticks)],
                mode="text",
                yaxis="y2",
                cliponaxis=False,
                showlegend=False,
                hoverinfo="skip",
            ),
        ]
    table = _ROW_HEIGHT * (len(curves) + 1)
    height = _PLOT_HEIGHT + table + 60
    figure = palette.new_figure(
        *traces,
        height=height,
        legend={"traceorder": "normal"},
        xaxis={
            "title": {"text": escape(outcome_title(first.cases)), "standoff": 4},
            "showgrid": False,
            "tickvals": ticks,
            "tickformat": ",~g",
        },
        yaxis={
            "title": escape(shorten(first.measure, 36)),
            "range": [-0.02, 1.02],
            "tickformat": ".0%",
            "domain": [(table + 60) / height, 1],
        },
        yaxis2={
            "domain": [0, table / height],
            "range": [len(curves) - 0.5, -1.5],
            "tickvals": list(range(-1, len(curves))),
            "ticktext": ["<b>Number at risk</b>", *(escape(shorten(name, 22)) for name in curves)],
            "ticklabelstandoff": 14,
            "showgrid": False,
            "fixedrange": True,
        },
    )
    return _with_horizon(figure, first.horizon, first.cohort.end)


def timeline_figure(outlook: TimeOutlook, rows: Ints, names: Sequence[str]) -> go.Figure:
    """One line per stored case in ``rows``, from the start to the end of its follow-up."""
    cases = outlook.cases
    target, places = cases.target.take(rows), np.arange(len(rows))
    ends = [
        go.Scatter(
            name=name,
            x=target.values[chosen],
            y=places[chosen],
            mode="markers",
            marker={"color": colour, "symbol": symbol, "size": 10},
            hovertext=[escape(outcome_text(cases, row)) for row in rows[chosen]],
            hoverinfo="text",
        )
        for name, chosen, colour, symbol in (
            ("Event", target.known & target.events, palette.EVENT, palette.SYMBOLS[1]),
            ("No event while followed", ~target.events, palette.CENSORED, palette.SYMBOLS[0]),
        )
    ]
    spans = go.Bar(
        x=target.values,
        y=places,
        orientation="h",
        width=0.12,
        marker_color=palette.MUTED,
        showlegend=False,
        hoverinfo="skip",
    )
    labels = [
        escape(shorten(name, 20)) + ("" if known else " (not recorded)")
        for name, known in zip(names, target.known, strict=True)
    ]
    figure = palette.new_figure(
        spans,
        *ends,
        height=100 + _ROW_HEIGHT * len(rows),
        showlegend=True,
        xaxis={"title": escape(outcome_title(cases)), "rangemode": "tozero"},
        yaxis={
            "tickvals": places,
            "ticktext": labels,
            "range": [len(rows) - 0.5, -0.5],
            "showgrid": False,
        },
    )
    return _with_horizon(figure, outlook.horizon, outlook.cohort.end)


def _with_horizon(figure: go.Figure, horizon: float, end: float) -> go.Figure:
    if horizon <= end:
        line = {"color": palette.MUTED, "dash": "dot", "width": 1}
        figure.add_shape(
            type="line", x0=horizon, x1=horizon, y0=0, y1=1, yref="y domain", line=line
        )
    return figure


def _band(curve: Curve, incidence: bool) -> list[go.Scatter]:
    times = _steps(curve)
    low, high = (_drawn(edge, incidence) for edge in curve.interval(times))
    edge = {"x": times, "mode": "lines", "line": {"width": 0, "shape": "hv"}, "hoverinfo": "skip"}
    return [
        go.Scatter(y=low, showlegend=False, **edge),
        go.Scatter(y=high, fill="tonexty", fillcolor=palette.BAND, name="95% interval", **edge),
    ]


def _drawn(risk: Floats, incidence: bool) -> Floats:
    return risk if incidence else 1 - risk


def _steps(curve: Curve) -> Floats:
    times = np.unique(np.append(curve.times, 0.0))
    return times[np.unique(np.linspace(0, len(times) - 1, _MOST_STEPS).round().astype(int))]


def _ticks(end: float) -> Floats:
    """At most seven round times from 0."""
    end = end or 1.0
    steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(end / 6))
    step = steps[end / steps < 7][0]
    return step * np.arange(end // step + 1)
