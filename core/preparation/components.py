"""Principal components of the features: what a blank probably holds, and a wide case's profile."""

from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy.linalg import eigh

from casekin.arrays import Bools, Floats, Ints
from casekin.preparation.training import Training
from casekin.storable import storable

_SAMPLE_CELLS = 10_000_000
_MOST_LEVELS = 12
_MOST_AXES = 64
_MOST_FACTORS = 10
_LEAST_NOISE = 0.05


@storable("components")
@dataclass(frozen=True, eq=False)
class Components:
    """A number has one standardised column; a category has one for each of its common levels."""

    sources: Ints
    """The feature of each column, ascending."""
    columns: Floats
    """Columns by: the level (NaN for a number), mean, standard deviation, mean deviation, noise."""
    loadings: Floats
    """Columns by factors, of probabilistic principal components (Tipping and Bishop 1999)."""
    axes: Floats
    """Columns by axes, half whitened: a strong axis counts for more, but does not drown others."""

    def expected(self, codes: Floats) -> tuple[Floats, Floats]:
        """``codes`` with each blank's best guess from the rest of its row, and the doubts.

        A doubt is the expected error: in the number, or the chance of another level. It is 0 for a
        recorded value, and 1 where no training case has the feature.
        """
        return _expected(codes, self.sources, self.columns, self.loadings)

    def profiles(self, codes: Floats) -> Floats:
        """Each row's direction from the average case, of length 1; 0 for the average case."""
        return _profiles(codes, self.sources, self.columns, self.axes)


def fit_components(training: Training, seed: int) -> Components:
    size = int(np.clip(_SAMPLE_CELLS / len(training.categorical), 300, 2000))
    codes = training.codes[np.random.default_rng(seed).permutation(len(training))[:size]]
    sources, levels = _columns(codes, training.categorical)
    table = codes[:, sources]
    recorded = ~np.isnan(table)
    counts = recorded.sum(axis=0)
    table = np.where(np.isnan(levels), np.nan_to_num(table), table == levels).astype(float)
    means = table.sum(axis=0) / counts
    table -= means
    table *= recorded
    deviations = np.abs(table).sum(axis=0) / counts
    lengths = np.linalg.norm(table, axis=0)
    lengths[lengths < 1e-6] = np.inf
    table /= lengths
    strengths, axes = _principal(table)

    # Noise alone gives components up to this strength (Marchenko and Pastur).
    varying = np.isfinite(lengths).sum()
    factors = int(min(_MOST_FACTORS, (strengths > (1 + np.sqrt(varying / len(table))) ** 2).sum()))
    rest = (varying - strengths[:factors].sum()) / max(min(varying, len(table)) - factors, 1)
    loadings = axes[:, :factors] * np.sqrt(np.maximum(strengths[:factors] - rest, 0))
    noise = np.maximum(1 - (loadings**2).sum(axis=1), _LEAST_NOISE)
    spreads = np.where(np.isfinite(lengths), lengths / np.sqrt(counts), 1.0)
    return Components(
        sources,
        np.column_stack([levels, means, spreads, deviations, noise]),
        np.ascontiguousarray(loadings),
        np.ascontiguousarray(axes / strengths**0.25, dtype=np.float32),
    )


def _columns(codes: Floats, categorical: Bools) -> tuple[Ints, Floats]:
    """Each column's feature and level."""
    sources = [np.flatnonzero(~categorical & ~np.isnan(codes).all(axis=0))]
    levels = [np.full(len(sources[0]), np.nan)]
    for feature in np.flatnonzero(categorical):
        values = codes[:, feature]
        distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
        levels.append(distinct[np.argsort(-counts, kind="stable")[:_MOST_LEVELS]])
        sources.append(np.full(len(levels[-1]), feature))
    order = np.argsort(np.concatenate(sources), kind="stable")
    return np.concatenate(sources)[order], np.concatenate(levels)[order]


