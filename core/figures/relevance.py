"""The features that a distance relies on most."""

import plotly.graph_objects as go

from casekin.figures import palette
from casekin.figures.text import escape, shorten
from casekin.retrieval.matcher import Matcher

MOST_BARS = 15


def relevance_figure(matcher: Matcher) -> go.Figure:
    features = matcher.ranked[:MOST_BARS]
    columns = matcher.cases.schema.by_name
    names = [matcher.encoding.field_name(feature) for feature in features]
    titles = [columns[name].title for name in names]
    shares = matcher.field_relevance[features]
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": shares.tolist(),
        "y": list(range(len(features))),
        "marker": {"color": palette.ACCENT, "cornerradius": 3},
        "text": [f"{share:.1%}" if share >= 0.001 else f"{share:.3%}" for share in shares],
        "textposition": "outside",
        "hovertext": [escape(title) for title in titles],
        "hoverinfo": "text",
    }
    return palette.new_figure(
        bars,
        height=24 * len(features) + 24,
        xaxis={"visible": False, "range": [0, 1.15 * (shares.max() or 1.0)], "fixedrange": True},
        yaxis={
            "tickvals": bars["y"],
            "ticktext": [escape(shorten(title, 32)) for title in titles],
            "ticklabelstandoff": 6,
            "autorange": "reversed",
            "fixedrange": True,
        },
    )
