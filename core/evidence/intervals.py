"""Intervals that never collapse to a point."""

import math

import numpy as np

from casekin.arrays import Floats

Z = 1.959963984540054  # 95%
COVERAGE = 0.9


def wilson(shares: Floats, effective: Floats | float) -> tuple[Floats, Floats]:
    """Wilson's 95% interval for shares among ``effective`` patients, who need not be whole."""
    shares = np.clip(shares, 0, 1)
    pull = Z**2 / np.maximum(effective, 1e-9)
    centre = (shares + pull / 2) / (1 + pull)
    half = np.sqrt(pull * shares * (1 - shares) + pull**2 / 4) / (1 + pull)
    return np.clip(centre - half, 0, shares), np.clip(centre + half, shares, 1)


def conformal_limit(scores: Floats) -> float | None:
    """The score that a new patient stays within at the rate ``COVERAGE``; None if too few."""
    rank = math.ceil((len(scores) + 1) * COVERAGE)
    return float(np.sort(scores)[rank - 1]) if rank <= len(scores) else None
