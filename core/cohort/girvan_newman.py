"""Girvan and Newman (2002): remove the edge that most shortest paths cross, again and again.

networkx gives the same splits, but needs minutes where a page has seconds.
"""

from collections.abc import Iterator

import numpy as np
from numba import njit
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from casekin.arrays import Floats, Ints


def girvan_newman(size: int, edges: Ints) -> Iterator[Ints]:
    """The graph's components: at first, and whenever a removal splits one."""
    loads, stale = np.zeros(len(edges)), np.ones(size, dtype=bool)
    before = 0
    while True:
        tails, heads = np.concatenate([edges, edges[:, ::-1]]).T
        links = coo_array((np.ones(len(tails)), (tails, heads)), shape=(size, size))
        count, labels = connected_components(links, directed=False)
        if count > before:
            yield labels
        if not len(edges):
            return
        order = np.argsort(tails, kind="stable")
        starts = np.searchsorted(tails[order], np.arange(size + 1))
        fresh = _betweenness(starts, heads[order], order % len(edges), np.flatnonzero(stale))
        loads = np.where(stale[edges[:, 0]], fresh, loads)
        busiest = loads.round(6).argmax()
        # Only the paths within this edge's component can change.
        stale, before = labels == labels[edges[busiest, 0]], count
        edges, loads = np.delete(edges, busiest, axis=0), np.delete(loads, busiest)


@njit(nogil=True, cache=True)
def _betweenness(starts: Ints, heads: Ints, edge_at: Ints, sources: Ints) -> Floats:
    """Brandes (2001), for edges. Node i's links are at ``starts[i]`` to ``starts[i + 1]``."""
    size = len(starts) - 1
    loads = np.zeros(len(heads) // 2)
    queue = np.empty(size, dtype=np.int64)
    steps = np.empty((len(loads), 2), dtype=np.int64)
    for source in sources:
        depth, paths, onward = np.full(size, -1), np.zeros(size), np.zeros(size)
        queue[0], depth[source], paths[source] = source, 0, 1.0
        done, reached, walked = 0, 1, 0
        while done < reached:
            node = queue[done]
            done += 1
            for link in range(starts[node], starts[node + 1]):
                head = heads[link]
                if depth[head] < 0:
                    depth[head], queue[reached] = depth[node] + 1, head
                    reached += 1
                if depth[head] == depth[node] + 1:
                    paths[head] += paths[node]
                    steps[walked, 0], steps[walked, 1] = node, link
                    walked += 1
        for step in range(walked - 1, -1, -1):
            node, link = steps[step, 0], steps[step, 1]
            share = paths[node] / paths[heads[link]] * (1 + onward[heads[link]])
            loads[edge_at[link]] += share
            onward[node] += share
    return loads
