"""The small charts of the Cohort page."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from casekin.cohort.agreement import LISTED, Agreement
from casekin.evidence.survival import Curve
from casekin.figures import palette
from casekin.figures.text import escape, shorten

_MOST_STEPS = 300


def incidence_figure(curves: Sequence[Curve | None], time_title: str) -> go.Figure:
    """Kaplan–Meier curves of some patients and of the rest."""
    looks = ("These patients", palette.ACCENT, "solid"), ("The rest", palette.MUTED, "dash")
    traces = []
    for curve, (name, colour, dash) in zip(curves, looks, strict=True):
        if curve is not None:
            steps = np.quantile(curve.times, np.linspace(0, 1, _MOST_STEPS), method="lower")
            times = np.unique([0.0, *steps])
            traces.append(
                go.Scatter(
                    name=name,
                    x=times,
                    y=1 - curve.risk(times),
                    customdata=curve.at_risk(times),
                    mode="lines",
                    line={"color": colour, "dash": dash, "shape": "hv", "width": 2.5},
                    hovertemplate="%{y:.0%} at %{x}, with %{customdata:,} still followed",
                )
            )
    return palette.new_figure(
        *traces,
        height=220,
        xaxis={"title": escape(time_title)},
        yaxis={"title": "Free of the event", "range": [-0.02, 1.02], "tickformat": ".0%"},
    )


def shared_figure(agreement: Agreement) -> go.Figure:
    bars = go.Bar(
        x=np.arange(LISTED + 1),
        y=np.bincount(agreement.shared, minlength=LISTED + 1),
        marker_color=palette.ACCENT,
        hovertemplate="%{y:,} cases share %{x}<extra></extra>",
    )
    return palette.new_figure(
        bars,
        height=280,
        xaxis={"title": f"Neighbours on both lists, of {LISTED}", "dtick": 1},
        yaxis={"title": "Cases"},
    )


def reliance_figure(agreement: Agreement) -> go.Figure:
    reliance = agreement.reliance()
    columns = agreement.matchers[0].cases.schema.by_name
    bars = [
        go.Bar(
            name=escape(matcher.distance.title),
            x=[shares[side] for shares in reliance.values()],
            y=list(range(len(reliance))),
            orientation="h",
            marker={"color": colour, "pattern": {"shape": "/" if side else "", "solidity": 0.7}},
            hovertemplate="%{x:.1%}",
        )
        for side, (matcher, colour) in enumerate(
            zip(agreement.matchers, (palette.ACCENT, palette.MUTED), strict=True)
        )
    ]
    return palette.new_figure(
        *bars,
        height=280,
        xaxis={"title": "Share in the distance", "tickformat": ".1~%"},
        yaxis={
            "tickvals": list(range(len(reliance))),
            "ticktext": [escape(shorten(columns[name].title, 24)) for name in reliance],
            "autorange": "reversed",
            "showgrid": False,
            "ticklabelstandoff": 6,
        },
    )
