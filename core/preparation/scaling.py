"""Puts numbers on a scale that a skewed lab or one wild value cannot defeat."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from casekin.arrays import Array, Bools, Codes, Floats
from casekin.preparation.training import Training
from casekin.storable import storable
from casekin.threads import blocks, map_threads

_SAMPLE = 5000
_KNOTS = 33
_FENCE = 4.0  # times the upper quartile of the distances from the median
_BLOCK_CELLS = 100_000


@storable("scaling")
@dataclass(frozen=True, eq=False)
class Scaling:
    """Half a number's rank and half its place in the usual range, which runs from 0 to 1.

    Beyond the usual range it grows as a logarithm. Categories keep their numbers.
    """

    categorical: Bools
    knots: Floats
    """Features by quantiles."""
    ends: Floats
    """Features by the usual range's low end, its width, and the same two in ranks."""

    def apply(self, codes: Codes) -> Array:
        """In float32, as trees are grown."""
        scaled = np.empty(codes.shape, np.float32)
        map_threads(
            lambda rows: _scale(codes[rows], self.categorical, self.knots, self.ends, scaled[rows]),
            blocks(len(codes), _BLOCK_CELLS // codes.shape[1]),
        )
        return scaled


def fit_scaling(training: Training, seed: int) -> Scaling:
    rows = np.random.default_rng(seed).permutation(len(training))[:_SAMPLE]
    return Scaling(training.categorical, *_measured(training.codes[rows]))


def tamed(numbers: Codes) -> Codes:
    """Cases by numbers, none more than one usual range beyond the usual range."""
    low, width = _measured(numbers)[1][:, :2].T
    return np.clip(numbers, low - width, low + 2 * width)


def _measured(codes: Codes) -> tuple[Floats, Floats]:
    columns = codes.T.copy()
    columns.sort(axis=1)
    return _measure(columns)


@njit(nogil=True, cache=True)
def _measure(columns: Floats) -> tuple[Floats, Floats]:
    """``columns`` are sorted, with the blanks last."""
    knots, ends = np.zeros((len(columns), _KNOTS)), np.zeros((len(columns), 4))
    for feature in range(len(columns)):
        values = columns[feature][: np.count_nonzero(columns[feature] == columns[feature])]
        if len(values) == 0:
            values = np.zeros(1)
        for knot in range(_KNOTS):
            knots[feature, knot] = values[round(knot * (len(values) - 1) / (_KNOTS - 1))]
        low, high = _usual_range(values)
        bottom, top = rank_among(knots[feature], low), rank_among(knots[feature], high)
        ends[feature, 0], ends[feature, 1] = low, high - low if high > low else 1.0
        ends[feature, 2], ends[feature, 3] = bottom, top - bottom if top > bottom else 1.0
    return knots, ends


@njit(nogil=True, cache=True)
def _usual_range(values: Floats) -> tuple[float, float]:
    """The lowest and highest of the sorted ``values`` that lie within the fence.

    Values on the median set no part of the fence, or a mostly constant column would have none.
    """
    median = values[len(values) // 2]
    below, above = 0, len(values) - 1
    farthest = 0.0
    for _ in range(np.count_nonzero(values != median) // 4 + 2):
        if below > above or values[below] == values[above] == median:
            break
        farthest = max(median - values[below], values[above] - median)
        if median - values[below] == farthest:
            below += 1
        else:
            above -= 1
    usual = values[np.abs(values - median) <= _FENCE * farthest]
    return usual[0], usual[-1]


@njit(nogil=True, cache=True, error_model="numpy")
def _scale(codes: Codes, categorical: Bools, knots: Floats, ends: Floats, scaled: Floats) -> None:
    for feature in range(len(categorical)):
        own, (low, width, bottom, ranks) = knots[feature], ends[feature]
        for row in range(len(codes)):
            value = codes[row, feature]
            if value == value and not categorical[feature]:
                place = (value - low) / width
                if abs(place - 0.5) > 0.5:
                    place = 0.5 + np.copysign(0.5 + np.log(abs(place - 0.5) * 2) / 2, place)
                value = (place + (rank_among(own, value) - bottom) / ranks) / 2
            scaled[row, feature] = value


@njit(nogil=True, cache=True, inline="always", error_model="numpy")
def rank_among(knots: Floats, value: float) -> float:
    """From 0 to 1. A value that several knots share gets the middle of them."""
    below = equal = 0
    for knot in range(len(knots)):
        below += knots[knot] < value
        equal += knots[knot] == value
    if equal:
        return (below + (equal - 1) / 2) / (len(knots) - 1)
    if below == 0 or below == len(knots):
        return below / len(knots)
    within = (value - knots[below - 1]) / (knots[below] - knots[below - 1])
    return (below - 1 + within) / (len(knots) - 1)
