"""How far each coefficient is shrunk.

A coefficient is normal with one of a few variances, and how common each variance is in a family
of terms is learned from the cases (adaptive shrinkage, Stephens 2017). So noise is shrunk to
nothing and a strong effect hardly at all.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.special import softmax

from casekin.arrays import Floats, Ints

VARIANCES = np.array([0.002, 0.03, 0.06, 0.125, 0.25, 0.5, 1.0, 2.0]) ** 2
_BELIEF = 12.0  # a family's first guess counts as so many of its members
_INTERCEPT_VARIANCE = 9.0
_ROUNDS = 3
# The chance that all effects on an outcome are smaller than usual by so many of the variances.
_FAINTER = {0: 0.8, 1: 0.08, 2: 0.04, 4: 0.08}
_SLAB = np.array([0, 0, 0, 0.05, 0.2, 0.4, 0.28, 0.07])


@dataclass(frozen=True)
class Family:
    """Terms that are expected to matter about equally, before the outcomes are seen."""

    chances: tuple[float, ...]
    """Of each of ``VARIANCES``."""
    learned: bool = True


LINES = Family((0.22, 0.02, 0.05, 0.12, 0.19, 0.23, 0.13, 0.04))
BLANKS = Family((0.6, 0.08, 0.1, 0.1, 0.06, 0.04, 0.015, 0.005))
COMPONENTS = Family((0.2, 0.08, 0.08, 0.1, 0.12, 0.14, 0.14, 0.14), learned=False)
SKEWS = Family((0.45, 0.02, 0.03, 0.06, 0.14, 0.18, 0.1, 0.02))
LEADING_CURVES = Family((0.2, 0.15, 0.3, 0.2, 0.09, 0.045, 0.012, 0.003))
OTHER_CURVES = Family((0.7, 0.15, 0.1, 0.03, 0.012, 0.006, 0.0015, 0.0005))
PRODUCTS = Family((0.82, 0.02, 0.02, 0.025, 0.035, 0.045, 0.03, 0.005))


def one_among(candidates: float) -> Family:
    """For a term picked as the best of so many, which must outweigh that luck."""
    chance = min(1 / max(candidates, 1), 0.1)
    return Family((1 - chance, *(chance * _SLAB[1:]).tolist()), learned=False)


def evidence(precisions: Floats, pulls: Floats) -> Floats:
    """Terms by variances: the log Bayes factor against 0 (Tipping and Faul's s and q)."""
    widened = 1 + precisions[:, None] * VARIANCES
    return (pulls[:, None] ** 2 * VARIANCES / widened - np.log(widened)) / 2


@dataclass(frozen=True, eq=False)
class Prior:
    """The terms after the intercept, in groups that share a variance."""

    groups: Ints
    families: list[Family]
    """Of each group."""

    def first_variances(self) -> Floats:
        chances = np.array([family.chances for family in self.families]).reshape(-1, len(VARIANCES))
        return (chances @ np.minimum(VARIANCES, 0.25))[self.groups]

    def solve(self, gram: Floats, pull: Floats, variances: Floats) -> tuple[Floats, Floats, Floats]:
        """Coefficients, their covariance and better variances, under a normal likelihood."""
        kinds = list(dict.fromkeys(self.families))
        kind_of = np.array([kinds.index(family) for family in self.families], dtype=int)
        usual = np.array([kind.chances for kind in kinds]).reshape(-1, len(VARIANCES))
        learned = np.array([kind.learned for kind in kinds], dtype=bool)
        members = (kind_of == np.arange(len(kinds))[:, None]) & learned[:, None]
        guesses = np.where(learned[:, None], [_fainter(usual, by) for by in _FAINTER], usual)
        for _ in range(_ROUNDS if len(variances) else 0):
            covariance = _covariance(gram, variances)
            own = np.diag(covariance)[1:]
            precisions = np.maximum(1 / own - 1 / variances, 0)
            logs = np.zeros((len(self.families), len(VARIANCES)))
            np.add.at(logs, self.groups, evidence(precisions, (covariance @ pull)[1:] / own))
            likelihoods = np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), -200))
            fits = np.log((guesses[:, kind_of] * likelihoods).sum(axis=2)).sum(axis=1)
            beliefs = softmax(fits + np.log(list(_FAINTER.values())))
            chances = first = np.tensordot(beliefs, guesses, 1)
            for _ in range(5):
                posterior = likelihoods * chances[kind_of]
                posterior /= posterior.sum(axis=1, keepdims=True)
                chances = _BELIEF * first + members @ posterior
            # The one variance that shrinks the coefficient as much as the mixture does.
            kept = posterior[self.groups] / (1 + precisions[:, None] * VARIANCES)
            matched = kept @ VARIANCES / kept.sum(axis=1)
            variances = matched**0.75 * variances**0.25
        covariance = _covariance(gram, variances)
        return covariance @ pull, covariance, variances


def _fainter(chances: Floats, by: int) -> Floats:
    """Families by variances, with each chance moved down so many variances."""
    each = np.eye(len(VARIANCES))
    return chances @ each[(np.arange(len(each)) - by).clip(0)]


def _covariance(gram: Floats, variances: Floats) -> Floats:
    ridge = 1 / np.append(_INTERCEPT_VARIANCE, variances) + 1e-10 * np.diag(gram)
    lower = lapack.dpotri(np.linalg.cholesky(gram + np.diag(ridge)), lower=True)[0]
    return lower + np.tril(lower, -1).T
