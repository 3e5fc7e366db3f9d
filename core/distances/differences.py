"""Differences between a query and stored cases, in whole steps: many cases to one instruction."""

import numpy as np
from numba import njit

from casekin.arrays import Array, Bools, Floats, Ints

STEPS = 255
BINS = 1024
FEATURES_A_SUM = 2**16 // STEPS


@njit(nogil=True, cache=True)
def add_gaps(
    sums: Array,
    query: Array,
    compared: Ints,
    rivals: Array,
    steps: Array,
    doubts: Array,
    gappy: Bools,
) -> None:
    """Add each case's expected difference over at most ``FEATURES_A_SUM`` features, in 16 bits.

    A guess that is g away and errs by e on average costs the larger of g and e + g / 2. For a
    normal error that is exact at both ends, and up to a sixth too much between them.
    """
    whole, zero = np.int16(STEPS), np.int16(0)
    for place in range(len(compared)):
        feature = compared[place]
        value = query[feature]
        if rivals[feature] and gappy[feature]:
            # A wrong guess is as likely to be any one of the other levels.
            part = np.uint16(256 // rivals[feature])
            for case in range(len(sums)):
                doubt = doubts[feature, case]
                hope = np.int16(np.uint16(doubt * part) >> 8)
                same = steps[feature, case] == value
                sums[case] += np.int16(doubt) if same else np.int16(whole - hope)
        elif rivals[feature]:
            for case in range(len(sums)):
                sums[case] += whole if steps[feature, case] != value else zero
        elif gappy[feature]:
            for case in range(len(sums)):
                other = steps[feature, case]
                gap = np.int16(max(other, value) - min(other, value))
                sums[case] += min(max(gap, np.int16(doubts[feature, case] + (gap >> 1))), whole)
        else:
            for case in range(len(sums)):
                other = steps[feature, case]
                sums[case] += min(np.int16(max(other, value) - min(other, value)), whole)


@njit(nogil=True, cache=True, inline="always")
def has_any(doubts: Array, compared: Ints, case: int) -> bool:
    """Whether the case has a value in one of the features compared."""
    place = 0
    while place < len(compared) and doubts[compared[place], case]:
        place += 1
    return place < len(compared)


@njit(nogil=True, cache=True, error_model="numpy")
def differences(
    query: Array, compared: Ints, rivals: Array, steps: Array, doubts: Array, gappy: Bools
) -> Floats:
    """Each case's expected difference in steps, summed over ``compared``; NaN if it has none."""
    totals, sums = np.zeros(steps.shape[1]), np.zeros(steps.shape[1], np.uint16)
    for first in range(0, len(compared), FEATURES_A_SUM):
        some = compared[first : first + FEATURES_A_SUM]
        add_gaps(sums, query, some, rivals, steps, doubts, gappy)
        for case in range(len(sums)):
            totals[case] += sums[case]
            sums[case] = 0
    for case in range(len(sums)):
        if not has_any(doubts, compared, case):
            totals[case] = np.nan
    return totals


@njit(nogil=True, cache=True, inline="always")
def cost_of(curve: Floats, gap: float) -> float:
    """``curve`` rises over ``BINS`` equal parts of the gaps from 0 to 1."""
    place = gap * BINS
    below = min(np.uint32(place), np.uint32(BINS - 1))
    return curve[below] + (place - below) * (curve[below + 1] - curve[below])
