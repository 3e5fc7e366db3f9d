"""Expands the features into terms on which a linear model can follow curves and interactions."""

from dataclasses import dataclass, replace

import numpy as np
from numba import njit

from casekin.arrays import Array, Codes, Floats, Ints
from casekin.preparation.scaling import rank_among, tamed
from casekin.preparation.training import Training
from casekin.storable import storable

_SAMPLE = 5000
_KNOTS = 33
_MOST_CURVED = 200  # with more numbers than this, each gets a straight line only
_MOST_LEVELS = 30
_LANDMARKS = 100
_EVEN_SPREAD = 0.29  # the standard deviation of ranks, which are spread evenly from 0 to 1


@storable("basis")
@dataclass(frozen=True, eq=False)
class Basis:
    """A number gives its standard score, its rank, and its rank's distance from the middle.

    Common categories give indicators, and a blank counts as average. Closeness to a few landmark
    cases comes last (a Gaussian kernel, by Nystrom's method). The outcome plays no part.
    """

    numbers: Ints
    moments: Floats
    """Numbers by mean and standard deviation."""
    knots: Floats
    """Numbers by quantiles; no columns when numbers get a straight line only."""
    flagged: Ints
    """The feature of each indicator."""
    levels: Floats
    """Indicators by their category, and the share of the cases that have it."""
    landmarks: Array
    reach: float
    whitening: Floats

    @property
    def sources(self) -> Ints:
        """The feature behind each term that has one. The landmarks' terms follow these."""
        per_number = 3 if self.knots.shape[1] else 1
        return np.concatenate([np.repeat(self.numbers, per_number), self.flagged])

    @property
    def width(self) -> int:
        return self.landmarks.shape[1] + self.whitening.shape[1]

    def terms(self, codes: Codes) -> Floats:
        own = self._own_terms(codes)
        return np.hstack([own, self._closeness(own) @ self.whitening])

    def apply(self, codes: Codes, weights: Floats) -> Floats:
        """``terms(codes) @ weights``."""
        own = self._own_terms(codes)
        width = own.shape[1]
        return own @ weights[:width] + self._closeness(own) @ (self.whitening @ weights[width:])

    def _own_terms(self, codes: Codes) -> Floats:
        return _expand(codes, self.numbers, self.moments, self.knots, self.flagged, self.levels)

    def _closeness(self, own: Floats) -> Floats:
        return np.exp(-_squared_distances(own, self.landmarks) / self.reach)


def fit_basis(training: Training, seed: int) -> Basis:
    size = min(_SAMPLE, max(_LANDMARKS, 20_000_000 // training.codes.shape[1]))
    codes = training.codes[np.random.default_rng(seed).permutation(len(training))[:size]]
    blank = np.isnan(codes)
    varies = np.fmax.reduce(codes, axis=0) > np.fmin.reduce(codes, axis=0)
    varies &= training.least_weights > 0
    numbers = np.flatnonzero(varies & ~training.categorical)
    values = codes[:, numbers]
    usual = tamed(values)
    moments = np.stack([np.nanmean(usual, axis=0), np.nanstd(usual, axis=0)], axis=1)
    knots = np.empty((len(numbers), 0))
    if 0 < len(numbers) <= _MOST_CURVED:
        knots = np.nanquantile(values, np.linspace(0, 1, _KNOTS), axis=0).T.copy()

    flags = []
    for feature in np.flatnonzero(varies & training.categorical):
        levels, counts = np.unique(codes[~blank[:, feature], feature], return_counts=True)
        commonest = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
        commonest = commonest[counts[commonest] >= len(codes) / 500]
        flags += [(feature, (levels[at], counts[at] / counts.sum())) for at in commonest]
    flagged = np.array([feature for feature, _ in flags], dtype=np.int64)
    flag_levels = np.array([level for _, level in flags], dtype=float).reshape(-1, 2)

    own = _expand(codes, numbers, moments, knots, flagged, flag_levels)
    landmarks = own[:_LANDMARKS].copy()
    reach = float(np.median(_squared_distances(own, landmarks))) or 1.0
    strengths, directions = np.linalg.eigh(
        np.exp(-_squared_distances(landmarks, landmarks) / reach)
    )
    whitening = directions[:, strengths > 1e-6] / np.sqrt(strengths[strengths > 1e-6])
    basis = Basis(numbers, moments, knots, flagged, flag_levels, landmarks, reach, whitening)
    # The landmarks' terms together vary as much as all the others do.
    spread = (basis._closeness(own) @ whitening).var(axis=0).sum()
    balance = np.sqrt(own.var(axis=0).sum() / spread) if spread > 1e-12 else 0.0
    return replace(basis, whitening=whitening * balance)


def _squared_distances(rows: Floats, others: Floats) -> Floats:
    lengths = np.einsum("ij,ij->i", rows, rows)[:, None] + np.einsum("ij,ij->i", others, others)
    return np.maximum(lengths - 2 * rows @ others.T, 0)


@njit(nogil=True, cache=True)
def _expand(
    codes: Codes, numbers: Ints, moments: Floats, knots: Floats, flagged: Ints, levels: Floats
) -> Floats:
    per_number = 3 if knots.shape[1] else 1
    share = 1 / np.sqrt(per_number)
    terms = np.zeros((len(codes), per_number * len(numbers) + len(flagged)))
    for row in range(len(codes)):
        for number in range(len(numbers)):
            value, term = codes[row, numbers[number]], per_number * number
            if value != value:
                continue
            score = (value - moments[number, 0]) / moments[number, 1]
            terms[row, term] = share * min(max(score, -3.0), 3.0)
            if per_number == 3:
                rank = rank_among(knots[number], value) - 0.5
                terms[row, term + 1] = share * rank / _EVEN_SPREAD
                terms[row, term + 2] = share * (abs(rank) - 0.25) / _EVEN_SPREAD
        for flag in range(len(flagged)):
            value = codes[row, flagged[flag]]
            has = levels[flag, 1] if value != value else 1.0 * (value == levels[flag, 0])
            terms[row, per_number * len(numbers) + flag] = np.sqrt(2.0) * has
    return terms
