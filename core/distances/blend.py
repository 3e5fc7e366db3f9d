"""The default distance: shared leaves, plain resemblance and predicted risk in one sum."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numba import njit

from casekin.arrays import Array, Bools, Codes, Floats, Ints
from casekin.distances.base import Model, Origin, Points, Searcher
from casekin.distances.forests import FOREST, PlainLeaves, apart
from casekin.distances.nearest import Candidates, Wanted
from casekin.distances.postings import Postings
from casekin.distances.pruning import Blocks, Sum, distance_of, pruned
from casekin.distances.recipe import Recipe
from casekin.distances.resemblance import SAMPLE_SEED, WIDE, Columns, Resemblance, fit_resemblance
from casekin.distances.risk import FOLDS, NO_FOLD, Risk, fit_risk
from casekin.preparation.growing import grow_forest, growth_for
from casekin.preparation.scaling import Scaling, fit_scaling
from casekin.preparation.selection import select_features
from casekin.preparation.training import Training, patient_folds
from casekin.progress import Progress, part
from casekin.storable import storable
from casekin.threads import one_blas_thread

_RESEMBLANCE_WEIGHT = 3.5  # beside 1 for the leaves
_WIDE_LEAVES_WEIGHT = 0.5  # each tree reads only a few of a wide view's features
_BLANKS_WEIGHT = 2.0  # about what the same blanks gain a pair in leaves and risk
_MIDPOINT = 2.6  # the sum that becomes the distance 0.5
_MOST_TREES = 300
# Random splits help with classes. With times they lowered held-out concordance.
_RANDOM_SPLITS = {"class": True, "number": False, "time": False}


@storable("expected-blend")
@dataclass(frozen=True, eq=False)
class Blend(Model):
    leaves: PlainLeaves
    """Grown on numbers as ``resemblance`` scales them, so no wild value steers random splits."""
    resemblance: Resemblance
    """With one selection of features for each fold of queries."""
    risk: Risk
    folds: Ints
    """Of each training patient, by number."""
    weights: Floats
    """Of resemblance and of risk, beside 1 for the leaves."""

    def place(self, codes: Codes, origin: Origin) -> Points:
        folds = np.where(origin.patients < 0, NO_FOLD, self.folds[origin.patients])
        scaled = self.resemblance.scaling.apply(codes)
        return (
            self.leaves.place(scaled, origin)
            | self.resemblance.place_scaled(scaled)
            | {"fold": folds.astype(np.uint8), "risks": self.risk.scores(codes, folds)}
        )

    def distances(self, queries: Points, cases: Points) -> Floats:
        return self.blended(self.leaves.distances(queries, cases), queries, _laid_out(cases))

    def blended(self, sums: Floats, queries: Points, cases: tuple[Columns, Array, Array]) -> Floats:
        """Turns the leaves' distances in ``sums`` into the blend's, in place."""
        columns, folds, risks = cases
        if len(self.risk.relevance) > WIDE:
            sums *= _WIDE_LEAVES_WEIGHT
        self.resemblance.add_costs(sums, self.weights[0], queries, queries["fold"], columns)
        lacking = self.resemblance.used[queries["fold"]] & (queries["doubts"] > 0) & columns.gappy
        _add_common_blanks(sums, self.terms.blank, lacking, columns.doubts)
        return _with_risks(sums, queries["fold"], queries["risks"], folds, risks, self.terms.risk)

    @cached_property
    def terms(self) -> Sum:
        plain = self.resemblance
        blank = float(_BLANKS_WEIGHT / plain.used[NO_FOLD].sum())
        risk = self.weights[1] / self.risk.variances
        return Sum(plain.rivals, plain.curves, float(self.weights[0]), blank, risk, _MIDPOINT)

    def relevance(self) -> Floats:
        """The three terms count a third each."""
        terms = (self.leaves.relevance(), self.resemblance.relevance(), self.risk.relevance)
        return np.sum([term / (term.sum() or 1.0) for term in terms], axis=0)

    def searcher(self, cases: Points) -> Searcher:
        if self.resemblance.can_prune(cases):
            return _PruningSearcher(self, cases)
        return _BlendSearcher(self, cases)

    def resampled(self, queries: Points, rng: np.random.Generator) -> Points:
        return self.leaves.resampled(queries, rng)

    def refreshed(
        self, training: Training, recipe: Recipe, share: float, progress: Progress
    ) -> "Blend":
        scaling = self.resemblance.scaling
        scaled = replace(training, codes=scaling.apply(training.codes))
        leaves = self.leaves.refreshed(scaled, recipe, share, part(progress, 0, 0.5))
        return _around(leaves, training, scaled, scaling)


class _BlendSearcher(Searcher):
    model: Blend

    @cached_property
    def _index(self) -> tuple[Searcher, tuple[Columns, Array, Array]]:
        return self.model.leaves.searcher(self.cases), _laid_out(self.cases)

    def distances(self, queries: Points) -> Floats:
        leaves, cases = self._index
        return self.model.blended(leaves.distances(queries), queries, cases)


class _PruningSearcher(Searcher):
    model: Blend
    scans = False

    @cached_property
    def _index(self) -> tuple[Blocks, Postings]:
        blocks, leaf_count = Blocks.of(self.cases), len(self.model.leaves.forest.trees.leaf_nodes)
        return blocks, Postings.of(self.cases["leaves"], leaf_count, order=blocks.rows)

    @cached_property
    def _for_scans(self) -> tuple[Ints, tuple[Columns, Array, Array]]:
        return np.argsort(self._index[0].rows), _laid_out(self.cases)

    def distances(self, queries: Points) -> Floats:
        places, cases = self._for_scans
        weights, totals = self.model.leaves.tree_weights(queries)
        shared = self._index[1].shared(queries["leaves"], weights).take(places, axis=1)
        return self.model.blended(apart(shared, totals[:, None]), queries, cases)

    def nearest(self, queries: Points, wanted: Wanted) -> list[Candidates]:
        return pruned(*self._index, self.model.terms, queries, wanted)


def _laid_out(cases: Points) -> tuple[Columns, Array, Array]:
    """With the case as the last axis, so that a query reads memory in order."""
    risks = np.ascontiguousarray(cases["risks"].transpose(1, 2, 0))
    return Columns.of(cases), cases["fold"], risks


@njit(nogil=True, cache=True)
def _add_common_blanks(sums: Floats, each: float, lacking: Bools, doubts: Array) -> None:
    """Trees and risk treat two blanks alike, though the values behind them may well differ."""
    for query in range(len(sums)):
        if lacking[query].any():
            row, counts = sums[query], np.zeros(sums.shape[1], np.uint8)  # at most WIDE
            for feature in np.flatnonzero(lacking[query]):
                theirs = doubts[feature]
                for case in range(len(row)):
                    counts[case] += theirs[case] > 0
            for case in range(len(row)):
                row[case] += each * counts[case]


@njit(nogil=True, cache=True, error_model="numpy")
def _with_risks(
    sums: Floats,
    query_folds: Array,
    query_risks: Array,
    folds: Array,
    risks: Array,
    weights: Floats,
) -> Floats:
    for query in range(len(sums)):
        fold, row = query_folds[query], sums[query]
        for column in range(risks.shape[1]):
            own, theirs = query_risks[query, :, column].copy(), risks[fold, column]
            for case in range(len(row)):
                row[case] += weights[fold] * (own[folds[case]] - theirs[case]) ** 2
        for case in range(len(row)):
            row[case] = distance_of(row[case], _MIDPOINT)
    return sums


def _around(leaves: PlainLeaves, training: Training, scaled: Training, scaling: Scaling) -> Blend:
    folds = patient_folds(training.patients, FOLDS, SAMPLE_SEED)
    by_patient = np.full(training.patients.max() + 1, NO_FOLD)
    by_patient[training.patients] = folds
    with one_blas_thread():
        risk = fit_risk(training, folds, SAMPLE_SEED)
    resemblance = fit_resemblance(scaled, scaling, _selections(training, folds))
    # A larger cohort has more cases that look alike, so it can ask more of their risks.
    risk_weight = 0.8 * np.clip(np.sqrt(len(training) / 350), 1, 5)
    return Blend(
        leaves, resemblance, risk, by_patient, np.array([_RESEMBLANCE_WEIGHT, risk_weight])
    )


def _selections(training: Training, folds: Ints) -> Bools:
    """The query's fold by features. In a wide cohort they are chosen without that fold."""
    width = len(training.categorical)
    used = np.full((FOLDS + 1, width), width <= WIDE)
    if width > WIDE:
        for fold in range(FOLDS + 1):
            others = training.take(folds != fold) if (folds != fold).any() else training
            used[fold, select_features(others, WIDE)] = True
    return used


def _fit(training: Training, recipe: Recipe, progress: Progress) -> Model:
    growth = growth_for(training, recipe.trees)
    trees = recipe.trees or min(growth.trees, _MOST_TREES)
    growth = replace(growth, trees=trees, mixed=_RANDOM_SPLITS[training.target.kind])
    scaling = fit_scaling(training, SAMPLE_SEED)
    scaled = replace(training, codes=scaling.apply(training.codes))
    forest = grow_forest(scaled, growth, [recipe.seed], part(progress, 0, 0.7))
    return _around(PlainLeaves(forest), training, scaled, scaling)


BLEND = replace(
    FOREST,
    name="blend",
    title="Blend",
    summary="Finds cases that look like the patient, share what matters for the outcome, "
    "and had about the same outlook beforehand.",
    fit=_fit,
    expects_blanks=True,
    symmetric=False,
)
