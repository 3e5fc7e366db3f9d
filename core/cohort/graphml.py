"""The cohort's graph as GraphML, for Gephi, Cytoscape or networkx."""

import io
import re

import networkx as nx
import numpy as np

from casekin.arrays import Floats, Ints
from casekin.cases.wording import outcome_value
from casekin.cohort.drawing import Drawing, Links
from casekin.cohort.grouping import Grouping
from casekin.cohort.neighbours import nearest_stored
from casekin.progress import Progress, silent

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def drawn_graphml(grouping: Grouping, drawing: Drawing, links: Links) -> bytes:
    """The graph as it is drawn, with the positions."""
    graph = _graph(
        grouping, drawing.rows, drawing.rows[links.edges], links.similarities, links.directed
    )
    for node, (x, y) in zip(graph, drawing.places.tolist(), strict=True):
        graph.nodes[node].update(x=round(x, 4), y=round(y, 4))
    return _written(graph)


def nearest_graphml(grouping: Grouping, k: int, progress: Progress = silent) -> bytes:
    """Every case, with an edge to each of its ``k`` nearest."""
    matcher = grouping.space.matcher
    rows = np.argsort(matcher.cases.id_ranks)
    nearest = nearest_stored(matcher, rows, k, progress=progress)
    found = nearest.rows >= 0
    edges = np.column_stack([rows[np.nonzero(found)[0]], nearest.rows[found]])
    return _written(
        _graph(grouping, rows, edges, matcher.similarity(nearest.distances[found]), True)
    )


def _graph(
    grouping: Grouping, rows: Ints, edges: Ints, similarities: Floats, directed: bool
) -> nx.Graph:
    cases = grouping.space.matcher.cases
    ids = [_legal(case) for case in cases.ids]
    graph = nx.DiGraph() if directed else nx.Graph()
    graph.add_nodes_from((ids[row], {"group": int(grouping.labels[row])}) for row in rows)
    for row in rows[cases.target.known[rows]]:
        value = outcome_value(cases, row)
        for key, part in (value if isinstance(value, dict) else {"outcome": value}).items():
            graph.nodes[ids[row]][key] = _legal(part) if isinstance(part, str) else part
    graph.add_edges_from(
        (ids[tail], ids[head], {"similarity": similarity})
        for (tail, head), similarity in zip(
            edges.tolist(), similarities.round(6).tolist(), strict=True
        )
    )
    return graph


def _legal(text: str) -> str:
    """XML has no way to hold most control characters, so they are spelled out."""
    return _NOT_XML.sub(lambda mark: f"\\u{ord(mark[0]):04x}", text)


def _written(graph: nx.Graph) -> bytes:
    file = io.BytesIO()
    nx.write_graphml(graph, file, named_key_ids=True, prettyprint=False)
    return file.getvalue()
