"""Intervals that never collapse to a point."""

import math

import numpy as np
from scipy.special import bdtr, ndtri

from casekin.arrays import Floats

TINY = 1e-12
CONFIDENCE = 0.95
Z = float(ndtri((1 + CONFIDENCE) / 2))
COVERAGE = 0.9
_LEAST_COVERAGE = 0.85


def wilson(shares: Floats, effective: Floats | float) -> tuple[Floats, Floats]:
    """Wilson's 95% interval for shares among ``effective`` patients, who need not be whole."""
    shares = np.clip(shares, 0, 1)
    pull = Z**2 / np.maximum(effective, TINY)
    centre = (shares + pull / 2) / (1 + pull)
    half = np.sqrt(pull * shares * (1 - shares) + pull**2 / 4) / (1 + pull)
    return np.clip(centre - half, 0, shares), np.clip(centre + half, shares, 1)


def coherent(low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """Intervals for chances that add up to 1, without the ends that the others rule out.

    Each end that is left can be reached with all other chances inside theirs (de Campos 1994).
    """
    return np.maximum(low, 1 - (high.sum() - high)), np.minimum(high, 1 - (low.sum() - low))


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
    while assured and rank < count and bdtr(rank - 1, count, _LEAST_COVERAGE) < CONFIDENCE:
        rank += 1
    order = np.argsort(scores)
    reached = np.cumsum(weights[order]) * count / weights.sum() >= rank - TINY**0.5
    return float(scores[order][reached.argmax()])
