"""The similarity of every case to every other, with the dendrogram and annotation strips."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go
from scipy.cluster import hierarchy

from casekin.arrays import Floats, Ints
from casekin.cohort.grouping import Grouping
from casekin.cohort.trees import case_tree
from casekin.figures import palette
from casekin.figures.cohort_marks import by_group, fixed_legend
from casekin.figures.colouring import Colouring
from casekin.figures.text import escape, shorten

_HEIGHT = 400
_STRIP, _TREE = 0.045, 0.15
_SHADES = (*palette.SEQUENTIAL, "#0b4f63")


def cohort_heatmap(
    grouping: Grouping, rows: Ints, similarities: Floats, strips: Sequence[Colouring]
) -> go.Figure:
    """A strip of the groups always comes first. There are at least two ``rows``."""
    drawn = hierarchy.dendrogram(case_tree(grouping, rows), no_plot=True, color_threshold=0)
    order = np.array(drawn["leaves"])
    rows, cells = rows[order], similarities[np.ix_(order, order)]
    ids = grouping.space.matcher.cases.ids[rows].tolist()
    known = cells[~np.isnan(cells)]
    # The few closest pairs would otherwise take up most of the scale.
    low, high = np.quantile(known, [0.01, 0.99]) if len(known) else (0.0, 1.0)
    np.fill_diagonal(cells, 1.0)

    strips = [by_group(grouping), *strips]
    titles = [strip.title or "Group" for strip in strips]
    top = 1 - _TREE - _STRIP * len(strips)
    matrix = go.Heatmap(
        z=cells.astype(np.float32),
        zmin=low,
        zmax=max(high, low + 0.01),
        colorscale=_SHADES,
        colorbar={"thickness": 10, "len": top, "y": 0, "yanchor": "bottom", "outlinewidth": 0},
        meta={"rows": ids, "columns": ids},
        hovertemplate="Similarity %{z:.2f}<extra></extra>",
        hoverongaps=False,
    )
    span = [-0.5, len(rows) - 0.5]
    figure = palette.new_figure(
        matrix,
        _branches(drawn["icoord"], drawn["dcoord"]),
        *(trace for place, strip in enumerate(strips) for trace in _strip(strip, rows, place)),
        height=_HEIGHT,
        xaxis={"visible": False, "range": span},
        yaxis={"visible": False, "range": span[::-1], "domain": [0, top - 0.01]},
        yaxis2={"visible": False, "fixedrange": True, "domain": [1 - _TREE, 1]},
        yaxis3={
            "domain": [top, 1 - _TREE],
            "range": [len(strips) - 0.5, -0.5],
            "tickvals": list(range(len(strips))),
            "ticktext": [escape(shorten(title.split(" at ")[0], 14)) for title in titles],
            "showgrid": False,
            "fixedrange": True,
        },
        legend=fixed_legend(titles[1] if len(titles) > 1 else ""),
        showlegend=True,
    )
    labels = grouping.labels[rows]
    for number in np.unique(labels).tolist():
        middle = np.flatnonzero(labels == number).mean()
        look = {"showarrow": False, "font": {"color": palette.ON_COLOUR, "size": 11}}
        figure.add_annotation(x=middle, y=0, yref="y3", text=str(number), **look)
    return figure


def _branches(across: list[list[float]], heights: list[list[float]]) -> go.Scatter:
    def path(corners: Floats) -> Floats:
        return np.pad(corners, ((0, 0), (0, 1)), constant_values=np.nan).ravel().astype(np.float32)

    return go.Scatter(
        x=path((np.array(across) - 5) / 10),  # SciPy puts the leaves at 5, 15, 25, ...
        y=path(np.array(heights)),
        yaxis="y2",
        mode="lines",
        line={"color": palette.MUTED, "width": 1},
        hoverinfo="skip",
        showlegend=False,
    )


def _strip(strip: Colouring, rows: Ints, place: int) -> list[go.Heatmap]:
    """One trace for each value, so that each has its entry in the legend."""
    traces, prefix = [], f"{shorten(strip.title, 20)}: " * (place > 1)
    for look, places in strip.split(rows):
        cells = np.full((1, len(rows)), np.nan, dtype=np.float32)
        cells[0, places] = 1
        traces.append(
            go.Heatmap(
                name=escape(prefix + shorten(look.label, 32)),
                z=cells,
                y0=place,
                dy=1,
                ygap=2,
                yaxis="y3",
                colorscale=[look.colour] * 2,
                showscale=False,
                showlegend=place > 0,
                hovertemplate="%{fullData.name}<extra></extra>",
                hoverongaps=False,
            )
        )
    return traces
