"""The outcome marks and their legend, alike in every view."""

from typing import Any

from casekin.figures import palette
from casekin.figures.colouring import Colouring, Look
from casekin.figures.text import escape, shorten

HIDDEN_AXIS = {"visible": False, "automargin": False}
_LETTERS_BESIDE_TITLE = 34


def marks(group: Look, size: float, **trace: Any) -> dict[str, Any]:
    """A scatter trace in the group's colour and symbol, under the group's name."""
    marker = {
        "color": group.colour,
        "symbol": group.symbol,
        "size": size,
        "line": {"color": palette.MUTED, "width": 0.75},
    }
    name = escape(shorten(group.label, 32))
    return {"type": "scatter", "mode": "markers", "name": name, "marker": marker, **trace}


def legend(colours: Colouring) -> dict[str, Any]:
    """Layout for a legend under the figure. A click on it hides nothing, so no case drops out."""
    # Plotly wraps the entries as if a title beside them took no room, and so cuts the last off.
    letters = len(colours.title) + sum(len(group.label) + 7 for group in colours.groups[:-1])
    side = "left" if letters <= _LETTERS_BESIDE_TITLE else "top"
    return {
        "showlegend": True,
        "legend": {
            "title": {"text": escape(shorten(colours.title, 36)), "side": side},
            "font": {"size": 12},
            "yref": "container",
            "y": 0,
            "xref": "container",
            "itemsizing": "constant",
            "itemclick": False,
            "itemdoubleclick": False,
        },
    }
