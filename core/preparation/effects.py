"""Sparse Bayesian regression as a sum of single effects (Wang, Sarkar, Carbonetto, Stephens 2020).

Each effect belongs to exactly one term, or to none, and the fit says how likely each term is to be
that one. Terms that say the same thing therefore share one effect, and terms that say nothing get
none, however many there are.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from casekin.arrays import Floats

_MOST_EFFECTS = 40
_SWEEPS = 3
_SIZES = np.array([0.05, 0.1, 0.2, 0.4])
"""The prior's standard deviations of an effect, in those of the response. Each is as likely."""


class Effects(NamedTuple):
    chances: Floats
    """Effects by terms: the chance that the effect is real, and is that term's."""
    sizes: Floats
    """Effects by terms: its size if so, in standard deviations of the response."""
    coefficients: Floats
    """Terms by response columns: the posterior mean."""

    @property
    def expected(self) -> Floats:
        return self.chances * self.sizes


def single_effects(
    correlations: Floats, covariances: Floats, variance: float, counts: Floats, priors: Floats
) -> Effects:
    """The fit from the terms' ``correlations`` and their ``covariances`` with the response.

    ``variance`` is the response's, summed over its columns, the largest of which has 1. ``counts``
    is the effective number of cases for each term, and ``priors`` its share of the prior.
    """
    return Effects(*_fit(correlations, covariances, variance, counts, np.log(priors)))


def log_factors(squares: Floats, counts: Floats, columns: int) -> Floats:
    """The log Bayes factor of each term alone, from its squared correlations with the response."""
    ratios = counts * _SIZES[:, None] ** 2
    factors = (counts * squares * ratios / (1 + ratios) - columns * np.log1p(ratios)) / 2
    return np.logaddexp.reduce(factors, axis=0) - np.log(len(_SIZES))


@njit(nogil=True, cache=True, error_model="numpy")
def _fit(
    correlations: Floats, covariances: Floats, variance: float, counts: Floats, priors: Floats
) -> tuple[Floats, Floats, Floats]:
    """Effects are added while they are more likely real than not, then refitted in turn.

    The more effects were found, the likelier is one more (Scott and Berger 2010).
    """
    terms, columns = covariances.shape
    chances, sizes = np.zeros((_MOST_EFFECTS, terms)), np.zeros((_MOST_EFFECTS, terms))
    means = np.zeros((_MOST_EFFECTS, terms, columns))
    left, total = covariances.copy(), np.zeros((terms, columns))
    effects = 1
    for _ in range(_SWEEPS):
        effect = 0
        while effect < effects:
            _take_out(left, total, correlations, means[effect], -1.0)
            explained = 0.0
            for term in range(terms):
                for column in range(columns):
                    both = covariances[term, column] + left[term, column]
                    explained += total[term, column] * both
            noise = max(1 - explained / variance, 0.05)
            logs = priors + np.log(effect + 1.0)
            real = _one(left, counts, noise, logs, chances[effect], sizes[effect], means[effect])
            _take_out(left, total, correlations, means[effect], 1.0)
            effect += 1
            if effect == effects < _MOST_EFFECTS and real > 0.5:
                effects += 1
    return chances[:effects], sizes[:effects], total


@njit(nogil=True, cache=True)
def _take_out(
    left: Floats, total: Floats, correlations: Floats, means: Floats, sign: float
) -> None:
    """Move an effect from the residuals' covariances into the total, or with -1 back."""
    for term in range(len(means)):
        for column in range(means.shape[1]):
            mean = sign * means[term, column]
            if mean != 0:
                total[term, column] += mean
                for other in range(len(means)):
                    left[other, column] -= correlations[term, other] * mean


@njit(nogil=True, cache=True, error_model="numpy")
def _one(
    left: Floats,
    counts: Floats,
    noise: float,
    priors: Floats,
    chances: Floats,
    sizes: Floats,
    means: Floats,
) -> float:
    """Fill in one effect's posterior, and give the chance that it is real."""
    terms, columns = left.shape
    odds, kept = np.empty((terms, len(_SIZES))), np.empty((terms, len(_SIZES)))
    top = 0.0
    for term in range(terms):
        squares, precision = 0.0, counts[term] / noise
        for column in range(columns):
            squares += left[term, column] ** 2
        sizes[term] = np.sqrt(squares)
        for size in range(len(_SIZES)):
            ratio = precision * _SIZES[size] ** 2
            kept[term, size] = ratio / (1 + ratio)
            factor = (precision * squares * kept[term, size] - columns * np.log1p(ratio)) / 2
            odds[term, size] = priors[term] - np.log(len(_SIZES)) + factor
            top = max(top, odds[term, size])
    real = 0.0
    for term in range(terms):
        chances[term], shrunk = 1e-300, 0.0
        for size in range(len(_SIZES)):
            odd = np.exp(odds[term, size] - top)
            chances[term] += odd
            shrunk += odd * kept[term, size]
        real += chances[term]
        sizes[term] *= shrunk / chances[term]
        for column in range(columns):
            means[term, column] = left[term, column] * shrunk
    whole = real + np.exp(-top)
    for term in range(terms):
        chances[term] /= whole
        for column in range(columns):
            means[term, column] *= (chances[term] > 1e-4) / whole
    return real / whole
