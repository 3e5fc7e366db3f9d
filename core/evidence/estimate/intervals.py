"""Intervals that never collapse to a point."""

import math

import numpy as np
from scipy.special import bdtr

from casekin.arrays import Floats

Z = 1.959963984540054  # 95%
COVERAGE = 0.9
_LEAST_COVERAGE = 0.85
_ASSURANCE = 0.95


def wilson(shares: Floats, effective: Floats | float) -> tuple[Floats, Floats]:
    """Wilson's 95% interval for shares among ``effective`` patients, who need not be whole."""
    shares = np.clip(shares, 0, 1)
    pull = Z**2 / np.maximum(effective, 1e-9)
    centre = (shares + pull / 2) / (1 + pull)
    half = np.sqrt(pull * shares * (1 - shares) + pull**2 / 4) / (1 + pull)
    return np.clip(centre - half, 0, shares), np.clip(centre + half, shares, 1)


def conformal_limit(
    scores: Floats, weights: Floats | None = None, *, assured: bool = False
) -> float | None:
    """The score that a new patient stays within at the rate ``COVERAGE``; None if too few.

    ``weights`` count patients. The rate holds on average over cohorts. If ``assured``, it is also
    unlikely to be much lower in this one (Vovk 2012), which matters when the scores are few.
    """
    weights = np.ones(len(scores)) if weights is None else weights
    count = round(weights.sum())
    rank = math.ceil((count + 1) * COVERAGE)
    if rank > count:
        return None
    while assured and rank < count and bdtr(rank - 1, count, _LEAST_COVERAGE) < _ASSURANCE:
        rank += 1
    order = np.argsort(scores)
    reached = np.cumsum(weights[order]) * count / weights.sum() >= rank - 1e-6
    return float(scores[order][reached.argmax()])
