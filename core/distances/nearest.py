"""Keeps the k nearest of many cases without sorting them all."""

from typing import NamedTuple

import numpy as np
from numba import njit

from casekin.arrays import Bools, Floats, Ints

Candidates = tuple[Ints, Floats]
"""Stored rows and their distances from one query, in any order."""


class Wanted(NamedTuple):
    """The ``k`` nearest among the ``allowed`` stored cases, never the query's own patient."""

    k: int
    allowed: Bools
    patients: Ints
    """Of each stored case."""
    barred: Ints
    """Of each query: its patient, or -1."""


def closest(distances: Floats, unrelated: float, wanted: Wanted) -> list[Candidates]:
    """For each row of ``distances``, the k smallest below ``unrelated``, with all their ties."""
    return _closest(distances, float(unrelated), *wanted)


@njit(nogil=True, cache=True)
def _closest(
    distances: Floats, unrelated: float, k: int, allowed: Bools, patients: Ints, barred: Ints
) -> list[Candidates]:
    kept = np.empty(len(allowed), dtype=np.int64)
    found = []
    for query in range(len(distances)):
        row = distances[query]
        best = np.full(k, -unrelated)
        limit, size = unrelated, 0
        for case in range(len(row)):
            near = row[case] <= limit and row[case] < unrelated
            if near and allowed[case] and patients[case] != barred[query]:
                admit(best, -row[case])
                limit = -best[0]
                kept[size] = case
                size += 1
        rows = kept[:size][row[kept[:size]] <= limit]
        found.append((rows, row[rows]))
    return found


@njit(nogil=True, cache=True)
def admit(heap: Floats, value: float) -> None:
    """Put ``value`` in place of the smallest entry of a min-heap."""
    place = 0
    while 2 * place + 1 < len(heap):
        child = 2 * place + 1
        if child + 1 < len(heap) and heap[child + 1] < heap[child]:
            child += 1
        if heap[child] >= value:
            break
        heap[place] = heap[child]
        place = child
    heap[place] = value
