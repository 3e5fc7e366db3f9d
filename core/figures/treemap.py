"""The treemap: one tile for each similar case, larger when more similar."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import plotly.graph_objects as go
from scipy.cluster import hierarchy

from casekin.arrays import Ints
from casekin.cohort import graphs
from casekin.figures import palette
from casekin.figures.colouring import Colouring, colouring, labelled
from casekin.figures.legend import HIDDEN_AXIS, legend, marks
from casekin.figures.scene import Scene, score
from casekin.figures.text import escape, shorten
from casekin.retrieval.matcher import Matcher
from casekin.retrieval.neighbourhood import Neighbourhood
from casekin.retrieval.queries import Queries

CAPTION = "One tile for each case: the larger, the more similar to the patient."
_LEAST_AREA = 0.02  # of the largest tile, so that every case stays in sight
_HEADING, _LINE = 22, 20  # pixels
_MOST_NAMED = 20


@dataclass(frozen=True)
class _Tile:
    key: str
    parent: str
    label: str
    hover: str
    area: float = 0.0
    colour: str = palette.GRID
    ink: str = palette.INK
    case: str = ""

    def within(self, other: "_Tile") -> bool:
        return f"{self.key}/".startswith(f"{other.key}/")


def treemap_figure(
    matcher: Matcher,
    query: Queries,
    near: Neighbourhood,
    *,
    ids: bool = True,
    colours: Colouring | None = None,
    nesting: Sequence[Colouring] | None = None,
) -> go.Figure:
    """The tiles are grouped by each of ``nesting`` in turn, and by their colour if it is None."""
    scene = Scene(matcher, query, near, ids)
    colours = colours or colouring(matcher.cases)
    nesting = [colours] if nesting is None else nesting
    named = all(level.title != colours.title for level in nesting)
    tiles = list(_tiles(scene, np.arange(len(near)), "", nesting or [_all(scene)], colours, named))
    bands = [[tile for tile in tiles if tile.within(top)] for top in tiles if not top.parent]
    # One band across for each group, where a small one would else be a sliver too narrow to read.
    areas = np.array([sum(tile.area for tile in band) for band in bands])
    room = (230 if len(near) <= 25 else 330) * len(nesting or [0]) ** 0.5
    heights = _HEADING + np.maximum(room * areas / areas.sum(), _LINE)
    edges = (1 - np.cumsum([0, *heights]) / heights.sum()).clip(0).tolist()
    keys = [marks(group, 12, x=[None], y=[None]) for group, _ in colours.split(near.rows)]
    return palette.new_figure(
        *(
            _band(band, edges[place + 1], edges[place], heights[place] < _HEADING + 2 * _LINE)
            for place, band in enumerate(bands)
        ),
        *keys,
        xaxis=HIDDEN_AXIS,
        yaxis=HIDDEN_AXIS,
        margin={"l": 0, "r": 0, "t": 0, "b": 0},
        height=round(heights.sum()) + 40,
        uniformtext={"minsize": 10, "mode": "hide"},
        **legend(colours),
    )


def _all(scene: Scene) -> Colouring:
    return labelled("", ["Not grouped"], np.zeros(len(scene.matcher.cases), dtype=np.int64))


def _band(tiles: list[_Tile], bottom: float, top: float, low: bool) -> dict[str, Any]:
    return {
        "type": "treemap",
        "domain": {"y": [bottom, top]},
        "ids": [tile.key for tile in tiles],
        "parents": [tile.parent for tile in tiles],
        "labels": [tile.label.replace("<br>", " · ") if low else tile.label for tile in tiles],
        "values": [tile.area for tile in tiles],
        "customdata": [tile.case for tile in tiles],
        "hovertext": [tile.hover for tile in tiles],
        "hoverinfo": "text",
        "textinfo": "label",
        "textfont": {"color": [tile.ink for tile in tiles], "size": 13},
        "marker": {
            "colors": [tile.colour for tile in tiles],
            "line": {"color": palette.PAPER, "width": 1.5},
            "pad": {"t": _HEADING - 2, "l": 2, "r": 2, "b": 2},
            "cornerradius": 4,
        },
        "tiling": {"pad": 1},
        "pathbar": {"visible": False},
        "sort": False,
    }


def clusters(scene: Scene) -> Colouring:
    """The similar cases in a few groups of like ones, lettered from that of the nearest case."""
    rows = scene.near.rows
    places = np.full(len(scene.matcher.cases), -1)
    places[rows] = 0
    if len(rows) > 2:
        count = int(np.clip(round((len(rows) / 2) ** 0.5), 2, 6))
        found = hierarchy.fcluster(graphs.dendrogram(scene.apart[1:, 1:]), count, "maxclust")
        order = list(dict.fromkeys(found))
        places[rows] = [order.index(cluster) for cluster in found]
    return labelled("", [f"Cluster {letter}" for letter in "ABCDEF"], places)


def _tiles(
    scene: Scene,
    cases: Ints,
    parent: str,
    nesting: Sequence[Colouring],
    colours: Colouring,
    named: bool,
) -> Iterator[_Tile]:
    """``named`` writes a tile's colour group on it, for when no heading says it."""
    rows = scene.near.rows
    if nesting:
        level, *deeper = nesting
        for place, (group, members) in enumerate(level.split(rows[cases])):
            key, count = f"{parent}/{place}", f"{len(members)} of {len(cases)}"
            name = f"{level.title}: {group.label}" if level.title else group.label
            label = name if named or len(nesting) > 1 else group.label
            yield _Tile(
                key,
                parent,
                f"{escape(shorten(label, 34))} · {count}",
                f"{escape(name)}<br>{count} cases",
            )
            yield from _tiles(scene, cases[members], key, deeper, colours, named)
        return
    least = _LEAST_AREA * (scene.similarity.max() or 1.0)
    for case in cases:
        group = colours.of(rows[case])
        similarity = float(scene.similarity[case])
        # Short lines, since Plotly hides a label that is wider than its tile.
        label = f"<b>{case + 1}</b><br>{score(similarity)}"
        if len(rows) <= _MOST_NAMED and scene.with_ids:
            label = f"<b>{case + 1}</b> · {score(similarity)}<br><b>{scene.short_ids[case]}</b>"
        yield _Tile(
            f"{parent}/case {case}",
            parent,
            f"{label}<br>{escape(shorten(group.label, 18))}" if named else label,
            scene.hovers[case],
            max(similarity, least),
            group.colour,
            palette.ON_COLOUR,
            scene.ids[case],
        )
