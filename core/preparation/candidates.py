"""The terms among which a sparse regression looks for what tells the outcome."""

from dataclasses import dataclass

import numpy as np

from casekin.arrays import Array, Bools, Floats, Ints

_CUTS = (0.2, 0.5, 0.8)
_LINE_PRIOR = 0.6  # of a number's; the rest goes to its bend and its steps
_MOST_LEVELS = 30
_LEVELS_IN_PAIRS = 4


@dataclass(frozen=True, eq=False)
class CandidateFeatures:
    """A number gives a line, a bend at its median and three steps; a category gives its levels."""

    values: Array
    """Terms by cases, float32, with NaN for a blank."""
    features: Ints
    """The feature behind each term, with every feature's main term first."""
    priors: Floats
    """Each feature has the same prior, which its terms share."""
    pairable: Bools
    """The terms whose products are tried as interactions."""

    @classmethod
    def of(cls, scaled: Array, categorical: Bools) -> "CandidateFeatures":
        numbers = np.flatnonzero(~categorical)
        lines = scaled.T[numbers]
        blank = lines * 0
        recorded = np.count_nonzero(lines == lines, axis=1)[:, None]
        places = (np.maximum(recorded - 1, 0) * np.array(_CUTS)).astype(int)
        cuts = np.take_along_axis(np.sort(lines, axis=1), places, axis=1).T[:, :, None]
        values = [lines, np.abs(lines - cuts[1]), *((lines > cut) + blank for cut in cuts)]
        shares = [_LINE_PRIOR, *[(1 - _LINE_PRIOR) / 4] * 4]
        features = [numbers] * len(values)
        priors = [np.full(len(numbers), share) for share in shares]
        pairable = [np.full(len(numbers), share == _LINE_PRIOR) for share in shares]
        for feature in np.flatnonzero(categorical):
            column = scaled[:, feature]
            levels, counts = np.unique(column[column == column], return_counts=True)
            levels = levels[np.argsort(-counts, kind="stable")]
            levels = levels[: _MOST_LEVELS if len(levels) > 2 else 1]
            values.append((column == levels[:, None]) + column * 0)
            features.append(np.full(len(levels), feature))
            priors.append(np.full(len(levels), 1 / max(len(levels), 1)))
            pairable.append(np.arange(len(levels)) < _LEVELS_IN_PAIRS)
        return cls(
            np.concatenate(values, dtype=np.float32),
            np.concatenate(features),
            np.concatenate(priors) / len(categorical),
            np.concatenate(pairable),
        )


def standardised(terms: Array) -> Array:
    """In place, each row with mean 0 and variance 1. A blank, or a row that never varies, is 0."""
    blank = np.isnan(terms)
    terms[blank] = 0
    counts = np.maximum(terms.shape[1] - np.count_nonzero(blank, axis=1), 1)
    terms -= (terms.sum(axis=1, dtype=float) / counts).astype(np.float32)[:, None]
    terms[blank] = 0
    spreads = np.sqrt(np.einsum("ij,ij->i", terms, terms) / terms.shape[1])
    terms /= np.where(spreads > 1e-5, spreads, np.inf)[:, None]
    return terms
