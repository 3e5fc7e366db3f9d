"""The outcome marks and their legend, alike in every view."""

from typing import Any

from casekin.arrays import Ints
from casekin.figures import palette
from casekin.figures.colouring import Colouring, Look
from casekin.figures.text import escape, shorten

HIDDEN_AXIS = {"visible": False, "automargin": False}
_LETTERS_BESIDE_TITLE, _LETTERS_ACROSS, _ROW = 34, 50, 19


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


def legend(colours: Colouring, more: str = "") -> dict[str, Any]:
    """Layout for a legend under the figure. A click on it hides nothing, so no case drops out.

    ``more`` is the name of a further entry.
    """
    # Plotly wraps the entries as if a title beside them took no room, and so cuts the last off.
    letters = len(colours.title) + sum(len(group.label) + 7 for group in colours.groups[:-1])
    letters += len(more) and len(more) + 7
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


def legend_height(colours: Colouring, rows: Ints) -> int:
    """About the pixels that the legend of these cases takes, under a figure half a page wide."""
    labels = [group.label for group, _ in colours.split(rows)]
    across = max(_LETTERS_ACROSS // (min(max(map(len, labels)), 32) + 7), 1)
    return _ROW * (1 + -(-len(labels) // across)) + 8
