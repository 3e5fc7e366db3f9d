"""The default distance: shared leaves, plain resemblance and predicted risk in one sum."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numba import njit

from casekin.arrays import Array, Bools, Codes, Floats, Ints
from casekin.distances.base import Model, Origin, Points, Searcher
from casekin.distances.forests import FOREST, PlainLeaves
from casekin.distances.recipe import Recipe
from casekin.distances.resemblance import Resemblance, cost, differences, fit_resemblance
from casekin.distances.risk import FOLDS, NO_FOLD, Risk, fit_risk
from casekin.preparation.growing import grow_forest, growth_for
from casekin.preparation.training import Training, patient_folds
from casekin.progress import Progress, part
from casekin.storable import storable
from casekin.threads import one_blas_thread

_RESEMBLANCE_WEIGHT = 3.5  # beside 1 for the leaves
_MIDPOINT = 2.6  # the sum that becomes the distance 0.5
_MOST_TREES = 300
_SEED = 0  # of the folds and samples; the recipe's seed draws the trees only


@storable("blend")
@dataclass(frozen=True, eq=False)
class Blend(Model):
    leaves: PlainLeaves
    resemblance: Resemblance
    risk: Risk
    folds: Ints
    """Of each training patient, by number."""
    weights: Floats
    """Of resemblance and of risk, beside 1 for the leaves."""

    def place(self, codes: Codes, origin: Origin) -> Points:
        folds = np.where(origin.patients < 0, NO_FOLD, self.folds[origin.patients])
        return self.leaves.place(codes, origin) | {
            "fold": folds.astype(np.uint8),
            "steps": self.resemblance.steps(codes),
            "risks": self.risk.scores(codes, folds),
        }

    def distances(self, queries: Points, cases: Points) -> Floats:
        return self.blended(self.leaves.distances(queries, cases), queries, _laid_out(cases))

    def blended(self, leaves: Floats, queries: Points, cases: tuple[Array, Array, Array]) -> Floats:
        resemblance = self.resemblance
        return _blend(
            leaves,
            (queries["fold"], queries["steps"], queries["risks"]),
            cases,
            (resemblance.categorical, resemblance.used, resemblance.curves),
            self.weights[0],
            self.weights[1] / self.risk.variances,
        )

    def relevance(self) -> Floats:
        """The three terms count a third each."""
        plain = np.zeros(len(self.risk.relevance))
        plain[self.resemblance.features] = self.resemblance.used[NO_FOLD]
        terms = (self.leaves.relevance(), plain, self.risk.relevance)
        return np.sum([term / (term.sum() or 1.0) for term in terms], axis=0)

    def searcher(self, cases: Points) -> Searcher:
        return _BlendSearcher(self, cases)

    def resampled(self, queries: Points, rng: np.random.Generator) -> Points:
        return self.leaves.resampled(queries, rng)

    def refreshed(
        self, training: Training, recipe: Recipe, share: float, progress: Progress
    ) -> "Blend":
        leaves = self.leaves.refreshed(training, recipe, share, part(progress, 0, 0.5))
        return _around(leaves, training)


class _BlendSearcher(Searcher):
    model: Blend

    @cached_property
    def _index(self) -> tuple[Searcher, tuple[Array, Array, Array]]:
        return self.model.leaves.searcher(self.cases), _laid_out(self.cases)

    def distances(self, queries: Points) -> Floats:
        leaves, cases = self._index
        return self.model.blended(leaves.distances(queries), queries, cases)


def _laid_out(cases: Points) -> tuple[Array, Array, Array]:
    """With the case as the last axis, so that a query reads memory in order."""
    risks = np.ascontiguousarray(cases["risks"].transpose(1, 2, 0))
    return cases["fold"], np.ascontiguousarray(cases["steps"].T), risks


@njit(nogil=True, cache=True, error_model="numpy")
def _blend(
    distances: Floats,
    queries: tuple[Array, Array, Array],
    cases: tuple[Array, Array, Array],
    resemblance: tuple[Bools, Bools, Floats],
    resemblance_weight: float,
    risk_weights: Floats,
) -> Floats:
    """Turns the leaves' ``distances`` into the blend's, in place."""
    query_folds, query_steps, query_risks = queries
    folds, steps, risks = cases
    categorical, used, curves = resemblance
    for query in range(len(distances)):
        fold, row = query_folds[query], distances[query]
        for column in range(risks.shape[1]):
            own, theirs = query_risks[query, :, column].copy(), risks[fold, column]
            for case in range(len(row)):
                row[case] += risk_weights[fold] * (own[folds[case]] - theirs[case]) ** 2
        totals, shared = differences(query_steps[query], steps, categorical, used[fold])
        curve = curves[fold]
        for case in range(len(row)):
            row[case] += resemblance_weight * cost(curve, totals[case], shared[case])
        for case in range(len(row)):
            row[case] = row[case] ** 2 / (row[case] ** 2 + _MIDPOINT**2)
    return distances


def _around(leaves: PlainLeaves, training: Training) -> Blend:
    folds = patient_folds(training.patients, FOLDS, _SEED)
    by_patient = np.full(training.patients.max() + 1, NO_FOLD)
    by_patient[training.patients] = folds
    with one_blas_thread():
        risk = fit_risk(training, folds, _SEED)
    # A larger cohort has more cases that look alike, so it can ask more of their risks.
    risk_weight = 0.8 * np.clip(np.sqrt(len(training) / 350), 1, 5)
    weights = np.array([_RESEMBLANCE_WEIGHT, risk_weight])
    return Blend(leaves, fit_resemblance(training, folds, _SEED), risk, by_patient, weights)


def _fit(training: Training, recipe: Recipe, progress: Progress) -> Model:
    growth = growth_for(training, recipe.trees)
    # Random splits help with classes. With times they lowered held-out concordance.
    mixed = training.target.kind == "class"
    growth = replace(growth, trees=recipe.trees or min(growth.trees, _MOST_TREES), mixed=mixed)
    forest = grow_forest(training, growth, [recipe.seed], part(progress, 0, 0.7))
    return _around(PlainLeaves(forest), training)


BLEND = replace(
    FOREST,
    name="blend",
    title="Blend",
    summary="Finds cases that look like the patient, share what matters for the outcome, "
    "and had about the same outlook beforehand.",
    fit=_fit,
)
