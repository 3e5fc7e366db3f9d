"""The nearest cases under a sum of leaves, resemblance, common blanks and risk, with no full scan.

Cases lie in blocks of about the same risk. No term is negative, so a block's range of risks and its
most shared leaves give a floor under all its sums. Blocks are read from the lowest floor up, until
the floor passes the k-th best sum. The few cases that could still make the list are scored by the
very arithmetic of the full scan, so the list is the same, ties included.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from casekin.arrays import Array, Bools, Floats, Ints
from casekin.distances.base import Points
from casekin.distances.differences import BINS, STEPS, add_gaps, cost_of, has_any
from casekin.distances.nearest import Candidates, Wanted, admit
from casekin.distances.plain import GRID
from casekin.distances.postings import Postings

LEAST_CASES = 3000
"""A smaller cohort is scanned as quickly, and is spared the compiling."""
BLOCK = 512
_ROUNDING = 1e-6  # floors are lowered by this share, which is far more than float32 loses


class Blocks(NamedTuple):
    """Stored cases in the order of ``rows``."""

    rows: Ints
    steps: Array
    """Blocks by features by cases, as are ``doubts``. The last block is padded."""
    doubts: Array
    gappy: Bools
    folds: Array
    risks: Array
    """The query's fold by cases by outcome columns."""
    lows: Array
    """The same with blocks for cases: their lowest risks."""
    highs: Array

    @classmethod
    def of(cls, cases: Points) -> "Blocks":
        rows = _by_risk(cases["risks"][:, -1])
        padded = np.pad(rows, (0, -len(rows) % BLOCK), "edge").reshape(-1, BLOCK)
        steps, doubts = (
            cases[key].take(padded, axis=0).transpose(0, 2, 1).copy() for key in ("steps", "doubts")
        )
        risks = cases["risks"].take(rows, axis=0).transpose(1, 0, 2).copy()
        starts = np.arange(0, len(rows), BLOCK)
        lows, highs = (end.reduceat(risks, starts, axis=1) for end in (np.minimum, np.maximum))
        gappy = np.asarray(doubts.any(axis=(0, 2)))
        return cls(rows, steps, doubts, gappy, cases["fold"][rows], risks, lows, highs)


class Sum(NamedTuple):
    """How the terms are weighed. ``curves`` and ``risk`` have a row for each fold of queries."""

    rivals: Array
    curves: Floats
    resemblance: float
    blank: float
    risk: Floats
    midpoint: float
    """The sum s becomes s² / (s² + midpoint²), or just s² if this is 0."""


def pruned(
    blocks: Blocks, postings: Postings, terms: Sum, queries: Points, wanted: Wanted
) -> list[Candidates]:
    """As ``Searcher.nearest``. ``postings`` number the cases as ``blocks`` orders them."""
    leaves = postings.starts, postings.rows, queries["leaves"], queries["uses"].astype(np.uint16)
    own = queries["steps"], queries["doubts"], queries["fold"], queries["risks"]
    # Plain tuples, as numba takes far longer to tell a named tuple's type.
    weighing: Any = tuple(terms)
    ends, rows, distances = _pruned(tuple(blocks), weighing, *leaves, *own, *wanted)
    bounds = ends.tolist()
    return [(rows[a:b], distances[a:b]) for a, b in zip([0, *bounds], bounds, strict=False)]


@njit(nogil=True, cache=True, inline="always", error_model="numpy")
def distance_of(total: float, midpoint: float) -> float:
    if not midpoint:
        return total * total
    return np.rint(total**2 / (total**2 + midpoint**2) * GRID) * (1 / GRID)


@njit(nogil=True, cache=True, inline="always", error_model="numpy")
def _largest_sum(distance: float, midpoint: float) -> float:
    """No sum above this is rounded to ``distance`` or less."""
    distance += 2 / GRID
    if not midpoint:
        return np.sqrt(distance)
    return midpoint * np.sqrt(distance / (1 - distance)) if distance < 1 else np.inf