def _principal(table: Floats) -> tuple[Floats, Floats]:
    """The variances along the strongest axes, and the axes as columns."""
    if not table.any():
        return np.zeros(0), np.zeros((table.shape[1], 0))
    wide = table.shape[1] > len(table)
    gram = table @ table.T if wide else table.T @ table
    strengths, axes = eigh(gram, subset_by_index=(max(len(gram) - _MOST_AXES, 0), len(gram) - 1))
    kept = np.flatnonzero(strengths > 1e-8 * strengths[-1])[::-1]
    strengths, axes = strengths[kept], axes[:, kept]
    return strengths, table.T @ (axes / np.sqrt(strengths)) if wide else axes


@njit(nogil=True, cache=True, inline="always", error_model="numpy")
def _score(value: float, columns: Floats, column: int) -> float:
    level = columns[column, 0]
    amount = value if level != level else 1.0 * (value == level)
    return (amount - columns[column, 1]) / columns[column, 2]


@njit(nogil=True, cache=True, error_model="numpy")
def _expected(
    codes: Floats, sources: Ints, columns: Floats, loadings: Floats
) -> tuple[Floats, Floats]:
    guesses, doubts = codes.copy(), np.zeros_like(codes)
    factors = loadings.shape[1]
    precision, pull, along = np.empty((factors, factors)), np.empty(factors), np.empty(factors)
    for row in range(len(codes)):
        complete = True
        for feature in range(codes.shape[1]):
            if np.isnan(codes[row, feature]):
                guesses[row, feature], doubts[row, feature], complete = 0.0, 1.0, False
        if complete:
            continue
        # What the recorded values say of the factors: a normal posterior.
        precision[:] = pull[:] = 0.0
        for column in range(len(sources)):
            value = codes[row, sources[column]]
            if value == value:
                score = _score(value, columns, column)
                for a in range(factors):
                    weight = loadings[column, a] / columns[column, 4]
                    pull[a] += weight * score
                    for b in range(a + 1):
                        precision[a, b] += weight * loadings[column, b]
        _factorise_with_prior(precision)
        _substitute(precision, pull, pull)
        for column in range(len(sources)):
            feature = sources[column]
            if not np.isnan(codes[row, feature]):
                continue
            _substitute(precision, loadings[column], along)
            score, variance = 0.0, columns[column, 4]
            for a in range(factors):
                score += along[a] * pull[a]
                variance += along[a] ** 2
            level, mean = columns[column, 0], columns[column, 1] + columns[column, 2] * score
            if level != level:
                guesses[row, feature] = mean
                doubts[row, feature] = columns[column, 3] * np.sqrt(variance)
            elif 1 - mean < doubts[row, feature]:
                guesses[row, feature], doubts[row, feature] = level, max(1 - mean, _LEAST_NOISE)
    return guesses, doubts


@njit(nogil=True, cache=True, error_model="numpy")
def _factorise_with_prior(matrix: Floats) -> None:
    """Cholesky's lower factor of ``matrix`` plus the identity, in place.

    By hand, as a call to LAPACK for each row costs more than these few sums.
    """
    for a in range(len(matrix)):
        for b in range(a + 1):
            total = matrix[a, b]
            for c in range(b):
                total -= matrix[a, c] * matrix[b, c]
            matrix[a, b] = np.sqrt(total + 1) if a == b else total / matrix[b, b]


@njit(nogil=True, cache=True, inline="always", error_model="numpy")
def _substitute(lower: Floats, values: Floats, solution: Floats) -> None:
    for a in range(len(values)):
        total = values[a]
        for b in range(a):
            total -= lower[a, b] * solution[b]
        solution[a] = total / lower[a, a]


@njit(nogil=True, cache=True, error_model="numpy")
def _profiles(codes: Floats, sources: Ints, columns: Floats, axes: Floats) -> Floats:
    """A plain loop, as a BLAS product rounds a row differently from one batch to the next."""
    profiles = np.zeros((len(codes), axes.shape[1]), np.float32)
    for row in range(len(codes)):
        profile, squares = profiles[row], 1e-30
        for column in range(len(sources)):
            value = codes[row, sources[column]]
            if value == value:
                score = np.float32(_score(value, columns, column))
                for axis in range(len(profile)):
                    profile[axis] += score * axes[column, axis]
        for axis in range(len(profile)):
            squares += profile[axis] ** 2
        for axis in range(len(profile)):
            profile[axis] /= np.sqrt(squares)
    return profiles
