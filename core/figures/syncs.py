"""A project's scores, run by run of ``sync``."""

from collections.abc import Mapping, Sequence
from datetime import datetime

import plotly.graph_objects as go

from casekin.figures import palette


def series_figure(
    times: Sequence[datetime], scores: Mapping[str, Sequence[float | None]], metric: str
) -> go.Figure:
    """``scores`` has two lines by their titles."""
    styles = (palette.ACCENT, "solid", "circle"), (palette.MUTED, "dot", "square-open")
    lines = (
        go.Scatter(
            x=list(times),
            y=list(values),
            name=title,
            mode="lines+markers",
            line={"color": colour, "dash": dash},
            marker={"symbol": symbol, "size": 8},
            hovertemplate="%{x|%d %b %Y, %H:%M}: %{y:.3f}<extra></extra>",
        )
        for (title, values), (colour, dash, symbol) in zip(scores.items(), styles, strict=True)
    )
    # From chance to perfect, or a wobble in the third digit would fill the picture.
    lowest = min([0.5, *(one for own in scores.values() for one in own if one is not None)])
    axis = {"title": f"{metric} after each run", "range": [lowest - 0.02, 1.02]}
    return palette.new_figure(*lines, xaxis={"showgrid": False}, yaxis=axis)
