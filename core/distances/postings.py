"""The stored cases in each leaf. A query visits only the cases that it shares a leaf with."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from casekin.arrays import Array, Bools, Floats, Ints
from casekin.distances.nearest import Candidates, Wanted, admit

UNWEIGHTED = np.empty((0, 0), dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Postings:
    starts: Ints
    """Leaf ``l`` holds ``rows[starts[l]:starts[l + 1]]``."""
    rows: Array
    weights: Array
    """Beside ``rows``; empty when every case weighs 1."""
    count: int

    @classmethod
    def of(
        cls, leaves: Array, leaf_count: int, weights: Array = UNWEIGHTED, order: Ints | None = None
    ) -> "Postings":
        """With an ``order`` of the cases, each goes by its place in that, and not by its row."""
        order = np.arange(len(leaves)) if order is None else order
        return cls(*_invert(leaves, leaf_count, weights, order), len(leaves))

    def shared(self, leaves: Array, weights: Floats) -> Floats:
        """Queries by stored cases: the summed weight of the trees where the two share a leaf."""
        return _shared(self.starts, self.rows, self.weights, self.count, leaves, weights)

    def most_shared(self, leaves: Array, weights: Floats, wanted: Wanted) -> list[Candidates]:
        """For each query, the rows with the k highest sums above 0, ties included, and the sums."""
        return _most_shared((self.starts, self.rows, self.weights), leaves, weights, *wanted)


@njit(nogil=True, cache=True)
def shared_directly(queries: Array, weights: Floats, cases: Array, case_weights: Array) -> Floats:
    """What ``Postings.shared`` gives, for a few cases and with no index."""
    sums = np.zeros((len(queries), len(cases)))
    for query in range(len(queries)):
        for case in range(len(cases)):
            total = 0.0
            for tree in range(cases.shape[1]):
                if queries[query, tree] == cases[case, tree]:
                    weight = case_weights[case, tree] if len(case_weights) else 1.0
                    total += weights[query, tree] * weight
            sums[query, case] = total
    return sums


@njit(nogil=True, cache=True)
def _invert(
    leaves: Array, leaf_count: int, weights: Array, order: Ints
) -> tuple[Ints, Array, Array]:
    starts = np.zeros(leaf_count + 1, dtype=np.int64)
    for leaf in leaves.ravel():
        starts[leaf + 1] += 1
    starts = np.cumsum(starts)
    free = starts.copy()
    rows = np.empty(leaves.size, dtype=np.uint32)
    row_weights = np.empty(weights.size, dtype=np.float32)
    # A few trees at a time, so that the places written to stay in the cache.
    for first in range(0, leaves.shape[1], 8):
        for number, row in enumerate(order):
            for tree in range(first, min(first + 8, leaves.shape[1])):
                place = free[leaves[row, tree]]
                free[leaves[row, tree]] += 1
                rows[place] = number
                if len(weights):
                    row_weights[place] = weights[row, tree]
    return starts, rows, row_weights


@njit(nogil=True, cache=True)
def _accumulate(
    postings: tuple[Ints, Array, Array], leaves: Array, weights: Floats, sums: Floats, met: Array
) -> int:
    """Add one query's shared weight to ``sums``; list the rows met in ``met``, and count them."""
    starts, rows, row_weights = postings
    count = 0
    for tree in np.flatnonzero(weights):
        places, weight = slice(starts[leaves[tree]], starts[leaves[tree] + 1]), weights[tree]
        if len(row_weights):
            for row, row_weight in zip(rows[places], row_weights[places]):  # noqa: B905
                met[count] = row
                count += (sums[row] == 0) & (row_weight > 0)
                sums[row] += weight * row_weight
        else:
            for row in rows[places]:
                met[count] = row
                count += sums[row] == 0
                sums[row] += weight
    return count


@njit(nogil=True, cache=True)
def _shared(
    starts: Ints, rows: Array, row_weights: Array, count: int, leaves: Array, weights: Floats
) -> Floats:
    sums = np.zeros((len(leaves), count), dtype=weights.dtype)
    met = np.empty(count + 1, dtype=np.uint32)
    for query in range(len(leaves)):
        _accumulate((starts, rows, row_weights), leaves[query], weights[query], sums[query], met)
    return sums


@njit(nogil=True, cache=True)
def _most_shared(
    postings: tuple[Ints, Array, Array],
    leaves: Array,
    weights: Floats,
    k: int,
    allowed: Bools,
    patients: Ints,
    barred: Ints,
) -> list[Candidates]:
    sums = np.zeros(len(allowed), dtype=weights.dtype)
    met = np.empty(len(allowed) + 1, dtype=np.uint32)
    kept = np.empty(len(allowed), dtype=np.int64)
    found = []
    for query in range(len(leaves)):
        count = _accumulate(postings, leaves[query], weights[query], sums, met)
        best = np.zeros(k)
        size = 0
        for row in met[:count]:
            if sums[row] >= best[0] and allowed[row] and patients[row] != barred[query]:
                admit(best, sums[row])
                kept[size] = row
                size += 1
        rows = kept[:size][sums[kept[:size]] >= best[0]]
        found.append((rows, sums[rows]))
        for row in met[:count]:
            sums[row] = 0
    return found
