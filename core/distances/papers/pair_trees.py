"""Trees over pairs of cases, scored without ever writing a pair out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import njit

from casekin.arrays import Floats, Ints
from casekin.distances.papers.pair_circuit import Circuit, circuit_of, difference_scores
from casekin.storable import storable

_CHUNK = 4096


@storable("pair-trees")
@dataclass(frozen=True, eq=False)
class PairTrees:
    """All trees' nodes in a row. A tree's own nodes are numbered from its root."""

    column: Ints
    """-1 at a leaf. Product space: the query's features, then the case's. Else a difference."""
    left: Ints
    """The child for values up to the cut. The right child follows it."""
    value: Floats
    """float32: the cut, or a leaf's vote of 0 or 1."""
    gain: Floats
    sizes: Ints
    """The number of nodes in each tree."""
    worth: Floats
    """Trees by votes: what the vote adds to a pair's score."""

    def __len__(self) -> int:
        return len(self.sizes)

    def without_first(self, count: int) -> "PairTrees":
        kept = slice(self.sizes[:count].sum(), None)
        nodes = self.column[kept], self.left[kept], self.value[kept], self.gain[kept]
        return PairTrees(*nodes, self.sizes[count:], self.worth[count:])

    def gains(self, features: int) -> Floats:
        """The impurity that each feature removes, on either side of the pair."""
        inner = self.column >= 0
        return np.bincount(self.column[inner] % features, self.gain[inner], features).astype(float)

    def scores(self, queries: Floats, cases: Floats, product: bool) -> Floats:
        """Queries by cases (both float32): the worth of all trees' votes on each pair."""
        scores = np.empty((len(queries), len(cases)))
        for start in range(0, len(cases), _CHUNK):
            chunk = slice(start, start + _CHUNK)
            columns = np.ascontiguousarray(cases[chunk].T)
            if product:
                nodes = self.column, self.left, self.value, self.sizes, self.worth
                scores[:, chunk] = _product_scores(*nodes, np.ascontiguousarray(queries.T), columns)
            else:
                scores[:, chunk] = difference_scores(self._circuit, self.worth, queries, columns)
        return scores

    @cached_property
    def _circuit(self) -> Circuit:
        return circuit_of(self.column, self.left, self.value, self.sizes)


def join_pair_trees(parts: Sequence[PairTrees]) -> PairTrees:
    fields = ((p.column, p.left, p.value, p.gain, p.sizes, p.worth) for p in parts)
    return PairTrees(*map(np.concatenate, zip(*fields, strict=True)))


@njit(inline="always")
def _split(members: Ints, start: int, stop: int, values: Floats, cut: float) -> int:
    """Move the members with values up to ``cut`` to the front, and say where they end."""
    low = np.uint64(start)
    for place in range(np.uint64(start), np.uint64(stop)):
        member = members[place]
        members[place] = members[low]
        members[low] = member
        low += np.uint64(values[member] <= cut)
    return int(np.int64(low))


@njit(nogil=True, cache=True)
def _product_scores(
    column: Ints,
    left: Ints,
    value: Floats,
    sizes: Ints,
    worth: Floats,
    query_columns: Floats,
    case_columns: Floats,
) -> Floats:
    """A node splits either the queries or the cases, so its pairs are a span of each list."""
    features = len(case_columns)
    queries = np.arange(query_columns.shape[1]).astype(np.uint32)
    cases = np.arange(case_columns.shape[1]).astype(np.uint32)
    scores = np.full((len(queries), len(cases)), worth[:, 0].sum())
    waiting = np.empty((sizes.max() + 1, 5), np.int64)
    root = 0
    for tree, size in enumerate(sizes):
        waiting[0] = root, 0, len(queries), 0, len(cases)
        count = 1
        while count:
            count -= 1
            node, top, bottom, start, stop = waiting[count]
            while top < bottom and start < stop:
                tested, cut = column[node], value[node]
                if tested < 0:
                    for query in range(top, bottom if cut else top):
                        for case in range(np.uint64(start), np.uint64(stop)):
                            scores[queries[query], cases[case]] += worth[tree, 1] - worth[tree, 0]
                    break
                node = root + left[node]
                if tested >= features:
                    middle = _split(cases, start, stop, case_columns[tested - features], cut)
                    waiting[count] = node + 1, top, bottom, middle, stop
                    count += middle < stop
                    stop = middle
                elif bottom - top == 1:
                    node += query_columns[tested, queries[top]] > cut
                else:
                    middle = _split(queries, top, bottom, query_columns[tested], cut)
                    waiting[count] = node + 1, middle, bottom, start, stop
                    count += middle < bottom
                    bottom = middle
        root += size
    return scores
