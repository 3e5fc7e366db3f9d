"""What happened to similar cases, beside the whole cohort."""

from collections.abc import Sequence
from functools import singledispatch

import numpy as np
import plotly.graph_objects as go

from casekin.arrays import Ints
from casekin.cases.wording import class_name, outcome_title
from casekin.evidence.outlooks.base import Outlook
from casekin.evidence.outlooks.classes import ClassOutlook
from casekin.evidence.outlooks.numbers import NumberOutlook
from casekin.evidence.outlooks.times import TimeOutlook
from casekin.evidence.wording import percent, percents
from casekin.figures import palette
from casekin.figures.evidence_survival import risk_figure, timeline_figure
from casekin.figures.text import escape, shorten

SIMILAR, COHORT = "Patients like this one", "Whole cohort"
_MOST_CLASSES = 12
_BINS = 20


@singledispatch
def outlook_figures(outlook: Outlook, rows: Ints, names: Sequence[str]) -> dict[str, go.Figure]:
    """By title, the main one first. ``rows`` and ``names`` are those of the cases shown."""
    raise NotImplementedError


@outlook_figures.register
def _(outlook: ClassOutlook, rows: Ints, names: Sequence[str]) -> dict[str, go.Figure]:
    return {"Each outcome": _class_figure(outlook)}


@outlook_figures.register
def _(outlook: NumberOutlook, rows: Ints, names: Sequence[str]) -> dict[str, go.Figure]:
    return {"The spread of values": _number_figure(outlook)}


@outlook_figures.register
def _(outlook: TimeOutlook, rows: Ints, names: Sequence[str]) -> dict[str, go.Figure]:
    return {
        "The risk over time": risk_figure(outlook, SIMILAR, COHORT),
        "Follow-up of each case shown": timeline_figure(outlook, rows, names),
    }


def _class_figure(outlook: ClassOutlook) -> go.Figure:
    shown = np.argsort(-outlook.probabilities, kind="stable")[:_MOST_CLASSES]
    shares, low, high = (part[shown] for part in (outlook.probabilities, *outlook.interval))
    places = np.arange(len(shown))
    similar = go.Bar(
        name=f"{SIMILAR}, with the likely range",
        x=shares,
        y=places,
        orientation="h",
        marker_color=palette.ACCENT,
        error_x={"array": high - shares, "arrayminus": shares - low, "color": palette.INK},
        hovertext=[
            f"{percent(share)} ({percents(*ends)})"
            for share, *ends in zip(shares, low, high, strict=True)
        ],
        hoverinfo="text",
    )
    cohort = go.Bar(
        name=COHORT,
        x=outlook.cohort_shares[shown],
        y=places,
        orientation="h",
        marker={"color": palette.BLANK, "pattern": {"shape": "/", "solidity": 0.6}},
        hovertext=[
            f"{count:,} of {outlook.cohort_counts.sum():,}"
            for count in outlook.cohort_counts[shown]
        ],
        hoverinfo="text",
    )
    return palette.new_figure(
        similar,
        cohort,
        height=120 + 56 * len(shown),
        xaxis={"title": "Share of cases", "range": [0, 1.02], "tickformat": ".0%"},
        yaxis={
            "title": escape(outcome_title(outlook.cases)),
            "tickvals": places,
            "ticktext": [escape(shorten(class_name(outlook.cases, label), 30)) for label in shown],
            "autorange": "reversed",
            "showgrid": False,
        },
    )


def _number_figure(outlook: NumberOutlook) -> go.Figure:
    target, counted = outlook.cases.target, outlook.counted
    recorded = target.values[target.known]
    edges = np.histogram_bin_edges(recorded, _BINS)
    similar = np.histogram(target.values[counted.rows], edges, weights=counted.weights)[0]
    cohort = np.histogram(recorded, edges)[0] / len(recorded)
    top = 1.1 * max(similar.max(), cohort.max())
    figure = palette.new_figure(
        go.Bar(
            name="Similar patients, as observed",
            x=(edges[:-1] + edges[1:]) / 2,
            y=similar,
            marker_color=palette.ACCENT,
            hovertemplate="about %{x:.3g}: %{y:.0%}<extra></extra>",
        ),
        go.Scatter(
            name=COHORT,
            x=edges,
            y=[*cohort, cohort[-1]],
            mode="lines",
            line={"color": palette.MUTED, "shape": "hv", "dash": "dash"},
            hoverinfo="skip",
        ),
        xaxis={"title": escape(outcome_title(outlook.cases))},
        yaxis={"title": "Share of cases", "tickformat": ".0%", "rangemode": "tozero"},
        bargap=0.05,
    )
    if outlook.expected is not None:
        figure.add_scatter(
            name="This patient, with the range for 9 in 10",
            x=[outlook.expected[0], outlook.mean, outlook.expected[1]],
            y=[top] * 3,
            marker={"symbol": palette.PATIENT_SYMBOL, "size": [0, 11, 0], "opacity": 1},
            line_color=palette.INK,
            hovertemplate="%{x:.3g}<extra></extra>",
        )
    return figure
