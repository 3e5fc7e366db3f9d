"""Grows one tree on pairs of cases, from histograms.

scikit-learn's trees need every pair written out, and sort them at each node. Here a pair is a row
number on each of its sides, so in the product space a node costs its cases and not its pairs.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from scipy.special import entr

from casekin.arrays import Floats, Ints

BINS = 64
_STEPS = 4096
_SHARES = np.minimum(np.arange(_STEPS + 2) / _STEPS, 1.0)
_ENTROPY = entr(_SHARES) + entr(1 - _SHARES)
_PURE = 1e-9


class Binned(NamedTuple):
    """Pairs as the grower reads them. Column ``side * features + f`` is feature f of that side."""

    bins: Ints
    """Features by items, as uint8. An item is a case, or the differences within one pair."""
    cuts: Floats
    """Features by BINS - 1, as float32. A value above cut b is in a bin above b."""
    items: Ints
    """Sides by pairs, as int32."""


class Shape(NamedTuple):
    tries: int
    """Columns tried at a node, not counting those that are constant there."""
    depth: int
    smallest: int
    """A node with fewer pairs is not split."""
    entropy: bool
    """Whether to split by entropy, or else by squared error, which for 0 and 1 is Gini's index."""


class Grown(NamedTuple):
    column: Ints
    """-1 at a leaf."""
    left: Ints
    """The right child follows it."""
    value: Floats
    """The cut; at a leaf, the weighted mean target."""
    gain: Floats
    fitted: Floats
    """Each pair's leaf value; 0 for a pair of no weight."""


