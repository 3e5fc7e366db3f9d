"""Plain resemblance as a rank: the share of all pairs of cases that are closer by Gower."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from casekin.arrays import Array, Bools, Codes, Floats, Ints
from casekin.distances.risk import FOLDS
from casekin.preparation.selection import select_features
from casekin.preparation.training import Training, columns_of
from casekin.storable import storable

# Gower's distance in 16-bit integers, many cases to one instruction. The sums fit because
# _MOST_FEATURES * _STEPS is below 2 ** 16.
_STEPS = 255
_MOST_FEATURES = 200
_BLANK = np.iinfo(np.int16).min
_BINS = 1024


@storable("resemblance")
@dataclass(frozen=True, eq=False)
class Resemblance:
    features: Ints
    categorical: Bools
    used: Bools
    """The query's fold by ``features``. In a wide cohort each is chosen without that fold."""
    curves: Floats
    """The query's fold by Gower's distance from 0 to 1: what that distance costs, from 0 to 1."""

    def steps(self, codes: Codes) -> Array:
        return _steps(columns_of(codes, self.features), self.categorical)


def fit_resemblance(training: Training, folds: Ints, seed: int) -> Resemblance:
    width = len(training.categorical)
    used = np.full((FOLDS + 1, width), width <= _MOST_FEATURES)
    if width > _MOST_FEATURES:
        for fold in range(FOLDS + 1):
            others = training.take(folds != fold) if (folds != fold).any() else training
            used[fold, select_features(others, _MOST_FEATURES)] = True
    features = np.flatnonzero(used.any(axis=0))
    used, categorical = used.take(features, axis=1), training.categorical[features]
    sample = np.random.default_rng(seed).permutation(len(training))[:2000]
    steps = _steps(columns_of(training.codes[sample], features), categorical)
    selections, of_fold = np.unique(used, axis=0, return_inverse=True)
    curves = np.array([_curve(steps, categorical, selection) for selection in selections])
    return Resemblance(features, categorical, used, curves[of_fold])


def _curve(steps: Array, categorical: Bools, used: Bools) -> Floats:
    """The cube root of the rank. It is steep among the very closest, who are the cases shown."""
    by_feature = np.ascontiguousarray(steps.T)
    counts = np.zeros(_BINS)
    for row, query in enumerate(steps[:500]):
        totals, shared = differences(query, by_feature, categorical, used)
        shared[row] = 0
        gaps = totals[shared > 0] / (shared[shared > 0] * float(_STEPS))
        counts += np.bincount(np.minimum(gaps * _BINS, _BINS - 1).astype(int), minlength=_BINS)
    ranks = np.concatenate([[0], np.cumsum(counts)]) / max(counts.sum(), 1)
    return 0.95 * np.cbrt(ranks) + 0.05 * np.linspace(0, 1, _BINS + 1)


@njit(nogil=True, cache=True)
def _steps(codes: Codes, categorical: Bools) -> Array:
    steps = np.empty(codes.shape, dtype=np.int16)
    for row in range(len(codes)):
        for feature in range(len(categorical)):
            code = codes[row, feature]
            if code != code:
                steps[row, feature] = _BLANK
            elif categorical[feature]:
                steps[row, feature] = int(code) % 2**15
            else:
                steps[row, feature] = np.rint(min(max(code, -2.0), 3.0) * _STEPS)
    return steps


@njit(nogil=True, cache=True)
def differences(
    query: Array, by_feature: Array, categorical: Bools, used: Bools
) -> tuple[Array, Array]:
    """For each case, its summed difference from the query in steps, and the features compared.

    A pair that shares under a third of the features is made up to a third with middling
    differences. Otherwise a nearly blank case that agrees on one field would be a perfect match.
    """
    totals = np.zeros(by_feature.shape[1], dtype=np.uint16)
    shared = np.zeros(by_feature.shape[1], dtype=np.uint16)
    blank, whole, zero = np.int16(_BLANK), np.int16(_STEPS), np.int16(0)
    for feature in np.flatnonzero((query != blank) & used):
        value, others = query[feature], by_feature[feature]
        if categorical[feature]:
            for case in range(len(others)):
                recorded = others[case] != blank
                totals[case] += whole if recorded & (others[case] != value) else zero
                shared[case] += recorded
        else:
            for case in range(len(others)):
                recorded = others[case] != blank
                gap = np.int16(max(others[case], value) - min(others[case], value))
                totals[case] += min(gap, whole) if recorded else zero
                shared[case] += recorded
    least = np.int16((used.sum() + 2) // 3)
    for case in range(len(shared)):
        lacking = max(np.int16(least - shared[case]), zero) if shared[case] else zero
        totals[case] += lacking * np.int16(_STEPS // 2)
        shared[case] += lacking
    return totals, shared


@njit(nogil=True, cache=True, inline="always")
def cost(curve: Floats, total: int, shared: int) -> float:
    """Reads ``curve`` at a case's Gower distance; NaN if no feature was compared."""
    if shared == 0:
        return np.nan
    place = total * (_BINS / _STEPS) / shared
    below = min(np.uint32(place), np.uint32(_BINS - 1))
    return curve[below] + (place - below) * (curve[below + 1] - curve[below])