def _by_risk(risks: Array) -> Ints:
    """The leaves of a k-d tree in order, each of them one block."""
    rows = np.arange(len(risks))
    pending = [rows] if risks.shape[1] else []
    while pending:
        if len(some := pending.pop()) > BLOCK:
            own = risks[some].T.copy()
            half = -(-len(some) // (2 * BLOCK)) * BLOCK
            some[:] = some[np.argpartition(own[own.var(axis=1).argmax()], half)]
            pending += [some[:half], some[half:]]
    return rows


@njit(nogil=True, cache=True, error_model="numpy")
def _pruned(
    blocks: tuple[Array, ...],
    terms: tuple[Array, Floats, float, float, Floats, float],
    starts: Ints,
    posted: Array,
    leaves: Array,
    uses: Array,
    query_steps: Array,
    query_doubts: Array,
    query_folds: Array,
    query_risks: Array,
    k: int,
    allowed: Bools,
    patients: Ints,
    barred: Ints,
) -> tuple[Ints, Ints, Floats]:
    """Where each query's candidates end, their rows, and their distances."""
    rows, steps, doubts, gappy, folds, risks, lows, highs = blocks
    rivals, curves, weight, each_blank, risk_weights, midpoint = terms
    count, width, size = steps.shape
    shared, sums = np.empty(count * size, np.uint16), np.empty(size, np.uint16)
    floors, best, features = np.empty(count), np.empty(k), np.empty(width, np.int64)
    ends, kept = np.empty(len(leaves), np.int64), 0
    found, apart = np.empty(0, np.int64), np.empty(0)
    for query in range(len(leaves)):
        fold, own, values = query_folds[query], query_risks[query], query_steps[query]
        curve, risk_weight = curves[fold], risk_weights[fold]
        asked, blank = 0, width
        for feature in range(width):
            if query_doubts[query, feature]:
                blank -= 1
                features[blank] = feature
            else:
                features[asked] = feature
                asked += 1
        compared, step = features[:asked], 1 / (max(asked, 1) * STEPS)
        trees = _count_shared(shared, starts, posted, leaves[query], uses[query])
        _set_floors(floors, shared, trees, own, lows[fold], highs[fold], risk_weight)

        best[:] = -np.inf
        first, limit = kept, np.inf
        block, reach = count, 0.0
        while asked:
            block, reach = _next_block(floors, block, reach, limit)
            if block == count:
                break
            floor, floors[block] = floors[block], np.nan
            if kept + size > len(found):
                found, apart = _doubled(found, apart, size)
            block_doubts = doubts[block]
            sums[:] = 0
            add_gaps(sums, values, compared, rivals, steps[block], block_doubts, gappy)
            most = _most_steps(curve, (limit - floor) / weight, step)
            if _least(sums) > most:
                continue
            for case in range(min(size, len(rows) - block * size)):
                if sums[case] > most:
                    continue
                place = block * size + case
                total = _unshared(shared[place], trees) + weight * cost_of(curve, sums[case] * step)
                if total > limit:
                    continue
                blanks = 0
                for lacking in range(asked, width):
                    blanks += block_doubts[features[lacking], case] > 0
                total += each_blank * blanks
                for column in range(own.shape[1]):
                    gap = own[folds[place], column] - risks[fold, place, column]
                    total += risk_weight * gap**2
                if total > limit or not has_any(block_doubts, compared, case):
                    continue
                row, distance = rows[place], distance_of(total, midpoint)
                if distance <= -best[0] and allowed[row] and patients[row] != barred[query]:
                    admit(best, -distance)
                    found[kept], apart[kept] = row, distance
                    kept += 1
                    limit = _largest_sum(-best[0], midpoint)
                    most = _most_steps(curve, (limit - floor) / weight, step)
        met, kept = kept, first
        for place in range(first, met):
            found[kept], apart[kept] = found[place], apart[place]
            kept += apart[place] <= -best[0]
        ends[query] = kept
    return ends, found, apart


@njit(nogil=True, cache=True)
def _count_shared(shared: Array, starts: Ints, posted: Array, leaves: Array, uses: Array) -> int:
    """Gives what the counts are out of: 0 only if the sum has no term for leaves."""
    shared[:] = 0
    trees = 0
    for tree in range(len(leaves)):
        use, leaf = uses[tree], leaves[tree]
        if use:
            trees += use
            for place in posted[starts[leaf] : starts[leaf + 1]]:
                shared[place] += use
    return max(trees, min(len(leaves), 1))


@njit(nogil=True, cache=True, inline="always", error_model="numpy")
def _unshared(shared: Any, trees: int) -> float:
    return 1 - shared / trees if trees else 0.0


@njit(nogil=True, cache=True, error_model="numpy")
def _set_floors(
    floors: Floats, shared: Array, trees: int, own: Array, lows: Array, highs: Array, weight: float
) -> None:
    size = len(shared) // len(floors)
    for block in range(len(floors)):
        counts, most = shared[block * size : (block + 1) * size], np.uint16(0)
        for case in range(size):
            most = max(most, counts[case])
        floors[block] = _unshared(most, trees)
    for column in range(own.shape[1]):
        low = high = own[0, column]
        for fold in range(len(own)):
            low, high = min(low, own[fold, column]), max(high, own[fold, column])
        for block in range(len(floors)):
            gap = max(lows[block, column] - high, low - highs[block, column], 0.0)
            floors[block] += weight * gap * gap * (1 - _ROUNDING)


@njit(nogil=True, cache=True)
def _next_block(floors: Floats, block: int, reach: float, limit: float) -> tuple[int, float]:
    """The next with a floor up to ``limit``, or one past the last. Those that were read are NaN.

    Each sweep takes the blocks within a ``reach`` just above the lowest floor that is left.
    """
    while True:
        while block < len(floors):
            if floors[block] <= min(reach, limit):
                return block, reach
            block += 1
        lowest = np.inf
        for floor in floors:
            lowest = floor if floor < lowest else lowest
        if lowest > limit or lowest == np.inf:
            return block, reach
        block, reach = 0, 1.1 * lowest


@njit(nogil=True, cache=True)
def _least(sums: Array) -> int:
    least = sums[0]
    for case in range(len(sums)):
        least = min(least, sums[case])
    return least


@njit(nogil=True, cache=True, error_model="numpy")
def _most_steps(curve: Floats, cost: float, step: float) -> int:
    """More steps than this cost more than ``cost``."""
    low, high = 0, BINS
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if curve[middle] <= cost + _ROUNDING else (low, middle)
    return int(low / BINS / step) + 1


@njit(nogil=True, cache=True)
def _doubled(rows: Ints, distances: Floats, more: int) -> tuple[Any, Any]:
    size = 2 * (len(rows) + more)
    new_rows, new_distances = np.empty(size, np.int64), np.empty(size)
    for place in range(len(rows)):
        new_rows[place], new_distances[place] = rows[place], distances[place]
    return new_rows, new_distances
