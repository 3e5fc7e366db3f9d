"""Trees over pairs of cases, scored without ever writing a pair out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numba import njit

from casekin.arrays import Floats, Ints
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
    """float32: the cut, or what a leaf adds to the score."""
    gain: Floats
    sizes: Ints
    """The number of nodes in each tree."""

    def __len__(self) -> int:
        return len(self.sizes)

    def without_first(self, count: int) -> "PairTrees":
        start = self.sizes[:count].sum()
        nodes = (field[start:] for field in (self.column, self.left, self.value, self.gain))
        column, left, value, gain = nodes
        return PairTrees(column, left, value, gain, self.sizes[count:])

    def gains(self, features: int) -> Floats:
        """The impurity that each feature removes, on either side of the pair."""
        inner = self.column >= 0
        return np.bincount(self.column[inner] % features, self.gain[inner], features).astype(float)

    def scores(self, queries: Floats, cases: Floats, product: bool) -> Floats:
        """Queries by cases (both float32): the sum of the leaves that each pair falls in."""
        scores = np.zeros((len(queries), len(cases)))
        nodes = self.column, self.left, self.value, self.sizes
        for start in range(0, len(cases), _CHUNK):
            chunk = slice(start, start + _CHUNK)
            columns = np.ascontiguousarray(cases[chunk].T)
            scores[:, chunk] = _scores(*nodes, queries, columns, product)
        return scores


def join_pair_trees(parts: Sequence[PairTrees]) -> PairTrees:
    fields = zip(*((p.column, p.left, p.value, p.gain, p.sizes) for p in parts), strict=True)
    return PairTrees(*map(np.concatenate, fields))


@njit(nogil=True, cache=True)
def _scores(
    column: Ints,
    left: Ints,
    value: Floats,
    sizes: Ints,
    queries: Floats,
    columns: Floats,
    product: bool,
) -> Floats:
    features, count = columns.shape
    scores = np.zeros((len(queries), count))
    lists = np.empty((2, count), np.uint32)
    stack = np.empty((sizes.max() + 1, 4), np.int64)
    root = 0
    for size in sizes:
        for query in range(len(queries)):
            row = scores[query]
            for case in range(count):
                lists[0, case] = case
            stack[0] = root, 0, count, 0
            top = 1
            while top:
                top -= 1
                node, start, stop, side = stack[top, 0], stack[top, 1], stack[top, 2], stack[top, 3]
                while start < stop:
                    tested, cut = column[node], value[node]
                    if tested < 0:
                        if cut != 0:
                            for place in range(start, stop):
                                row[lists[side, np.uint64(place)]] += cut
                        break
                    node = root + left[node]
                    if product and tested < features:
                        node += queries[query, tested] > cut
                        continue
                    low, high = np.uint64(start), np.uint64(stop - 1)
                    if product:
                        for place in range(start, stop):
                            case = lists[side, np.uint64(place)]
                            above = np.uint64(columns[np.uint64(tested - features), case] > cut)
                            lists[np.uint64(1 - side), low] = case
                            lists[np.uint64(1 - side), high] = case
                            low += np.uint64(1) - above
                            high -= above
                    else:
                        own = queries[query, tested]
                        for place in range(start, stop):
                            case = lists[side, np.uint64(place)]
                            above = np.uint64(abs(columns[np.uint64(tested), case] - own) > cut)
                            lists[np.uint64(1 - side), low] = case
                            lists[np.uint64(1 - side), high] = case
                            low += np.uint64(1) - above
                            high -= above
                    side = 1 - side
                    stack[top] = node + 1, np.int64(low), stop, side
                    top += np.int64(low) < stop
                    stop = np.int64(low)
        root += size
    return scores
