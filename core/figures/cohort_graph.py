"""The cohort as a graph: of its cases, or of its groups when the cases are too many."""

from typing import Any

import numpy as np
import plotly.graph_objects as go

from casekin.arrays import Floats, Ints
from casekin.cohort.drawing import Drawing, Links, Visitor
from casekin.cohort.grouping import Grouping
from casekin.figures import palette
from casekin.figures.cohort_marks import case_labels, group_id, group_look
from casekin.figures.colouring import Colouring
from casekin.figures.text import escape, shorten

_HEIGHT = 430
_LINK = "rgba(127,146,156,0.5)"
_FAINT_LINK = "rgba(127,146,156,0.16)"
_BARB, _LONG = 0.007, 0.12  # of the picture's extent
_LEAST_SHARE = 0.01


def case_graph(
    grouping: Grouping, drawing: Drawing, links: Links, colours: Colouring, visitor: Visitor | None
) -> go.Figure:
    ids, labels = (
        drawing.space.matcher.cases.ids[drawing.rows],
        case_labels(grouping, drawing.rows, colours),
    )
    size = float(np.clip(170 / np.sqrt(len(ids)), 5, 14))
    ends = drawing.places[links.edges]
    long = np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1) > _LONG * np.ptp(drawing.places)
    traces = [
        _lines(np.concatenate([some, _barbs(some)]) if links.directed else some, color=colour)
        for some, colour in ((ends[long], _FAINT_LINK), (ends[~long], _LINK))
    ]
    traces += [
        go.Scatter(
            name=escape(shorten(look.label, 32)),
            x=drawing.places[places, 0].round(3),
            y=drawing.places[places, 1].round(3),
            mode="markers",
            marker={
                "color": look.colour,
                "symbol": look.symbol,
                "size": size,
                "line": {"color": palette.MUTED, "width": 0.5},
            },
            customdata=ids[places].tolist(),
            hovertext=[labels[place] for place in places],
            hoverinfo="text",
        )
        for look, places in colours.split(drawing.rows)
    ]
    if visitor is not None:
        nearest = drawing.places[visitor.nearest]
        spokes = np.stack([np.broadcast_to(visitor.place, nearest.shape), nearest], axis=1)
        traces += [_lines(spokes, color=palette.INK, dash="dot"), _patient(visitor.place)]
    figure = _canvas(traces, legend_title_text=escape(shorten(colours.title, 36)))
    drawn = grouping.labels[drawing.rows]
    for number in np.unique(drawn).tolist() if np.ptp(drawn) else []:
        x, y = np.median(drawing.places[drawn == number], axis=0)
        figure.add_annotation(
            x=x,
            y=y,
            text=f"<b>Group {number}</b>",
            showarrow=False,
            bgcolor=palette.PAPER,
            opacity=0.8,
        )
    return figure


def group_graph(
    grouping: Grouping, rows: Ints, shares: Floats, patient_group: int | None
) -> go.Figure:
    """``shares`` says which share of each group's neighbours lies in each other group."""
    numbers = list(grouping.numbers)
    sizes = np.bincount(grouping.labels[rows], minlength=len(numbers) + 1)[1:]
    angles = np.pi - 2 * np.pi * np.arange(len(numbers)) / len(numbers)
    places = np.column_stack([np.cos(angles), np.sin(angles)])
    mutual = (shares + shares.T) / 2
    traces = [
        _lines(places[None, pair], width=1 + 40 * mutual[tuple(pair)])
        for pair in np.argwhere(np.triu(mutual >= _LEAST_SHARE, k=1))
    ]
    traces.append(
        go.Scatter(
            x=places[:, 0],
            y=places[:, 1],
            mode="markers+text",
            marker={
                "color": [group_look(number).colour for number in numbers],
                "size": np.maximum(150 * np.sqrt(sizes / sizes.sum()), 14),
                "opacity": 1,
            },
            text=[
                f"<b>Group {n}</b><br>{size:,} cases"
                for n, size in zip(numbers, sizes, strict=True)
            ],
            textposition=["top center" if y > 0.1 else "bottom center" for y in places[:, 1]],
            customdata=[group_id(number) for number in numbers],
            hovertext=[
                f"{share:.0%} of its cases' neighbours are in this group.<br>Click to open it."
                for share in shares.diagonal()
            ],
            hoverinfo="text",
            showlegend=False,
        )
    )
    if patient_group is not None:
        traces.append(_patient(places[patient_group - 1] + [0.1, 0.1]))
    figure = _canvas(traces)
    return figure.update_layout(dragmode="pan", xaxis_range=[-1.7, 1.7], yaxis_range=[-1.8, 1.8])


def _canvas(traces: list[go.Scatter], **layout: Any) -> go.Figure:
    hidden = {"visible": False}
    return palette.new_figure(
        *traces, height=_HEIGHT, xaxis=hidden, yaxis=hidden, dragmode="lasso", showlegend=True
    ).update_layout(**layout)


def _lines(ends: Floats, **line: Any) -> go.Scatter:
    """``ends`` is segments by two ends by two coordinates."""
    path = np.pad(ends, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan).reshape(-1, 2)
    return go.Scatter(
        x=path[:, 0].astype(np.float32),
        y=path[:, 1].astype(np.float32),
        mode="lines",
        line={"color": _LINK, "width": 0.8} | line,
        hoverinfo="skip",
        showlegend=False,
    )


def _barbs(ends: Floats) -> Floats:
    """Arrowheads as short lines, which draw far faster than thousands of markers."""
    if not len(ends):
        return ends
    along = ends[:, 1] - ends[:, 0]
    tips = ends[:, 0] + 0.7 * along
    along *= _BARB * np.ptp(ends) / np.maximum(np.linalg.norm(along, axis=1, keepdims=True), 1e-9)
    across = along[:, ::-1] * [0.5, -0.5]
    return np.concatenate([np.stack([tips, tips - along + side], 1) for side in (across, -across)])


def _patient(place: Floats) -> go.Scatter:
    return go.Scatter(
        name="Your patient",
        x=place[:1],
        y=place[1:],
        mode="markers",
        marker={
            "color": palette.INK,
            "symbol": palette.PATIENT_SYMBOL,
            "size": 16,
            "line": {"color": palette.PAPER, "width": 2},
        },
        hoverinfo="name",
    )
