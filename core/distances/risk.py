"""Predicted risk, for comparing two cases under a model that saw neither of them.

Patients fall into folds, and one ridge regression is fitted without each pair of folds. A pair of
cases is scored by the mean of the regressions that left out both, so neither one's outcome can
pull the other towards it.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from casekin.arrays import Array, Codes, Floats, Ints
from casekin.cases.outcomes import Target
from casekin.cases.responses import exposures, few_responses
from casekin.preparation.basis import LinearBasis, fit_basis
from casekin.preparation.effects import single_effects
from casekin.preparation.training import Training
from casekin.storable import storable
from casekin.threads import blocks, map_threads

FOLDS = 5
NO_FOLD = FOLDS
"""The fold of a patient that nothing was fitted on."""

_LEFT_OUT = tuple(combinations(range(FOLDS), 2))
_UNSEEING = np.array(
    [
        [[{a, b} <= {*left_out, NO_FOLD} for left_out in _LEFT_OUT] for b in range(FOLDS + 1)]
        for a in range(FOLDS + 1)
    ]
)
_MEANS = _UNSEEING / _UNSEEING.sum(axis=2, keepdims=True)
_PENALTIES = np.logspace(-1.5, 3, 19)
_MOST_TERMS = 1000  # with more, the regressions are solved in the span of a sample of cases
_BLOCK_CELLS = 1_000_000
_FAINT = 0.01  # a model that explains less of the variance than this counts for little


@storable("risk")
@dataclass(frozen=True, eq=False)
class Risk:
    basis: LinearBasis
    weights: Floats
    """Terms by regressions by outcome columns. Intercepts cancel in a difference."""
    variances: Floats
    """For a query of each fold: how much risks vary among the cases."""

    def scores(self, codes: Codes, folds: Ints) -> Array:
        """Cases by the other case's fold by outcome columns, float32."""
        return _scores(self.basis, self.weights, codes, folds)


def fit_risk(training: Training, folds: Ints, seed: int) -> Risk:
    basis = fit_basis(training, seed)
    width = basis.width
    most = 2e10 / width**2 if width <= _MOST_TERMS else np.clip(5e7 / width, 300, 1500)
    rows = np.sort(np.random.default_rng(seed).permutation(len(training))[: int(min(most, 2e5))])
    training, folds = training.take(rows), folds[rows]

    span = None
    if width > min(len(training), _MOST_TERMS):
        terms = basis.terms(training.codes)
        strengths, directions = np.linalg.eigh(terms @ terms.T)
        kept = strengths > 1e-10 * max(strengths[-1], 1.0)
        span = terms.T @ (directions[:, kept] / np.sqrt(strengths[kept]))

    by_fold = map_threads(lambda f: _moments(basis, span, training.take(folds == f)), range(FOLDS))
    columns = _regressed(training.target)[0].shape[1]
    counts = np.bincount(folds, minlength=FOLDS)

    def without(left_out: tuple[int, ...]) -> tuple[Floats, int]:
        kept = [fold for fold in range(FOLDS) if fold not in left_out]
        return _centred(np.sum([by_fold[fold] for fold in kept], axis=0)), counts[kept].sum()

    solve = _sparse_and_ridge if span is None else _ridge
    weights = np.stack(map_threads(lambda out: solve(*without(out), columns), _LEFT_OUT), axis=1)
    if span is not None:
        weights = np.tensordot(span, weights, 1)

    sample = slice(None, None, max(1, len(training) // 2000))
    codes = training.codes[sample]
    variances = _scores(basis, weights, codes, folds[sample]).var(axis=0, dtype=float).sum(axis=1)
    for fold in range(FOLDS + 1):
        moments, count = without((fold,))
        variances[fold] += _FAINT * np.trace(moments[-columns:, -columns:]) / max(count, 1)
    return Risk(basis, weights, np.where(variances > 0, variances, 1.0))


def _scores(basis: LinearBasis, weights: Floats, codes: Codes, folds: Ints) -> Array:
    def score(rows: slice) -> Array:
        each = basis.apply(codes[rows], weights.reshape(len(weights), -1))
        return (_MEANS[folds[rows]] @ each.reshape(-1, *weights.shape[1:])).astype(np.float32)

    return np.concatenate(map_threads(score, blocks(len(codes), _BLOCK_CELLS // basis.width)))


def _regressed(target: Target) -> tuple[Floats, Floats]:
    """What is regressed on the terms, and each case's weight."""
    columns, weights = few_responses(target), exposures(target)
    first = int(columns.shape[1] == 2)  # of two classes, one says it all
    return columns[:, first:] / weights[:, None], weights


def _moments(basis: LinearBasis, span: Floats | None, training: Training) -> Floats:
    """The weighted sums of products of the columns: 1, the terms, the responses."""
    regressed, weights = _regressed(training.target)
    size = 1 + (basis.width if span is None else span.shape[1]) + regressed.shape[1]
    moments = np.zeros((size, size))
    for rows in blocks(len(training), _BLOCK_CELLS // basis.width):
        terms = basis.terms(training.codes[rows])
        terms = terms if span is None else terms @ span
        columns = np.column_stack([np.ones(len(terms)), terms, regressed[rows]])
        columns *= np.sqrt(weights[rows, None])
        moments += columns.T @ columns
    return moments


def _centred(moments: Floats) -> Floats:
    return moments[1:, 1:] - np.outer(moments[0, 1:], moments[0, 1:]) / (moments[0, 0] or 1.0)


def _sparse_and_ridge(moments: Floats, count: int, columns: int) -> Floats:
    """A few strong effects, which idle terms don't blur, and a ridge regression on what is left."""
    scales = np.sqrt(np.diag(moments).clip(0))
    scales[-columns:] = scales[-columns:].max()
    if count < 3 or len(moments) == columns or scales[-1] == 0:
        return np.zeros((len(moments) - columns, columns))
    scales[:-columns][scales[:-columns] < 1e-6] = np.inf
    scaled = moments / scales / scales[:, None]
    terms = len(moments) - columns
    gram, products = scaled[:terms, :terms].copy(), scaled[:terms, terms:].copy()
    counts, priors = np.full(terms, float(count)), np.full(terms, 1 / terms)
    found = single_effects(gram, products, np.trace(scaled[terms:, terms:]), counts, priors)
    sparse = found.coefficients * scales[-1] / scales[:terms, None]
    to_residuals = np.eye(len(moments))
    to_residuals[:terms, terms:] = -sparse
    beside = _ridge(to_residuals.T @ moments @ to_residuals, count, columns)
    return (sparse + beside + _ridge(moments, count, columns)) / 2


def _ridge(moments: Floats, count: int, columns: int) -> Floats:
    """Terms by outcome columns, under the penalty of highest marginal likelihood."""
    gram, products = moments[:-columns, :-columns], moments[:-columns, -columns:]
    total = np.trace(moments[-columns:, -columns:])
    if count < 3 or total <= 0 or np.trace(gram) <= 1e-9:
        return np.zeros_like(products)
    strengths, directions = np.linalg.eigh(gram)
    strengths, along = strengths.clip(0), directions.T @ products
    penalties = strengths.sum() / count * _PENALTIES[:, None]
    left = total - ((along**2).sum(axis=1) / (strengths + penalties)).sum(axis=1)
    costs = (count - 1) * np.log(np.maximum(left / total, 1e-12))
    costs += np.log1p(strengths / penalties).sum(axis=1)
    return directions @ (along / (strengths + penalties[costs.argmin()])[:, None])
