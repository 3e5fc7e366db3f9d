"""Keeps the features that say most about the outcome."""

import numpy as np
from numba import njit
from scipy.special import xlogy

from casekin.arrays import Bools, Floats, Ints
from casekin.cases.outcomes import Target
from casekin.cases.responses import responses
from casekin.preparation.training import Training
from casekin.threads import blocks, map_threads

_GRADES = 4
_BLOCK_CELLS = 1_000_000


def select_features(training: Training, count: int) -> Ints:
    """The ``count`` features of highest information gain, in ascending order."""
    return np.sort(np.argsort(-information_gains(training), kind="stable")[:count])


def information_gains(training: Training) -> Floats:
    """Each feature's gain in nats a case, less what chance would give; -inf if it never varies.

    A number is cut once, where it gains most. A blank gains nothing.
    """
    rows = np.flatnonzero(training.target.known)
    width = len(training.categorical)
    if len(rows) == 0:
        return np.full(width, -np.inf)
    labels = _labels(training.target.take(rows))
    counts = np.arange(len(rows) + 1)
    x_log_x = xlogy(counts, counts)

    def gains_of(block: slice) -> Floats:
        columns = np.ascontiguousarray(training.codes[rows, block].T)
        order = np.argsort(columns, axis=1)
        return _gains(columns, order, training.categorical[block], labels, x_log_x)

    gains = np.concatenate(map_threads(gains_of, blocks(width, _BLOCK_CELLS // len(rows))))
    return gains / len(rows)


def _labels(target: Target) -> Ints:
    """Classes numbered from 0. Numbers, and the martingale residuals of times, go by quartile."""
    columns = responses(target)
    if columns.shape[1] > 1:
        return np.unique(columns.argmax(axis=1), return_inverse=True)[1]
    values = columns[:, 0]
    distinct, labels = np.unique(values, return_inverse=True)
    if len(distinct) <= _GRADES:
        return labels
    cuts = np.quantile(values, np.arange(1, _GRADES) / _GRADES)
    # A value on a cut is a grade of its own, or a mostly constant outcome would have one grade.
    grades = np.searchsorted(cuts, values, "left") + np.searchsorted(cuts, values, "right")
    return np.unique(grades, return_inverse=True)[1]


@njit(inline="always")
def _entropy(counts: Ints, x_log_x: Floats) -> float:
    """The entropy of the class ``counts``, times their sum."""
    total = 0
    entropy = 0.0
    for count in counts:
        total += count
        entropy -= x_log_x[count]
    return entropy + x_log_x[total]


@njit(nogil=True, cache=True)
def _gains(
    columns: Floats, orders: Ints, categorical: Bools, labels: Ints, x_log_x: Floats
) -> Floats:
    classes = labels.max() + 1
    gains = np.full(len(columns), -np.inf)
    passed = np.empty(classes, np.int64)
    ahead = np.empty(classes, np.int64)
    for feature in range(len(columns)):
        values, order = columns[feature], orders[feature]
        recorded = 0
        passed[:] = 0
        ahead[:] = 0
        while recorded < len(order) and not np.isnan(values[order[recorded]]):
            ahead[labels[order[recorded]]] += 1
            recorded += 1
        before = _entropy(ahead, x_log_x)
        after = 0.0 if categorical[feature] else before
        cuts = 0
        for place in range(recorded - 1):
            passed[labels[order[place]]] += 1
            ahead[labels[order[place]]] -= 1
            if values[order[place]] == values[order[place + 1]]:
                continue
            cuts += 1
            if categorical[feature]:
                after += _entropy(passed, x_log_x)
                passed[:] = 0
            else:
                after = min(after, _entropy(passed, x_log_x) + _entropy(ahead, x_log_x))
        if cuts == 0:
            continue
        # Noise gains half a nat for each degree of freedom, and more for each cut on offer.
        if categorical[feature]:
            passed[labels[order[recorded - 1]]] += 1
            after += _entropy(passed, x_log_x)
            chance = cuts * (classes - 1) / 2
        else:
            chance = (classes - 1 + np.log(cuts)) / 2
        gains[feature] = before - after - chance
    return gains
