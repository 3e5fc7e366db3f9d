"""Linear maps of the features, which the metric learners and DistBoost start from."""

from dataclasses import dataclass, replace

import numpy as np
from numba import njit

from casekin.arrays import Bools, Codes, Floats, Ints
from casekin.preparation.training import Training
from casekin.storable import storable

_SAMPLE = 2000
_MOST_LEVELS = 30


@storable("projection")
@dataclass(frozen=True, eq=False)
class Projection:
    """A number has one row of ``matrix``; a category has one for each of its levels."""

    categorical: Bools
    starts: Ints
    """Each feature's first row, and then the number of rows."""
    centres: Floats
    matrix: Floats
    spreads: Floats
    """The standard deviation of what each row is multiplied by."""

    def apply(self, codes: Codes) -> Floats:
        return _project(codes, self.categorical, self.starts, self.centres, self.matrix)

    def then(self, matrix: Floats) -> "Projection":
        return replace(self, matrix=self.matrix @ matrix)

    def relevance(self) -> Floats:
        """The variance that each feature alone would give the projected cases."""
        variances = (self.matrix**2).sum(axis=1) * self.spreads**2
        return np.add.reduceat(variances, self.starts[:-1])


@njit(nogil=True, cache=True)
def _project(
    codes: Codes, categorical: Bools, starts: Ints, centres: Floats, matrix: Floats
) -> Floats:
    """A plain loop, as a BLAS product rounds a row differently from one batch to the next."""
    points = np.zeros((len(codes), matrix.shape[1]))
    for case in range(len(codes)):
        for feature in range(len(categorical)):
            row, amount = starts[feature], codes[case, feature] - centres[feature]
            if categorical[feature]:
                row, amount = row + int(codes[case, feature]), 1.0
            if row < starts[feature + 1]:
                for axis in range(matrix.shape[1]):
                    points[case, axis] += amount * matrix[row, axis]
    return points


def sample_of(training: Training, most: int, rng: np.random.Generator) -> Training:
    if len(training) <= most:
        return training
    return training.take(np.sort(rng.choice(len(training), most, replace=False)))


def principal_axes(training: Training, most: int, rng: np.random.Generator) -> Projection:
    """Standardised numbers and 0/1 levels, on their principal axes: at most ``most`` of them."""
    categorical = training.categorical
    sizes = np.where(categorical, training.codes.max(axis=0) + 1, 1).astype(np.int64)
    starts = np.concatenate([[0], np.cumsum(sizes)])
    codes = sample_of(training, _SAMPLE, rng).codes
    numbers = np.flatnonzero(~categorical & (np.ptp(codes, axis=0) > 0))
    rows, columns = [starts[numbers]], [codes[:, numbers]]
    for feature in np.flatnonzero(categorical):
        counts = np.bincount(codes[:, feature].astype(int))
        levels = np.argsort(-counts, kind="stable")[: min(_MOST_LEVELS, np.count_nonzero(counts))]
        rows.append(starts[feature] + levels)
        columns.append(codes[:, [feature]] == levels)
    used, table = np.concatenate(rows), np.hstack(columns)

    spreads = np.zeros(starts[-1])
    spreads[used] = table.std(axis=0)
    scales = np.ones(len(used))
    scales[: len(numbers)] = spreads[used[: len(numbers)]]
    axes = _axes((table - table.mean(axis=0)) / scales, most, rng)
    matrix = np.zeros((starts[-1], max(1, len(axes))))
    matrix[used, : len(axes)] = axes.T / scales[:, None]
    return Projection(categorical, starts, codes.mean(axis=0), matrix, spreads)


def _axes(table: Floats, most: int, rng: np.random.Generator) -> Floats:
    if not table.any():
        return np.zeros((0, table.shape[1]))
    if min(table.shape) <= 2 * most:
        _, lengths, axes = np.linalg.svd(table, full_matrices=False)
    else:
        from sklearn.utils.extmath import randomized_svd

        _, lengths, axes = randomized_svd(table, most, n_iter=3, random_state=rng.integers(2**31))
    return axes[lengths > 1e-8 * lengths[0]][:most]
