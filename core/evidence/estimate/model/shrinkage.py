"""How far each coefficient is shrunk, learned from the cases.

A coefficient is 0, or normal with one of a few variances. For each family of terms, the share that
is not 0 and the usual size of those are unknown, and are averaged over (Scott and Berger 2010;
Stephens 2017). So noise is shrunk to nothing and a strong effect hardly at all.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import softmax

from casekin.arrays import Floats, Ints
from casekin.evidence.estimate.intervals import TINY

VARIANCES = np.append(TINY**0.5, 4.0 ** np.arange(-5, 2))
"""The first stands for 0."""

_ROUNDS = 3


@dataclass(frozen=True)
class Family:
    """Terms that are alike before the outcomes are seen."""

    name: str
    size: int
    """How many there are to choose from. Those that are not in the regression count as 0."""


def evidence(precisions: Floats, pulls: Floats) -> Floats:
    """Terms by variances: the log Bayes factor against 0 (Tipping and Faul's s and q)."""
    widened = 1 + precisions[..., None] * VARIANCES
    return (pulls[..., None] ** 2 * VARIANCES / widened - np.log(widened)) / 2


@dataclass(frozen=True, eq=False)
class Prior:
    """The terms after the intercept, in groups that share a variance.

    The arrays that its methods take and give have a first axis for the columns of scores.
    """

    groups: Ints
    """Of each term, ascending."""
    families: list[Family]
    """Of each group."""

    def first_variances(self) -> Floats:
        sizes = np.array([family.size for family in self.families])
        return np.median(VARIANCES) / np.sqrt(sizes[self.groups])

    def solve(self, gram: Floats, pull: Floats, variances: Floats) -> tuple[Floats, Floats]:
        """Coefficients and better variances, under a normal likelihood.

        A term gets the one variance that shrinks it as much as the mixture does.
        """
        for _ in range(_ROUNDS if variances.size else 0):
            chances, kept = self._posterior(inverse(gram, variances), pull, variances)
            matched = (chances * kept) @ VARIANCES / (chances * kept).sum(axis=2)
            variances = np.sqrt(matched * np.sqrt(matched * variances))
        return np.linalg.solve(_precision(gram, variances), pull[..., None])[..., 0], variances

    def _posterior(
        self, covariance: Floats, pull: Floats, variances: Floats
    ) -> tuple[Floats, Floats]:
        """For each term, given the others: each variance's chance and shrinkage."""
        own = np.einsum("ktt->kt", covariance)[:, 1:]
        precisions = np.maximum(1 / own - 1 / variances, 0)
        pulls = (covariance @ pull[..., None])[:, 1:, 0] / own
        starts = np.flatnonzero(np.diff(self.groups, prepend=-1))
        logs = np.add.reduceat(evidence(precisions, pulls), starts, axis=1)
        chances = softmax(logs, axis=2)
        for family in dict.fromkeys(self.families):
            members = np.array([one == family for one in self.families])
            guesses, likelihoods = _guesses(family.size), chances[:, members]
            fits = likelihoods @ guesses.T + TINY**2
            absent = len(fits) * max(family.size - members.sum(), 0)
            beliefs = softmax(np.log(fits).sum(axis=(0, 1)) + absent * np.log(guesses[:, 0]))
            chances[:, members] = likelihoods * ((beliefs / fits) @ guesses)
        chances /= chances.sum(axis=2, keepdims=True)
        return chances[:, self.groups], 1 / (1 + precisions[..., None] * VARIANCES)


@cache
def _guesses(size: int) -> Floats:
    """Equally likely priors by ``VARIANCES``: from one term in the family to all, of each size."""
    steps = np.arange(len(VARIANCES) - 1)
    slabs = softmax(-np.abs(steps[:, None] - steps) * 1.0, axis=1)
    shares = np.geomspace(1 / (size + 1), size / (size + 1), len(VARIANCES))
    return np.array([[1 - share, *(share * slab)] for share in shares for slab in slabs])


def _precision(gram: Floats, variances: Floats) -> Floats:
    ridge = 1 / np.column_stack([np.full(len(gram), VARIANCES[-1]), variances])
    return gram + np.eye(gram.shape[1]) * ridge[:, None]


def inverse(gram: Floats, variances: Floats) -> Floats:
    return np.linalg.inv(_precision(gram, variances))