def bin_column(values: Floats) -> tuple[Ints, Floats]:
    """Bins of about equal counts, and the cuts between them."""
    ordered = np.sort(values)
    steps = np.flatnonzero(ordered[1:] > ordered[:-1])
    if len(steps) >= BINS:
        wanted = np.searchsorted(steps, np.arange(1, BINS) * len(values) // BINS - 1)
        steps = steps[np.unique(np.minimum(wanted, len(steps) - 1))]
    cuts = np.full(BINS - 1, np.inf, np.float32)
    cuts[: len(steps)] = (ordered[steps] + ordered[steps + 1]) / 2
    return _bins_of(values, cuts), cuts


@njit(nogil=True, cache=True)
def _bins_of(values: Floats, cuts: Floats) -> Ints:
    """A search with no branches: five times the speed of ``np.searchsorted`` on unsorted values."""
    bins = np.empty(len(values), np.uint8)
    for item in range(len(values)):
        below = 0
        for step in (32, 16, 8, 4, 2, 1):
            below += step * (values[item] > cuts[below + step - 1])
        bins[item] = below
    return bins


@njit(inline="always", error_model="numpy")
def _impurity(weight: float, total: float, entropy: bool) -> float:
    share = total / weight
    if not entropy:
        return total * (1.0 - share)
    place = min(max(share, 0.0), 1.0) * _STEPS
    step = np.uint32(place)
    return weight * (_ENTROPY[step] + (place - step) * (_ENTROPY[step + 1] - _ENTROPY[step]))


@njit(inline="always")
def _gather(
    items: Ints,
    pairs: Ints,
    sums: Floats,
    slots: Floats,
    present: Ints,
    summed: Floats,
    shared: bool,
) -> int:
    """List the items that ``pairs`` have on one side, each with its pairs' ``sums`` added up."""
    count = 0
    if not shared:
        for pair in pairs:
            present[count] = items[pair]
            summed[count, 0] = sums[pair, 0]
            summed[count, 1] = sums[pair, 1]
            count += 1
        return count
    for pair in pairs:
        item = items[pair]
        present[count] = item
        count += slots[item, 0] == 0
        slots[item, 0] += sums[pair, 0]
        slots[item, 1] += sums[pair, 1]
    for place in range(count):
        item = present[place]
        summed[place, 0], summed[place, 1] = slots[item, 0], slots[item, 1]
        slots[item, 0] = slots[item, 1] = 0.0
    return count


@njit(inline="always", error_model="numpy")
def _best_cut(
    bins: Ints,
    present: Ints,
    summed: Floats,
    count: int,
    weight: float,
    total: float,
    entropy: bool,
    histogram: Floats,
    filled: Ints,
) -> tuple[float, int]:
    """The lowest impurity that one column can leave, and its cut; -1 if the column is constant."""
    lowest, highest = BINS, 0
    for place in range(count):
        held = bins[present[place]]
        histogram[held, 0] += summed[place, 0]
        histogram[held, 1] += summed[place, 1]
        lowest, highest = min(lowest, held), max(highest, held)
    used = 0
    for held in range(lowest, highest + 1):
        filled[used] = held
        used += histogram[held, 0] > 0
    best, cut = np.inf, -1
    below = below_total = 0.0
    for place in range(used):
        held = filled[place]
        below += histogram[held, 0]
        below_total += histogram[held, 1]
        histogram[held, 0] = histogram[held, 1] = 0.0
        if place + 1 < used and weight - below > _PURE * weight:
            impurity = _impurity(below, below_total, entropy)
            impurity += _impurity(weight - below, total - below_total, entropy)
            if impurity < best:
                best, cut = impurity, (held + filled[place + 1] - 1) // 2
    return best, cut


@njit(nogil=True, cache=True, error_model="numpy")
def grow(binned: Binned, targets: Floats, weights: Floats, shape: Shape, seed: int) -> Grown:
    """``targets`` lie between 0 and 1. A split need not gain: in the product space the first
    one cannot, as one case alone says nothing about whether two are alike."""
    bins, cuts, items = binned
    features, sides = len(bins), len(items)
    pairs = np.flatnonzero(weights > 0).astype(np.uint32)
    spare = np.empty_like(pairs)
    sums = np.column_stack((weights, weights * targets))

    most = 2 * min(len(pairs), 1 << min(shape.depth, 30)) + 1
    column = np.full(most, -1, np.int32)
    left = np.zeros(most, np.int32)
    value = np.zeros(most, np.float32)
    gain = np.zeros(most, np.float32)
    fitted = np.zeros(len(weights))
    spans = np.zeros((most, 3), np.int64)
    spans[0, 1] = len(pairs)

    slots = np.zeros((bins.shape[1] if sides > 1 else 0, 2))
    present = np.empty((sides, bins.shape[1] + 1), np.uint32)
    summed = np.empty((sides, bins.shape[1] + 1, 2))
    counts = np.empty(sides, np.int64)
    histogram = np.zeros((BINS, 2))
    filled = np.empty(BINS + 1, np.uint8)
    columns = np.arange(sides * features)
    state = np.uint64(seed)

    node, nodes = -1, 1
    while node + 1 < nodes:
        node += 1
        start, stop, depth = spans[node, 0], spans[node, 1], spans[node, 2]
        here = pairs[start:stop]
        weight = total = 0.0
        for pair in here:
            weight += sums[pair, 0]
            total += sums[pair, 1]

        best, chosen, cut = np.inf, -1, -1
        mixed = _PURE * weight < total < (1 - _PURE) * weight
        if mixed and depth < shape.depth and len(here) >= shape.smallest:
            counts[:] = 0
            tried = 0
            for drawn in range(len(columns)):
                # Knuth's linear congruential generator: each tree has a stream of its own.
                state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
                other = drawn + (np.int64(state >> np.uint64(33)) * (len(columns) - drawn) >> 31)
                columns[drawn], columns[other] = columns[other], columns[drawn]
                side = int(columns[drawn] >= features)
                if counts[side] == 0:
                    counts[side] = _gather(
                        items[side], here, sums, slots, present[side], summed[side], sides > 1
                    )
                impurity, found = _best_cut(
                    bins[columns[drawn] - side * features],
                    present[side],
                    summed[side],
                    counts[side],
                    weight,
                    total,
                    shape.entropy,
                    histogram,
                    filled,
                )
                if impurity < best:
                    best, chosen, cut = impurity, columns[drawn], found
                tried += found >= 0
                if tried == shape.tries:
                    break

        if chosen < 0:
            value[node] = total / weight
            for pair in here:
                fitted[pair] = value[node]
            continue

        side, feature = divmod(chosen, features)
        low = high = 0
        of_item, item_of = bins[feature], items[side]
        for pair in here:
            above = of_item[item_of[pair]] > cut
            here[low] = spare[high] = pair
            low += not above
            high += above
        for place in range(high):
            here[low + place] = spare[place]
        column[node], left[node], value[node] = chosen, nodes, cuts[feature, cut]
        gain[node] = max(_impurity(weight, total, shape.entropy) - best, 0.0)
        spans[nodes] = start, start + low, depth + 1
        spans[nodes + 1] = start + low, stop, depth + 1
        nodes += 2

    return Grown(
        column[:nodes].copy(),
        left[:nodes].copy(),
        value[:nodes].copy(),
        gain[:nodes].copy(),
        fitted,
    )
