"""The patient's scan beside those of the similar cases, each with its outline and its outcome."""

from typing import Any

import numpy as np
import plotly.graph_objects as go

from casekin.figures import palette
from casekin.figures.colouring import Colouring
from casekin.figures.legend import HIDDEN_AXIS, legend, marks
from casekin.figures.scene import PATIENT, Scene
from casekin.figures.text import escape, shorten
from casekin.sources.encoded.previews import preview_in
from casekin.sources.scans.previews import Preview

CAPTION = "The most similar case comes first. A yellow line is the outline that was measured."
OUTLINE = "#ffd84d"
MOST_CASES = 23
_ACROSS = 6
_TILE, _ROW = 0.94, 1.36  # of a column's width
_ROW_PIXELS = 160


def gallery_figure(scene: Scene, source: str, colours: Colouring) -> go.Figure:
    rows = scene.near.rows[:MOST_CASES]
    previews = [preview_in(scene.query.attachments, source)]
    previews += [preview_in(scene.matcher.cases.attachments, source, row) for row in rows]
    places = np.arange(len(previews))
    x, y = places % _ACROSS + 0.5, places // _ACROSS * _ROW
    names = [f"<b>{PATIENT}</b>", *scene.labels[: len(rows)]]
    outcomes = ["", *(escape(shorten(outcome, 17)) for outcome in scene.outcomes[: len(rows)])]
    ids, hovers = ["", *scene.ids[: len(rows)]], [PATIENT, *scene.hovers[: len(rows)]]
    frames = {
        "type": "bar",
        "x": x.tolist(),
        "base": y.tolist(),
        "y": [_TILE] * len(x),
        "width": _TILE,
        "marker": {
            "color": "rgba(0,0,0,0)",
            "line": {"color": [palette.INK, *(colours.of(r).colour for r in rows)], "width": 3},
        },
        "unselected": {"marker": {"opacity": 0.6}},
        "customdata": ids,
        "hovertext": hovers,
        "hoverinfo": "text",
        "showlegend": False,
    }
    lines = [p for one in zip(previews, x, y, strict=True) for p in _outline(*one)]
    quiet = {"type": "scatter", "hoverinfo": "skip", "showlegend": False}
    left, under = x - _TILE / 2 + 0.1, y + _TILE + 0.15
    traces = [
        frames,
        quiet
        | {"mode": "lines", "line": {"color": OUTLINE, "width": 1}}
        | {"x": [point[0] for point in lines], "y": [point[1] for point in lines]},
        quiet
        | {"mode": "markers", "x": left[:1].tolist(), "y": under[:1].tolist()}
        | {"marker": {"symbol": palette.PATIENT_SYMBOL, "size": 11, "color": palette.INK}},
    ]
    for group, members in colours.split(rows):
        own = members + 1
        told = {"customdata": [ids[n] for n in own], "hovertext": [hovers[n] for n in own]}
        at = {"x": left[own].tolist(), "y": under[own].tolist()}
        traces.append(marks(group, 11, hoverinfo="text", **at, **told))
    words = {"showarrow": False, "font": {"size": 11}}
    beside = {"xanchor": "left", "yanchor": "top", "align": "left", "xshift": 11, "yshift": 11}
    labels = [
        words | beside | {"x": left[n], "y": under[n], "text": f"{names[n]}<br>{outcomes[n]}"}
        for n in places
    ]
    absent = [
        words | {"x": x[n], "y": y[n] + _TILE / 2, "text": "no scan"}
        for n in places
        if not previews[n].picture
    ]
    return palette.new_figure(
        *traces,
        images=[_tile(*one) for one in zip(previews, x, y, strict=True) if one[0].picture],
        annotations=labels + absent,
        xaxis=HIDDEN_AXIS | {"range": [0, _ACROSS], "constrain": "domain"},
        yaxis=HIDDEN_AXIS
        | {"range": [y[-1] + _ROW, -0.03], "scaleanchor": "x", "constrain": "domain"},
        height=int(_ROW_PIXELS * (1 + places[-1] // _ACROSS)) + 40,
        margin={"l": 0, "r": 0, "t": 0, "b": 0},
        **legend(colours),
    )


def _sides(preview: Preview) -> tuple[float, float]:
    width, height = preview.size
    return _TILE * width / max(width, height), _TILE * height / max(width, height)


def _tile(preview: Preview, x: float, top: float) -> dict[str, Any]:
    width, height = _sides(preview)
    at = {"xref": "x", "yref": "y", "x": x - width / 2, "y": top + (_TILE - height) / 2}
    size = {"sizex": width, "sizey": height, "sizing": "stretch"}
    return {"source": preview.address, "layer": "below", **at, **size}


def _outline(preview: Preview, x: float, top: float) -> list[tuple[float | None, float | None]]:
    points: list[tuple[float | None, float | None]] = []
    for line in preview.outlines:
        placed = (np.reshape(line, (-1, 2)) - 0.5) * _sides(preview) + (x, top + _TILE / 2)
        points += [*map(tuple, placed.round(3).tolist()), (None, None)]
    return points
