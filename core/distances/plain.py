"""Plain matching, with nothing learned: Gower (1971) and Euclidean distance."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from casekin.arrays import Bools, Codes, Floats
from casekin.distances.base import ANY_OUTCOME, Distance, Model, Origin, Points
from casekin.distances.recipe import Recipe
from casekin.preparation.training import Training
from casekin.progress import Progress
from casekin.storable import storable

# Distances are rounded to this many parts, so that equal ones tie in spite of rounding error.
GRID = 1e12


@njit(nogil=True, cache=True, fastmath={"reassoc"})
def gower_pair(a: Floats, b: Floats, weights: Floats) -> float:
    total = 0.0
    shared = 0.0
    for feature in range(len(a)):
        # Categories are whole numbers, so capping at 1 makes any two of them differ by 0 or 1.
        gap = abs(a[feature] - b[feature])
        weight = weights[feature] if gap == gap else 0.0
        total += weight * (gap if gap < 1.0 else 1.0)
        shared += weight
    return np.rint(total / shared * GRID) / GRID if shared > 0 else np.nan


@njit(nogil=True, cache=True)
def gower(queries: Codes, cases: Codes, weights: Floats) -> Floats:
    """The weighted mean difference over the features that both cases have; NaN if none."""
    distances = np.empty((len(queries), len(cases)))
    for query in range(len(queries)):
        for case in range(len(cases)):
            distances[query, case] = gower_pair(queries[query], cases[case], weights)
    return distances


@njit(nogil=True, cache=True)
def _euclidean(queries: Codes, cases: Codes, categorical: Bools) -> Floats:
    """Over the features that both cases have, scaled up to the full number of features."""
    distances = np.full((len(queries), len(cases)), np.nan)
    for query in range(len(queries)):
        for case in range(len(cases)):
            total = 0.0
            shared = 0
            for feature in range(len(categorical)):
                gap = abs(queries[query, feature] - cases[case, feature])
                if gap == gap:
                    total += min(gap, 1.0) if categorical[feature] else gap * gap
                    shared += 1
            if shared:
                length = np.sqrt(total * len(categorical) / shared)
                distances[query, case] = np.rint(length * GRID) / GRID
    return distances


@storable("gower")
@dataclass(frozen=True, eq=False)
class Gower(Model):
    weights: Floats

    def place(self, codes: Codes, origin: Origin) -> Points:
        return {"codes": codes}

    def distances(self, queries: Points, cases: Points) -> Floats:
        return gower(queries["codes"], cases["codes"], self.weights)

    def relevance(self) -> Floats:
        return self.weights


@storable("euclidean")
@dataclass(frozen=True, eq=False)
class Euclidean(Model):
    categorical: Bools

    def place(self, codes: Codes, origin: Origin) -> Points:
        return {"codes": codes}

    def distances(self, queries: Points, cases: Points) -> Floats:
        return _euclidean(queries["codes"], cases["codes"], self.categorical)

    def relevance(self) -> Floats:
        return np.ones(len(self.categorical))


def _fit_gower(training: Training, recipe: Recipe, progress: Progress) -> Model:
    return Gower(np.ones(len(training.categorical)))


def _fit_euclidean(training: Training, recipe: Recipe, progress: Progress) -> Model:
    return Euclidean(training.categorical)


GOWER = Distance(
    name="gower",
    title="Plain matching",
    summary="Every feature counts the same, and the outcome plays no part. Blanks are skipped, "
    "so cases with many of them can come first.",
    fit=_fit_gower,
    held_out="unsupervised",
    outcomes=ANY_OUTCOME,
    takes_blanks=True,
    favours_thin=True,
    takes_unlabelled=True,
    symmetric=True,
    research=False,
)

EUCLIDEAN = Distance(
    name="euclidean",
    title="Straight-line distance",
    summary="Like plain matching, but one large difference counts more than several small ones.",
    fit=_fit_euclidean,
    held_out="unsupervised",
    outcomes=ANY_OUTCOME,
    takes_blanks=True,
    favours_thin=True,
    takes_unlabelled=True,
    symmetric=True,
    bounded=False,
    research=False,
)
